import type { Answerer, QueryContext } from '../context.ts'
import { isLiving } from '../components/rules.ts'
import { type ComponentScope, componentScopeOf } from '../components/scope.ts'
import { inRepos } from '../scope/repos.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import { changesOf, churnColumns, sayLineCounts } from './shared.ts'

export const hotspots: Answerer<'hotspots'> = async (context) => {
  const scope = await componentScopeOf(context)
  const { repos, commits, rule } = scope
  const living = await isLiving(context, repos, sql`path`)
  sayLineCounts(context, commits)

  if (context.options.by === 'component') {
    return sql`
      SELECT repo, component, ${churnColumns} FROM ${changesOf(commits)} WHERE component != ''
      GROUP BY repo_key, repo, component ORDER BY ${scope.isGone(sql`component`)}, commits DESC, repo, component`
  }

  // A change counts under the last name of its file, which the first rename at or after it tells.
  if (rule.byDefault.length > 0) context.notice('Living files of components are listed first.')
  return sql`
    SELECT repo, path, nullIf(${rule.of(sql`path`)}, '') AS component, commits, authors, lines_added, lines_deleted,
           last_change, toBool(${living}) AS living
    FROM (SELECT repo_key, salt, repo, if(last_name = '', path, last_name) AS path, ${churnColumns}
          FROM (SELECT repo_key, salt, repo, path, key, person, is_bot, added, deleted, time,
                       toUnixTimestamp64Second(sort_time) AS second
                FROM ${changesOf(commits)}) AS c
          ASOF LEFT JOIN ${await lastNames(context, scope, living)} AS r
            ON c.repo_key = r.owner AND c.path = r.origin AND c.second <= r.until
          GROUP BY repo_key, salt, repo, path)
    WHERE ${!context.options.within} OR component IS NOT NULL
    ORDER BY ${inRepos(rule.byDefault)} AND NOT (living AND component IS NOT NULL), commits DESC, repo, path`
}

interface Rename {
  repo_key: string
  origin: string
  target: string
  second: number
  origin_lives: number
  target_lives: number
}

/** For each rename: changes to `origin` up to the second `until` belong to the file that ended as `last_name`. */
async function lastNames(context: QueryContext, { history }: ComponentScope, living: Sql): Promise<Sql> {
  const renames = await context.select<Rename>(sql`
    SELECT repo_key, origin, target, toUnixTimestamp64Second(sort_time) AS second,
           arrayMap(path -> ${living}, [assumeNotNull(origin), target]) AS lives, lives[1] AS origin_lives, lives[2] AS target_lives
    FROM ${history} ARRAY JOIN renamed_from AS origin, paths AS target
    WHERE origin IS NOT NULL AND (${context.options.merges ?? false} OR NOT is_merge)
    ORDER BY second, origin, target`)
  const from = new Map<string, Rename[]>()
  for (const rename of renames) {
    const key = `${rename.repo_key}\n${rename.origin}`
    if (!from.get(key)?.push(rename)) from.set(key, [rename])
  }

  // Dates cannot order the commits of one second. There, a name that is living is taken to be the last.
  const next = ({ repo_key, target, second, target_lives }: Rename) =>
    from.get(`${repo_key}\n${target}`)?.find((later) => later.second >= second + target_lives)
  const known = new Map<Rename, string>()
  for (const rename of renames.toReversed()) {
    const passed = new Set([rename])
    let last = rename
    for (let step = next(last); step && !passed.has(step) && !known.has(last); step = next(last))
      passed.add((last = step))
    known.set(rename, known.get(last) ?? last.target)
  }

  // A branch may still change a file under its old name, so the last rename of a name that is gone has no end.
  const until = (rename: Rename) =>
    !rename.origin_lives && from.get(`${rename.repo_key}\n${rename.origin}`)!.at(-1) === rename
      ? 1e12
      : rename.second
  // ClickHouse refuses a text of no rows.
  const rows = [
    ['', '', 0, ''],
    ...renames.map((rename) => [rename.repo_key, rename.origin, until(rename), known.get(rename)]),
  ].map((row) => JSON.stringify(row))
  return sql`(SELECT * FROM format(JSONCompactEachRow, 'owner String, origin String, until Int64, last_name String', ${rows.join('\n')}))`
}
