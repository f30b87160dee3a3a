// One repository's commits and changes in memory: the input of the model. It only grows. Both are kept as columns of
// numbers, in the order in which they were added: a commit is its row there, and a change is its index.
import { ByteKeys } from '../runtime/byte-keys.ts'
import { integers, List, Texts } from './columns.ts'
import { PackedGraph } from './graph.ts'
import type { Identity } from './people/mailmap.ts'

/** What most commits do not have. */
interface Details {
  coAuthors: readonly Identity[]
  /** The paths that a merge's message lists as conflicts. */
  conflicts: readonly string[]
  /** The branch that a merge's subject names, as `sourceBranchIn` gives it. */
  sourceBranch: string
  /** The lines that each change added and deleted, where they were counted. */
  lines: { added: (number | null)[]; deleted: (number | null)[] } | null
}

export interface Commit extends Details {
  /** These are numbers in the history's `ids`. */
  id: number
  parents: number[]
  /** The committer's time, in seconds. */
  time: number
  /** The author's. */
  authorTime: number
  /** The key of the repository that stores the commit's row. */
  home: string
  author: Identity
}

/** A commit's changes against its first parent, as columns. */
export interface Changes {
  paths: string[]
  /** A number that stands for the new content, or 0 for a deletion. */
  blobs: number[]
  /** Each is '' unless its path is the new name of a rename. Empty where the commit renames nothing. */
  renamedFrom: string[]
}

/** Stands for no change, as where a tree never had a path. */
export const none = -1

const nothing = Object.freeze([])
const noDetails: Details = { coAuthors: nothing, conflicts: nothing, sourceBranch: '', lines: null }

export class History {
  /** Those of the commits, and of their parents. */
  readonly ids
  private readonly pathTexts = new Texts()
  /** Every path once. A path is its index here. */
  readonly paths = this.pathTexts.all
  readonly numberOf = this.pathTexts.numberOf

  /** For each row, the number of its id in `ids`, and its times. */
  readonly idOf
  readonly times
  readonly authorTimes
  /** A row's changes go from its start up to the next row's. */
  readonly starts
  /** By row. The parents are numbers in `ids`. */
  private readonly parents
  private readonly authors
  private readonly homes
  private readonly details = new Map<number, Details>()

  private readonly rowById
  private readonly homeKeys = new Texts()
  /** By email, and then by name. */
  private readonly identityNumbers = new Map<string, Map<string, number>>()
  private readonly identities: Identity[] = []
  private readonly columns

  /** It starts with room for so many commits of a usual size. */
  constructor(commits = 0) {
    const room = Math.ceil(1.1 * commits) + 16
    this.ids = new ByteKeys(room)
    this.idOf = integers(room)
    this.times = new List(new Float64Array(room))
    this.authorTimes = new List(new Float64Array(room))
    this.starts = integers(room)
    this.parents = new PackedGraph(room)
    this.authors = integers(room)
    this.homes = integers(room)
    this.rowById = integers(room)
    this.columns = { pathOf: integers(5 * room), blobOf: integers(5 * room), sourceOf: integers(5 * room) }
    this.starts.push(0)
  }

  /** How many commits it has. */
  get size(): number {
    return this.idOf.length
  }

  /** Each change's path and blob and, for the addition of a rename, its deletion. */
  get changes(): Record<'pathOf' | 'blobOf' | 'sourceOf', Int32Array> {
    const { pathOf, blobOf, sourceOf } = this.columns
    return { pathOf: pathOf.all, blobOf: blobOf.all, sourceOf: sourceOf.all }
  }

  /** The number of an id, if a commit has it or names it as a parent. */
  findId(hex: string): number | undefined {
    return this.ids.find(Buffer.from(hex, 'hex'))
  }

  parentsOf(row: number): number[] {
    return this.parents.at(row)
  }

  /** Equal identities are one object, so they can be the keys of a map. */
  authorOf(row: number): Identity {
    return this.identities[this.authors.at(row)]!
  }

  homeOf(row: number): string {
    return this.homeKeys.all[this.homes.at(row)]!
  }

  detailsOf(row: number): Details {
    return this.details.get(row) ?? noDetails
  }

  /** Returns the commit's row. One that is there already stays as it is. */
  add(commit: Commit, { paths, blobs, renamedFrom }: Changes): number {
    const { id } = commit
    const row = this.size
    while (this.rowById.length <= id) this.rowById.push(none)
    if (this.rowById.at(id) !== none) return this.rowById.at(id)
    this.rowById.set(id, row)
    this.parents.push(commit.parents)

    const { pathOf, blobOf, sourceOf } = this.columns
    const start = pathOf.length
    const places =
      renamedFrom.length > 0 ? new Map(paths.map((path, index) => [path, start + index])) : undefined
    for (let index = 0; index < paths.length; index++) {
      pathOf.push(this.numberOf(paths[index]!))
      blobOf.push(blobs[index]!)
      sourceOf.push(places?.get(renamedFrom[index]!) ?? none)
    }

    this.idOf.push(id)
    this.times.push(commit.time)
    this.authorTimes.push(commit.authorTime)
    this.starts.push(pathOf.length)
    this.authors.push(this.identityOf(commit.author))
    this.homes.push(this.homeKeys.numberOf(commit.home))
    const { coAuthors, conflicts, sourceBranch, lines } = commit
    if (coAuthors.length > 0 || conflicts.length > 0 || sourceBranch || lines) {
      this.details.set(row, {
        coAuthors:
          coAuthors.length > 0 ? coAuthors.map((one) => this.identities[this.identityOf(one)]!) : nothing,
        conflicts: conflicts.length > 0 ? conflicts : nothing,
        sourceBranch,
        lines,
      })
    }
    return row
  }

  private identityOf(identity: Identity): number {
    let byName = this.identityNumbers.get(identity.email)
    if (!byName) this.identityNumbers.set(identity.email, (byName = new Map<string, number>()))
    let number = byName.get(identity.name)
    if (number === undefined) byName.set(identity.name, (number = this.identities.push(identity) - 1))
    return number
  }
}
