// The questions about who did the work.
import type { Answerer } from '../context.ts'
import { componentScopeOf } from '../components/scope.ts'
import { pathMatches } from '../../model/components/glob.ts'
import { scopeOf } from '../scope/commits.ts'
import { personColumns } from '../scope/people.ts'
import { saySincePushes, withPushes } from '../scope/pushes.ts'
import { percent, sql } from '../../storage/warehouse/sql.ts'
import { byPeople, sayLineCounts } from './shared.ts'

export const authors: Answerer<'authors'> = async (context) => {
  const commits = byPeople(context, context.options['include-bots'], (await scopeOf(context)).commits)
  sayLineCounts(context, commits)
  // The inner query makes one row of a commit that several forks hold.
  return sql`
    SELECT ${personColumns}, count() AS commits, uniqExactArray(holders) AS repos,
           sum(added) AS lines_added, sum(deleted) AS lines_deleted, min(time) AS first_commit, max(time) AS last_commit
    FROM (SELECT person, sort_time, time, max(c.name) AS name, max(c.email) AS email, max(c.is_bot) AS is_bot,
                 groupArray(salt) AS holders,
                 max(arrayReduce('sum', lines_added)) AS added, max(arrayReduce('sum', lines_deleted)) AS deleted
          FROM ${commits} AS c GROUP BY id, person, sort_time, time)
    GROUP BY person ORDER BY commits DESC, person`
}

export const ownership: Answerer<'ownership'> = async (context) => {
  const scope = await componentScopeOf(context)
  const people = sql`
    SELECT repo, component, person, ${personColumns}, count() AS own, max(time) AS last_commit,
           ${scope.isGone(sql`component`)} AS gone,
           sum(own) OVER (PARTITION BY repo, component) AS total, ${percent(sql`own`, sql`total`)} AS share,
           sum(own) OVER (PARTITION BY repo, component ORDER BY own DESC, person) - own AS ahead
    FROM ${byPeople(context, context.options['include-bots'], scope.commits)} ARRAY JOIN components AS component
    GROUP BY repo_key, repo, component, person`

  if (context.options.by === 'author') {
    return sql`
      SELECT repo, component, own AS commits, author, author_email, bot, share, last_commit FROM (${people})
      ORDER BY gone, total DESC, repo, component, ahead`
  }
  context.notice(
    'The bus factor is the fewest people who made over half of the commits. The author made the most.',
  )
  return sql`
    SELECT repo, component, total AS commits, authors, bus_factor, author, author_email, bot, share, last_commit
    FROM (SELECT *, count() OVER component_people AS authors, countIf(2 * ahead <= total) OVER component_people AS bus_factor
          FROM (${people}) WINDOW component_people AS (PARTITION BY repo, component))
    WHERE ahead = 0 ORDER BY gone, total DESC, repo, component`
}

export const whoTouched: Answerer<'who-touched'> = async (context) => {
  const { path, rev, by } = context.options
  const scope = await scopeOf({
    ...context,
    options: { ...context.options, ...(!rev && { 'all-branches': true }) },
  })
  context.meanwhile(saySincePushes(context))
  context.ifEmpty(async () => `No such commit changed a file that matches ${path}.`)
  const touching = sql`
    SELECT repo_key, id, repo, commit, sort_time, time, name, email, person, is_bot, subject,
           arrayFilter(p -> ${pathMatches(sql`p`, path)}, paths) AS touched
    FROM ${scope.commits} WHERE notEmpty(touched)`

  if (by === 'author') {
    return sql`
      SELECT ${personColumns}, uniqExact(id) AS commits, max(time) AS last_commit, arraySort(groupUniqArray(pusher)) AS pushers
      FROM ${withPushes(context, touching)} GROUP BY person ORDER BY commits DESC, person`
  }
  const newestFirst = sql`ORDER BY sort_time DESC, repo_key, id`
  return sql`
    SELECT repo, commit, name AS author, email AS author_email, is_bot AS bot, time AS committer_time,
           on_default_branch, pusher, pushed_at, subject, touched AS paths
    FROM ${withPushes(context, sql`${touching} ${newestFirst} LIMIT ${context.wanted}`)} ${newestFirst}`
}
