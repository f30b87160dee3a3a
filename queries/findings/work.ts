// One repository's commits in two periods, in the form that the tests for chance take. Nothing here does I/O.
//
// Invariant: all that one person committed on one day is one case, and that person's days of one week are one burst.
//
// Example: a series of 20 commits to parser.c is 20 commits in a finding's figures, and one case in its test.
import { type Case, dayOf, numbering, weekOf } from './bursts.ts'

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

/** One person's day. */
export interface Day extends Case {
  /** The time of its last change. */
  end: number
  /** The last call of `daysOf` that met it. */
  listedBy: number
}

/** A commit that changed code and is no sweep, with its code files alone and their components. */
export interface Change {
  day: Day
  time: number
  files: File[]
  components: string[]
}

/** A finding's figures count `commits`, as its evidence does. Its test counts the `days` of `changes`. */
export interface Work {
  commits: Commit[]
  changes: Change[]
  days: Day[]
  byFile: Map<File, Change[]>
  byComponent: Map<string, Change[]>
}

export type Both<T> = [before: T, now: T]

export const mapBoth = <T, U>([before, now]: Both<T>, map: (one: T, period: 0 | 1) => U): Both<U> => [
  map(before, 0),
  map(now, 1),
]

let calls = 0

/** The days of those changes that `isWanted`, each once. It marks them, since a Set would take a third of a question's time. */
export function daysOf(changes: Change[] = [], isWanted?: (change: Change) => boolean): Day[] {
  const [days, call] = [[] as Day[], ++calls]
  for (const change of changes) {
    if (change.day.listedBy === call || (isWanted && !isWanted(change))) continue
    change.day.listedBy = call
    days.push(change.day)
  }
  return days
}

/** For each key that `keysOf` gives, the changes that have it. */
export function changesBy<Key>(changes: Change[], keysOf: (change: Change) => Key[]) {
  const found = new Map<Key, Change[]>()
  for (const change of changes)
    for (const key of keysOf(change)) if (!found.get(key)?.push(change)) found.set(key, [change])
  return found
}

/** One number for a person and a day or week. The factor leaves room for 2,800 years. */
const keyOf = (person: number, day: number) => person * 2 ** 20 + day

const isCode = (file: File) => file.isCode

function workOf(commits: Commit[], start: number, numberOf: (key: number) => number): Work {
  const days = new Map<number, Day>()
  const changes: Change[] = []
  for (const { time, person, isSweep, files: all } of commits) {
    const files = isSweep ? [] : all.every(isCode) ? all : all.filter(isCode)
    if (files.length === 0) continue
    const components: string[] = []
    for (const { component } of files)
      if (component && !components.includes(component)) components.push(component)
    const key = keyOf(person, dayOf(time, start))
    let day = days.get(key)
    if (!day)
      days.set(key, (day = { burst: numberOf(keyOf(person, weekOf(time, start))), end: time, listedBy: 0 }))
    day.end = Math.max(day.end, time)
    changes.push({ day, time, files, components: components.length > 1 ? components.sort() : components })
  }
  return {
    commits,
    changes,
    days: [...days.values()],
    byFile: changesBy(changes, ({ files }) => files),
    byComponent: changesBy(changes, ({ components }) => components),
  }
}

/** The work before `start`, which is in seconds, and the work from then on. */
export function splitWork(commits: Commit[], start: number): Both<Work> {
  const numberOf = numbering()
  return mapBoth([false, true], (isNow) =>
    workOf(
      commits.filter(({ time }) => time >= start === isNow),
      start,
      numberOf,
    ),
  )
}

/** The components in which a file that is still there was changed. */
export const livingComponents = ({ byFile }: Work) =>
  new Set([...byFile.keys()].filter(({ living }) => living).map(({ component }) => component))
