// One repository's commits and changes in memory: the input of the model. A history can have millions of
// changes, so they are kept as columns of numbers, and a change is its index in those columns.
import type { Identity } from './people/mailmap.ts'

export interface Commit {
  id: string
  parents: string[]
  /** The committer's time, in seconds. */
  time: number
  /** The key of the repository that stores the commit's row. */
  home: string
  author: Identity
  coAuthors: Identity[]
  /** The paths that a merge's message lists as conflicts. */
  conflicts: string[]
  /** The lines that each change added and deleted, where they were counted. */
  lines: { added: (number | null)[]; deleted: (number | null)[] } | null
}

/** A commit's changes against its first parent, as columns. */
export interface Changes {
  paths: string[]
  /** A number that stands for the new content, or 0 for a deletion. */
  blobs: number[]
  /** Empty where the commit renames nothing. */
  renamedFrom: (string | null)[]
}

/** A commit whose changes are those from `start` up to, and not including, `end`. */
export interface StoredCommit extends Commit {
  start: number
  end: number
}

export class History {
  readonly commits = new Map<string, StoredCommit>()
  /** Every path once. A path is its index here. */
  readonly paths: string[] = []
  readonly pathOf: number[] = []
  readonly blobOf: number[] = []
  /** For the addition of a rename, its deletion. */
  readonly sourceOf = new Map<number, number>()
  private readonly pathNumbers = new Map<string, number>()
  private readonly identities = new Map<string, Identity>()

  add(commit: Commit, { paths, blobs, renamedFrom }: Changes): void {
    const start = this.pathOf.length
    const places = new Map(renamedFrom.length > 0 ? paths.map((path, index) => [path, index]) : [])
    paths.forEach((path, index) => {
      this.pathOf.push(this.numberOf(path))
      this.blobOf.push(blobs[index]!)
      const source = renamedFrom[index] ? places.get(renamedFrom[index]) : undefined
      if (source !== undefined) this.sourceOf.set(start + index, start + source)
    })
    const author = this.intern(commit.author)
    const coAuthors = commit.coAuthors.map((identity) => this.intern(identity))
    this.commits.set(commit.id, { ...commit, author, coAuthors, start, end: this.pathOf.length })
  }

  numberOf(path: string): number {
    let number = this.pathNumbers.get(path)
    if (number === undefined) this.pathNumbers.set(path, (number = this.paths.push(path) - 1))
    return number
  }

  /** Equal identities share one object, which saves memory and lets them be the keys of a map. */
  private intern(identity: Identity): Identity {
    const key = `${identity.name}\n${identity.email}`
    if (!this.identities.has(key)) this.identities.set(key, identity)
    return this.identities.get(key)!
  }
}
