import { spellingsOf } from '../../runtime/text/unicode.ts'
import { allOf, sql } from '../../storage/warehouse/sql.ts'
import { checkComponents } from '../components/rules.ts'
import { componentOptions, componentScopeOf } from '../components/scope.ts'
import { mergesOption, onceOption } from '../options.ts'
import { type Question, question } from '../question.ts'
import { shownTimes } from '../scope/calendar.ts'
import { subject } from '../scope/facts.ts'
import { newest, newestFirst } from './shared.ts'

const definition = {
  summary: 'the commits that touch two or more components, newest first',
  watched: 'default-branch',
  options: {
    ...componentOptions,
    ...mergesOption,
    ...onceOption,
    between: {
      type: 'text',
      value: 'a,b',
      repeats: true,
      names: 'component',
      description: 'only commits that touch all of these components',
    },
  },
  columns: {
    repo: 'text',
    commit: 'commit',
    author_email: 'text',
    committer_time: 'time',
    author_time: 'time',
    subject: 'text',
    components: 'list',
    author: 'text',
  },
} as const satisfies Question

export const crossComponent = question(definition, async (context) => {
  const scope = await componentScopeOf(context)
  // One value is a list. Several are taken whole, which lets a name hold a comma.
  const { between } = context.options
  const named = (between.length === 1 ? between[0]!.split(',').map((name) => name.trim()) : between).map(
    (name) => name.replace(/\/$/, ''),
  )
  if (named.length > 0) context.ifEmpty(() => checkComponents(context, named))

  const crosses = allOf(
    sql`length(components) > 1`,
    ...named.map((name) => sql`hasAny(components, ${spellingsOf(name)})`),
  )
  const { rows } = await newest(context, scope, crosses, sql`components`)
  return sql`
    SELECT repo, lower(hex(id)) AS commit, email AS author_email, ${shownTimes(context)}, ${subject}, texts AS components, name AS author
    FROM ${rows} AS c
    LEFT JOIN ${scope.people.rows} AS p ON p.signature = c.author
    ORDER BY ${newestFirst(context)}`
})
