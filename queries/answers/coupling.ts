import { inChunks } from '../../model/store/state.ts'
import { counted } from '../../runtime/text/counted.ts'
import { UsageError } from '../../runtime/errors.ts'
import { spellingsOf } from '../../runtime/text/unicode.ts'
import { allOf, inlineTable, isIn, percent, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { countOf, type Link, withCompared } from '../columns.ts'
import { isChosenComponent } from '../components/choose.ts'
import { componentOptions, type ComponentScope, componentScopeOf, filesOf } from '../components/scope.ts'
import type { ContextWith, Rows } from '../context.ts'
import { atLeastOne, compareOption, inOption, livingOrChangeOptions, mergesOption } from '../options.ts'
import { type Question, question } from '../question.ts'
import { batchesOf, countPaths, lookUp } from '../scope/models.ts'
import { repoName } from '../scope/repos.ts'
import { findTeams, type Teams, teamsOf } from '../scope/teams.ts'
import { acrossOptions, pairsAcross } from './across.ts'

/** Commits of more files are mostly sweeps, which pair everything with everything. */
export const largeCommit = 30

/** The commits that change all these files, and that are no larger than those that were counted. */
function commitsOfFiles(...path: string[]): Link[] {
  const chosen = { path, 'every-path': 'true' }
  return [
    { given: ['files', 'max-files'], question: 'commits', with: chosen },
    { given: ['files'], question: 'commits', with: { ...chosen, 'max-files': largeCommit } },
  ]
}

const definition = {
  summary: 'the components or files that change together, and in which direction',
  options: {
    ...componentOptions,
    ...mergesOption,
    ...livingOrChangeOptions,
    in: { ...inOption.in, description: 'only the pairs that this component is in' },
    files: { type: 'flag', arranges: true, description: 'pairs of files, not of components' },
    'min-shared': { ...atLeastOne('only pairs that share at least N commits'), arranges: true },
    'max-files': {
      type: 'number',
      minimum: 0,
      description: 'leave out commits of more than N files, or none with 0 (default with --files: 30)',
    },
    'max-components': atLeastOne('leave out commits of more than N components'),
    'cross-team': { type: 'flag', arranges: true, description: 'only pairs whose sides different teams own' },
    ...acrossOptions,
    ...compareOption,
  },
  columns: withCompared({
    link: 'text',
    repo: 'text',
    repo_a: 'text',
    a: 'text',
    repo_b: 'text',
    b: 'text',
    shared: countOf(
      { given: ['across'], question: 'coupling', with: { list: ['{repo_a}:{a}', '{repo_b}:{b}'] } },
      ...commitsOfFiles('{a}', '{b}'),
      { question: 'cross-component', with: { in: null, between: ['{a}', '{b}'] } },
    ),
    commits_a: countOf(...commitsOfFiles('{a}'), { question: 'commits', with: { in: '{a}' } }),
    commits_b: countOf(...commitsOfFiles('{b}'), { question: 'commits', with: { in: '{b}' } }),
    degree: 'percent',
    a_to_b: 'percent',
    b_to_a: 'percent',
    team_a: 'text',
    team_b: 'text',
    cross_team: 'flag',
    living: 'flag',
  }),
} as const satisfies Question

type Context = ContextWith<typeof definition.options>

export const coupling = question(definition, answer, absent)

async function answer(context: Context): Promise<Sql> {
  const { files, across, 'cross-team': crossTeam, 'min-shared': least = 1 } = context.options
  if (files && across) throw new UsageError('--across pairs components, and cannot be used with --files')
  if (files && context.options.in !== undefined)
    throw new UsageError('--in chooses pairs of components: with --files, use --within')
  if (context.options['ticket-pattern'] && across !== 'ticket')
    throw new UsageError('--ticket-pattern is for --across ticket')
  const { list } = context.options
  if (list.length > 0 && (!across || list.length !== 2 || context.options.compare))
    throw new UsageError('give --list twice, with --across and without --compare')
  const { scope, all, changes } = await changesOf(context)

  const known = await (crossTeam ? teamsOf : findTeams)(context)
  const owned = (pairs: Sql, repoA: Sql, repoB: Sql) =>
    known ? withTeams(context, scope, known, pairs, repoA, repoB) : pairs
  const teams = known ? sql`, team_a, team_b, cross_team` : sql``
  const isWanted = allOf(
    sql`shared >= ${least}`,
    crossTeam && sql`cross_team`,
    isChosenComponent(context, sql`a`, sql`b`),
  )
  const livingFirst = context.options.order === 'living'
  if (across) {
    const { pairs, links } = await pairsAcross(context, scope, changes)
    if (list.length > 0) {
      const isSide = (side: string) =>
        sql`hasAny([concat(repo_a, ':', a), concat(repo_b, ':', b)], ${spellingsOf(side)})`
      return sql`SELECT * FROM ${links(allOf(...list.map(isSide)))} ORDER BY link`
    }
    return sql`
      SELECT repo_a, a, repo_b, b, shared ${teams}, ${areLiving(scope, sql`repo_a`, sql`repo_b`)} AS living
      FROM ${await owned(pairs, sql`repo_a`, sql`repo_b`)}
      WHERE ${isWanted} ORDER BY ${livingFirst} AND NOT living, shared DESC, repo_a, a, repo_b, b`
  }

  const isDefault = files && context.options['max-files'] === undefined
  context.meanwhile(() => (isDefault ? sayLeftOut(context, all) : sayLargeShare(context, changes)))
  const pairs = files ? await pairsOfFiles(context, scope, changes) : pairsOfComponents(scope, changes)
  return sql`
    SELECT repo, a, b, shared, commits_a, commits_b,
           ${percent(sql`2 * shared`, sql`commits_a + commits_b`)} AS degree,
           ${percent(sql`shared`, sql`commits_a`)} AS a_to_b, ${percent(sql`shared`, sql`commits_b`)} AS b_to_a ${teams}, living
    FROM ${await owned(pairs, sql`repo`, sql`repo`)} WHERE ${isWanted}
    ORDER BY ${files ? sql`tier` : sql`${livingFirst} AND NOT living`}, shared DESC, repo, a, b`
}

/** The commits, with their files or components as `members`. `changes` are those of `all` that are small enough. */
async function changesOf(context: Context) {
  const { files, across, 'max-components': maxComponents } = context.options
  const { 'max-files': maxFiles = files ? largeCommit : 0 } = context.options
  const scope = await componentScopeOf(context, { acrossRepos: across === 'day' })
  const members = files ? filesOf(context, scope) : sql`components`
  const all = sql`(
    SELECT *, ${members} AS members, length(files) AS size
    FROM ${scope.commits} WHERE ${allOf(maxComponents && sql`length(components) <= ${maxComponents}`)})`
  return { scope, all, changes: maxFiles ? sql`(SELECT * FROM ${all} WHERE size <= ${maxFiles})` : all }
}

/** A pair that shared no commit has no degree of coupling, and each side still has its own commits. */
async function absent(context: Context, rows: Rows['rows']) {
  if (context.options.across) return []
  const { scope, changes } = await changesOf(context)
  const counts = context.options.files
    ? sql`SELECT repo, file_path AS name, commits
          FROM (SELECT slot + file AS place, count() AS commits FROM ${changes} ARRAY JOIN members AS file GROUP BY place) AS c
          JOIN ${scope.rule.paths} AS p USING (place)`
    : sql`SELECT repo, name, count() AS commits FROM ${changes} ARRAY JOIN members AS name GROUP BY repo, name`
  const names = [...new Set(rows.flatMap(({ a, b }) => [a, b] as string[]))]
  const sides = await context.select<{ repo: string; name: string; commits: number }>(
    sql`SELECT * FROM (${counts}) WHERE ${isIn(sql`name`, names)}`,
  )
  const commits = new Map(sides.map((side) => [JSON.stringify([side.repo, side.name]), side.commits]))
  return rows.map(({ repo, a, b }) => {
    const [commits_a, commits_b] = [a, b].map((name) => commits.get(JSON.stringify([repo, name])) ?? 0)
    return { commits_a, commits_b, degree: 0, a_to_b: 0, b_to_a: 0 }
  })
}

/** Whether both of the components `a` and `b` have a living file. */
function areLiving({ rule, isLiving }: ComponentScope, repoA: Sql, repoB: Sql): Sql {
  const living = sql`(SELECT toString(repo), toString(component) FROM ${rule.paths} WHERE ${isLiving})`
  return sql`toBool((toString(${repoA}), toString(a)) IN ${living} AND (toString(${repoB}), toString(b)) IN ${living})`
}

/** Adds the team that owns each side, which is the one that made the most commits there. */
async function withTeams(
  context: Context,
  scope: ComponentScope,
  teams: Teams,
  pairs: Sql,
  repoA: Sql,
  repoB: Sql,
): Promise<Sql> {
  const owners = (members: Sql) => teams.ownersOf(members, scope.byAnyone)
  const keyOf = (repo: Sql, name: Sql) => sql`cityHash64(toString(${repo}), toString(${name}))`
  // A look-up repeats its query several times, so the few owners of components are fetched first.
  const keyed = context.options.files
    ? sql`SELECT ${keyOf(sql`p.repo`, sql`file_path`)} AS key, owner AS value
          FROM ${owners(sql`arrayMap(f -> slot + f, files)`)} AS o JOIN ${scope.rule.paths} AS p ON p.place = o.member`
    : inlineTable(
        { key: 'UInt64', value: 'String' },
        await context.select<object>(
          sql`SELECT toString(${keyOf(sql`repo`, sql`member`)}) AS key, owner AS value FROM ${owners(sql`components`)}`,
        ),
      )
  const size = context.options.files ? countPaths(scope.repos) : 1
  const ownerOf = (repo: Sql, name: Sql) =>
    sql`nullIf(${lookUp(keyOf(repo, name), keyed, sql`''`, size)}, '')`
  return sql`(
    SELECT *, ${ownerOf(repoA, sql`a`)} AS team_a, ${ownerOf(repoB, sql`b`)} AS team_b, toBool(ifNull(team_a != team_b, false)) AS cross_team
    FROM ${pairs})`
}

/** Each component is also paired with itself, which counts its own commits. */
const pairsOfComponents = (scope: ComponentScope, changes: Sql) => sql`(
  SELECT *, ${repoName(scope.repos)} AS repo, ${areLiving(scope, sql`repo`, sql`repo`)} AS living FROM (
    SELECT *, sumIf(shared, a = b) OVER (PARTITION BY repo_key, a) AS commits_a,
           sumIf(shared, a = b) OVER (PARTITION BY repo_key, b) AS commits_b
    FROM (SELECT repo_key, a, b, count() AS shared FROM ${changes}
          ARRAY JOIN members AS a, arrayEnumerate(members) AS at ARRAY JOIN arraySlice(members, at) AS b
          GROUP BY repo_key, a, b))
  WHERE a != b)`

/**
 * Pairs are sorted by `tier` first: those of living files, then those with one that is gone, then with a generated one.
 * Large commits make millions of pairs, so the files that cannot be in a row of the answer are dropped first.
 */
async function pairsOfFiles(context: Context, { repos, rule }: ComponentScope, changes: Sql): Promise<Sql> {
  const countPairs = (commits: Sql) => sql`(
    SELECT slot + least(a, b) AS one, greatest(a, b) AS other, count() AS shared
    FROM (SELECT * FROM ${commits} WHERE length(members) > 1)
    ARRAY JOIN members AS a, arrayEnumerate(members) AS at ARRAY JOIN arraySlice(members, at + 1) AS b
    GROUP BY one, other)`
  // --cross-team filters the pairs later, so none can be dropped here.
  const wanted = context.options['cross-team'] ? 1e9 : context.wanted
  const tier =
    context.options.order === 'living' ? sql`multiIf(kind = 'generated', 2, NOT living, 1, 0)` : sql`0`
  const paths = (isRead = sql`true`) =>
    sql`(SELECT place AS key, repo, file_path, living, ${tier} AS tier FROM ${rule.paths} WHERE number = file AND ${isRead})`
  const among = (commits: Sql, files: Sql) =>
    sql`(SELECT slot, arrayFilter(f -> slot + f IN (SELECT key FROM ${files}), c.members) AS members FROM ${commits} AS c)`
  // Counting only the small commits of the largest repositories is cheap. If the first tier fills the answer, it bounds
  // `shared` in the last row.
  const [largest = []] = batchesOf(
    repos.toSorted((a, b) => b.commits - a.commits),
    500_000,
  )
  const small = sql`(SELECT * FROM ${changes} WHERE length(members) <= 5 AND ${inChunks(largest)})`
  const [last] = await context.select<{ shared: number }>(sql`
    SELECT shared FROM ${countPairs(among(small, sql`(SELECT key FROM ${paths(inChunks(largest))} WHERE tier = 0)`))}
    ORDER BY shared DESC LIMIT 1 OFFSET ${wanted - 1}`)
  const least = Math.max(context.options['min-shared'] ?? 1, last?.shared ?? 1)

  // Files that only ever changed together tie in all their pairs, so only the first few of them can be shown.
  const files = sql`(
    SELECT key, repo, file_path, living, tier, commits
    FROM (SELECT slot + file AS key, count() AS commits, sum(cityHash64(slot + number)) AS history
          FROM ${changes} ARRAY JOIN members AS file GROUP BY key HAVING commits >= ${least}) AS c
    JOIN ${paths()} AS p USING (key)
    ORDER BY file_path LIMIT ${wanted + 1} BY history, tier)`
  return sql`(
    WITH x.file_path < y.file_path AS in_order
    SELECT x.repo AS repo, least(x.file_path, y.file_path) AS a, greatest(x.file_path, y.file_path) AS b, shared,
           if(in_order, x.commits, y.commits) AS commits_a, if(in_order, y.commits, x.commits) AS commits_b,
           toBool(x.living AND y.living) AS living, greatest(x.tier, y.tier) AS tier
    FROM (SELECT one, bitAnd(one, 0xffffffff00000000) + other AS two, shared FROM ${countPairs(among(changes, files))} WHERE shared >= ${least}) AS pair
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
