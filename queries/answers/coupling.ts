import type { Answerer } from '../context.ts'
import { componentScopeOf } from '../components/scope.ts'
import { pathKey } from '../keys.ts'
import { allOf, percent, type Sql, sql } from '../../storage/warehouse/sql.ts'

/** Commits of more files are mostly sweeps, which pair everything with everything. */
const largeCommit = 30

export const coupling: Answerer<'coupling'> = async (context) => {
  const { commits, isGone } = await componentScopeOf(context)
  const { files, within, 'max-files': maxFiles, 'max-components': maxComponents } = context.options
  const filesCounted = within ? sql`arrayFilter((p, c) -> c != '', paths, path_components)` : sql`paths`
  const changes = sql`(
    SELECT repo_key, salt, repo, ${files ? filesCounted : sql`components`} AS touched,
           length(paths) > ${largeCommit} AS is_large
    FROM ${commits}
    WHERE ${allOf(maxFiles && sql`length(paths) <= ${maxFiles}`, maxComponents && sql`length(components) <= ${maxComponents}`)})`

  // Large commits make millions of pairs of files. What the small ones alone share tells how much the last
  // row wanted shares at least, and a file with fewer commits than that need not be paired at all.
  let least = context.options['min-shared'] ?? 1
  if (files) {
    const [last] = await context.select<{ shared: number }>(sql`
      SELECT shared FROM ${pairsOf(sql`(SELECT * FROM ${changes} WHERE length(touched) BETWEEN 2 AND 5)`)}
      WHERE a != b ORDER BY shared DESC LIMIT 1 OFFSET ${context.wanted - 1}`)
    least = Math.max(least, last?.shared ?? 1)
  }
  const frequent = sql`arrayFilter(p -> ${pathKey(sql`p`)} IN (
    SELECT ${pathKey(sql`path`)} AS file FROM ${changes} ARRAY JOIN touched AS path
    GROUP BY file HAVING count() >= ${least}), touched)`

  const answer = await context.rows<{ large_share: number }>(sql`
    SELECT repo, a, b, shared, commits_a, commits_b,
           ${percent(sql`2 * shared`, sql`commits_a + commits_b`)} AS degree,
           ${percent(sql`shared`, sql`commits_a`)} AS a_to_b, ${percent(sql`shared`, sql`commits_b`)} AS b_to_a,
           large_share
    FROM (SELECT *, sumIf(shared, a = b) OVER (PARTITION BY repo, a) AS commits_a,
                 sumIf(shared, a = b) OVER (PARTITION BY repo, b) AS commits_b
          FROM ${pairsOf(changes, files ? frequent : undefined)} WHERE shared >= ${least})
    WHERE a != b
    ORDER BY ${files ? sql`false` : sql`${isGone(sql`a`)} OR ${isGone(sql`b`)}`}, shared DESC, repo, a, b`)

  const share = Math.round(answer.rows[0]?.large_share ?? 0)
  if (share > 0) {
    context.notice(
      `Commits of over ${largeCommit} files make up ${share}% of the pair counts (see --max-files).`,
    )
  }
  return answer
}

/** How many commits each two members share. One paired with itself counts its own, so one pass gives all. */
const pairsOf = (changes: Sql, members = sql`touched`) => sql`(
  SELECT repo_key, repo, a, b, sum(times) AS shared, any(share) AS large_share
  FROM (SELECT repo_key, repo, members, count() AS times,
               100 * sum(sumIf(pairs, is_large)) OVER () / sum(sum(pairs)) OVER () AS share
        FROM (SELECT *, arraySort(${members}) AS members, length(touched) * (length(touched) - 1) AS pairs FROM ${changes})
        GROUP BY repo_key, repo, members)
  ARRAY JOIN members AS a, arrayEnumerate(members) AS at
  ARRAY JOIN arraySlice(members, at) AS b
  GROUP BY repo_key, repo, a, b)`
