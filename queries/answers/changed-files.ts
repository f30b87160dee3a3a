import type { Answerer } from '../context.ts'
import { componentScopeOf } from '../components/scope.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import { changesOf, churnColumns, sayLineCounts } from './shared.ts'

export const changedFiles: Answerer<'changed-files'> = async (context) => {
  const { commits } = await componentScopeOf(context)
  sayLineCounts(context, commits)
  return sql`
    WITH countIf(status = 'A') - countIf(status = 'D') AS net
    SELECT repo, path,
           multiIf(net > 0, 'added', net < 0, 'deleted',
                   argMin(status, (sort_time, status != 'A')) = 'A', 'transient', 'modified') AS change,
           nullIf(c.component, '') AS component, ${churnColumns}
    FROM ${changesOf(commits)} AS c WHERE ${!context.options.within} OR c.component != ''
    GROUP BY repo, path, c.component ORDER BY commits DESC, repo, path`
}
