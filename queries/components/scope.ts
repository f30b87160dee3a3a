import { hash } from 'node:crypto'
import type { QueryContext } from '../context.ts'
import { type Scope, scopeOf } from '../scope/commits.ts'
import { inRepos } from '../scope/repos.ts'
import { isIn, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { type Rule, ruleOf } from './rules.ts'

export interface ComponentScope extends Scope {
  rule: Rule
  /** Whether a component of the row's repository is one that the default rule knows to be gone. */
  isGone(component: Sql): Sql
}

/** The scope of a question, whose `commits` also have `components`, and `path_components` beside `paths`. */
export async function componentScopeOf(context: QueryContext): Promise<ComponentScope> {
  const scope = await scopeOf(context)
  const rule = await ruleOf(context, scope.repos, scope.saved)
  const commits = sql`(SELECT *, ${componentColumns(rule)} FROM ${scope.commits})`

  const sayShare = () => sayShareTouching(context, scope, commits)
  if (rule.byDefault.length > 0) context.meanwhile(sayShare())
  else context.ifEmpty(sayShare)

  const isGone = (component: Sql) => isIn(sql`concat(repo_key, '\n', ${component})`, rule.gone)
  return { ...scope, commits, rule, isGone }
}

export const componentColumns = (rule: Rule) => sql`
  arrayMap(p -> ${rule.of(sql`p`)}, paths) AS path_components,
  arrayDistinct(arrayFilter(c -> c != '', path_components)) AS components`

/** This takes a second pass over all the changes, so each repository's count is kept for the next such question. */
async function sayShareTouching(context: QueryContext, { repos, saved }: Scope, commits: Sql) {
  const { repo, limit, by, between, ...options } = context.options as Record<string, unknown>
  // A repository's version does not cover where its other refs stand.
  const scope = hash('sha256', options.rev ? commits.text : JSON.stringify([options, saved]))
  const counts = await context.cache.get(`share:${scope}`, repos, async (missing) => {
    const rows = await context.select<{ repo_key: string; total: number; touching: number }>(sql`
      SELECT repo_key, count() AS total, countIf(notEmpty(components)) AS touching FROM ${commits}
      WHERE ${inRepos(missing)} GROUP BY repo_key`)
    const rowOf = new Map(rows.map((row) => [row.repo_key, row]))
    return missing.map(({ key }) => rowOf.get(key) ?? { total: 0, touching: 0 })
  })
  const sum = (name: 'total' | 'touching') => counts.reduce((all, one) => all + one[name], 0)
  const [total, touching] = [sum('total'), sum('touching')]
  if (total === 0) return
  const exactly = `${touching.toLocaleString('en')} of ${total.toLocaleString('en')}`
  return `${Math.round((100 * touching) / total)}% of commits touch a component (${exactly}).`
}
