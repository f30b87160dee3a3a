// The commits that advice about a change rests on.
//
// Invariant: every commit to a given file is read, so that the counts in an answer are exact. Of the rest only the
// newest are, so that a long history takes little more time than a short one.
//
// Example: for cart/a.ts these are its own 134 commits, the newest 2,000 in cart/, and the newest 2,000 elsewhere.
import { folderOf } from '../../model/components/paths.ts'
import { groupBy } from '../../runtime/group.ts'
import { isAmong, isIn, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { largeCommit } from '../answers/coupling.ts'
import { filesOf } from '../components/scope.ts'
import type { QueryContext } from '../context.ts'
import type { Scope } from '../scope/commits.ts'
import { type ModelledRepo, pathRows, selectFromChunks, undated } from '../scope/models.ts'
import { inRepos } from '../scope/repos.ts'
import type { Change } from './change.ts'
import { type Evidence, recentCommits, type WeighedCommit } from './weights.ts'

interface PastCommit extends WeighedCommit {
  id: string
  /** In seconds: the time that --time chooses, and the one that its row is sorted by. */
  time: number
  committed: number
  signature: string
  isMerge: boolean
  /** It changed a file in the folder of a given one. */
  isNear: boolean
}

export interface Past extends Change, Evidence<PastCommit> {
  /** The time from which ages count, in seconds. It is that of the newest commit, so a quiet history gets advice too. */
  newest: number
}

/** A commit with no date is older than any other. */
export const secondsOfCommit = sql`toUnixTimestamp64Second(ifNull(time, ${undated}))`

/** What `slot + file` is for these files of one of the repositories. */
export function placesOf(repos: ModelledRepo[], repo: ModelledRepo, files: Iterable<number>): string[] {
  const slot = repos.indexOf(repo) * 2 ** 32
  return [...files].map((file) => String(slot + file))
}

/** `rows` are the commits of the scope that count. */
export async function readPast(
  context: QueryContext,
  scope: Scope,
  rows: Sql,
  changes: Change[],
): Promise<Past[]> {
  context.notice(`Commits of over ${largeCommit} files do not count.`)
  const { repos } = scope
  const inChanged = inRepos(changes.map(({ repo }) => repo))
  const folders = new Set(changes.flatMap(({ given }) => given.map(({ path }) => folderOf(path))))
  const folder = sql`substring(path, 1, length(path) - length(splitByChar('/', path)[-1]))`
  const neighbours = await selectFromChunks<{ repo_key: string; file: number; folder: string }>(
    context,
    sql`SELECT repo_key, file, ${folder} AS folder FROM ${pathRows(repos)}
        WHERE ${inChanged} AND path = file_path AND ${isIn(sql`folder`, [...folders])}`,
  )
  const neighboursOf = groupBy(neighbours, keyOf)
  const changesAny = (filesIn: (change: Change) => { file?: number }[]) => {
    const numbersIn = (change: Change) => filesIn(change).flatMap(({ file }) => file ?? [])
    const places = changes.flatMap((change) => placesOf(repos, change.repo, numbersIn(change)))
    return sql`arrayExists(f -> ${isAmong(sql`slot + f`, places)}, kept)`
  }
  const commits = await context.select<Omit<PastCommit, 'age'> & { repo_key: string }>(sql`
    SELECT repo_key, lower(hex(c.id)) AS id, seconds AS time, toUnixTimestamp64Second(sort_time) AS committed,
           toString(author) AS signature, is_merge AS isMerge, isNear, kept AS files
    FROM (SELECT repo_key, id, sort_time, author, is_merge, ${secondsOfCommit} AS seconds,
                 ${filesOf(context, { repos, rule: { paths: pathRows(repos) } })} AS kept,
                 ${changesAny(({ given }) => given)} AS isOwn,
                 toBool(${changesAny(({ repo }) => neighboursOf.get(repo.key) ?? [])}) AS isNear,
                 row_number() OVER (PARTITION BY repo_key, isNear ORDER BY seconds DESC, id) AS position
          FROM ${rows} WHERE ${inChanged} AND length(files) <= ${largeCommit}) AS c
    WHERE isOwn OR position <= ${recentCommits} ORDER BY seconds DESC, c.id`)
  const commitsOf = groupBy(commits, keyOf)

  return changes.map((change) => {
    const own = commitsOf.get(change.repo.key) ?? []
    // One commit from a wrong clock must not make all others look old.
    const now = Date.now() / 1000
    const newest = (own.find(({ time }) => time <= now) ?? own[0])?.time ?? now
    return {
      ...change,
      newest,
      folders: new Map(neighboursOf.get(change.repo.key)?.map(({ file, folder }) => [file, folder])),
      commits: own.map((commit) =>
        Object.assign(commit, { age: Math.max(0, newest - commit.time) / 86_400 }),
      ),
    }
  })
}

const keyOf = ({ repo_key }: { repo_key: string }) => repo_key
