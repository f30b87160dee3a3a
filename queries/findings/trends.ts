// The kinds of finding that compare shares of one repository's work. Nothing here does I/O.
//
// Invariant: a trend's test counts pieces of work on code, and its figures count the commits that its evidence counts.
// It is reported only if the test passes, and the figures moved by enough to matter.
import { chanceOfMajority, chanceOfRise, type Share, Trials, weakest } from './chance.ts'
import {
  type Both,
  componentsOf,
  type File,
  mapBoth,
  type Piece,
  piecesBy,
  ratio,
  shareOf,
  type Work,
} from './work.ts'

interface Trend {
  repo: string
  /** In commits. */
  shares: Both<Share>
  /** How many pieces of work it is about: for a rise, those beyond what the earlier share would give. */
  size: number
}

export type Pair = Trend & { a: string; b: string }
export type Hotspot = Trend & { file: File }
export type Misplaced = Trend & { file: File; other: string; withOwn: number }

/** A finding is about at least this many pieces of work. */
export const fewestPieces = 5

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

/** A rise matters if it is by half, and is no mere effect of there being less other work. */
function riseOf(
  repo: string,
  pieces: Both<Share>,
  shares: Both<Share>,
  leastShare: number,
): Trend | undefined {
  const [before, now] = shares
  const matters =
    pieces[1][0] >= fewestPieces &&
    now[0] > before[0] &&
    ratio(now) >= Math.max(leastShare, 1.5 * ratio(before))
  return matters ? { repo, shares, size: pieces[1][0] - ratio(pieces[0]) * pieces[1][1] } : undefined
}

function* pairsOf(files: File[]) {
  const components = componentsOf(files)
  for (const [at, a] of components.entries()) for (const b of components.slice(at + 1)) yield `${a}\0${b}`
}

/** Of the work on either of two components, the share that changed both in one commit. */
function tryPairs(trials: Trials<Pair>, repo: string, work: Both<Work>): void {
  const onComponent = mapBoth(work, ({ pieces }) => piecesBy(pieces, componentsOf))
  const onPair = mapBoth(work, ({ pieces }) => piecesBy(pieces, pairsOf))
  const living = new Set(
    work[1].pieces.flatMap(({ changes }) => componentsOf(changes.flat().filter(({ living }) => living))),
  )
  for (const pair of new Set(onPair.flatMap((pairs) => [...pairs.keys()]))) {
    const [a, b] = pair.split('\0') as [string, string]
    // A component that is new, or that is gone, has no coupling that could have grown.
    if (![a, b].every((side) => onComponent[0].has(side) && living.has(side))) continue
    const pieces = mapBoth([0, 1], (period): Share => {
      const onEither = new Set([a, b].flatMap((side) => onComponent[period]!.get(side) ?? []))
      return [onPair[period]!.get(pair)?.length ?? 0, onEither.size]
    })
    trials.add(chanceOfRise(...pieces), () => {
      const shares = mapBoth(work, ({ commits }) =>
        shareOf(
          commits.filter(
            ({ components, isSweep }) => !isSweep && (components.includes(a) || components.includes(b)),
          ),
          ({ components }) => components.includes(a) && components.includes(b),
        ),
      )
      const rise = riseOf(repo, pieces, shares, 0.05)
      return rise && { ...rise, a, b }
    })
  }
}

/** Of all work, the share that changed a file. Work from before the file was there does not count. */
function tryHotspots(trials: Trials<Hotspot>, repo: string, work: Both<Work>): void {
  const onFile = mapBoth(work, ({ pieces }) => piecesBy(pieces, (files) => files))
  const [before, now] = work
  const start = before.pieces.reduce((first, { time }) => Math.min(first, time), Infinity)
  for (const file of new Set(onFile.flatMap((files) => [...files.keys()]))) {
    if (!file.living) continue
    const since = file.born <= start ? before.pieces : before.pieces.filter(({ time }) => time >= file.born)
    const pieces: Both<Share> = [
      [onFile[0].get(file)?.length ?? 0, since.length],
      [onFile[1].get(file)?.length ?? 0, now.pieces.length],
    ]
    trials.add(chanceOfRise(...pieces), () => {
      const shares = mapBoth(work, ({ commits }) => shareOf(commits, ({ files }) => files.includes(file)))
      const rise = riseOf(repo, pieces, shares, 0)
      return rise && { ...rise, file }
    })
  }
}

/**
 * Over both periods, a file changed with another component more often than with its own, and more often than the
 * other files of its own component did. Without the second test, every file of a thin layer would be misplaced.
 */
function tryMisplaced(trials: Trials<Misplaced>, repo: string, work: Both<Work>): void {
  const all = work.flatMap(({ pieces }) => pieces)
  const onComponent = piecesBy(all, componentsOf)
  for (const [file, own] of piecesBy(all, (files) => files)) {
    if (!file.living || !file.component || own.length < fewestPieces) continue
    const isIn = (component: string) => (one: File) => one !== file && one.component === component
    const changes = ({ changes }: Piece, ...tests: ((one: File) => boolean)[]) =>
      changes.some((files) => tests.every((test) => files.some(test)))
    const [isIt, isSibling] = [(one: File) => one === file, isIn(file.component)]
    const partners = componentsOf(
      own.flatMap(({ changes }) => changes.filter((files) => files.some(isIt)).flat()),
    )
    const siblings = onComponent.get(file.component)!.filter((piece) => !changes(piece, isIt))

    for (const other of partners.filter((component) => component !== file.component)) {
      const withOther = (piece: Piece) => changes(piece, isIt, isIn(other))
      const oneSided = own.filter((piece) => withOther(piece) !== changes(piece, isIt, isSibling))
      const chance = weakest(
        chanceOfMajority(shareOf(oneSided, withOther)),
        chanceOfRise(
          shareOf(siblings, (piece) => changes(piece, isSibling, isIn(other))),
          shareOf(own, withOther),
        ),
      )
      trials.add(chance, () => {
        const commits = mapBoth(work, ({ commits }) =>
          commits.filter(({ files, isSweep }) => !isSweep && files.includes(file)),
        )
        const shares = mapBoth(commits, (some) =>
          shareOf(some, ({ components }) => components.includes(other)),
        )
        const withOwn = commits[1].filter(({ files }) => files.some(isSibling)).length
        const size = work[1].pieces.filter(withOther).length
        const matters = size >= fewestPieces && ratio(shares[1]) >= 0.5 && shares[1][0] >= 3 * withOwn
        return matters ? { repo, shares, size, file, other, withOwn } : undefined
      })
    }
  }
}
