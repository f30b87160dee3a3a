import type { Answerer } from '../context.ts'
import { unknownComponent } from '../components/rules.ts'
import { componentScopeOf } from '../components/scope.ts'
import { held } from '../scope/held.ts'
import { inRepos } from '../scope/repos.ts'
import { allOf, type Sql, sql } from '../../storage/warehouse/sql.ts'

export const crossComponent: Answerer<'cross-component'> = async (context) => {
  const { repos, commits, rule } = await componentScopeOf(context)
  // One value is a list. Several are taken whole, which lets a name hold a comma.
  const { between } = context.options
  const named = (between.length === 1 ? between[0]!.split(/ *, */) : between).map((name) =>
    name.replace(/\/$/, ''),
  )

  if (named.length > 0) {
    context.ifEmpty(async () => {
      const known = await context.select<{ component: string }>(sql`
        SELECT DISTINCT ${rule.of(sql`path`)} AS component FROM ${held(repos)} ARRAY JOIN paths AS path`)
      const unknown = named.find((name) => !known.some(({ component }) => name && component === name))
      if (unknown !== undefined) throw unknownComponent(unknown)
      return undefined
    })
  }
  const crossing = (when?: Sql) => sql`
    SELECT repo, commit, email AS author_email, time AS committer_time, subject, arraySort(c.components) AS components
    FROM ${commits} AS c
    WHERE ${allOf(when, sql`length(c.components) > 1`, named.length > 0 && sql`hasAll(c.components, ${named})`)}
    ORDER BY sort_time DESC, repo_key, id`

  // In a long history the newest commits mostly hold enough rows, and then the rest need not be read.
  const newest = 100 * context.wanted
  if (context.options.until || repos.reduce((sum, repo) => sum + repo.commits, 0) < 10 * newest)
    return crossing()
  const recent = await context.rows(
    crossing(sql`sort_time >= (
      SELECT sort_time FROM commit_rows WHERE ${inRepos(repos)} ORDER BY sort_time DESC LIMIT 1 OFFSET ${newest})`),
  )
  return recent.rows.length === context.wanted ? recent : crossing()
}
