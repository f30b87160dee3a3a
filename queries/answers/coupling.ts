import type { Answerer } from '../ask.ts'
import { componentScopeOf } from '../components/scope.ts'
import { allOf, percent, sql } from '../sql.ts'

/** Commits of more files are mostly sweeps, which pair everything with everything. */
const largeCommit = 30

export const coupling: Answerer<'coupling'> = async (ask) => {
  const { commits, isGone } = await componentScopeOf(ask)
  const {
    files,
    within,
    'min-shared': minShared = 1,
    'max-files': maxFiles,
    'max-components': maxComponents,
  } = ask.options
  const filesCounted = within ? sql`arrayFilter((p, c) -> c != '', paths, path_components)` : sql`paths`

  // A member paired with itself counts its own commits, so one pass gives everything.
  const answer = await ask.rows<{ large_share: number }>(sql`
    SELECT repo, a, b, shared, commits_a, commits_b,
           ${percent(sql`2 * shared`, sql`commits_a + commits_b`)} AS degree,
           ${percent(sql`shared`, sql`commits_a`)} AS a_to_b, ${percent(sql`shared`, sql`commits_b`)} AS b_to_a,
           large_share
    FROM (
      SELECT *, sumIf(shared, a = b) OVER (PARTITION BY repo, a) AS commits_a,
             sumIf(shared, a = b) OVER (PARTITION BY repo, b) AS commits_b,
             100 * sumIf(large, a != b) OVER () / sumIf(shared, a != b) OVER () AS large_share
      FROM (
        SELECT repo_key, repo, a, b, sum(times) AS shared, sum(times_large) AS large
        FROM (SELECT repo_key, repo, arraySort(${files ? filesCounted : sql`components`}) AS members,
                     count() AS times, countIf(length(paths) > ${largeCommit}) AS times_large
              FROM ${commits}
              WHERE ${allOf(maxFiles && sql`length(paths) <= ${maxFiles}`, maxComponents && sql`length(components) <= ${maxComponents}`)}
              GROUP BY repo_key, repo, members)
        ARRAY JOIN members AS a, arrayEnumerate(members) AS at
        ARRAY JOIN arraySlice(members, at) AS b
        GROUP BY repo_key, repo, a, b))
    WHERE a != b AND shared >= ${minShared}
    ORDER BY ${files ? sql`false` : sql`${isGone(sql`a`)} OR ${isGone(sql`b`)}`}, shared DESC, repo, a, b`)

  const share = Math.round(answer.rows[0]?.large_share ?? 0)
  if (share > 0)
    ask.notice(`Commits of over ${largeCommit} files make up ${share}% of the pair counts (see --max-files).`)
  return answer
}
