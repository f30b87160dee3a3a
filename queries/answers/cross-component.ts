import { allOf, sql } from '../../storage/warehouse/sql.ts'
import { checkComponents } from '../components/rules.ts'
import { componentScopeOf } from '../components/scope.ts'
import type { Answerer } from '../context.ts'
import { subject } from '../scope/facts.ts'
import { newest, newestFirst } from './shared.ts'

export const crossComponent: Answerer<'cross-component'> = async (context) => {
  const scope = await componentScopeOf(context)
  // One value is a list. Several are taken whole, which lets a name hold a comma.
  const { between } = context.options
  const named = (between.length === 1 ? between[0]!.split(',').map((name) => name.trim()) : between).map(
    (name) => name.replace(/\/$/, ''),
  )
  if (named.length > 0) context.ifEmpty(() => checkComponents(context, named))

  const crosses = allOf(sql`length(components) > 1`, named.length > 0 && sql`hasAll(components, ${named})`)
  const { rows } = await newest(context, scope, crosses, sql`components`)
  return sql`
    SELECT repo, lower(hex(id)) AS commit, email AS author_email, time AS committer_time, ${subject}, texts AS components
    FROM ${rows} AS c
    LEFT JOIN ${scope.people.rows} AS p ON p.signature = c.author
    ORDER BY ${newestFirst}`
}
