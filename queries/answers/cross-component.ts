import { allOf, sql } from '../../storage/warehouse/sql.ts'
import { checkComponents } from '../components/rules.ts'
import { componentScopeOf } from '../components/scope.ts'
import type { Answerer } from '../context.ts'
import { subject, withFacts } from '../scope/facts.ts'
import { firstRows } from './shared.ts'

export const crossComponent: Answerer<'cross-component'> = async (context) => {
  const { repos, commits, rule, people } = await componentScopeOf(context)
  // One value is a list. Several are taken whole, which lets a name hold a comma.
  const { between } = context.options
  const named = (between.length === 1 ? between[0]!.split(',').map((name) => name.trim()) : between).map(
    (name) => name.replace(/\/$/, ''),
  )
  if (named.length > 0) context.ifEmpty(() => checkComponents(context, rule, named))

  const newestFirst = sql`sort_time DESC, repo_key, id`
  const crossing = sql`
    SELECT repo_key, repo, home, sort_time, time, id, author, components FROM ${commits}
    WHERE ${allOf(sql`length(components) > 1`, named.length > 0 && sql`hasAll(components, ${named})`)}`
  return sql`
    SELECT repo, lower(hex(id)) AS commit, email AS author_email, time AS committer_time, ${subject}, components
    FROM ${withFacts(repos, firstRows(context, crossing, newestFirst), sql`message`, context.wanted)} AS c
    LEFT JOIN ${people.rows} AS p ON p.signature = c.author
    ORDER BY ${newestFirst}`
}
