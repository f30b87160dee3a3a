import type { Answerer } from '../ask.ts'
import { unknownComponent } from '../components/rules.ts'
import { componentScopeOf } from '../components/scope.ts'
import { described } from '../scope/commits.ts'
import { held } from '../scope/held.ts'
import { allOf, sql } from '../sql.ts'

export const crossComponent: Answerer<'cross-component'> = async (ask) => {
  const { repos, saved, commits, rule } = await componentScopeOf(ask)
  // One value is a list. Several are taken whole, which lets a name hold a comma.
  const { between } = ask.options
  const named = (between.length === 1 ? between[0]!.split(/ *, */) : between).map((name) =>
    name.replace(/\/$/, ''),
  )

  if (named.length > 0) {
    ask.ifEmpty(async () => {
      const known = await ask.select<{ component: string }>(sql`
        SELECT DISTINCT ${rule.of(sql`path`)} AS component FROM ${held(repos)} ARRAY JOIN paths AS path`)
      const unknown = named.find((name) => !known.some(({ component }) => name && component === name))
      if (unknown !== undefined) throw unknownComponent(unknown)
      return undefined
    })
  }
  // People and subjects are worked out only for the rows that are shown.
  const newestFirst = sql`ORDER BY sort_time DESC, repo_key, id`
  const crossing = sql`(
    SELECT repo_key, id, sort_time, author_name, author_email, message, components FROM ${commits}
    WHERE ${allOf(sql`length(components) > 1`, named.length > 0 && sql`hasAll(components, ${named})`)}
    ${ask.options.limit > 0 ? sql`${newestFirst} LIMIT ${ask.wanted}` : sql``})`
  return sql`
    SELECT repo, commit, email AS author_email, time AS committer_time, subject, arraySort(c.components) AS components
    FROM (${described(crossing, repos, saved)}) AS c ${newestFirst}`
}
