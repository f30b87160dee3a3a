// Tells a trend from chance, and allows for how many trends were tried.
//
// Invariant: if nothing has changed, a set of `Trials` gives any discovery in at most `level` of all runs. If some things
// have, that is the share of its discoveries which are expected to be false.
//
// Example: a file was in 2 of 100 commits, and is now in 12 of 100. Chance gives such a rise once in 200 times.
// That is a discovery if it is the only file, and none if it is the best of 50 files that were as busy.

/** How many of some cases were hits. */
export type Share = [hits: number, of: number]

export const ratio = ([hits, of]: Share) => (of === 0 ? 0 : hits / of)

/** `p` is how often chance alone gives a result as high. `least` is the lowest `p` that so few cases could give. */
export interface Chance {
  p: number
  least: number
}

const logFactorials = [0]

function logChoose(n: number, k: number): number {
  while (logFactorials.length <= n) logFactorials.push(logFactorials.at(-1)! + Math.log(logFactorials.length))
  return logFactorials[n]! - logFactorials[k]! - logFactorials[n - k]!
}

function tail(from: number, most: number, logChanceOf: (hits: number) => number): Chance {
  let p = 0
  for (let hits = most; hits >= from; hits--) p += Math.exp(logChanceOf(hits))
  return { p: Math.min(p, 1), least: Math.exp(logChanceOf(most)) }
}

/** Fisher's exact test that the second share is the higher. */
export function fisherTest([hitsBefore, before]: Share, [hitsNow, now]: Share): Chance {
  const all = hitsBefore + hitsNow
  const ways = logChoose(before + now, all)
  return tail(
    hitsNow,
    Math.min(all, now),
    (hits) => logChoose(now, hits) + logChoose(before, all - hits) - ways,
  )
}

/** The sign test that hits are more likely than misses. */
export const signTest = ([hits, of]: Share): Chance =>
  tail(hits, of, (count) => logChoose(of, count) - of * Math.LN2)

/** Where several things must all hold, the weakest of them decides. */
export const weakest = (...chances: Chance[]): Chance => ({
  p: Math.max(...chances.map(({ p }) => p)),
  least: Math.max(...chances.map(({ least }) => least)),
})

/** Three kinds of finding are rising trends, and together they must mislead in well under 1 run of 10. */
export const level = 0.02

/** The tests of one kind in one answer, however many repositories that is about. */
export class Trials<Found> {
  private readonly leasts: number[] = []
  private readonly hopeful: (Chance & { found: Found | undefined })[] = []

  /** `describe` is called only for a test that may be a discovery. It gives nothing for one that would not matter. */
  add(chance: Chance, describe: () => Found | undefined): void {
    if (chance.least <= level) this.leasts.push(chance.least)
    if (chance.p <= level) this.hopeful.push({ ...chance, found: describe() })
  }

  /**
   * Benjamini and Hochberg's procedure, after Tarone's filter: a test with too few cases to pass in any event is not
   * counted as tried. Without that, the thousands of files that changed once would hide every trend.
   */
  discoveries(): Found[] {
    const leasts = Float64Array.from(this.leasts).sort()
    let tried = 1
    while (tried < leasts.length && leasts[tried]! <= level / tried) tried++
    const able = this.hopeful.filter(({ least }) => least <= level / tried).sort((a, b) => a.p - b.p)
    const last = able.findLastIndex(({ p }, rank) => p <= (level * (rank + 1)) / tried)
    return able.slice(0, last + 1).flatMap(({ found }) => found ?? [])
  }
}
