// One repository's commits in two periods, as pieces of work. Nothing here does I/O.
//
// Invariant: all that one person committed on one day is one piece of work, and the tests for chance count pieces.
// Commits come in bursts, and a test that counted them would take each burst for a trend.
//
// Example: a series of 20 commits to parser.c is 20 commits in a finding's figures, and one case in its test.
import { groupBy } from '../../runtime/group.ts'
import type { Share } from './chance.ts'

export interface File {
  path: string
  /** Or '' for none. */
  component: string
  /** Tests, docs, lock files and the like follow the code, so findings are not about them. */
  isCode: boolean
  living: boolean
  /** When it was first changed, in seconds. */
  born: number
}

export interface Commit {
  /** In seconds. */
  time: number
  person: number
  files: File[]
  components: string[]
  /** It changes over 30 files, as a reformatting or an import does. */
  isSweep: boolean
}

export interface Piece {
  time: number
  /** For each of its commits, the code files that it changed. */
  changes: File[][]
}

export interface Work {
  commits: Commit[]
  pieces: Piece[]
}

export type Both<T> = [before: T, now: T]

export const mapBoth = <T, U>([before, now]: Both<T>, map: (one: T) => U): Both<U> => [map(before), map(now)]

export const secondsInDay = 86_400

function workOf(commits: Commit[]): Work {
  const days = groupBy(commits, ({ person, time }) => `${person} ${Math.floor(time / secondsInDay)}`)
  const pieces = [...days.values()].map((day) => ({
    time: day.reduce((last, { time }) => Math.max(last, time), -Infinity),
    changes: day
      .map(({ files, isSweep }) => (isSweep ? [] : files.filter(({ isCode }) => isCode)))
      .filter(({ length }) => length > 0),
  }))
  return { commits, pieces: pieces.filter(({ changes }) => changes.length > 0) }
}

/** The work before `start`, which is in seconds, and the work from then on. */
export const splitWork = (commits: Commit[], start: number): Both<Work> => [
  workOf(commits.filter(({ time }) => time < start)),
  workOf(commits.filter(({ time }) => time >= start)),
]

/** For each key that `keysOf` gives a commit's files, the pieces of work that have such a commit. */
export function piecesBy<Key>(pieces: Piece[], keysOf: (files: File[]) => Iterable<Key>): Map<Key, Piece[]> {
  const found = new Map<Key, Piece[]>()
  for (const piece of pieces) {
    for (const key of piece.changes.flatMap((files) => [...keysOf(files)])) {
      const known = found.get(key)
      if (!known) found.set(key, [piece])
      else if (known.at(-1) !== piece) known.push(piece)
    }
  }
  return found
}

export const componentsOf = (files: File[]) =>
  [...new Set(files.map(({ component }) => component))].filter(Boolean).sort()

export const shareOf = <T>(cases: T[], isHit: (one: T) => boolean): Share => [
  cases.filter(isHit).length,
  cases.length,
]

export const ratio = ([hits, of]: Share) => (of === 0 ? 0 : hits / of)
