import { literalGlob } from '../../runtime/text/names.ts'
import { spellingsOf } from '../../runtime/text/unicode.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import { unbrokenPlacesOf } from '../components/choose.ts'
import { ruleOf } from '../components/rules.ts'
import { repoOptions, ruleOptions } from '../options.ts'
import { type Question, question } from '../question.ts'
import { commitRows, modelsOf, pathRows } from '../scope/models.ts'
import { namesOf } from '../scope/repos.ts'

const definition = {
  summary:
    'one file: each name that it has had on any branch, the latest first, and whether it is still there',
  options: {
    name: {
      type: 'text',
      value: 'path',
      argument: true,
      names: 'file',
      description: 'any path that it has had, which is not read as a glob',
    },
    ...repoOptions,
    ...ruleOptions,
  },
  columns: {
    repo: 'text',
    path: 'text',
    latest_path: 'text',
    component: 'text',
    first_change: 'time',
    last_change: 'time',
    on_default_branch: 'flag',
    living: 'flag',
  },
} as const satisfies Question

export const file = question(definition, async (context) => {
  const name = context.options.name.replace(/^\.?\//, '')
  const { repos: all } = await modelsOf(context)
  const holders = await context.select<{ repo_key: string }>(
    sql`SELECT DISTINCT repo_key FROM ${pathRows(all)} WHERE path IN ${spellingsOf(name)}`,
  )
  const repos = all.filter(({ key }) => holders.some(({ repo_key }) => repo_key === key))
  context.ifEmpty(async () => `No file has had the path ${name} in ${namesOf(context.repos)}.`)
  if (repos.length === 0) return { rows: [], columns: Object.keys(definition.columns) }

  const [places, { paths }] = await Promise.all([
    context.select<{ place: number }>(
      sql`SELECT place FROM ${unbrokenPlacesOf(context, { repos }, literalGlob(name))}`,
    ),
    ruleOf(context, repos),
  ])
  const chosen = places.map(({ place }) => place)
  // A merge has the paths of its branch too, which would date a name by when it was merged.
  return sql`
    SELECT repo, path, if(successor_path = '', file_path, successor_path) AS latest_path,
           nullIf(CAST(p.component AS String), '') AS component, first_change, last_change, on_default_branch,
           toBool(p.living AND path = file_path) AS living
    FROM (SELECT * FROM ${paths} WHERE place IN ${chosen}) AS p
    LEFT JOIN (SELECT slot + changed AS place, min(time) AS first_change, max(time) AS last_change, toBool(max(c.on_default_branch)) AS on_default_branch
               FROM ${commitRows(repos)} AS c ARRAY JOIN if(is_merge, merge_paths, paths) AS changed
               WHERE place IN ${chosen} GROUP BY place) AS c USING (place)
    ORDER BY repo, path != latest_path, first_change DESC, path`
})
