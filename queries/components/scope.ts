import type { Ask } from '../ask.ts'
import { type Scope, scopeOf } from '../scope/commits.ts'
import { isIn, type Sql, sql } from '../sql.ts'
import { type Rule, ruleOf } from './rules.ts'

export interface ComponentScope extends Scope {
  rule: Rule
  /** Whether a component of the row's repository is one that the default rule knows to be gone. */
  isGone(component: Sql): Sql
}

/** The scope of a question, whose `commits` also have `components`, and `path_components` beside `paths`. */
export async function componentScopeOf(ask: Ask): Promise<ComponentScope> {
  const scope = await scopeOf(ask)
  const rule = await ruleOf(ask, scope.repos, scope.saved)
  const commits = sql`(SELECT *, ${componentColumns(rule)} FROM ${scope.commits})`

  const sayShare = async () => {
    const [counts] = await ask.select<{ total: number; touching: number }>(
      sql`SELECT count() AS total, countIf(notEmpty(components)) AS touching FROM ${commits}`,
    )
    const { total, touching } = counts!
    if (total === 0) return
    const share = `${Math.round((100 * touching) / total)}% of commits`
    ask.notice(
      `${share} touch a component (${touching.toLocaleString('en')} of ${total.toLocaleString('en')}).`,
    )
  }
  if (rule.byDefault.length > 0) ask.meanwhile(sayShare())
  else ask.ifEmpty(sayShare)

  const isGone = (component: Sql) => isIn(sql`concat(repo_key, '\n', ${component})`, rule.gone)
  return { ...scope, commits, rule, isGone }
}

export const componentColumns = (rule: Rule) => sql`
  arrayMap(p -> ${rule.of(sql`p`)}, paths) AS path_components,
  arrayDistinct(arrayFilter(c -> c != '', path_components)) AS components`
