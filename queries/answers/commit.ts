import { HttpError, UsageError } from '../../runtime/errors.ts'
import { lineCounts, mergedBy, person, pushed } from '../columns.ts'
import { listed } from '../context.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import { ruleOf } from '../components/rules.ts'
import { distinctComponents, pathComponents } from '../components/scope.ts'
import { journeyColumns, readJourneys } from '../delivery/journey.ts'
import { repoOptions, ruleOptions, tagsOption } from '../options.ts'
import { type Question, question } from '../question.ts'
import { subject, withFacts } from '../scope/facts.ts'
import { commitDigits } from '../scope/filters.ts'
import { commitRows, modelsOf } from '../scope/models.ts'
import { peopleOfEach } from '../scope/people.ts'
import { saySincePushes, withPushes } from '../scope/pushes.ts'
import { readReleases, type Release, releasedCommits } from '../scope/releases.ts'
import { inRepos } from '../scope/repos.ts'
import { idStartsWith } from '../scope/revisions.ts'
import { findCopies } from './copies.ts'

const definition = {
  summary: 'one commit in each repository that holds it: its changes, push, releases, copies and deployments',
  options: {
    id: {
      type: 'text',
      value: 'id',
      argument: true,
      description: 'its id, or at least the first 4 digits',
    },
    ...repoOptions,
    ...ruleOptions,
    ...tagsOption,
  },
  columns: {
    repo: 'text',
    commit: 'commit',
    parents: 'list',
    ...person,
    committer_time: 'time',
    ...pushed,
    push_id: 'text',
    pushed_refs: 'list',
    subject: 'text',
    components: 'list',
    message: 'text',
    changes: { path: 'text', status: 'text', component: 'text', renamed_from: 'text', ...lineCounts },
    events: {
      timestamp: 'time',
      app: 'text',
      event_type: 'text',
      id: 'text',
      dimensions: 'texts',
      measures: 'measures',
    },
    release: 'text',
    ...mergedBy,
    releases: 'list',
    copies: { commit: 'commit', release: 'text', on_default_branch: 'flag', committer_time: 'time' },
    ...journeyColumns,
  },
} as const satisfies Question

export const commit = question(definition, async (everywhere) => {
  const digits = commitDigits(everywhere.options.id.trim(), 'the id')
  const find = (condition: Sql) =>
    everywhere.select<{ commit: string; holders: string[] }>(sql`
      SELECT lower(hex(id)) AS commit, groupUniqArray(repo_key) AS holders FROM memberships
      WHERE ${inRepos(everywhere.repos)} AND ${condition} AND home != '' GROUP BY id ORDER BY id LIMIT 1000`)
  let found = await find(idStartsWith(digits))
  // The id of an annotated tag stands for its commit.
  const tags = sql`(SELECT rev AS id, peeled FROM ref_rows WHERE ${inRepos(everywhere.repos)} AND rev != peeled)`
  if (found.length === 0)
    found = await find(sql`id IN (SELECT peeled FROM ${tags} WHERE ${idStartsWith(digits)})`)
  if (found.length === 0) throw new HttpError(404, `no commit starts with ${digits}`)
  if (found.length > 1) {
    throw new UsageError(
      `several commits start with ${digits}: ${listed(found.map(({ commit }) => commit.slice(0, digits.length + 8)))}`,
    )
  }
  const { commit: id, holders } = found[0]!
  const context = { ...everywhere, repos: everywhere.repos.filter(({ key }) => holders.includes(key)) }
  const { repos, progress } = await modelsOf(context)
  const rule = await ruleOf(context, repos)
  context.meanwhile(() => saySincePushes(context))

  // An event that names no repository goes with each of them, but not to a token that is limited to some.
  const events = context.select<{ repo: string; anywhere: number; event: object }>(sql`
    SELECT repo, ${context.caller.repos === null} AND repo = '' AS anywhere,
           CAST((timestamp, app, event_type, id, dimensions, measures) AS Tuple(
             timestamp DateTime64(3, 'UTC'), app String, event_type String, id String,
             dimensions Map(String, String), measures Map(String, Float64))) AS event
    FROM held_custom_rows
    WHERE arrayExists(value -> length(value) >= 7 AND startsWith(${id}, lower(value)), mapValues(dimensions))
    ORDER BY timestamp, app, id`)
  const modelled = sql`(
    SELECT repo_key, repo, home, sort_time, time, id, number, author, on_default_branch, landed_by, landed_at,
           ${pathComponents(repos, rule)} AS named
    FROM ${commitRows(repos)} WHERE id = unhex(${id}))`
  const facts = sql`parents, message, paths, statuses, renamed_from, lines_added, lines_deleted`
  const rows = context.rows<{ repo: string; number: number; landed_by: unknown; landed_at: unknown }>(sql`
    SELECT repo, lower(hex(id)) AS commit, arrayMap(p -> lower(hex(p)), c.parents) AS parents,
           name AS author, email AS author_email, bot, time AS committer_time, on_default_branch,
           pusher, pushed_at, nullIf(c.push_id, '') AS push_id, pushed_refs, ${subject},
           ${distinctComponents(sql`named`)} AS components, message,
           CAST(arrayZip(paths, statuses, arrayMap(text -> nullIf(text, ''), arrayResize(named, length(paths))),
                         renamed_from, lines_added, lines_deleted)
             AS Array(Tuple(path String, status String, component Nullable(String), renamed_from Nullable(String),
                            lines_added Nullable(UInt32), lines_deleted Nullable(UInt32)))) AS changes,
           number, landed_by, landed_at
    FROM ${withPushes(repos, sql`SELECT * FROM ${withFacts(repos, modelled, facts, repos.length)}`, [id])} AS c
    LEFT JOIN ${peopleOfEach(repos, progress).rows} AS p ON p.signature = c.author
    ORDER BY repo`)

  const keyOf = (repo: string) => repos.find(({ name }) => name === repo)!.key
  const numbers = rows.then(({ rows }) => new Map(rows.map(({ repo, number }) => [keyOf(repo), number])))
  const [answer, named, { all }, copies, journeyOf] = await Promise.all([
    rows,
    events,
    readReleases(context, repos),
    findCopies(context, repos, id),
    readJourneys(context, repos, numbers),
  ])
  const released = [...(await releasedCommits(context, all, all))]
  const releasesOf = (name: string, number: number) =>
    released.flatMap(([release, commits]) =>
      release.repo.name === name && commits.includes(number) ? release : [],
    )
  return {
    columns: [
      ...answer.columns.slice(0, -3),
      'events',
      'release',
      'landed_by',
      'landed_at',
      'releases',
      'copies',
      ...Object.keys(journeyColumns),
    ],
    rows: answer.rows.map(({ number, landed_by, landed_at, ...row }) => {
      const releases = releasesOf(row.repo, number)
      return {
        ...row,
        events: named.filter(({ anywhere, repo }) => anywhere || repo === row.repo).map(({ event }) => event),
        release: firstOf(releases),
        landed_by,
        landed_at,
        releases: releases.map(({ name }) => name),
        copies: copies
          .filter(({ repo }) => repo === row.repo)
          .map(({ commit, number, on_default_branch, committer_time }) => ({
            commit,
            release: firstOf(releasesOf(row.repo, number)),
            on_default_branch,
            committer_time,
          })),
        ...journeyOf(keyOf(row.repo)),
      }
    }),
  }
})

/** A component that has releases of its own ships with those, even if a tag of the whole repository came first. */
const firstOf = (releases: Release[]) =>
  (releases.find(({ component }) => component) ?? releases[0])?.name ?? null
