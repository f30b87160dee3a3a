import { sql } from '../../storage/warehouse/sql.ts'
import { commitsAndAuthors, countOf, withCompared, without } from '../columns.ts'
import { changeOptions, chosenScopeOf } from '../components/choose.ts'
import { componentOptions } from '../components/scope.ts'
import { botsOption, compareOption, mergesOption, ruleChoices } from '../options.ts'
import { type Question, question } from '../question.ts'
import { byPeriod, everyPeriod, periodOf, shownPeriod } from '../scope/calendar.ts'
import { givenFilters } from '../scope/filters.ts'
import { oncePerCommit } from '../scope/models.ts'
import { refUpdates, saySincePushes } from '../scope/pushes.ts'
import { teamsOf } from '../scope/teams.ts'
import { bySomeOf, splitOf } from '../split.ts'
import { byPeople } from './shared.ts'

const definition = {
  summary: 'pushes, commits and people over time, newest first',
  options: {
    ...componentOptions,
    ...mergesOption,
    ...changeOptions,
    ...botsOption,
    by: bySomeOf('week', 'hour', 'day', 'month', 'quarter', 'year', 'total', 'repo', 'team'),
    ...compareOption,
  },
  columns: withCompared({
    period: 'time',
    repo: 'text',
    team: 'text',
    pushes: countOf({ question: 'pushes', with: { ...without(ruleChoices), 'each-push': 'true' } }),
    pushers: 'number',
    ...commitsAndAuthors(),
  }),
} as const satisfies Question

export const activity = question(definition, async (context) => {
  const { by, path, compare } = context.options
  const { unit, thing } = splitOf(by, compare)
  const { repos, commits, people } = await chosenScopeOf(context)
  const distinct = oncePerCommit(repos, commits, sql`slot`)
  if (thing === 'team') {
    // A pusher is a login, which no team lists, so these rows have no pushes.
    const { shown, key, order } = byPeriod(context, unit, sql`time`)
    const team = (await teamsOf(context)).nameOf(sql`author`)
    return sql`
      SELECT ${shown} nullIf(${team}, '') AS team, count() AS commits, ${people.countAuthors} AS authors
      FROM ${byPeople(context, context.options['include-bots'], { people }, distinct)}
      GROUP BY ${key} team ORDER BY ${order} commits DESC, team`
  }

  const pushes = sql`(SELECT * FROM ${refUpdates(context)} WHERE source != 'sync')`
  context.meanwhile(() => saySincePushes(context))
  if (
    givenFilters(context).some(({ keeps }) => !keeps.pusher) ||
    path.length > 0 ||
    context.options.in !== undefined
  )
    context.notice('The filters choose among the commits. The pushes are those of everyone, to any file.')

  const counts = sql`sum(a.pushes) AS pushes, sum(a.pushers) AS pushers, sum(a.commits) AS commits, sum(a.authors) AS authors`
  const start = unit ? periodOf(context, unit, sql`time`) : sql`0`
  const name = thing ? sql`repo` : sql`''`
  const parts = sql`(
    SELECT ${start} AS start, ${name} AS part, uniqExact(repo_key, push_id) AS pushes, uniqExact(pusher) AS pushers, 0 AS commits, 0 AS authors
    FROM ${pushes} GROUP BY start, part
    UNION ALL
    SELECT ${start} AS start, ${name} AS part, 0, 0, count(), ${people.countAuthors}
    FROM ${thing ? commits : distinct} GROUP BY start, part)`
  const period = unit ? sql`${shownPeriod(context, sql`start`)} AS period,` : sql``
  if (thing) {
    return sql`
      SELECT ${period} part AS repo, ${counts} FROM ${parts} AS a GROUP BY start, part ORDER BY start DESC, commits DESC, repo`
  }
  if (!unit) return sql`SELECT ${counts} FROM ${parts} AS a`

  // Every period gets a row, also one in which nothing happened.
  const empty = sql`arrayMap(first -> (first, 0, 0, 0, 0), ${everyPeriod(context, unit, sql`min(e.start)`, sql`max(e.start)`)})`
  return sql`
    SELECT ${period} ${counts}
    FROM (SELECT row.1 AS start, row.2 AS pushes, row.3 AS pushers, row.4 AS commits, row.5 AS authors
          FROM (SELECT arrayJoin(arrayConcat(groupArray((start, pushes, pushers, commits, authors)), ${empty})) AS row
                FROM ${parts} AS e)) AS a
    GROUP BY start ORDER BY start DESC`
})
