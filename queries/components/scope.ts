import { hash } from 'node:crypto'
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

  const sayShare = () => sayShareTouching(ask, scope, commits)
  if (rule.byDefault.length > 0) ask.meanwhile(sayShare())
  else ask.ifEmpty(sayShare)

  const isGone = (component: Sql) => isIn(sql`concat(repo_key, '\n', ${component})`, rule.gone)
  return { ...scope, commits, rule, isGone }
}

export const componentColumns = (rule: Rule) => sql`
  arrayMap(p -> ${rule.of(sql`p`)}, paths) AS path_components,
  arrayDistinct(arrayFilter(c -> c != '', path_components)) AS components`

/** This takes a second pass over all the changes, so it is kept for the next question with the same scope. */
async function sayShareTouching(ask: Ask, { repos }: Scope, commits: Sql) {
  const query = sql`SELECT count() AS total, countIf(notEmpty(components)) AS touching FROM ${commits}`
  const scope = {
    key: hash('sha256', query.text),
    version: hash('sha256', repos.map(({ version }) => version).join()),
  }
  const [counts] = await ask.cache.get('share', [scope], () =>
    ask.select<{ total: number; touching: number }>(query),
  )
  const { total, touching } = counts!
  if (total === 0) return
  const exactly = `${touching.toLocaleString('en')} of ${total.toLocaleString('en')}`
  return `${Math.round((100 * touching) / total)}% of commits touch a component (${exactly}).`
}
