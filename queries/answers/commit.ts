import { HttpError, UsageError } from '../../runtime/errors.ts'
import { type Answerer, listed } from '../context.ts'
import { ruleOf } from '../components/rules.ts'
import { componentColumns } from '../components/scope.ts'
import { commitDigits, described } from '../scope/commits.ts'
import { held } from '../scope/held.ts'
import { idStartsWith } from '../scope/history.ts'
import { saySincePushes, withPushes } from '../scope/pushes.ts'
import { inRepos } from '../scope/repos.ts'
import { storedRepos } from '../scope/state.ts'
import { readSaved } from '../scope/saved.ts'
import { sql } from '../../storage/warehouse/sql.ts'

export const commit: Answerer<'commit'> = async (everywhere) => {
  const digits = commitDigits(everywhere.options.id.trim(), 'the id')
  const found = await everywhere.select<{ commit: string; holders: string[] }>(sql`
    SELECT lower(hex(id)) AS commit, groupUniqArray(repo_key) AS holders FROM memberships
    WHERE ${inRepos(everywhere.repos)} AND ${idStartsWith(digits)} AND home != '' GROUP BY id ORDER BY id LIMIT 1000`)
  if (found.length === 0) throw new HttpError(404, `no commit starts with ${digits}`)
  if (found.length > 1) {
    throw new UsageError(
      `several commits start with ${digits}: ${listed(found.map(({ commit }) => commit.slice(0, digits.length + 8)))}`,
    )
  }
  const { commit: id, holders } = found[0]!
  const context = { ...everywhere, repos: everywhere.repos.filter(({ key }) => holders.includes(key)) }
  const [repos, saved] = await Promise.all([storedRepos(context), readSaved(context)])
  const rule = await ruleOf(context, repos, saved)
  context.meanwhile(saySincePushes(context))

  // An event about no known repository goes with each of them, but not to a token that is limited to some.
  const events = context.select<{ repo: string; anywhere: number; event: object }>(sql`
    SELECT repo, ${context.caller.repos === null} AND repo NOT IN (SELECT repo FROM repos) AS anywhere,
           CAST((timestamp, app, event_type, id, dimensions, measures) AS Tuple(
             timestamp DateTime64(3, 'UTC'), app String, event_type String, id String,
             dimensions Map(String, String), measures Map(String, Float64))) AS event
    FROM custom_rows FINAL
    WHERE arrayExists(value -> length(value) >= 7 AND startsWith(${id}, lower(value)), mapValues(dimensions))
    ORDER BY timestamp, app, id`)
  const isIt = sql`id = unhex(${id})`
  const rows = context.rows<{ repo: string }>(sql`
    SELECT repo, commit, arrayMap(p -> lower(hex(p)), c.parents) AS parents,
           name AS author, email AS author_email, is_bot AS bot, time AS committer_time,
           on_default_branch, pusher, pushed_at, push_id, pushed_refs, subject, arraySort(c.components) AS components, message,
           CAST(arrayZip(paths, statuses, arrayMap(name -> nullIf(name, ''), path_components), renamed_from, lines_added, lines_deleted)
             AS Array(Tuple(path String, status String, component Nullable(String), renamed_from Nullable(String),
                            lines_added Nullable(UInt32), lines_deleted Nullable(UInt32)))) AS changes
    FROM ${withPushes(context, sql`SELECT *, ${componentColumns(rule)} FROM (${described(held(repos), repos, saved)}) WHERE ${isIt}`)} AS c
    ORDER BY repo`)

  const [answer, named] = await Promise.all([rows, events])
  const eventsOf = (repo: string) =>
    named.filter((row) => row.anywhere || row.repo === repo).map(({ event }) => event)
  return {
    columns: [...answer.columns, 'events'],
    rows: answer.rows.map((row) => ({ ...row, events: eventsOf(row.repo) })),
  }
}
