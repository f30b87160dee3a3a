import { sql } from '../../storage/warehouse/sql.ts'
import { datingOption, repoOptions, tagsOption } from '../options.ts'
import { type Question, question } from '../question.ts'
import { dateOf } from '../scope/calendar.ts'
import { commitRows, isMarked, marksOf, modelsOf } from '../scope/models.ts'
import { readReleases, releaseBefore, releasedCommits } from '../scope/releases.ts'
import { namesOf } from '../scope/repos.ts'

const columns = {
  repo: 'text',
  release: 'text',
  date: 'time',
  commit: 'commit',
  previous: 'text',
  median_days: 'fraction',
  released_component: 'text',
} as const

const definition = {
  summary: 'one release in each repository that has it, with the release before it',
  options: {
    name: { type: 'text', value: 'tag', argument: true, names: 'release', description: 'its tag' },
    ...repoOptions,
    ...datingOption,
    ...tagsOption,
  },
  columns,
} as const satisfies Question

export const release = question(definition, async (context) => {
  const { name } = context.options
  const { repos } = await modelsOf(context)
  const { all } = await readReleases({ ...context, options: { ...context.options, release: name } }, repos)
  const named = all.filter((one) => one.name === name).slice(0, context.wanted)
  context.ifEmpty(async () => `There is no tag ${name} in ${namesOf(context.repos)}.`)

  const holders = named.map(({ repo }) => repo)
  const commitsOf = await releasedCommits(context, all, named)
  const marks = new Map([...commitsOf].map(([{ repo }, commits]) => [repo.key, marksOf(repo, commits)]))
  const middles = await context.select<{ repo: string; middle: number | null }>(sql`
    SELECT repo, quantileExactInclusive(0.5)(toUnixTimestamp64Second(time)) AS middle FROM ${commitRows(holders, dateOf(context))}
    WHERE NOT is_merge AND ${isMarked(holders, (key) => marks.get(key))} GROUP BY repo`)
  const rows = named.map((one) => {
    const middle = middles.find(({ repo }) => repo === one.repo.name)?.middle ?? null
    return {
      repo: one.repo.name,
      release: name,
      date: one.date === null ? null : new Date(one.date * 1000).toISOString().replace('.000', ''),
      commit: one.id,
      previous: releaseBefore(all, one)?.name ?? null,
      median_days: one.date === null || middle === null ? null : Math.round((one.date - middle) / 864) / 100,
      released_component: one.component,
    }
  })
  return { rows, columns: Object.keys(columns) }
})
