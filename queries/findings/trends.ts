// The kinds of finding that compare shares of one repository's commits. Nothing here does I/O.
//
// Invariant: a trend is reported only if its test for chance passes, and its figures moved by enough to matter.
import { posix } from 'node:path'
import { chanceOfMajority, chanceOfRise, type Sample, tally } from './bursts.ts'
import { level, ratio, type Share, Trials, weakest } from './chance.ts'
import {
  type Both,
  type Change,
  changesBy,
  daysOf,
  type File,
  livingComponents,
  mapBoth,
  type Work,
} from './work.ts'

interface Trend {
  repo: string
  shares: Both<Share>
  /** How many days of work it is about. For a rise, those beyond what the earlier share would give. */
  size: number
}

export type Pair = Trend & { a: string; b: string }
/** `rank` is the file's place in its component, by how much its commits grew. */
export type Hotspot = Trend & { file: File; rank: number }
export type Misplaced = Trend & { file: File; other: string; withOwn: number }

/** Takes in repositories one at a time, since what counts as a discovery depends on all that was tried. */
export class Trends {
  readonly pairs = new Trials<Pair>()
  readonly hotspots = new Trials<Hotspot>()
  readonly misplaced = new Trials<Misplaced>()

  add(repo: string, work: Both<Work>): void {
    tryPairs(this.pairs, repo, work)
    tryHotspots(this.hotspots, repo, work)
    tryMisplaced(this.misplaced, repo, work)
  }
}

const fewestDays = 5

/** What took only a few days, or one person's week or two, is a task and no trend. */
const isLasting = ({ hits }: Sample) =>
  hits.length >= fewestDays && new Set(hits.map(({ burst }) => burst)).size > 2

/** The days of these changes, of which those with such a change are hits. */
const daysWith = (changes: Change[], isHit: (change: Change) => boolean): Sample => ({
  cases: daysOf(changes),
  hits: daysOf(changes, isHit),
})

const counted = <T>(cases: T[], isHit: (one: T) => boolean): Share => [
  cases.filter(isHit).length,
  cases.length,
]

/** A rise matters if it is by half, and is no mere effect of there being less other work. */
function riseOf(repo: string, samples: Both<Sample>, shares: Both<Share>, least: number): Trend | undefined {
  const [before, now] = shares
  if (!isLasting(samples[1]) || now[0] <= before[0] || ratio(now) < Math.max(least, 1.5 * ratio(before)))
    return
  return { repo, shares, size: samples[1].hits.length * (1 - ratio(before) / ratio(now)) }
}

function pairsOf({ components }: Change): string[] {
  const pairs = []
  for (let b = 1; b < components.length; b++)
    for (let a = 0; a < b; a++) pairs.push(`${components[a]}\0${components[b]}`)
  return pairs
}

/** Of the commits to either of two components, the share that changed both. */
function tryPairs(trials: Trials<Pair>, repo: string, work: Both<Work>): void {
  const byPair = mapBoth(work, ({ changes }) => changesBy(changes, pairsOf))
  const living = livingComponents(work[1])
  for (const pair of new Set(byPair.flatMap((pairs) => [...pairs.keys()]))) {
    const hits = mapBoth(byPair, (pairs) => daysOf(pairs.get(pair)))
    if (hits[0].length + hits[1].length < fewestDays) continue
    const [a, b] = pair.split('\0') as [string, string]
    // A component that is new, or that is gone, has no coupling that could have grown.
    if (![a, b].every((side) => work[0].byComponent.has(side) && living.has(side))) continue
    const samples = mapBoth(work, ({ byComponent }, period) => ({
      cases: daysOf(byComponent.get(a)!.concat(byComponent.get(b)!)),
      hits: hits[period],
    }))
    trials.add(chanceOfRise(...samples), () => {
      const sides = mapBoth(work, ({ commits }) =>
        commits.map(({ components, isSweep }) =>
          isSweep ? 0 : +components.includes(a) + +components.includes(b),
        ),
      )
      const shares = mapBoth(sides, (counts) => counted(counts.filter(Boolean), (count) => count === 2))
      const rise = riseOf(repo, samples, shares, 0.05)
      return rise && { ...rise, a, b }
    })
  }
}

/** A file that grew, and is still not among this many of the most changed, is no hotspot. */
const hottest = 20

/** Of all commits, the share that changed a file. Those from before the file was there do not count in the test. */
function tryHotspots(trials: Trials<Hotspot>, repo: string, work: Both<Work>): void {
  const [before, now] = work
  const start = before.changes.reduce((first, { time }) => Math.min(first, time), Infinity)
  const tallies = mapBoth(work, ({ days }) => tally(days))
  const sizes = Int32Array.from(now.byFile.values(), ({ length }) => length).sort()
  const fewestChanges = sizes.at(-hottest) ?? 0
  for (const file of new Set([...before.byFile.keys(), ...now.byFile.keys()])) {
    const changes = mapBoth(work, ({ byFile }) => byFile.get(file) ?? [])
    if (!file.living || changes[0].length + changes[1].length < fewestDays) continue
    const samples = mapBoth(work, ({ days }, period): Sample => ({
      cases: days,
      hits: daysOf(changes[period]),
      tallied: tallies[period],
    }))
    if (samples[0].hits.length + samples[1].hits.length < fewestDays) continue
    if (file.born > start)
      samples[0] = { cases: before.days.filter(({ end }) => end >= file.born), hits: samples[0].hits }
    trials.add(chanceOfRise(...samples), () => {
      if (changes[1].length < fewestChanges) return
      const shares = mapBoth(work, ({ commits }) => counted(commits, ({ files }) => files.includes(file)))
      const rise = riseOf(repo, samples, shares, 0)
      return rise && { ...rise, file, rank: rankByGrowth(file, work) }
    })
  }
}

function rankByGrowth(file: File, work: Both<Work>): number {
  const growth = new Map<File, number>()
  for (const [period, { commits }] of work.entries())
    for (const { files } of commits)
      for (const one of files)
        if (!file.component || one.component === file.component)
          growth.set(one, (growth.get(one) ?? 0) + (period ? 1 : -1))
  return [...growth.values()].filter((count) => count >= growth.get(file)!).length
}

/** Headers, and the files that stand for their component, are meant to change with code that lies elsewhere. */
function isInterface({ path, component }: File): boolean {
  const { name, ext } = posix.parse(path)
  return (
    /^\.(h|hh|hpp|hxx|proto)$/.test(ext) ||
    ['index', 'main', 'mod', 'lib', '__init__', posix.basename(component)].includes(name)
  )
}

/**
 * Over both periods, a file changed with another component more often than with its own, and more often than the
 * other files of its own component did. Without the second test, every file of a thin layer would be misplaced.
 */
function tryMisplaced(trials: Trials<Misplaced>, repo: string, work: Both<Work>): void {
  for (const [file, present] of work[1].byFile) {
    if (!file.living || !file.component || present.length < fewestDays || isInterface(file)) continue
    const own = [...(work[0].byFile.get(file) ?? []), ...present]
    const hasSibling = ({ files }: { files: File[] }) =>
      files.some((one) => one !== file && one.component === file.component)
    let siblings: Change[] | undefined

    for (const [other, shared] of changesBy(own, ({ components }) => components)) {
      if (other === file.component || shared.length < fewestDays) continue
      const withOther = ({ components }: { components: string[] }) => components.includes(other)
      const oneSided = own.filter((change) => withOther(change) !== hasSibling(change))
      const ofMajority = chanceOfMajority(daysWith(oneSided, withOther))
      if (ofMajority.least > level) continue
      siblings ??= (work[0].byComponent.get(file.component) ?? [])
        .concat(work[1].byComponent.get(file.component)!)
        .filter(({ files }) => !files.includes(file))
      const chance = weakest(
        ofMajority,
        chanceOfRise(daysWith(siblings, withOther), daysWith(own, withOther)),
      )
      trials.add(chance, () => {
        const commits = mapBoth(work, ({ commits }) =>
          commits.filter(({ files, isSweep }) => !isSweep && files.includes(file)),
        )
        const shares = mapBoth(commits, (some) => counted(some, withOther))
        const [withOwn, sample] = [commits[1].filter(hasSibling).length, daysWith(present, withOther)]
        if (!isLasting(sample) || ratio(shares[1]) < 0.5 || shares[1][0] < 3 * withOwn) return
        return { repo, shares, size: sample.hits.length, file, other, withOwn }
      })
    }
  }
}
