import type { Answerer } from '../context.ts'
import { isLiving } from '../components/rules.ts'
import { componentScopeOf } from '../components/scope.ts'
import { isKeptPath } from '../scope/commits.ts'
import { held } from '../scope/held.ts'
import { repoName } from '../scope/repos.ts'
import { sql } from '../../storage/warehouse/sql.ts'

export const components: Answerer<'components'> = async (context) => {
  const { repos, commits, rule } = await componentScopeOf(context)
  const living = await isLiving(context, repos, sql`path`)
  return sql`
    SELECT repo, component, sum(c.files) AS files, sum(c.commits) AS commits, max(c.last_change) AS last_change
    FROM (
      SELECT repo, arrayJoin(components) AS component, 0 AS files, count() AS commits, max(time) AS last_change
      FROM ${commits} GROUP BY repo, component
      UNION ALL
      SELECT ${repoName(repos)} AS repo, ${rule.of(sql`path`)} AS component, count(), 0, NULL
      FROM (SELECT DISTINCT repo_key, salt, arrayJoin(paths) AS path FROM ${held(repos)})
      WHERE ${living} AND ${isKeptPath(context, sql`path`)} AND component != '' GROUP BY repo, component
    ) AS c
    GROUP BY repo, component
    ORDER BY files = 0, commits DESC, repo, component`
}
