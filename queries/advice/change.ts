// The change that advice is asked about: a list of paths, and the files of each repository that they name.
import { UsageError } from '../../runtime/errors.ts'
import { groupBy } from '../../runtime/group.ts'
import { spellingsOf } from '../../runtime/text/unicode.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import { type ContextWith, listed } from '../context.ts'
import type { OptionDefinitions } from '../options.ts'
import { excludedPaths, isKeptPath } from '../scope/filters.ts'
import { type ModelledRepo, pathRows, selectFromChunks } from '../scope/models.ts'

export const pathsOption = {
  path: {
    type: 'text',
    value: 'path',
    repeats: true,
    names: 'file',
    description: 'a file that the change touches, by any name that it has had (not a glob)',
  },
} as const satisfies OptionDefinitions

/** Each repository is ranked by itself, in memory. */
const mostRepos = 50

export interface GivenFile {
  /** Its latest path or, if it is new, the one that was given. */
  path: string
  /** Its number in the repository, unless it is new. */
  file?: number
}

export interface Change {
  repo: ModelledRepo
  given: GivenFile[]
}

interface Named {
  repo_key: string
  path: string
  file: number
  file_path: string
}

/** The change in each repository that has had one of the paths. With only one repository, all of them may be new. */
export async function findChanges(context: ContextWith<typeof pathsOption>, repos: ModelledRepo[]) {
  const typed = [...new Set(context.options.path.map((path) => path.replace(/^\.?\/(?=.)/, '')))]
  if (typed.length === 0) throw new UsageError('give --path once for each file of the change')
  const [rows, kept] = await Promise.all([
    // The file that goes by a name now comes before those that once did.
    selectFromChunks<Named & { kept: number }>(
      context,
      sql`SELECT repo_key, path, file, file_path, ${isKeptPath(context, sql`file_path`)} AS kept FROM ${pathRows(repos)}
          WHERE path IN ${typed.flatMap(spellingsOf)} ORDER BY path != file_path, NOT living, place`,
    ),
    keptOf(context, typed),
  ])
  const rowsOf = groupBy(rows, ({ repo_key }) => repo_key)
  const holders = context.repos.length === 1 ? repos : repos.filter(({ key }) => rowsOf.has(key))
  if (holders.length > mostRepos)
    throw new UsageError(
      `${holders.length} repositories have these paths: choose up to ${mostRepos} with --repo`,
    )

  const known = new Set(rows.map(({ path }) => path.normalize()))
  const unknown = kept.filter((path) => !known.has(path.normalize()))
  if (unknown.length > 0) {
    const then = holders.length > 0 ? 'Each counts as a new file.' : 'To ask about new files, give --repo.'
    context.notice(`No file has had the name ${listed(unknown)}. ${then}`)
  }
  return holders.map((repo): Change => {
    const byName = groupBy(rowsOf.get(repo.key) ?? [], ({ path }) => path.normalize())
    const given = kept.flatMap((path): GivenFile[] => {
      const named = byName.get(path.normalize())
      const row = named?.find((one) => one.path === path) ?? named?.[0]
      return !row ? [{ path }] : row.kept ? [{ path: row.file_path, file: row.file }] : []
    })
    // Both names of a renamed file may have been given.
    return { repo, given: [...new Map(given.map((one) => [one.path, one])).values()] }
  })
}

/** The paths that --exclude-path leaves. */
async function keptOf(context: ContextWith<typeof pathsOption>, paths: string[]): Promise<string[]> {
  if (excludedPaths(context).length === 0) return paths
  const rows = await selectFromChunks<{ path: string }>(
    context,
    sql`SELECT arrayJoin(${paths}) AS path WHERE ${isKeptPath(context, sql`path`)}`,
  )
  return rows.map(({ path }) => path)
}
