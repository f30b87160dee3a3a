// Tests for chance that allow for bursts. A person works on one thing for days, and a test that took each commit for an
// independent case would take every such burst for a trend.
//
// Invariant: before a test, all counts are divided by the design effect, after Rao and Scott. That is how much more the
// hits vary from burst to burst than independent cases would, and it is never less than 1.
//
// Example: five days of work on parser.c count as five if they lie in five weeks, and as one if they lie in one.
import { type Chance, fisherTest, level, ratio, type Share, signTest } from './chance.ts'

export interface Case {
  /** Cases that have the same one may depend on each other. It is a number from `numbering`. */
  burst: number
}

export interface Sample {
  cases: Case[]
  /** Some of the cases. */
  hits: Case[]
  /** The tally of the cases, where many samples have the same ones. */
  tallied?: Tally
}

/** Days and weeks count from the start of the later period, so that none lies in both. Times are in seconds. */
export const dayOf = (time: number, start: number) => Math.floor((time - start) / 86_400)
export const weekOf = (time: number, start: number) => Math.floor(dayOf(time, start) / 7)

export const sampleOf = <T extends Case>(cases: T[], isHit: (one: T) => boolean): Sample => ({
  cases,
  hits: cases.filter(isHit),
})

export const shareOf = ({ hits, cases }: Sample): Share => [hits.length, cases.length]

/** Gives a function that numbers the keys which it meets, from 0. */
export function numbering(): (key: number) => number {
  const numbers = new Map<number, number>()
  return (key) => numbers.get(key) ?? numbers.set(key, numbers.size).size - 1
}

/** How many cases each burst has, how many bursts have any, and the sum of their sizes' squares. */
interface Tally {
  sizes: number[]
  bursts: number
  squares: number
}

/** Adds the cases to `sizes`. */
export function tally(cases: Case[], sizes: number[] = []): Tally {
  let [bursts, squares] = [0, 0]
  for (const { burst } of cases) {
    while (sizes.length <= burst) sizes.push(0)
    if (sizes[burst] === 0) bursts++
    squares += 2 * sizes[burst]!++ + 1
  }
  return { sizes, bursts, squares }
}

/** All tests count here and leave these at 0, so that a test of few cases costs little. */
const [casesIn, hitsIn]: [number[], number[]] = [[], []]

function designEffect(...samples: Sample[]): number {
  let [seen, byChance] = [0, 0]
  for (const sample of samples) {
    const { cases, hits, tallied } = sample
    const [share, { sizes, bursts, squares }] = [ratio(shareOf(sample)), tallied ?? tally(cases, casesIn)]
    // This is the sum over all bursts of (hits - size * share)², multiplied out so that it visits only the hits.
    let scatter = tally(hits, hitsIn).squares + squares * share * share
    for (const { burst } of hits) {
      scatter -= 2 * sizes[burst]! * share
      hitsIn[burst] = 0
    }
    if (!tallied) for (const { burst } of cases) casesIn[burst] = 0
    if (bursts < 2) continue
    seen += (scatter * bursts) / (bursts - 1)
    byChance += cases.length * share * (1 - share)
  }
  return byChance > 0 ? Math.max(1, seen / byChance) : 1
}

function scaled([hits, of]: Share, effect: number): Share {
  const fewer = Math.round(hits / effect)
  return [fewer, fewer + Math.round((of - hits) / effect)]
}

/** That the second sample has the higher share of hits. */
export function chanceOfRise(before: Sample, now: Sample): Chance {
  const plain = fisherTest(shareOf(before), shareOf(now))
  if (plain.least > level) return plain
  const effect = designEffect(before, now)
  return fisherTest(scaled(shareOf(before), effect), scaled(shareOf(now), effect))
}

/** That hits are more likely than misses. */
export const chanceOfMajority = (sample: Sample): Chance =>
  signTest(scaled(shareOf(sample), designEffect(sample)))
