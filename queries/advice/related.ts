// The files that usually change with some others. This reads the evidence, and rank-files.ts weighs it.
import { counted } from '../../runtime/text/counted.ts'
import { isAmong, isIn, sql } from '../../storage/warehouse/sql.ts'
import { findChanges, pathsOption } from './change.ts'
import { type Past, placesOf, readPast } from './past.ts'
import { type KnownFile, rankFiles, type RankedFile } from './rank-files.ts'
import { stemOf, stemOfPath } from './stems.ts'
import { countOf } from '../columns.ts'
import type { QueryContext } from '../context.ts'
import { type Question, question } from '../question.ts'
import { historyOptions, type Scope, scopeOf } from '../scope/commits.ts'
import { isKeptPath } from '../scope/filters.ts'
import { pathRows } from '../scope/models.ts'
import { inRepos } from '../scope/repos.ts'
import { largeCommit } from '../answers/coupling.ts'

const commitsOfFiles = (...path: string[]) =>
  countOf({ question: 'commits', with: { path, 'every-path': 'true', 'max-files': largeCommit } })

const definition = {
  summary: 'the living files that usually change with these, and whether one seems forgotten',
  options: { ...historyOptions, ...pathsOption },
  columns: {
    repo: 'text',
    path: 'text',
    score: 'fraction',
    warning: 'flag',
    evidence: 'text',
    given: 'text',
    shared: commitsOfFiles('{given}', '{path}'),
    commits: commitsOfFiles('{given}'),
  },
} as const satisfies Question

export const related = question(definition, async (context) => {
  const scope = await scopeOf(context, { everyRepo: true })
  const pasts = await readPast(context, scope, scope.commits, await findChanges(context, scope.repos))
  const candidates = await readCandidates(context, scope, pasts)
  const rows = pasts.flatMap((past) =>
    rankFiles(
      past,
      candidates.filter(({ repo_key }) => repo_key === past.repo.key),
    ).map((ranked) => ({
      repo: past.repo.name,
      path: ranked.path,
      score: Number(ranked.score.toPrecision(3)),
      warning: ranked.warning,
      evidence: evidenceOf(ranked),
      given: ranked.given,
      shared: ranked.shared,
      commits: ranked.commits,
    })),
  )
  return { columns: Object.keys(definition.columns), rows: rows.sort((a, b) => b.score - a.score) }
})

/** It ends with `given`, so that a reader can set that name apart. */
function evidenceOf({ given, shared, commits, isNamesake }: RankedFile): string {
  if (shared > 0) return `${shared.toLocaleString('en-US')} of the ${counted(commits, 'commit')} to ${given}`
  return isNamesake ? `named like ${given}` : `changes with the folder of ${given}`
}

/** The living files that changed with a given file or its folder, or that have its stem. */
function readCandidates(context: QueryContext, { repos }: Scope, pasts: Past[]) {
  const seen = pasts.flatMap(({ repo, commits }) =>
    placesOf(repos, repo, new Set(commits.flatMap(({ isNear, files }) => (isNear ? files : [])))),
  )
  const stems = pasts.flatMap(({ given }) => given.flatMap(({ path }) => stemOf(path) || []))
  return context.select<KnownFile & { repo_key: string }>(sql`
    SELECT repo_key, file, path FROM ${pathRows(repos)}
    WHERE ${inRepos(pasts.map(({ repo }) => repo))} AND living AND path = file_path AND ${isKeptPath(context, sql`path`)}
      AND (${isAmong(sql`slot + file`, seen)} OR ${isIn(stemOfPath, stems)})
    ORDER BY path`)
}
