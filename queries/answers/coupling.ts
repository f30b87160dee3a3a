import { allOf, percent, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { type ComponentScope, componentScopeOf, filesOf } from '../components/scope.ts'
import { type Answerer, counted } from '../context.ts'
import { repoName } from '../scope/repos.ts'

type Context = Parameters<Answerer<'coupling'>>[0]

/** Commits of more files are mostly sweeps, which pair everything with everything. */
const largeCommit = 30

export const coupling: Answerer<'coupling'> = async (context) => {
  const scope = await componentScopeOf(context)
  const {
    files,
    'max-files': maxFiles = files ? largeCommit : 0,
    'max-components': maxComponents,
  } = context.options
  const all = sql`(
    SELECT repo_key, slot, number, ${files ? filesOf(context, scope) : sql`components`} AS members, length(files) AS size
    FROM ${scope.commits} WHERE ${allOf(maxComponents && sql`length(components) <= ${maxComponents}`)})`
  const changes = maxFiles ? sql`(SELECT * FROM ${all} WHERE size <= ${maxFiles})` : all

  const isDefault = files && context.options['max-files'] === undefined
  context.meanwhile(isDefault ? sayLeftOut(context, all) : sayLargeShare(context, changes))
  const pairs = files ? await pairsOfFiles(context, scope, changes) : pairsOfComponents(scope, changes)
  return sql`
    SELECT repo, a, b, shared, commits_a, commits_b,
           ${percent(sql`2 * shared`, sql`commits_a + commits_b`)} AS degree,
           ${percent(sql`shared`, sql`commits_a`)} AS a_to_b, ${percent(sql`shared`, sql`commits_b`)} AS b_to_a
    FROM ${pairs} WHERE shared >= ${context.options['min-shared'] ?? 1}
    ORDER BY ${files ? sql`false` : sql`${scope.isGone(sql`a`)} OR ${scope.isGone(sql`b`)}`}, shared DESC, repo, a, b`
}

/** Makes a row of each two of a commit's `members`, in their order: `a` and `b`. */
const eachPair = (changes: Sql) => sql`
  (SELECT * FROM ${changes} WHERE length(members) > 1)
  ARRAY JOIN members AS a, arrayEnumerate(members) AS at ARRAY JOIN arraySlice(members, at + 1) AS b`

/** A component's own count is its pair with itself. */
const pairsOfComponents = ({ repos }: ComponentScope, changes: Sql) => sql`(
  SELECT *, ${repoName(repos)} AS repo FROM (
    SELECT *, sumIf(shared, a = b) OVER (PARTITION BY repo_key, a) AS commits_a,
           sumIf(shared, a = b) OVER (PARTITION BY repo_key, b) AS commits_b
    FROM (SELECT repo_key, a, b, count() AS shared FROM ${eachPair(changes)} GROUP BY repo_key, a, b
          UNION ALL
          SELECT repo_key, a, a, count() FROM ${changes} ARRAY JOIN members AS a GROUP BY repo_key, a))
  WHERE a != b)`

/** Large commits make millions of pairs, so the files that cannot be in a row of the answer are dropped first. */
async function pairsOfFiles(context: Context, { rule }: ComponentScope, changes: Sql): Promise<Sql> {
  const countPairs = (commits: Sql) => sql`(
    SELECT slot + least(a, b) AS one, greatest(a, b) AS other, count() AS shared FROM ${eachPair(commits)} GROUP BY one, other)`
  // The last row wanted shares at least as many commits as it does among the small ones alone.
  const [last] = await context.select<{ shared: number }>(sql`
    SELECT shared FROM ${countPairs(sql`(SELECT * FROM ${changes} WHERE length(members) <= 5)`)}
    ORDER BY shared DESC LIMIT 1 OFFSET ${context.wanted - 1}`)
  const least = Math.max(context.options['min-shared'] ?? 1, last?.shared ?? 1)

  // Files that only ever changed together tie in all their pairs, so only the first few of them can be shown.
  const files = sql`(
    SELECT key, repo, file_path, commits
    FROM (SELECT slot + file AS key, count() AS commits, sum(cityHash64(slot + number)) AS history
          FROM ${changes} ARRAY JOIN members AS file GROUP BY key HAVING commits >= ${least}) AS c
    JOIN (SELECT place AS key, repo, file_path FROM ${rule.paths} WHERE number = file) AS p USING (key)
    ORDER BY file_path LIMIT ${context.wanted + 1} BY history)`
  const kept = sql`(SELECT slot, arrayFilter(f -> slot + f IN (SELECT key FROM ${files}), c.members) AS members FROM ${changes} AS c)`
  return sql`(
    WITH x.file_path < y.file_path AS in_order
    SELECT x.repo AS repo, least(x.file_path, y.file_path) AS a, greatest(x.file_path, y.file_path) AS b, shared,
           if(in_order, x.commits, y.commits) AS commits_a, if(in_order, y.commits, x.commits) AS commits_b
    FROM (SELECT one, bitAnd(one, 0xffffffff00000000) + other AS two, shared FROM ${countPairs(kept)} WHERE shared >= ${least}) AS pair
    JOIN ${files} AS x ON x.key = pair.one JOIN ${files} AS y ON y.key = pair.two)`
}

async function sayLeftOut({ select }: Context, changes: Sql) {
  const [large] = await select<{ count: number }>(
    sql`SELECT count() AS count FROM ${changes} WHERE size > ${largeCommit}`,
  )
  if (large!.count > 0)
    return `Left out: ${counted(large!.count, 'commit')} of over ${largeCommit} files (--max-files 0 keeps them).`
}

async function sayLargeShare({ select }: Context, changes: Sql) {
  const [row] = await select<{ share: number | null }>(sql`
    WITH length(members) * (length(members) - 1) AS pairs
    SELECT round(${percent(sql`sumIf(pairs, size > ${largeCommit})`, sql`sum(pairs)`)}) AS share FROM ${changes}`)
  if (row!.share)
    return `Commits of over ${largeCommit} files make up ${row!.share}% of the pair counts (see --max-files).`
}
