// Reads histories and pushes into memory.
import { readRows, type RowReader } from '../../storage/warehouse/client/row-binary.ts'
import type { Period } from '../../storage/warehouse/landing/landings.ts'
import { anyOf, mapped, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { integers } from '../columns.ts'
import { type Commit, History } from '../history.ts'
import { sourceBranchIn } from '../merged-branches.ts'
import type { BranchPush } from '../merged-by.ts'
import { creditedIn } from '../people/co-authors.ts'
import type { RepoFacts } from './facts.ts'
import { inKeys } from './state.ts'

export const newLoaded = (commits: number) => ({
  history: new History(commits),
  /** Beside the history's rows. A commit's row in the warehouse gives way to one of a higher precedence. */
  precedences: integers(commits),
  /** The warehouse now has another row for one of its commits or pushes. */
  wasReplaced: false,
  /** The updates of the default branch, in no order, and a text that stands for each. */
  pushes: [] as BranchPush[],
  pushTexts: new Set<string>(),
})

export type Loaded = ReturnType<typeof newLoaded>

/** Adds to each what it lacks, of the commits and pushes of these periods, or else of all. */
export async function load(
  warehouse: Warehouse,
  repos: RepoFacts[],
  loaded: Map<string, Loaded>,
  periods?: Period[],
) {
  await Promise.all([
    loadCommits(warehouse, repos, loaded, periods),
    loadPushes(warehouse, repos, loaded, periods),
  ])
}

const isWithin = (time: Sql, periods?: Period[]) =>
  periods
    ? anyOf(
        periods.map(({ start, end }) => sql`${time} >= ${new Date(start)} AND ${time} < ${new Date(end)}`),
      )
    : sql`true`

/** The columns of `commit_rows` and `precedence`, for each commit that a repository holds, with its `home`. */
function heldRows(repos: RepoFacts[], condition: Sql): Sql {
  const keysOf = (some: RepoFacts[]) => inKeys(some.map(({ key }) => key))
  const forks = repos.filter(({ homes }) => homes.length > 0)
  const own = sql`
    SELECT repo_key, repo_key AS home, precedence, * EXCEPT repo_key FROM commit_rows FINAL
    WHERE ${keysOf(repos.filter(({ homes }) => homes.length === 0))} AND ${condition}`
  if (forks.length === 0) return sql`(${own})`

  const stores = inKeys([...new Set(forks.flatMap(({ key, homes }) => [key, ...homes]))])
  return sql`(
    ${own} UNION ALL
    SELECT m.repo_key, c.repo_key, c.* EXCEPT repo_key
    FROM (SELECT precedence, * FROM commit_rows FINAL WHERE ${stores} AND ${condition}) AS c
    JOIN (SELECT repo_key, id, home_key FROM memberships FINAL WHERE ${keysOf(forks)}) AS m
      ON c.repo_key = m.home_key AND c.id = m.id
    WHERE c.shareable OR m.home_key = m.repo_key)`
}

const creditLines = sql`extractAll(message, ${'(?im-s)^[ \\t]*((?:co-authored|assisted)-by:.*)$'})`
/** Git lists them in the message that it proposes, with a tab before each. */
const conflictLines = sql`extractAll(extract(message, ${'(?s)\\n(?:# )?Conflicts:(\\n.*)'}), ${'(?m-s)^#?\\t(.+)$'})`

async function loadCommits(
  warehouse: Warehouse,
  repos: RepoFacts[],
  loaded: Map<string, Loaded>,
  periods?: Period[],
) {
  const columns = sql`
    repo_key, precedence, id, parents, toFloat64(sort_time), toFloat64(ifNull(author_time, toDateTime64('1900-01-01', 0, 'UTC'))),
    home, author_name, author_email,
    if(multiSearchAnyCaseInsensitive(message, ['co-authored-by:', 'assisted-by:']), ${creditLines}, []),
    if(is_merge AND position(message, 'Conflicts:') > 0, ${conflictLines}, []),
    if(is_merge, left(substringIndex(message, '\n', 1), 500), ''),
    detail = 2, if(detail = 2, lines_added, []), if(detail = 2, lines_deleted, []),
    paths, arrayMap((blob, status) -> toUInt32(if(status = 'D', 0, 1 + reinterpretAsUInt32(blob) % 1073741823)), new_blobs, statuses),
    if(arrayExists(path -> path IS NOT NULL, renamed_from), arrayMap(path -> ifNull(path, ''), renamed_from), [])`
  await readRows(warehouse, columns, heldRows(repos, isWithin(sql`sort_time`, periods)), (row) => {
    const target = loaded.get(row.repeated())!
    const { history, precedences } = target
    const precedence = row.uint32()
    const commit = {
      id: row.numberIn(history.ids),
      parents: row.array(() => row.numberIn(history.ids)),
      time: row.float64(),
      authorTime: row.float64(),
      home: row.repeated(),
      author: { name: row.repeated(), email: row.repeated() },
      coAuthors: row.array(row.string).flatMap((line) => creditedIn(line) ?? []),
      conflicts: row.array(row.string),
      sourceBranch: sourceBranchIn(row.string()),
      lines: readLines(row),
    }
    const changes = {
      paths: row.array(row.repeated),
      blobs: row.array(row.uint32),
      renamedFrom: row.array(row.string),
    }
    const stored = history.add(commit, changes)
    if (stored === precedences.length) precedences.push(precedence)
    else
      target.wasReplaced ||= precedences.at(stored) !== precedence || history.homeOf(stored) !== commit.home
  })
}

function readLines(row: RowReader): Commit['lines'] {
  const isCounted = row.uint8()
  const lines = { added: row.array(row.nullableUint32), deleted: row.array(row.nullableUint32) }
  return isCounted ? lines : null
}

async function loadPushes(
  warehouse: Warehouse,
  repos: RepoFacts[],
  loaded: Map<string, Loaded>,
  periods?: Period[],
) {
  const branches = repos.map(({ key, defaultRef }) => [key, defaultRef ?? ''] as const)
  const rows = await warehouse.select<{ key: string; updates: [id: string, BranchPush][] }>(sql`
    SELECT repo_key AS key, groupArray((hex(id),
             (toUnixTimestamp64Milli(time), if(action = 'create', '', lower(hex(old_rev))), lower(hex(new_rev)), pusher, source != 'sync'))) AS updates
    FROM ref_update_rows FINAL
    WHERE ${inKeys(repos.map(({ key }) => key))} AND ${isWithin(sql`time`, periods)} AND ref = ${mapped(sql`repo_key`, branches, '')}
      AND action != 'delete' AND namespace IS NULL
    GROUP BY key`)
  const updatesOf = new Map(rows.map(({ key, updates }) => [key, updates]))
  for (const [key, target] of loaded) {
    const [{ pushes, pushTexts }, updates] = [target, updatesOf.get(key) ?? []]
    for (const update of updates)
      if (pushTexts.size < pushTexts.add(update.join()).size) pushes.push(update[1])
    // A late hook, or a forge's log, replaces or withdraws what a sync had found.
    const wasRead = ([time]: BranchPush) => periods?.some(({ start, end }) => start <= time && time < end)
    target.wasReplaced ||= pushes.filter(wasRead).length > updates.length
  }
}
