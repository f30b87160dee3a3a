// The filters on commits. Each is an option together with the conditions that it sets, and is declared only here: the
// questions, the command line, the page's forms and the docs all take it from `filterOptions`.
import { composed, pathMatches, textMatches } from '../../model/components/glob.ts'
import { botPattern } from '../../model/people/bots.ts'
import type { Progress } from '../../model/store/state.ts'
import { UsageError } from '../../runtime/errors.ts'
import { linesOf } from '../../runtime/text/parse.ts'
import { comparable } from '../../runtime/text/unicode.ts'
import { anyOf, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import type { OptionDefinition, SharedValues, Value, Values } from '../options.ts'
import { type ModelledRepo, pathRows } from './models.ts'
import type { People } from './people.ts'
import { isUnsigned } from './signatures.ts'
import { chosenTeams, teamsOf } from './teams.ts'

/** What a filter keeps, as conditions made from the value that it was given. */
interface Keeps<Given> {
  /** On a commit's row. */
  commit?(given: Given, repos: ModelledRepo[]): Sql
  /** On `signature`, for the people whom the question is about. They may be a commit's author or its co-authors. */
  chosen?(given: Given, people: People, context: QueryContext, progress: Progress): Sql | Promise<Sql>
  /** On any signature. A commit whose author fails it is left out, and does not count for its co-authors either. */
  person?(given: Given, signature: Sql, people: People): Sql
  /** On the name of whoever pushed, for the questions that count pushes. */
  pusher?(given: Given, pusher: Sql): Sql
}

const filter = <const Definition extends OptionDefinition>(
  definition: Definition,
  keeps: Keeps<Definition extends { repeats: true } ? Value<Definition>[] : Value<Definition>>,
) => ({ ...definition, keeps })

const someone = { type: 'text', value: 'person', repeats: true, names: 'person' } as const

export const filterOptions = {
  author: filter(
    {
      ...someone,
      description:
        'only commits by this name or email, where * stands for anything, or by one "Name <email>"',
    },
    {
      chosen: (names, people) => people.isOneOf(sql`signature`, names),
      pusher: (names, pusher) => textMatches(pusher, names),
    },
  ),
  team: filter(
    {
      type: 'text',
      value: 'name',
      repeats: true,
      names: 'team',
      description: 'only commits by people of this saved team',
    },
    { chosen: isInChosenTeams },
  ),
  teamless: filter(
    { type: 'flag', description: 'only commits by people who are in no saved team' },
    { chosen: isInChosenTeams },
  ),
  'exclude-author': filter(
    { ...someone, description: 'leave out their commits' },
    {
      person: (names, signature, people) => sql`NOT ${people.isOneOf(signature, names)}`,
      pusher: (names, pusher) => sql`NOT ${textMatches(pusher, names)}`,
    },
  ),
  'exclude-bots': filter(
    { type: 'flag', description: 'leave out the commits of bots' },
    {
      person: (_, signature, people) => sql`NOT ${people.isBot(signature)}`,
      pusher: (_, pusher) => sql`NOT match(${pusher}, ${`(?i)${botPattern}`})`,
    },
  ),
  assisted: filter(
    { type: 'flag', description: 'only commits that a coding agent wrote or co-wrote' },
    { commit: () => sql`assisted` },
  ),
  unassisted: filter(
    { type: 'flag', description: 'only commits that no coding agent wrote or co-wrote' },
    { commit: () => sql`NOT assisted` },
  ),
  // This one changes each commit's paths, in `withoutPaths` below.
  'exclude-path': filter(
    { type: 'text', value: 'glob', repeats: true, names: 'file', description: 'leave out these files' },
    {},
  ),
  'exclude-commit': filter(
    { type: 'text', value: 'id', repeats: true, description: 'leave out this commit' },
    {
      commit: (texts) =>
        isNoneOf(texts.flatMap((text) => text.split(',')).map((id) => commitDigits(id, '--exclude-commit'))),
    },
  ),
  'exclude-commits-file': filter(
    { type: 'file', description: 'leave out the commits that a file such as .git-blame-ignore-revs lists' },
    { commit: (text) => isNoneOf(idsIn(text)) },
  ),
  unsigned: filter(
    { type: 'flag', description: 'only commits that are known to have no signature' },
    { commit: (_, repos) => isUnsigned(repos) },
  ),
}

export const isUndated = sql`time IS NULL`

/** It stands apart because `releases` takes every other filter, and not this one. */
export const undatedOption = {
  undated: filter(
    { type: 'flag', description: 'only commits that have no usable date' },
    { commit: () => isUndated },
  ),
}

const allFilters = { ...undatedOption, ...filterOptions }

export type FilteredContext = QueryContext<SharedValues & Partial<Values<typeof allFilters>>>

/** The filters that a question was asked with, each with its value. */
export const givenFilters = ({ options }: FilteredContext) =>
  Object.entries<{ keeps: Keeps<unknown> }>(allFilters).flatMap(([name, { keeps }]) => {
    const given: unknown = options[name as keyof typeof allFilters]
    return [given].flat().some(Boolean) ? { given, keeps } : []
  })

/** Whether any filter that was given keeps or leaves out whole commits. */
export const filtersCommits = (context: QueryContext) =>
  givenFilters(context).some(({ keeps }) => keeps.commit ?? keeps.chosen ?? keeps.person)

/** --team and --teamless together choose the people of either, so both set this one condition. */
async function isInChosenTeams(_given: unknown, _people: People, context: QueryContext, progress: Progress) {
  const { rows } = await teamsOf(context, progress)
  const names = chosenTeams(context).map(comparable)
  return sql`signature IN (SELECT signature FROM ${rows} WHERE ${composed(sql`lowerUTF8(name)`)} IN ${names})`
}

export const excludedPaths = ({ options }: FilteredContext) => options['exclude-path'] ?? []

export const isKeptPath = (context: QueryContext, path: Sql) =>
  sql`NOT ${anyOf(excludedPaths(context).map((glob) => pathMatches(path, glob)))}`

/** Takes excluded paths out of each commit, and with them a commit that changed nothing else. */
export function withoutPaths(context: QueryContext, repos: ModelledRepo[], rows: Sql): Sql {
  if (excludedPaths(context).length === 0) return rows
  const excluded = sql`(SELECT place FROM ${pathRows(repos)} WHERE NOT (${isKeptPath(context, sql`path`)}))`
  const only = (items: Sql) =>
    sql`arrayFilter((x, k) -> k, ${items}, arrayResize(kept, length(${items}))) AS ${items}`
  return sql`(
    SELECT * EXCEPT kept REPLACE (${only(sql`paths`)}, ${only(sql`lines_added`)}, ${only(sql`lines_deleted`)})
    FROM (SELECT *, arrayMap(p -> slot + p NOT IN ${excluded}, paths) AS kept FROM ${rows})
    WHERE empty(kept) OR has(kept, 1))`
}

export function commitDigits(text: string, source: string): string {
  if (/^[0-9a-f]{4,64}$/i.test(text)) return text.toLowerCase()
  throw new UsageError(`${source}: "${text}" is not a commit id, or at least 4 of its first hex digits`)
}

/** A line has only ids, or one id and then any words, as `git log --oneline` prints. */
function idsOn(line: string): string[] {
  const words = line.split(/[\s#]+/)
  return words.every((word) => /^[0-9a-f]{7,}$/i.test(word)) ? words : words.slice(0, 1)
}

export const idsIn = (file: string) =>
  linesOf(file).flatMap(({ line, number }) =>
    idsOn(line).map((id) => commitDigits(id, `line ${number} of the commits to exclude`)),
  )

/** The ids may be abbreviated, each to its own length. */
function isNoneOf(ids: string[]): Sql {
  const lengths = [...new Set(ids.map(({ length }) => length))]
  return sql`NOT ${anyOf(lengths.map((n) => sql`left(commit, ${n}) IN ${ids.filter(({ length }) => length === n)}`))}`
}
