// Histories in which nothing changed, or in which one thing did. The tests and the benchmark share these.
import { Trends } from '../../../queries/findings/trends.ts'
import { splitWork } from '../../../queries/findings/work.ts'
import { groupBy } from '../../../runtime/group.ts'

export const day = 86_400

/** Each person's commits, cut wherever that person paused for longer than this. */
const series = (pause) => (commits) =>
  [
    ...groupBy(
      commits.toSorted((a, b) => a.time - b.time),
      ({ person }) => person,
    ).values(),
  ].flatMap((own) => {
    let number = 0
    return [
      ...groupBy(own.entries(), ([at, { time }]) => (number += +(time - own[at - 1]?.time > pause))).values(),
    ].map((entries) => entries.map(([, commit]) => commit))
  })

/** What stays together in a shuffle. None of these is cut where the tests for chance cut their bursts. */
export const bursts = {
  'single commits': (commits) => commits.map((commit) => [commit]),
  "a person's sitting": series(day / 4),
  "a person's series": series(4 * day),
  "everybody's 5 days": (commits) => [
    ...groupBy(commits, ({ time }) => Math.floor(time / (5 * day))).values(),
  ],
}

/** Moves each group to a random time from `first` to `end`. What passes the end goes on at the start. */
export function shuffled(groups, { first, end }, random) {
  const moved = groups.flatMap((group) => {
    const step = random.below(end - first)
    return group.map((one) => ({ ...one, time: first + ((one.time - first + step) % (end - first)) }))
  })
  return moved.sort((a, b) => a.time - b.time)
}

/** A file that was new in the two periods now begins with whichever of its commits comes first. */
export function withBirths(commits, { first }) {
  const files = new Map()
  return commits.map((commit) => ({
    ...commit,
    files: commit.files.map((file) => {
      if (!files.has(file)) files.set(file, file.born < first ? file : { ...file, born: commit.time })
      return files.get(file)
    }),
  }))
}

/**
 * 200 commits in each period to two further components, of which 5% change both before, and
 * 30% now. They take their people and times from `like`, so they come in its bursts.
 */
export function plantedPair(like, { start }, random) {
  const filesOf = (component) =>
    Array.from({ length: 10 }, (_, n) => ({
      path: `${component}/${n}.c`,
      component,
      isCode: true,
      living: true,
      born: 0,
    }))
  const sides = ['planted-a', 'planted-b'].map(filesOf)
  return [5, 30].flatMap((percent, period) => {
    const models = like.filter(({ time }) => +(time >= start) === period)
    const shared = new Set(random.shuffle([...Array(200).keys()]).slice(0, 2 * percent))
    return Array.from({ length: 200 }, (_, n) => {
      const { time, person } = random.pick(models)
      const files = (shared.has(n) ? sides : [random.pick(sides)]).map((side) => random.pick(side))
      return { time, person, files, components: files.map(({ component }) => component), isSweep: false }
    })
  })
}

export function trendsIn(commits, { start }) {
  const trends = new Trends()
  trends.add('shop', splitWork(commits, start))
  return trends
}
