// Who knows each component, and which of them are still there.
import { nobodyPattern } from '../../model/people/bots.ts'
import { inChunks } from '../../model/store/state.ts'
import { HttpError, UsageError } from '../../runtime/errors.ts'
import { allOf, percent, type Sql, sql, where } from '../../storage/warehouse/sql.ts'
import { countOf, type Link, person, withCompared } from '../columns.ts'
import { chosenComponent } from '../components/choose.ts'
import { componentOptions, componentScopeOf } from '../components/scope.ts'
import type { ContextWith, Rows } from '../context.ts'
import { botsOption, byOneOf, compareOption, inOption, livingOrChangeOptions } from '../options.ts'
import { type Question, question } from '../question.ts'
import { dateOf } from '../scope/calendar.ts'
import { selectFromChunks, undated } from '../scope/models.ts'
import { goesBy, type People, peopleOfServer } from '../scope/people.ts'
import { repoName } from '../scope/repos.ts'
import { teamsOf } from '../scope/teams.ts'
import { parseTime, timeIn } from '../time.ts'
import { byPeople } from './shared.ts'

/** Ownership leaves bots out unless they are asked for, so the rows behind its counts must too. */
const withoutBots = (link: Link): Link[] => [
  { ...link, given: ['include-bots'] },
  { ...link, with: { ...link.with, 'exclude-bots': 'true' } },
]

const definition = {
  summary: 'who knows each component, its bus factor, and how much was written by people who left',
  options: {
    ...componentOptions,
    ...botsOption,
    ...inOption,
    ...livingOrChangeOptions,
    'active-within': {
      type: 'time',
      asTyped: true,
      arranges: true,
      description: 'people with no commit in this span, such as 2y, have left (default: 12mo)',
    },
    without: {
      type: 'text',
      value: 'person',
      repeats: true,
      names: 'person',
      arranges: true,
      description: 'answer as if this person had left',
    },
    'at-risk': {
      type: 'flag',
      arranges: true,
      description: 'only living components that rest on one active person or none, or on those of --without',
    },
    by: byOneOf('component', 'author', 'team'),
    ...compareOption,
  },
  columns: withCompared({
    repo: 'text',
    component: 'text',
    commits: countOf(...withoutBots({ question: 'commits' })),
    authors: countOf(...withoutBots({ question: 'authors', with: { 'min-commits': 1 } })),
    bus_factor: countOf({ question: 'ownership', with: { limit: '{bus_factor}', by: 'author' } }),
    team: 'text',
    ...person,
    author_before: 'text',
    author_email_before: 'text',
    share: 'percent',
    last_commit: 'time',
    active: 'flag',
    active_owner: 'text',
    departed_share: 'percent',
    active_bus_factor: 'number',
    successor: 'text',
    living: 'flag',
    active_owner_email: 'text',
    successor_email: 'text',
  }),
} as const satisfies Question

type Context = ContextWith<typeof definition.options>

/** Even with --include-bots, an import that knew no author ranks last, and owns nothing. */
const nobody = `(?i)${nobodyPattern}`

export const ownership = question(definition, answer, absent)

async function answer(context: Context): Promise<Sql> {
  const scope = await componentScopeOf(context)
  const { by, 'include-bots': includeBots, order, without, 'at-risk': atRisk } = context.options
  const only = chosenComponent(context)
  if (atRisk && by !== 'component')
    throw new UsageError('--at-risk chooses components, and cannot be used with --by')
  const [who, { isRecent, isLeaving, theirRepos }] = await Promise.all([
    by === 'team' ? teamsOf(context) : scope.people,
    whoIsActive(context),
  ])
  // In a fleet, most people have worked in few repositories, and nothing rests on them in any other.
  const keys = atRisk && without.length > 0 && (await theirRepos())
  const isNarrowed = keys && inChunks(scope.repos.filter(({ key }) => keys.has(key)))
  const commits = where(scope.commits, only && sql`hasAny(components, ${only})`, isNarrowed)

  const isThere = sql`${isRecent} AND NOT match(name, ${nobody})`
  const persons = sql`(
    SELECT * FROM ${who.persons} AS p
    JOIN (SELECT person, toBool(max(is_there AND NOT is_leaving)) AS active, max(is_there AND is_leaving) AS leaving
          FROM (SELECT person, ${isThere} AS is_there, ${isLeaving} AS is_leaving FROM ${who.rows}) GROUP BY person) AS a USING (person))`

  // `ahead` is the commits of those who rank higher, and `active_ahead` of those among them who are active.
  const people = sql`
    SELECT repo_key, ${repoName(scope.repos)} AS repo, component, own, last_commit, author, author_email, bot, active,
           toBool((repo_key, component) IN (SELECT repo_key, component FROM ${scope.rule.paths} WHERE ${scope.isLiving})) AS living,
           sum(own) OVER all_people AS total, sumIf(own, active) OVER all_people AS active_total,
           sumIf(own, leaving) OVER all_people AS leaving_total,
           sum(own) OVER ranked - own AS ahead, sumIf(own, active) OVER ranked - own AS active_ahead,
           ${percent(sql`own`, sql`total`)} AS share
    FROM (SELECT repo_key, component, ${who.personOf(sql`author`)} AS person, sum(commits) AS own, max(last) AS last_commit
          FROM (SELECT repo_key, component, author, count() AS commits, max(time) AS last
                FROM ${byPeople(context, includeBots, scope, commits)} ARRAY JOIN components AS component
                WHERE ${allOf(only && sql`component IN ${only}`)} GROUP BY repo_key, component, author)
          GROUP BY repo_key, component, person) AS c
    LEFT JOIN ${persons} AS p USING (person)
    WINDOW all_people AS (PARTITION BY repo_key, component),
           ranked AS (PARTITION BY repo_key, component ORDER BY match(author, ${nobody}), own DESC, lower(author_email), author, person)`
  const inOrder = sql`${order === 'living'} AND NOT living, total DESC, repo, component`
  if (by !== 'component') {
    return sql`
      SELECT repo, component, own AS commits, ${who.shown}, share, last_commit, active, living FROM (${people})
      ORDER BY ${inOrder}, ahead`
  }
  context.notice(
    'The bus factor is the fewest people who made over half of the commits. The author made the most.',
  )
  const isAtRisk = without.length > 0 ? sql`leaving_total > active_total` : sql`active_bus_factor <= 1`
  return sql`
    SELECT repo, component, total AS commits, authors, bus_factor, author, author_email, bot, share, last_commit,
           active_owner, ${percent(sql`(total - active_total)`, sql`total`)} AS departed_share, active_bus_factor, successor, living,
           active_owner_email, successor_email
    FROM (SELECT *, count() OVER all_people AS authors, countIf(2 * ahead <= total) OVER all_people AS bus_factor,
                 countIf(active AND 2 * active_ahead <= active_total) OVER all_people AS active_bus_factor,
                 argMinIf(toNullable(author), ahead, active) OVER all_people AS active_owner,
                 argMinIf(toNullable(author), ahead, active AND ahead > 0) OVER all_people AS successor,
                 argMinIf(toNullable(author_email), ahead, active) OVER all_people AS active_owner_email,
                 argMinIf(toNullable(author_email), ahead, active AND ahead > 0) OVER all_people AS successor_email
          FROM (${people}) WINDOW all_people AS (PARTITION BY repo_key, component))
    WHERE ahead = 0 AND NOT match(author, ${nobody}) AND ${allOf(atRisk && sql`living AND ${isAtRisk}`)} ORDER BY ${inOrder}`
}

/** A component with no commits has no owner, and someone with none has no share. */
async function absent({ options }: Context, rows: Rows['rows']) {
  const named = ['author', 'active_owner', 'successor'].flatMap((name) => [name, `${name}_email`])
  const noOwner = Object.fromEntries([...named, 'bot'].map((name) => [name, null]))
  return rows.map(() => ({
    last_commit: null,
    ...(options.by === 'component' ? noOwner : { share: 0, active: null }),
  }))
}

/** Conditions on `signature`, by all the repositories that the caller can see: they have not left, and --without names them. */
async function whoIsActive(context: Context) {
  const { until, without, tz, 'active-within': span = '12mo' } = context.options
  const [everyone, date] = [await peopleOfServer(context), dateOf(context)]
  const [end] = await Promise.all([until ?? newestTime(context, everyone), checkKnown(context, everyone)])
  // Only a span that goes back beyond the calendar is not read.
  const start = parseTime(span, new Date(Math.min(end.getTime(), Date.now())), 'back', tz)
  const since = typeof start === 'string' ? new Date('1900-01-02') : start

  const day = (time: Date) => timeIn(time, tz).slice(0, 10)
  const when = until ? `from ${day(since)} until ${day(until)}` : `since ${day(since)}`
  context.notice(`People with no commit ${when} count as departed (see --active-within).`)
  const isLeaving = without.length > 0 ? everyone.isOneOf(sql`signature`, without) : sql`false`
  return {
    isRecent: everyone.isActive(
      sql`signature`,
      allOf(sql`${date} >= ${since}`, until && sql`${date} < ${until}`),
    ),
    isLeaving,
    async theirRepos() {
      const rows = await context.select<{ repo_key: string }>(
        sql`SELECT DISTINCT repo_key FROM model_signatures WHERE ${inChunks(everyone.repos)} AND ${isLeaving}`,
      )
      return new Set(rows.map(({ repo_key }) => repo_key))
    },
  }
}

async function newestTime(context: Context, { repos }: People): Promise<Date> {
  const [newest] = await selectFromChunks<{ time: string | null }>(
    context,
    sql`SELECT max(nullIf(${dateOf(context)}, ${undated})) AS time FROM model_commits WHERE ${inChunks(repos)}`,
  )
  return new Date(newest?.time ?? Date.now())
}

/** A name with a typing error would otherwise seem to show that nothing depends on the person. */
async function checkKnown(context: Context, everyone: People): Promise<void> {
  const { without } = context.options
  if (without.length === 0) return
  const matches = without.map((name) => goesBy([name]))
  const [row] = await selectFromChunks<{ known: number[] }>(
    context,
    sql`SELECT maxForEach(matches) AS known FROM (SELECT ${matches} AS matches FROM ${everyone.spellings} GROUP BY person)`,
  )
  const unknown = without.find((_, at) => !row!.known[at])
  if (unknown !== undefined)
    throw new HttpError(404, `nobody has the name or email "${unknown}": the question \`authors\` lists them`)
}
