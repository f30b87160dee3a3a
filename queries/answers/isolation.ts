import { percent, sql } from '../../storage/warehouse/sql.ts'
import { countOf, person, withCompared } from '../columns.ts'
import { componentOptions, componentScopeOf } from '../components/scope.ts'
import { botsOption, compareOption, livingOrChangeOptions, mergesOption } from '../options.ts'
import { type Question, question } from '../question.ts'
import { byPeriod, periodOf } from '../scope/calendar.ts'
import { oncePerCommit } from '../scope/models.ts'
import { teamsOf } from '../scope/teams.ts'
import { bySomeOf, splitOf } from '../split.ts'
import { byPeople } from './shared.ts'

const counts = sql`count() AS commits, countIf(length(components) > 1) AS crossing, ${percent(sql`crossing`, sql`commits`)} AS share`

const definition = {
  summary: 'of the commits that touch any component, the share that span several',
  options: {
    ...componentOptions,
    ...mergesOption,
    ...botsOption,
    ...livingOrChangeOptions,
    by: bySomeOf('month', 'day', 'week', 'quarter', 'year', 'total', 'component', 'author', 'team', 'repo'),
    ...compareOption,
  },
  columns: withCompared({
    period: 'time',
    repo: 'text',
    component: 'text',
    team: 'text',
    ...person,
    commits: countOf({ question: 'commits', with: { 'min-components': 1 } }),
    crossing: countOf({ question: 'commits', with: { 'min-components': 2 } }),
    share: 'percent',
    living: 'flag',
  }),
} as const satisfies Question

export const isolation = question(definition, async (context) => {
  const { by, compare, 'include-bots': includeBots } = context.options
  const { unit, thing } = splitOf(by, compare)
  const scope = await componentScopeOf(context, { acrossRepos: thing !== 'repo' && thing !== 'component' })
  const touching = sql`(SELECT * FROM ${scope.commits} WHERE notEmpty(components))`
  // Two forks' rules can differ. Their commit crosses if it does in either.
  const distinct = oncePerCommit(scope.repos, touching, sql`length(components) DESC`)
  const { shown, key, order } = byPeriod(context, unit, sql`time`)
  switch (thing) {
    case 'repo':
      return sql`SELECT ${shown} repo, ${counts} FROM ${touching} GROUP BY ${key} repo ORDER BY ${order} commits DESC, repo`
    case 'component':
      return sql`
        SELECT ${shown} repo, component, ${counts},
               toBool((repo_key, component) IN (SELECT repo_key, component FROM ${scope.rule.paths} WHERE ${scope.isLiving})) AS living
        FROM ${touching} ARRAY JOIN components AS component
        GROUP BY ${key} repo_key, repo, component ORDER BY ${order} ${scope.isGone(sql`component`)}, commits DESC, repo, component`
    case 'author':
    case 'team': {
      const who = thing === 'team' ? await teamsOf(context) : scope.people
      return sql`
        SELECT ${shown} ${who.shown}, commits, crossing, share
        FROM (SELECT ${key} ${who.personOf(sql`author`)} AS person, ${counts}
              FROM ${byPeople(context, includeBots, scope, distinct)} GROUP BY ${key} person) AS c
        LEFT JOIN ${who.persons} AS p USING (person)
        ORDER BY ${order} commits DESC, lower(author_email), author`
    }
    default:
      if (!unit) return sql`SELECT ${counts} FROM ${distinct}`
      return sql`SELECT ${shown} ${counts} FROM ${distinct} GROUP BY ${periodOf(context, unit, sql`time`)} AS start ORDER BY start DESC`
  }
})
