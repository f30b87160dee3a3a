// A finding must not be noise, and a real rise must be found. `npm run bench` measures both on real histories.
import { describe, expect, test } from 'vitest'
import { fisherTest, signTest, Trials } from '../../../queries/findings/chance.ts'
import { trySlowing } from '../../../queries/findings/slowing.ts'
import { Random } from '../../support/random.ts'
import { bursts, day, plantedPair, shuffled, trendsIn } from './noise.ts'

const span = { first: 0, start: 91 * day, end: 182 * day }
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n))
const rising = ({ pairs, hotspots }) => [...pairs.discoveries(), ...hotspots.discoveries()]

const files = times(60, (n) => {
  const component = `c${n % 10}`
  return { path: `${component}/${n}.c`, component, isCode: true, living: true, born: -1 }
})
const commitOf = (time, person, files) => ({
  time,
  person,
  files,
  components: [...new Set(files.map(({ component }) => component))],
  isSweep: false,
})

/** 120 tasks, in each of which one person keeps changing the same few files, some for an hour and some for ten days. */
function burstyHistory(random) {
  return times(120, () => {
    const [person, begin, own] = [
      random.below(25),
      random.below(172 * day),
      [...new Set(times(1 + random.below(3), () => random.pick(files)))],
    ]
    const [count, length] = random.oneIn(5)
      ? [10 + random.below(20), (1 + random.below(10)) * day]
      : [1 + random.below(3), 3600]
    return times(count, () => commitOf(begin + random.below(length), person, own))
  }).flat()
}

test('the exact tests give what a table of them does', () => {
  // Fisher's lady tells 3 of 4 cups, and then all 4.
  expect(fisherTest([1, 4], [3, 4]).p).toBeCloseTo(17 / 70, 10)
  expect(fisherTest([1, 4], [3, 4]).least).toBeCloseTo(1 / 70, 10)
  expect(signTest([9, 10]).p).toBeCloseTo(11 / 1024, 10)
  expect(fisherTest([0, 0], [0, 0]).p).toBe(1)
})

test('the same rise is a discovery by itself, and none as the best of 50 that could have passed', () => {
  const among = (others, before, now) => {
    const trials = new Trials()
    trials.add(fisherTest([2, 100], [12, 100]), () => 'found')
    for (let n = 0; n < others; n++) trials.add(fisherTest(before, now), () => 'other')
    return trials.discoveries()
  }
  expect(among(0)).toEqual(['found'])
  expect(among(49, [7, 100], [7, 100])).toEqual([])
  expect(among(5000, [1, 100], [1, 100])).toEqual(['found'])
})

describe('commits', () => {
  test.each(Object.keys(bursts))('shuffled as %s give a rising trend in at most 1 run of 10', (name) => {
    const random = new Random(name)
    const runs = times(50, () =>
      rising(trendsIn(shuffled(bursts[name](burstyHistory(random)), span, random), span)),
    )
    expect(runs.filter(({ length }) => length > 0).length).toBeLessThanOrEqual(5)
  })

  test('in those bursts would mislead a test that took each for a case of its own', () => {
    const random = new Random('naive')
    const apart = () => burstyHistory(random).map((commit, person) => ({ ...commit, person }))
    expect(
      times(10, () => rising(trendsIn(apart(), span))).filter(({ length }) => length > 0).length,
    ).toBeGreaterThan(8)
  })

  const evenly = times(400, (n) => ({ time: Math.floor((n * span.end) / 400), person: 0 }))
  test.each([
    ['in bursts', (history) => history],
    ['by one person', () => evenly],
  ])('of a pair that goes from 5 to 30 percent of 200, %s, are found in 9 runs of 10', (name, like) => {
    const random = new Random(name)
    const runs = times(20, () => {
      const history = burstyHistory(random)
      return trendsIn([...history, ...plantedPair(like(history), span, random)], span).pairs.discoveries()
    })
    const found = runs.flatMap((pairs) => pairs.filter(({ a }) => a === 'planted-a'))
    expect(found.length).toBeGreaterThanOrEqual(18)
    expect(found[0].shares.flat()).toEqual([10, 200, 60, 200])
  })

  test.each([
    ['one person in two weeks', (n) => [span.start + n * 0.4 * day, 1], {}, 0],
    ['a new file', (n) => [span.start + n * 3 * day, n], { born: span.start }, 0],
    ['a file that is gone', (n) => [span.start + n * 3 * day, n], { living: false }, 0],
    ['many people over the period', (n) => [span.start + n * 3 * day, n], {}, 1],
  ])('to one file make a hotspot or not: %s', (_, when, more, count) => {
    const file = { ...files[0], path: 'c0/hot.c', ...more }
    const others = evenly.map(({ time }, n) => commitOf(time, 100, [files[n % 60]]))
    expect(
      rising(trendsIn([...others, ...times(30, (n) => commitOf(...when(n), [file]))], span)),
    ).toHaveLength(count)
  })
})

describe('deployments', () => {
  function slowingIn(deployed) {
    const trials = new Trials()
    trySlowing(trials, 'shop', deployed, span.start)
    return trials.discoveries().map(({ subject }) => subject)
  }
  /** Two a day. Some weeks are bad ones, with many failures and long waits. */
  const deployments = (random, changed = () => ({})) =>
    times(26, (week) => {
      const isBad = random.oneIn(5)
      return times(14, (n) => {
        const time = (7 * week + n / 2) * day
        const leads = times(3, () => (isBad ? 5 : 1) * (2 + random.below(20)))
        const usual = { time, failed: random.oneIn(isBad ? 2 : 30), leads }
        return { ...usual, ...(time >= span.start && changed(usual)) }
      })
    }).flat()

  test('with bad weeks at random are taken for slowing in at most 1 run of 10', () => {
    const random = new Random('weeks')
    expect(
      times(50, () => slowingIn(deployments(random))).filter(({ length }) => length > 0).length,
    ).toBeLessThanOrEqual(5)
  })

  test('are slowing when lead time or the failure rate grows, and not when it falls', () => {
    const random = new Random('slowing')
    const scaled =
      (factor) =>
      ({ leads }) => ({ leads: leads.map((lead) => factor * lead) })
    expect(slowingIn(deployments(random, scaled(5)))).toEqual(['lead time'])
    expect(slowingIn(deployments(random, () => ({ failed: random.oneIn(2) })))).toEqual(['failure rate'])
    expect(slowingIn(deployments(random, scaled(0.2)))).toEqual([])
  })

  test('are not slowing for one late release, however much it holds', () => {
    const release = (week, hours, changes) => ({
      time: 7 * week * day,
      failed: null,
      leads: times(changes, (n) => hours + n / 10),
    })
    const before = times(13, (week) => release(week, 24 + week, 10))
    expect(slowingIn([...before, release(20, 700, 300)])).toEqual([])
    expect(slowingIn([...before, ...times(3, (n) => release(15 + 4 * n, 700 + n, 50))])).toEqual([
      'lead time',
    ])
  })
})
