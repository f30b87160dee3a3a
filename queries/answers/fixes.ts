// Links each fix to the commits that it fixes, by what its message says.
import type { QueryContext } from '../context.ts'
import { lookUp } from '../keys.ts'
import type { Scope } from '../scope/commits.ts'
import { commitsOf, firstParents, type Graph, graphsOf, marksOf, parentOf, walk } from '../scope/graph.ts'
import { held } from '../scope/held.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'

export const signals = ['revert', 'fixes', 'cited'] as const

interface Link {
  repo_key: string
  /** An index in `signals`. */
  signal: number
  fix: string
  cause: string
  is_merge: boolean
}

export interface Fixes {
  /** For a row of `held`, a bit for each signal by which it was fixed within the window. */
  fixedBy: Sql
  /** For each signal, the commits that carry it, and how many of those name a commit of the history. */
  coverage: { signal: number; mentions: number; linked: number }[]
}

// An id with the words before it. Cherry-picks and the other parent of a reverted merge are named, but not fixed.
const mention =
  '(?m)(?:[Rr]everts commit\\s+|^Fixes:[ \\t]*(?:commit )?|picked from commit\\s+|made to\\s+)?\\b[0-9a-f]{7,64}\\b'

export async function findFixes(
  context: QueryContext,
  { repos, history }: Scope,
  days: number,
): Promise<Fixes> {
  // A fix may come after a range's end, and under --merges it is one of the commits that were merged.
  const fixers = context.options.rev || context.options.merges ? held(repos) : history
  const [found] = await context.select<{ links: Link[]; coverage: Fixes['coverage'] }>(sql`
    WITH mentions AS (
      SELECT repo_key, id, key, sort_time, extract(text, '[0-9a-f]*$') AS digits,
             multiIf(match(text, '^[Rr]evert'), 0, startsWith(text, 'Fixes:'), 1, 2) AS signal
      FROM ${fixers}
      ARRAY JOIN arrayConcat(extractAll(message, ${mention}),
                             if(startsWith(message, 'Revert '), ['Revert '], []),
                             if(position(message, '\nFixes:') > 0, ['Fixes:'], [])) AS text
      WHERE NOT is_merge AND NOT match(text, '^(picked|made)')
    ), resolved AS (
      WITH digits != '' AND startsWith(lower(hex(c.id)), digits) AND c.id != m.id AS names_it
      SELECT m.repo_key AS repo_key, m.id AS id, m.key AS fix, signal, digits, countIf(names_it) = 1 AS is_linked,
             anyIf(c.key, names_it) AS cause, anyIf(c.is_merge, names_it) AS is_merge,
             anyIf(dateDiff('second', c.sort_time, m.sort_time), names_it) BETWEEN 0 AND ${days * 86_400} AS in_window
      FROM (SELECT DISTINCT * FROM mentions) AS m
      LEFT JOIN (SELECT repo_key, id, key, is_merge, sort_time FROM ${held(repos)}) AS c
        ON m.repo_key = c.repo_key AND left(m.digits, 7) = left(lower(hex(c.id)), 7)
      GROUP BY m.repo_key, m.id, m.key, signal, digits
    )
    SELECT groupArrayIf(CAST((repo_key, signal, toString(fix), toString(cause), is_merge)
                             AS Tuple(repo_key String, signal UInt8, fix String, cause String, is_merge Bool)), is_linked AND in_window) AS links,
           arrayMap((signal, mentions, linked) -> CAST((signal, mentions, linked) AS Tuple(signal UInt8, mentions UInt64, linked UInt64)), [0, 1, 2],
             uniqExactResample(0, 3, 1)(id, if(is_linked OR signal < 2 OR match(digits, '[0-9].*[a-f]|[a-f].*[0-9]'), signal, 3)),
             uniqExactResample(0, 3, 1)(id, if(is_linked, signal, 3))) AS coverage
    FROM resolved`)
  const { links, coverage } = found!

  const graphs = await graphsOf(context, repos)
  const parts = repos.map(({ key, tips }, index) => {
    const own = links.filter(({ repo_key }) => repo_key === key)
    const bits = blame(graphs[index]!, tips, own, context.options.merges)
    return {
      keys: BigUint64Array.from(bits.keys(), (commit) => graphs[index]!.keys[commit]!),
      numbers: Uint32Array.from(bits.values()),
    }
  })
  return { fixedBy: lookUp(sql`key`, parts), coverage }
}

/** The signals against each commit. With `merges`, they fall on the merge that brought the commit in. */
function blame(graph: Graph, tips: bigint[], links: Link[], merges = false): Map<number, number> {
  const bits = new Map<number, number>()
  if (links.length === 0) return bits
  const indexOf = new Map<bigint, number>(
    links.flatMap(({ fix, cause }) => [
      [BigInt(fix), -1],
      [BigInt(cause), -1],
    ]),
  )
  graph.keys.forEach((key, commit) => indexOf.has(key) && indexOf.set(key, commit))

  const marks = new Uint8Array(graph.keys.length)
  const brought = new Map(
    firstParents(graph, commitsOf(graph, tips))
      .reverse()
      .map((commit) => [commit, walk(graph, [commit], marks)]),
  )
  const bringer = new Int32Array(graph.keys.length).fill(-1)
  for (const [commit, commits] of brought) for (const each of commits) bringer[each] = commit

  for (const link of links) {
    const [fix, cause] = [indexOf.get(BigInt(link.fix))!, indexOf.get(BigInt(link.cause))!]
    let blamed = [cause]
    if (merges) {
      if (bringer[fix] === -1 || bringer[fix] === bringer[cause]) continue // never merged, or fixed before it was
      blamed = [bringer[cause]!]
    } else if (link.is_merge && signals[link.signal] === 'revert') {
      blamed = brought.get(cause) ?? walk(graph, [cause], marksOf(graph, [parentOf(graph, cause) ?? cause]))
    }
    for (const commit of blamed)
      if (commit >= 0) bits.set(commit, (bits.get(commit) ?? 0) | (1 << link.signal))
  }
  return bits
}
