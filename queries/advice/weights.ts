// What the two scorers share: the evidence that they are given, and how a commit counts for less as it ages.
import { folderOf } from '../../model/components/paths.ts'
import type { GivenFile } from './change.ts'

/** So many of the newest commits tell what happens these days, in a folder or in a whole repository. */
export const recentCommits = 2000

export interface WeighedCommit {
  /** In days before the newest commit. */
  age: number
  files: number[]
}

export interface Evidence<Commit extends WeighedCommit> {
  given: GivenFile[]
  /** Newest first. */
  commits: Commit[]
  /** The folder of each file that lies beside a given one. */
  folders: Map<number, string>
}

/** A commit's weight, which halves every so many days. */
export const fading = (halfLife: number) => (commit: WeighedCommit) => 2 ** (-commit.age / halfLife)

export const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0)

export function addTo<Key>(totals: Map<Key, number>, key: Key, amount: number): void {
  totals.set(key, (totals.get(key) ?? 0) + amount)
}

/** Sorts the commits by what they changed. `touching` has those to any given file, and how many of them each changed. */
export function commitsByPlace<Commit extends WeighedCommit>({ given, commits, folders }: Evidence<Commit>) {
  const ofFile = new Map(given.map(({ file }) => [file, [] as Commit[]]))
  const ofFolder = new Map(given.map(({ path }) => [folderOf(path), [] as Commit[]]))
  const touching = new Map<Commit, number>()
  for (const commit of commits) {
    for (const file of commit.files) if (ofFile.get(file)?.push(commit)) addTo(touching, commit, 1)
    for (const folder of new Set(commit.files.flatMap((file) => folders.get(file) ?? [])))
      ofFolder.get(folder)?.push(commit)
  }
  return {
    touching,
    files: given.map(({ path, file }) => ({ path, commits: ofFile.get(file)! })),
    /** `paths` are the given files in the folder. */
    folders: [...ofFolder].map(([folder, all]) => ({
      paths: given.flatMap(({ path }) => (folderOf(path) === folder ? path : [])),
      commits: all.slice(0, recentCommits),
    })),
  }
}
