// The commits that forks may read from one repository, with their parents.
import { ByteKeys } from '../../../runtime/byte-keys.ts'
import type { Detail } from '../../../schemas/events.ts'
import { readRows } from '../client/row-binary.ts'
import { sql } from '../sql.ts'
import type { Warehouse } from '../warehouse.ts'

/** A detail is stored as its index here. */
export const details: Detail[] = ['shallow', 'plain', 'line_counts']

export class SharedGraph {
  /** A commit is the number of its id here. */
  readonly ids = new ByteKeys()
  /** Nothing for a commit that is not stored. */
  private readonly parents: (number[] | undefined)[] = []

  /** Reads those that have this detail or more. */
  static async read(warehouse: Warehouse, home: string, detail: Detail): Promise<SharedGraph> {
    const graph = new SharedGraph()
    const { ids, parents } = graph
    const rows = sql`commit_rows WHERE repo_key = ${home} AND shareable AND detail >= ${details.indexOf(detail)}`
    await readRows(warehouse, sql`id, parents`, rows, (row) => {
      const commit = row.numberIn(ids)
      while (parents.length < commit) parents.push(undefined)
      parents[commit] = row.array(() => row.numberIn(ids))
    })
    return graph
  }

  /** The stored commits that the tips reach, themselves included. It is whole if they reach no other. */
  behind(tips: string[]): { commits: number[]; isWhole: boolean } {
    const reached = [...new Set(tips.map(this.numberOf))]
    const isReached = new Uint8Array(this.ids.length)
    for (const tip of reached) isReached[tip] = 1
    for (const commit of reached) {
      for (const parent of this.parents[commit] ?? []) {
        if (!isReached[parent]) reached.push(parent)
        isReached[parent] = 1
      }
    }
    const commits = reached.filter((commit) => this.parents[commit])
    return { commits, isWhole: commits.length === reached.length }
  }

  /** Those of the commits that are no parent of another of them. */
  newestOf(commits: string[]): string[] {
    const parents = new Set(commits.flatMap((id) => this.parents[this.numberOf(id)] ?? []))
    return commits.filter((id) => !parents.has(this.numberOf(id)))
  }

  private readonly numberOf = (id: string) => this.ids.numberOf(Buffer.from(id, 'hex'))
}
