// The components that a change lies in, and the teams that own them.
import { classifier } from '../../model/components/kinds.ts'
import { foldersOf } from '../../model/components/paths.ts'
import { groupBy } from '../../runtime/group.ts'
import { isIn, sql } from '../../storage/warehouse/sql.ts'
import { type Change, findChanges, pathsOption } from './change.ts'
import { type ComponentScope, componentScopeOf } from '../components/scope.ts'
import type { QueryContext } from '../context.ts'
import { repoOptions, ruleOptions } from '../options.ts'
import { type Question, question } from '../question.ts'
import { filterOptions } from '../scope/filters.ts'
import { inRepos } from '../scope/repos.ts'
import { findTeams } from '../scope/teams.ts'

const definition = {
  summary: 'the components that a change to these files crosses, and the team that owns each',
  options: { ...repoOptions, ...ruleOptions, 'exclude-path': filterOptions['exclude-path'], ...pathsOption },
  columns: { repo: 'text', component: 'text', team: 'text', files: 'number', paths: 'list' },
} as const satisfies Question

export const crossed = question(definition, async (context) => {
  const scope = await componentScopeOf(context)
  const changes = await findChanges(context, scope.repos)
  const [componentOf, ownerOf] = await Promise.all([
    readComponents(context, scope, changes),
    readOwners(context, scope, changes),
  ])
  const rows = changes.flatMap(({ repo, given }) =>
    [...groupBy(given, ({ path }) => componentOf(repo, path))]
      .filter(([component]) => component)
      .map(([component, files]) => ({
        repo: repo.name,
        component,
        team: ownerOf.get(keyOf(repo.name, component)) ?? null,
        files: files.length,
        paths: files.map(({ path }) => path).sort(),
      })),
  )
  rows.sort(
    (a, b) => b.files - a.files || (a.component < b.component ? -1 : Number(a.component > b.component)),
  )
  return { columns: Object.keys(definition.columns), rows }
})

const keyOf = (repo: string, name: string) => `${repo}\0${name}`

/** No component is told apart by folders deeper than this. */
const deepest = 20

/** A file that was never pushed has no component yet. It counts for that of its nearest folder, if that has only one. */
async function readComponents(context: QueryContext, { rule }: ComponentScope, changes: Change[]) {
  const given = changes.flatMap(({ given }) => given)
  const foldersAbove = (path: string) => foldersOf(path).slice(1, deepest + 1)
  const above = new Set(given.flatMap(({ path, file }) => (file === undefined ? foldersAbove(path) : [])))
  const rows = await context.select<{ repo_key: string; name: string; components: string[] }>(sql`
    SELECT repo_key, name, groupUniqArrayIf(2)(toString(component), component != '') AS components
    FROM (SELECT repo_key, path, living, component, splitByChar('/', path) AS parts FROM ${rule.paths}
          WHERE ${inRepos(changes.map(({ repo }) => repo))} AND path = file_path)
    ARRAY JOIN arrayPushBack(arrayMap(n -> concat(arrayStringConcat(arraySlice(parts, 1, n), '/'), '/'),
                                      range(1, if(living AND ${above.size > 0}, length(parts), 1))), path) AS name
    WHERE ${isIn(sql`name`, [...above, ...given.map(({ path }) => path)])} GROUP BY repo_key, name`)
  const found = new Map(rows.map(({ repo_key, name, components }) => [keyOf(repo_key, name), components]))
  const [kindOf, counted] = [classifier(), ['code', ...(context.options.include ?? [])]]

  return (repo: Change['repo'], path: string): string => {
    const own = found.get(keyOf(repo.key, path))
    if (own) return own[0] ?? ''
    if (rule.byDefault.includes(repo) && !counted.includes(kindOf(path))) return ''
    const nearest = foldersAbove(path)
      .map((folder) => found.get(keyOf(repo.key, folder)))
      .findLast(Boolean)
    return nearest?.length === 1 ? nearest[0]! : ''
  }
}

async function readOwners(context: QueryContext, { commits }: ComponentScope, changes: Change[]) {
  const teams = await findTeams(context)
  const ofChanged = sql`(SELECT * FROM ${commits} WHERE ${inRepos(changes.map(({ repo }) => repo))})`
  const rows = teams
    ? await context.select<{ repo: string; member: string; owner: string }>(
        sql`SELECT * FROM ${teams.ownersOf(sql`components`, ofChanged)}`,
      )
    : []
  return new Map(rows.map(({ repo, member, owner }) => [keyOf(repo, member), owner]))
}
