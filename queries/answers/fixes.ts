// Links each fix to the commits that it fixes, by what its message says.
import { firstParents, type Graph, parentOf, reachable, walk } from '../../model/graph.ts'
import { joined, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import type { Scope } from '../scope/commits.ts'
import { factRows } from '../scope/facts.ts'
import { commitRows, isMarked, mapGraphs } from '../scope/models.ts'
import { mentionsInMessage, messageWithoutListings, signalOfText, signals } from './mentions.ts'

interface Link {
  /** An index in `signals`. */
  signal: number
  fix: number
  cause: number
  is_merge: boolean
}

export interface Fixes {
  /** For a commit's row, a bit for each signal by which it was fixed within the window. */
  fixedBy: Sql
  /** For each signal, the commits that carry it, and how many of those name a commit of the history. */
  coverage: { mentions: number; linked: number }[]
}

export async function findFixes(
  context: QueryContext,
  { repos, history }: Scope,
  days: number,
): Promise<Fixes> {
  const { rev, merges } = context.options
  const all = commitRows(repos)
  const startOf = (hex: Sql) => sql`reinterpretAsUInt32(unhex(concat(left(${hex}, 7), '0')))`
  // A run of digits alone, or of letters, is taken for an id only if a commit starts with it.
  const looksLikeId = sql`(signal < 2 OR match(digits, '[0-9].*[a-f]|[a-f].*[0-9]'))`
  const mentions = sql`
    SELECT DISTINCT home, id, signal, digits
    FROM (SELECT repo_key AS home, id, message, ${signalOfText} AS signal, extract(text, '[0-9a-f]*$') AS digits
          FROM (SELECT * FROM ${factRows(repos)} AND NOT is_merge) ARRAY JOIN ${mentionsInMessage} AS text
          WHERE ${looksLikeId} OR ${startOf(sql`digits`)} IN (SELECT ${startOf(sql`commit`)} FROM ${all}))
    WHERE signal < 2 OR position(${messageWithoutListings}, digits) > 0`

  // A fix may come after a range's end, and under --merges it is one of the commits that were merged.
  const [found] = await context.select<{
    links: (Link & { repo_key: string })[]
    mentions: number[]
    linked: number[]
  }>(sql`
    SELECT groupArrayIf(CAST((repo_key, signal, fix, cause, is_merge)
                             AS Tuple(repo_key String, signal UInt8, fix UInt32, cause UInt32, is_merge Bool)), is_linked AND in_window) AS links,
           uniqExactResample(0, 3, 1)(id, if(is_linked OR ${looksLikeId}, signal, 3)) AS mentions,
           uniqExactResample(0, 3, 1)(id, if(is_linked, signal, 3)) AS linked
    FROM (
      WITH digits != '' AND startsWith(c.commit, digits) AND c.number != m.number AS names_it
      SELECT m.repo_key AS repo_key, m.id AS id, m.number AS fix, signal, digits, countIf(names_it) = 1 AS is_linked,
             anyIf(c.number, names_it) AS cause, anyIf(c.is_merge, names_it) AS is_merge,
             anyIf(dateDiff('second', c.sort_time, m.sort_time), names_it) BETWEEN 0 AND ${days * 86_400} AS in_window
      FROM (SELECT slot + ${startOf(sql`commit`)} AS start, commit, number, is_merge, sort_time FROM ${all}) AS c
      RIGHT JOIN (SELECT slot + ${startOf(sql`digits`)} AS start, repo_key, id, number, sort_time, signal, digits
                  FROM ${rev || merges ? all : history} AS f JOIN (${mentions}) AS m USING (home, id)) AS m ON c.start = m.start
      GROUP BY m.repo_key, m.id, m.number, signal, digits)
    SETTINGS query_plan_join_swap_table = 'false'`)

  const linksOf = new Map<string, Link[]>()
  for (const link of found!.links)
    if (!linksOf.get(link.repo_key)?.push(link)) linksOf.set(link.repo_key, [link])
  const linked = repos.filter(({ key }) => linksOf.has(key))
  const blamed = await mapGraphs(context, linked, (graph, { key, tips }) =>
    blame(graph, tips, linksOf.get(key)!, merges),
  )
  const bits = signals.map(
    (_, signal) => sql`${1 << signal} * ${isMarked(repos, (key) => blamed.get(key)?.[signal])}`,
  )
  return {
    fixedBy: joined(bits, sql` + `),
    coverage: signals.map((_, signal) => ({
      mentions: found!.mentions[signal]!,
      linked: found!.linked[signal]!,
    })),
  }
}

/** For each signal, marks the commits that it blames. With `merges`, that is the merge that brought the commit in. */
function blame(graph: Graph, tips: number[], links: Link[], merges = false): Uint8Array[] {
  const seen = new Uint8Array(graph.length)
  const brought = new Map(
    firstParents(graph, tips)
      .reverse()
      .map((commit) => [commit, walk(graph, [commit], seen)]),
  )
  const bringer = new Int32Array(graph.length).fill(-1)
  for (const [commit, commits] of brought) for (const each of commits) bringer[each] = commit

  const marks = signals.map(() => new Uint8Array(graph.length))
  for (const { signal, fix, cause, is_merge } of links) {
    let blamed = [cause]
    if (merges) {
      if (bringer[fix] === -1 || bringer[fix] === bringer[cause]) continue // never merged, or fixed before it was
      blamed = [bringer[cause]!]
    } else if (is_merge && signals[signal] === 'revert') {
      blamed = brought.get(cause) ?? walk(graph, [cause], reachable(graph, [parentOf(graph, cause) ?? cause]))
    }
    for (const commit of blamed) if (commit >= 0) marks[signal]![commit] = 1
  }
  return marks
}
