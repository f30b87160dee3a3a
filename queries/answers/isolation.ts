import type { Answerer } from '../context.ts'
import { componentScopeOf } from '../components/scope.ts'
import { personColumns } from '../scope/people.ts'
import { percent, sql } from '../../storage/warehouse/sql.ts'
import { byPeople, periodOf } from './shared.ts'

export const isolation: Answerer<'isolation'> = async (context) => {
  const scope = await componentScopeOf(context)
  const { by } = context.options
  const touching = sql`(SELECT * FROM ${scope.commits} WHERE notEmpty(components))`
  const counts = sql`
    uniqExact(id) AS commits, uniqExactIf(id, length(components) > 1) AS crossing,
    ${percent(sql`crossing`, sql`commits`)} AS share`

  switch (by) {
    case 'repo':
      return sql`SELECT repo, ${counts} FROM ${touching} GROUP BY repo ORDER BY commits DESC, repo`
    case 'component':
      return sql`
        SELECT repo, component, ${counts} FROM ${touching} ARRAY JOIN components AS component
        GROUP BY repo_key, repo, component ORDER BY ${scope.isGone(sql`component`)}, commits DESC, repo, component`
    case 'author':
      return sql`
        SELECT ${personColumns}, ${counts} FROM ${byPeople(context, context.options['include-bots'], touching)}
        GROUP BY person ORDER BY commits DESC, person`
    default:
      return sql`
        SELECT ${periodOf(by, sql`time`)} AS period, ${counts} FROM ${touching} GROUP BY period ORDER BY period DESC`
  }
}
