// A repository's commits and their parents, for the walks that SQL is poor at. A commit is its index here.
import type { QueryContext } from '../context.ts'
import { commitKey, type Keys, packed, unpack } from '../keys.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import { held } from './held.ts'
import { batchesOf, type StoredRepo } from './state.ts'

export interface Graph {
  keys: Keys
  /** The parents of commit i are at `starts[i]` up to `starts[i + 1]`. One that is not stored is past `keys`. */
  starts: Uint32Array
  parents: Uint32Array
}

interface Row {
  repo_key: string
  keys: string
  starts: number[]
  parents: number[]
}

export const graphsOf = (context: QueryContext, repos: StoredRepo[]): Promise<Graph[]> =>
  context.cache.get('graph', repos, (batch) => readGraphs(context, batch), batchesOf)

async function readGraphs(context: QueryContext, repos: StoredRepo[]) {
  // arrayEnumerateDense numbers values by their first appearance, which for a stored parent is as a commit.
  const rows = await context.select<Row>(sql`
    WITH arrayEnumerateDense(arrayConcat(commits.1, arrayFlatten(commits.2))) AS numbered
    SELECT repo_key, ${packed(sql`commits.1`)} AS keys,
           arrayPushFront(arrayCumSum(arrayMap(c -> length(c), commits.2)), 0) AS starts,
           arrayMap(n -> n - 1, arraySlice(numbered, length(commits) + 1)) AS parents
    FROM (SELECT repo_key, groupArray((key, arrayMap(p -> ${commitKey(sql`p`)}, parents))) AS commits
          FROM ${held(repos)} GROUP BY repo_key)`)
  const rowOf = new Map(rows.map((row) => [row.repo_key, row]))
  return repos.map(({ key }) => {
    const row = rowOf.get(key) ?? { keys: '', starts: [0], parents: [] }
    const [keys, starts, parents] = [
      unpack(row.keys),
      new Uint32Array(row.starts),
      new Uint32Array(row.parents),
    ]
    return { keys, starts, parents, bytes: keys.byteLength + starts.byteLength + parents.byteLength }
  })
}

/** The commits of these keys, without those that are not stored. */
export const commitsOf = (graph: Graph, keys: bigint[]) =>
  keys.map((key) => graph.keys.indexOf(key)).filter((commit) => commit >= 0)

/** A commit's parent, counted from 1. */
export function parentOf({ keys, starts, parents }: Graph, commit: number, nth = 1): number | undefined {
  const at = starts[commit]! + nth - 1
  return at < starts[commit + 1]! && parents[at]! < keys.length ? parents[at] : undefined
}

/** Marks all that `from` reaches, without passing what is already marked, and returns the newly marked. */
export function walk(graph: Graph, from: number[], marks = new Uint8Array(graph.keys.length)): number[] {
  const reached: number[] = []
  const reach = (commit: number) => {
    if (marks[commit] !== 0) return
    marks[commit] = 1
    reached.push(commit)
  }
  from.forEach(reach)
  for (const commit of reached) {
    for (let at = graph.starts[commit]!; at < graph.starts[commit + 1]!; at++) reach(graph.parents[at]!)
  }
  return reached
}

export function marksOf(graph: Graph, from: number[]) {
  const marks = new Uint8Array(graph.keys.length)
  walk(graph, from, marks)
  return marks
}

/** The first-parent line from each tip, newest first, up to what is marked. */
export function firstParents(graph: Graph, tips: number[], marks = new Uint8Array(graph.keys.length)) {
  const line: number[] = []
  for (const tip of tips) {
    let commit: number | undefined = tip
    for (; commit !== undefined && !marks[commit]; commit = parentOf(graph, commit)) {
      marks[commit] = 1
      line.push(commit)
    }
  }
  return line
}

export function keysOf(graph: Graph, commits: number[]): Keys {
  const keys = new BigUint64Array(commits.length)
  commits.forEach((commit, index) => (keys[index] = graph.keys[commit]!))
  return keys
}
