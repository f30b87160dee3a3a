// Reads the commits of two periods for trends.ts, a few repositories at a time.
import { pMapIterable } from 'p-map'
import { inChunks } from '../../model/store/state.ts'
import { type Sql, sql, where } from '../../storage/warehouse/sql.ts'
import { largeCommit } from '../answers/coupling.ts'
import { type ComponentScope, filesOf } from '../components/scope.ts'
import { dateOf } from '../scope/calendar.ts'
import { batchesOf, type ModelledRepo } from '../scope/models.ts'
import type { Context, Periods } from './finding.ts'
import type { Commit, File } from './work.ts'

type CommitRow = [time: number, person: number, files: number[], components: string[], isSweep: number]
type FileRow = [number: number, path: string, component: string, kind: string, living: boolean, born: number]

/** Calls `take` with each repository's commits from the start of the earlier period to the end of the later one. */
export async function readCommits(
  context: Context,
  scope: ComponentScope,
  { before, now }: Periods,
  take: (repo: ModelledRepo, commits: Commit[]) => void,
): Promise<void> {
  const date = dateOf(context)
  const isInPeriods = sql`${date} >= ${before.since} AND ${date} < ${now.until}`
  // A repository's rows stay one text until its turn. As objects, a whole batch would keep the garbage collector busy.
  const byRepo = async (columns: Sql, rows: Sql) => {
    const found = await context.select<{ repo_key: string; rows: string }>(
      sql`SELECT repo_key, toJSONString(groupArray(tuple(${columns}))) AS rows FROM ${rows} GROUP BY repo_key`,
    )
    return new Map(found.map(({ repo_key, rows }) => [repo_key, rows]))
  }

  async function read(repos: ModelledRepo[]) {
    const [commitsOf, filesIn] = await Promise.all([
      byRepo(
        sql`toInt64(${date}), toUInt32(person), ${filesOf(context, scope)}, components,
            length(files) > ${largeCommit}`,
        scope.people.withPerson(where(scope.commits, inChunks(repos), isInPeriods)),
      ),
      byRepo(
        sql`file, file_path, toString(component), toString(kind), living, born`,
        sql`${scope.rule.paths} AS p
            JOIN (SELECT slot + arrayJoin(files) AS member, toInt64(min(${date})) AS born FROM ${scope.history}
                  WHERE ${inChunks(repos)} GROUP BY member HAVING max(${isInPeriods})) AS c ON p.slot + p.file = c.member
            WHERE ${inChunks(repos)} AND path = file_path`,
      ),
    ])
    return { repos, commitsOf, filesIn }
  }

  // The warehouse reads the next batch while this one is worked on.
  const batches = pMapIterable(batchesOf(scope.repos, 1_000_000), read, { concurrency: 2 })
  for await (const { repos, commitsOf, filesIn } of batches) {
    for (const repo of repos) {
      const rows = commitsOf.get(repo.key)
      if (!rows) continue
      const files = filesBy(JSON.parse(filesIn.get(repo.key) ?? '[]') as FileRow[], context.options.include)
      take(
        repo,
        (JSON.parse(rows) as CommitRow[]).map(([time, person, numbers, components, isSweep]) => ({
          time,
          person,
          files: numbers.map((number) => files.get(number)).filter((file) => file !== undefined),
          components,
          isSweep: Boolean(isSweep),
        })),
      )
      await context.caller.share.nextTurn()
    }
  }
}

/** Settings at the root change with each upgrade, and type declarations with the code that they describe. */
const followsOthers = /^[^/]+\.(json[c5]?|ya?ml|toml)$|\.(d\.[cm]?ts|pyi|mli|rbs)$/

function filesBy(rows: FileRow[], included: string[]): Map<number, File> {
  // In a repository of docs alone, those are the work.
  const counted = [rows.some(([, , , kind]) => kind === 'code') ? 'code' : 'docs', ...included]
  return new Map(
    rows.map(([number, path, component, kind, living, born]) => [
      number,
      { path, component, isCode: counted.includes(kind) && !followsOthers.test(path), living, born },
    ]),
  )
}
