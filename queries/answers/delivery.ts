import { UsageError } from '../../runtime/errors.ts'
import { defaultEnvironment } from '../../schemas/deployment.ts'
import { inlineTable, percent, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { countOf, withCompared } from '../columns.ts'
import { changeOptions, chosenScopeOf } from '../components/choose.ts'
import type { QueryContext } from '../context.ts'
import { type Deliveries, deliveriesOf } from '../delivery/deliveries.ts'
import { compareOption, repoOptions, ruleOptions, tagsOption, timeOptions, type Values } from '../options.ts'
import { type Question, question } from '../question.ts'
import { byPeriod, everyPeriod, periodOf, shownPeriod } from '../scope/calendar.ts'
import { filterOptions, givenFilters } from '../scope/filters.ts'
import { mayRepeat } from '../scope/models.ts'
import { teamsOf } from '../scope/teams.ts'
import { bySomeOf, splitOf } from '../split.ts'

const definition = {
  summary: 'how often changes are deployed, how long they take, and how often that fails',
  options: {
    ...repoOptions,
    ...timeOptions,
    ...filterOptions,
    ...ruleOptions,
    ...tagsOption,
    ...changeOptions,
    environment: {
      type: 'text',
      value: 'name',
      default: defaultEnvironment,
      description: 'count the deployments to this one',
    },
    by: bySomeOf(
      'month',
      'day',
      'week',
      'quarter',
      'year',
      'total',
      'repo',
      'team',
      'component',
      'deployment',
    ),
    compare: { ...compareOption.compare, description: 'put the figures of the previous period beside each' },
  },
  columns: withCompared({
    period: 'time',
    repo: 'text',
    team: 'text',
    component: 'text',
    deployed_at: 'time',
    commit: 'commit',
    release: 'text',
    failed: 'flag',
    deployments: countOf({ question: 'delivery', with: { by: 'deployment' } }),
    changes: 'number',
    lead_hours_p50: 'fraction',
    lead_hours_p90: 'fraction',
    failure_rate: 'percent',
    recovery_hours_p50: 'fraction',
    branch_hours_p50: 'fraction',
    files_p50: 'fraction',
  }),
} as const satisfies Question

type Context = QueryContext<Values<typeof definition.options>>

const quantile = (level: number, value: Sql) =>
  sql`round(quantileExactInclusiveOrNullIf(${level})(${value}, is_change), 2)`

/** A deployment has a row for each of its commits, so its own figures go by `identity`. */
const figures = sql`
  uniqExact(identity) AS deployments, countIf(is_change) AS changes,
  ${quantile(0.5, sql`lead_hours`)} AS lead_hours_p50, ${quantile(0.9, sql`lead_hours`)} AS lead_hours_p90,
  ${percent(sql`uniqExactIf(identity, r.failed)`, sql`uniqExactIf(identity, r.failed IS NOT NULL)`)} AS failure_rate,
  round(arrayReduce('quantileExactInclusiveOrNull(0.5)',
                    groupUniqArrayIf((identity, assumeNotNull(recovery_hours)), recovery_hours IS NOT NULL).2), 2) AS recovery_hours_p50,
  ${quantile(0.5, sql`branch_hours`)} AS branch_hours_p50, ${quantile(0.5, sql`file_count`)} AS files_p50`

export const delivery = question(definition, async (context) => {
  const { by, compare } = context.options
  const { unit, thing } = splitOf(by, compare)
  if (compare && compare !== 'previous')
    throw new UsageError('--compare takes no range here: give --since or --period')
  if (thing === 'deployment' && (unit ?? compare))
    throw new UsageError('--by deployment cannot be used with a period or with --compare')
  const found = await deliveriesOf(context, (always) =>
    chosenScopeOf(always, { components: thing === 'component', files: true }),
  )
  const rows = rowsOf(context, found, thing)
  const { shown, key, order } = byPeriod(context, unit, sql`deployed_at`)

  switch (thing) {
    case 'deployment':
      return listOf(found, rows)
    case 'repo':
      return sql`SELECT ${shown} repo, ${figures} FROM ${rows} AS r GROUP BY ${key} repo ORDER BY ${order} deployments DESC, repo`
    case 'component':
      return sql`
        SELECT ${shown} repo, component, ${figures} FROM ${rows} AS r ARRAY JOIN components AS component
        GROUP BY ${key} repo, component ORDER BY ${order} changes DESC, repo, component`
    case 'team': {
      const teams = await teamsOf(context)
      return sql`
        SELECT ${shown} nullIf(${teams.nameOf(sql`author`)}, '') AS team, ${figures} FROM ${rows} AS r
        GROUP BY ${key} team ORDER BY ${order} changes DESC, team`
    }
  }
  if (!unit) return sql`SELECT ${figures} FROM ${rows} AS r`

  // A period with no deployment tells how often there are any, so it gets a row too.
  const times = found.deployments.map(({ time }) => time).sort((a, b) => a - b)
  const [first, last] = [times[0], times.at(-1)].map((time) =>
    periodOf(context, unit, sql`${new Date(time ?? 0)}`),
  )
  return sql`
    SELECT ${shownPeriod(context, sql`start`)} AS period, f.* EXCEPT start
    FROM (SELECT arrayJoin(${everyPeriod(context, unit, first!, last!)}) AS start WHERE ${times.length > 0}) AS p
    LEFT JOIN (SELECT ${key} ${figures} FROM ${rows} AS r GROUP BY start) AS f USING (start) ORDER BY start DESC`
})

/** A row for each commit of each deployment. Where no commits are chosen, one that carried none has a row too. */
function rowsOf(
  context: Context,
  { scope, deployments, outcomes, carried }: Deliveries,
  thing?: string,
): Sql {
  const { path, in: component, within } = context.options
  const ofDeployment = sql`cohort, identity, deployed_at, failed, recovery_hours`
  const ofCommits = (isChange: Sql) => sql`
    SELECT ${ofDeployment}, repo, author, components, ${isChange} AS is_change, lead_hours, branch_hours, length(files) AS file_count
    FROM ${carried} AS c`
  // Across repositories, a commit that forks share is a change of the one that deployed it first.
  const repeats = thing !== 'repo' && thing !== 'component' && mayRepeat(scope.repos)
  const isEarliest = sql`row_number() OVER (PARTITION BY id ORDER BY NOT c.is_change, deployed_at, cohort) = 1`
  const commits = repeats
    ? sql`${ofCommits(sql`c.is_change`)} WHERE NOT ${repeats} UNION ALL ${ofCommits(sql`c.is_change AND ${isEarliest}`)} WHERE ${repeats}`
    : ofCommits(sql`c.is_change`)
  const isChoosing = givenFilters(context).length > 0 || path.length > 0 || component !== undefined || within
  if (isChoosing || thing === 'team' || thing === 'component') return sql`(${commits})`

  const names = sql`CAST(${deployments.map(({ repo }) => repo.name)} AS Array(String))`
  return sql`(${commits} UNION ALL
    SELECT ${ofDeployment}, ${thing === 'repo' ? sql`${names}[cohort + 1]` : ''}, 0, [], false, NULL, NULL, 0 FROM ${outcomes})`
}

function listOf({ deployments }: Deliveries, rows: Sql): Sql {
  const types = { first: 'UInt32', repo: 'String', commit: 'String', release: 'Nullable(String)' }
  const labels = deployments.map(({ repo, id, release }, cohort) => [cohort, repo.name, id, release])
  return sql`
    SELECT repo, at AS deployed_at, commit, release, has_failed AS failed, f.* EXCEPT (first, at, has_failed)
    FROM (SELECT min(cohort) AS first, min(deployed_at) AS at, any(failed) AS has_failed, ${figures} FROM ${rows} AS r GROUP BY identity) AS f
    JOIN ${inlineTable(types, labels)} AS l USING (first) ORDER BY at DESC, repo, first DESC`
}
