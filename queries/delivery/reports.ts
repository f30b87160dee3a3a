// Reads the events that report deployments, and finds the commit that each names.
import { countDeployments, type Report } from '../../model/deployments.ts'
import { inChunks } from '../../model/store/state.ts'
import { repoPattern } from '../../runtime/auth/repo-glob.ts'
import { groupBy } from '../../runtime/group.ts'
import { counted } from '../../runtime/text/counted.ts'
import { commitIdPattern, defaultEnvironment, deploymentKind } from '../../schemas/deployment.ts'
import { allOf, isIn, mapped, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { listed, type QueryContext, type Repo } from '../context.ts'
import { inPeriod } from '../scope/commits.ts'
import type { ModelledRepo } from '../scope/models.ts'
import { inRepos, perRepo } from '../scope/repos.ts'
import { readTenures, type Tenure } from './names.ts'

export interface Reported extends Report {
  key: string
  environment: string
  /** The commit's whole id, or what was reported where `commit` is -1, as no one commit has that name. */
  id: string
}

/** A sender's clock may be ahead, but nothing was deployed after it was reported. */
const events = sql`(
  SELECT repo, dimensions['commit'] AS revision, dimensions['result'] = 'failed' AS failed, dimensions['deployment'] AS name,
         coalesce(nullIf(lowerUTF8(dimensions['environment']), ''), ${defaultEnvironment}) AS environment,
         toDateTime64(least(timestamp, received), 3, 'UTC') AS time, intDiv(toUnixTimestamp64Micro(received), 1000) AS arrived
  FROM held_custom_rows WHERE app = ${deploymentKind.app} AND event_type = ${deploymentKind.event_type})`

type Fields = [time: number, arrived: number, revision: string, failed: number, name: string]

/** The reports about `repos`, of one environment or of all. `modelled` are those of them that have commits. */
export async function readReports(
  context: QueryContext,
  repos: Repo[],
  modelled: ModelledRepo[],
  environment?: string,
): Promise<Reported[]> {
  const tenures = await readTenures(context)
  const keys = new Set(repos.map(({ key }) => key))
  const names = [...tenures].flatMap(([name, holders]) =>
    holders.some(({ key }) => keys.has(key)) ? name : [],
  )
  const isThere = environment && sql`environment = lowerUTF8(${environment})`
  const own = sql`${events} WHERE ${allOf(isIn(sql`repo`, names), isThere)}`
  if (isThere) context.meanwhile(() => sayUnknownRepos(context, tenures, isThere))

  const rows = await context.selectShared<{ repo: string; environment: string; reports: Fields[] }>(sql`
    SELECT repo, environment, groupArray((toUnixTimestamp64Milli(time), arrived, revision, failed, name)) AS reports
    FROM ${own} GROUP BY repo, environment ORDER BY environment SETTINGS enable_named_columns_in_function_tuple = 0`)
  if (rows.length === 0) return []
  const reporting = new Set(rows.flatMap(({ repo }) => tenures.get(repo)!.map(({ key }) => key)))
  const find = await findCommits(
    context,
    modelled.filter(({ key }) => reporting.has(key)),
    own,
  )
  return rows.flatMap(({ repo, environment, reports }) =>
    reports.flatMap(([time, arrived, revision, failed, name]) => {
      const key = tenures.get(repo)!.find(({ until }) => until > arrived)?.key
      if (key === undefined || !keys.has(key)) return []
      const [id, commit] = find(key, revision) ?? [revision, -1]
      return { key, environment, time, id, commit, failed: failed === 1, name }
    }),
  )
}

/** Gives a function that finds a commit as git would: by a tag, and else by the start of its id or of a tag's. */
async function findCommits({ selectShared }: QueryContext, repos: ModelledRepo[], reports: Sql) {
  const startOf = (id: Sql) => sql`bitAnd(reinterpretAsUInt32(left(${id}, 4)), 0xF0FFFFFF)`
  const starts = sql`(SELECT ${startOf(sql`unhex(concat(left(revision, 7), '0'))`)} FROM ${reports}
                      AND match(revision, ${commitIdPattern}))`
  const tags = sql`(
    SELECT repo_key, assumeNotNull(peeled) AS id, [substring(ref, 11), if(rev = peeled, '', lower(hex(assumeNotNull(rev))))] AS names
    FROM ref_rows FINAL
    WHERE ${inRepos(repos)} AND startsWith(ref, 'refs/tags/') AND peeled IS NOT NULL
      AND stamp >= ${perRepo(repos, ({ refsStamp }) => refsStamp)}
      AND (${startOf(sql`assumeNotNull(rev)`)} IN ${starts}
           OR names[1] IN (SELECT replaceRegexpOne(revision, '^refs/tags/', '') FROM ${reports})))`
  const [tagged, commits] = await Promise.all([
    selectShared<{ key: string; commit: string; names: [tag: string, id: string] }>(
      sql`SELECT repo_key AS key, lower(hex(id)) AS commit, names FROM ${tags}`,
    ),
    selectShared<{ key: string; ids: string[]; numbers: number[] }>(sql`
      SELECT repo_key AS key, groupArray(lower(hex(id))) AS ids, groupArray(number) AS numbers FROM model_commits
      WHERE ${inChunks(repos)} AND ${startOf(sql`id`)} IN (SELECT * FROM ${starts} UNION ALL SELECT ${startOf(sql`id`)} FROM ${tags})
      GROUP BY repo_key`),
  ])

  const tagsOf = groupBy(tagged, ({ key }) => key)
  const lookups = new Map(
    commits.map(({ key, ids, numbers }) => {
      const numberOf = new Map(ids.map((id, at) => [id, numbers[at]!]))
      const own = (tagsOf.get(key) ?? []).filter(({ commit }) => numberOf.has(commit))
      const objects = [
        ...ids.map((id) => [id, id] as const),
        ...own.map(({ names, commit }) => [names[1], commit] as const),
      ]
      const byTag = new Map(own.map(({ names, commit }) => [names[0], commit]))
      return [key, { numberOf, byTag, byStart: groupBy(objects, ([name]) => name.slice(0, 7)) }]
    }),
  )
  return (key: string, revision: string): [id: string, commit: number] | undefined => {
    const lookup = lookups.get(key)
    const digits = revision.toLowerCase()
    const started = lookup?.byStart.get(digits.slice(0, 7))?.filter(([name]) => name.startsWith(digits))
    const id =
      lookup?.byTag.get(revision.replace(/^refs\/tags\//, '')) ??
      (started?.length === 1 ? started[0]![1] : undefined)
    return id === undefined ? undefined : [id, lookup!.numberOf.get(id)!]
  }
}

/** A token with --repos is told only of names that it covers, so it cannot tell whether any other exists. */
async function sayUnknownRepos(context: QueryContext, tenures: Map<string, Tenure[]>, isThere: Sql) {
  const lastHeld = mapped(
    sql`repo`,
    [...tenures].map(([name, holders]) => [name, holders.at(-1)!.until]),
    0,
  )
  const reports = await context.select<Omit<Report, 'commit'> & { repo: string; revision: string }>(sql`
    SELECT repo, revision, toBool(failed) AS failed, name, toUnixTimestamp64Milli(e.time) AS time FROM ${events} AS e
    WHERE ${isThere} AND ${inPeriod(context, sql`e.time`)} AND arrived >= ${lastHeld}
      AND ${context.caller.repos === null || sql`match(repo, ${repoPattern(context.caller.repos)})`}`)
  if (reports.length === 0) return
  const names = [...new Set(reports.map(({ repo }) => repo.slice(0, 100)))].sort()
  return `Left out: ${counted(countDeployments(reports), 'deployment')} of an unknown repository (${listed(names)}).`
}

/** The environments to which any of these repositories has been deployed under its present name. */
export async function readEnvironments({ select, repos }: QueryContext): Promise<string[]> {
  const names = repos.map(({ name }) => name)
  const rows = await select<{ environment: string }>(
    sql`SELECT DISTINCT environment FROM ${events} WHERE ${isIn(sql`repo`, names)} ORDER BY environment`,
  )
  return rows.map(({ environment }) => environment)
}
