// The questions that list commits with their pushes.
import { allOf, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { countOf, mergedBy, person, pushed } from '../columns.ts'
import { changeOptions, isChosen, touches, unbrokenPlacesOf } from '../components/choose.ts'
import { componentOptions, componentScopeOf } from '../components/scope.ts'
import type { QueryContext } from '../context.ts'
import { atLeastOne, byOneOf, mergesOption, onceOption } from '../options.ts'
import { type Question, question } from '../question.ts'
import { shownTimes } from '../scope/calendar.ts'
import { historyOptions, type Scope, scopeOf } from '../scope/commits.ts'
import { checkPattern, factRows, subject } from '../scope/facts.ts'
import { countPaths, lookUp } from '../scope/models.ts'
import { saySincePushes, withPushes } from '../scope/pushes.ts'
import { chosenTeams, teamsOf } from '../scope/teams.ts'
import { newest, newestFirst } from './shared.ts'

const listedCommit = {
  repo: 'text',
  commit: 'commit',
  ...person,
  committer_time: 'time',
  author_time: 'time',
  ...pushed,
  subject: 'text',
} as const

const commitsDefinition = {
  summary: 'any commits, newest first, with who pushed and who landed each',
  watched: 'default-branch',
  options: {
    ...componentOptions,
    ...mergesOption,
    ...changeOptions,
    'with-merges': { type: 'flag', description: 'list merges too' },
    'co-authored': {
      type: 'flag',
      description: 'with --author or --team, what they co-authored and did not author',
    },
    'every-path': { type: 'flag', description: 'a commit must change every path given, not just one' },
    'max-files': atLeastOne('only commits of at most N files'),
    'min-components': atLeastOne('only commits that touch at least N components'),
    'max-components': atLeastOne('only commits that touch at most N components'),
    ...onceOption,
    grep: {
      type: 'text',
      value: 'regex',
      description: 'only those whose message matches, in any letter case',
    },
  },
  columns: { ...listedCommit, components: 'list', ...mergedBy },
} as const satisfies Question

export const commits = question(commitsDefinition, async (context) => {
  const {
    grep,
    'every-path': everyPath,
    'max-files': maxFiles,
    'min-components': least,
    'max-components': most,
  } = context.options
  // A total across repositories links to this list with --once, so both must join people in the same way.
  const own = await componentScopeOf(context, {
    acrossRepos: context.options.once,
    withMerges: context.options['with-merges'],
  })
  const scope = context.options['co-authored'] ? { ...own, commits: await coAuthored(context, own) } : own
  const pattern =
    grep !== undefined && (await checkPattern(context, '--grep', grep, (text) => `(?im-s)${text}`))
  const found = sql`SELECT cityHash64(id) FROM ${factRows(scope.repos)} AND match(message, ${pattern})`
  const conditions = allOf(
    isChosen(context, scope, everyPath ? (conditions) => allOf(...conditions) : undefined),
    maxFiles && sql`length(files) <= ${maxFiles}`,
    least && sql`length(components) >= ${least}`,
    most && sql`length(components) <= ${most}`,
    pattern && sql`cityHash64(id) IN (${found})`,
  )
  context.meanwhile(() => saySincePushes(context))
  return listOf(context, scope, conditions, sql`components`, sql`components`)
})

/** As `authors` counts them: a co-author is another person than the author or, with --team, in another team. */
async function coAuthored(context: QueryContext, scope: Scope): Promise<Sql> {
  const who = chosenTeams(context).length > 0 ? await teamsOf(context) : scope.people
  const isHelper = sql`${scope.isWanted(sql`s`)} AND ${who.personOf(sql`s`)} != ${who.personOf(sql`author`)}`
  return sql`(SELECT * FROM ${scope.byAnyone} WHERE arrayExists(s -> ${isHelper}, co_authors))`
}

const whoTouchedDefinition = {
  summary: 'everyone who changed a path, with who pushed it and when, on every branch',
  watched: 'every-branch',
  options: {
    path: {
      type: 'text',
      value: 'path',
      argument: true,
      names: 'file',
      description: 'a file, a folder or a glob',
    },
    ...historyOptions,
    'all-branches': { type: 'flag', description: 'look at every branch, as it does anyway without --rev' },
    by: byOneOf('commit', 'author'),
  },
  columns: {
    ...listedCommit,
    paths: 'list',
    commits: countOf({ question: 'who-touched' }),
    last_commit: 'time',
    pushers: 'list',
    ...mergedBy,
  },
} as const satisfies Question

export const whoTouched = question(whoTouchedDefinition, async (context) => {
  const { path, rev, by } = context.options
  const everyBranch = { ...context, options: { ...context.options, ...(!rev && { 'all-branches': true }) } }
  const scope = await scopeOf(everyBranch, { acrossRepos: by === 'author', mergeChanges: true })
  const { repos, people } = scope
  context.meanwhile(() => saySincePushes(context))
  context.ifEmpty(async () => `No such commit changed a file that matches ${path}.`)

  const places = unbrokenPlacesOf(context, scope, path)
  if (by === 'author') {
    const touching = sql`SELECT repo_key, time, id, author FROM ${scope.commits} WHERE ${touches(places)}`
    return sql`
      SELECT author, author_email, bot, commits, last_commit, pushers
      FROM (SELECT ${people.personOf(sql`author`)} AS person, uniqExact(id) AS commits, max(time) AS last_commit,
                   arraySort(groupUniqArray(pusher)) AS pushers
            FROM ${withPushes(repos, touching)} GROUP BY person) AS c
      LEFT JOIN ${people.persons} AS p USING (person)
      ORDER BY commits DESC, lower(author_email), author`
  }
  const keyed = sql`SELECT place AS key, path AS value FROM ${places}`
  const names = sql`arrayMap(p -> ${lookUp(sql`slot + p`, keyed, sql`''`, countPaths(repos))}, paths)`
  return listOf(context, scope, touches(places), sql`arrayFilter(name -> name != '', ${names})`, sql`paths`)
})

/** The newest commits that meet a condition. `texts` is a further column, which is shown as `name`. */
async function listOf(
  context: QueryContext,
  scope: Scope,
  condition: Sql,
  texts: Sql,
  name: Sql,
): Promise<Sql> {
  const { repos, rows, ids } = await newest(context, scope, condition, texts)
  return sql`
    SELECT repo, lower(hex(id)) AS commit, name AS author, email AS author_email, bot, ${shownTimes(context)},
           on_default_branch, pusher, pushed_at, subject, texts AS ${name}, landed_by, landed_at
    FROM ${withPushes(repos, sql`SELECT * EXCEPT message, ${subject} FROM ${rows}`, ids ?? 'many')} AS c
    LEFT JOIN ${scope.people.rows} AS p ON p.signature = c.author
    ORDER BY ${newestFirst(context)}`
}
