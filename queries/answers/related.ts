// The files that usually change with some others. This reads the evidence, and advice/rank-files.ts weighs it.
import { folderOf } from '../../model/components/paths.ts'
import { groupBy } from '../../runtime/group.ts'
import { counted } from '../../runtime/text/counted.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import {
  changesGiven,
  dayOfCommit,
  findChanges,
  folderOfPath,
  largeCommit,
  newestDays,
  pathsOption,
} from '../advice/change.ts'
import {
  activityHalfLife,
  type Candidate,
  type PastCommit,
  rankFiles,
  searchedWords,
} from '../advice/rank-files.ts'
import { countOf } from '../columns.ts'
import { filesOf } from '../components/scope.ts'
import { type Question, question } from '../question.ts'
import { historyOptions, scopeOf } from '../scope/commits.ts'
import { isKeptPath } from '../scope/filters.ts'
import { pathRows } from '../scope/models.ts'
import { inRepos } from '../scope/repos.ts'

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
  const changes = await findChanges(context, scope.repos)
  const inChosen = inRepos(changes.map(({ repo }) => repo))
  const paths = changes.flatMap(({ given }) => given.map(({ path }) => path))
  const small = sql`(SELECT * FROM ${scope.commits} WHERE ${inChosen} AND length(files) <= ${largeCommit})`
  const age = sql`${await newestDays(context, changes, small)} - ${dayOfCommit}`
  const changesOne = changesGiven(scope.repos, changes)
  const files = filesOf(context, { repos: scope.repos, rule: { paths: pathRows(scope.repos) } })

  const [commits, candidates] = await Promise.all([
    context.select<PastCommit & { repo_key: string }>(sql`
      SELECT repo_key, ${age} AS age, kept AS files
      FROM (SELECT repo_key, time, number, ${files} AS kept FROM ${small} WHERE ${changesOne}) ORDER BY time, number`),
    context.select<Candidate & { repo_key: string }>(sql`
      SELECT repo_key, file, path, activity
      FROM (SELECT repo_key, file, path, slot + file AS member FROM ${pathRows(scope.repos)}
            WHERE ${inChosen} AND living AND path = file_path AND ${isKeptPath(context, sql`path`)}) AS p
      LEFT JOIN (SELECT slot + f AS member, round(sum(weight), 6) AS activity, max(is_shared) AS has_shared
                 FROM (SELECT slot, files, exp2(-(${age}) / ${activityHalfLife}) AS weight, ${changesOne} AS is_shared FROM ${small})
                 ARRAY JOIN files AS f GROUP BY member) AS c USING (member)
      WHERE has_shared OR ${folderOfPath} IN ${['/', ...new Set(paths.map(folderOf))]}
         OR hasAny(extractAll(lower(path), '[a-z0-9]+'), ${['', ...new Set(paths.flatMap(searchedWords))]})
      ORDER BY path`),
  ])
  const [commitsOf, candidatesOf] = [groupBy(commits, keyOf), groupBy(candidates, keyOf)]
  const rows = changes.flatMap(({ repo, given }) =>
    rankFiles(given, commitsOf.get(repo.key) ?? [], candidatesOf.get(repo.key) ?? []).map((row) => ({
      repo: repo.name,
      path: row.path,
      score: Number(row.score.toPrecision(3)),
      warning: row.warning,
      evidence:
        row.shared > 0
          ? `${row.shared} of the ${counted(row.commits, 'commit')} to ${row.given}`
          : `near ${row.given} by name or folder`,
      given: row.given,
      shared: row.shared,
      commits: row.commits,
    })),
  )
  context.notice(`Commits of over ${largeCommit} files do not count.`)
  return { columns: Object.keys(definition.columns), rows: rows.sort((a, b) => b.score - a.score) }
})

const keyOf = ({ repo_key }: { repo_key: string }) => repo_key
