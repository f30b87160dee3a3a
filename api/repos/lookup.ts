import { firstName, suffixedKey } from '../../schemas/repo-key.ts'
import type { Lookup, StoredRepo } from '../../schemas/stored.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'

/** A repository by its key if that is given, else by its name. */
export interface Asked {
  name: string
  key?: string
}

type Row = Omit<StoredRepo, 'holdsCommits' | 'mark'> & { key: string }

export async function lookUp(warehouse: Warehouse, asked: Asked[]): Promise<Lookup[]> {
  const candidates = await warehouse.select<Row>(
    `SELECT repo_key AS key, repo AS name, toBool(hidden) AS hidden, toBool(ifNull(hooked, 0)) AS hooked, stamp,
            toBool(branch_stamp > 0 AND refs_stamp > 0) AS listed
     FROM repos WHERE repo IN {names:Array(String)} OR splitByString('//', repo_key)[1] IN {names:Array(String)}`,
    { names: asked.map(({ name, key }) => (key === undefined ? name : firstName(key))) },
  )
  const found = asked.map(({ name, key }) =>
    candidates.find((row) => (key === undefined ? row.name === name : row.key === key)),
  )
  const keys = found.flatMap((row) => row?.key ?? [])
  const [holders, marks] =
    keys.length === 0
      ? [[], []]
      : await Promise.all([
          warehouse.select<{ key: string }>(
            'SELECT DISTINCT repo_key AS key FROM memberships WHERE repo_key IN {keys:Array(String)}',
            { keys },
          ),
          warehouse.select<{ key: string; mark: string | null }>(
            `SELECT repo_key AS key, value AS mark FROM facts FINAL
             WHERE kind = 'backfilled' AND repo_key IN {keys:Array(String)} AND name = ''`,
            { keys },
          ),
        ])

  const used = new Set(candidates.map((row) => row.key))
  return asked.map(({ name, key: askedKey }, index) => {
    if (!found[index]) return { key: askedKey ?? unusedKey(name, used), stored: null }
    const { key, ...row } = found[index]
    const mark = marks.find((other) => other.key === key)?.mark ?? null
    return { key, stored: { ...row, mark, holdsCommits: holders.some((other) => other.key === key) } }
  })
}

/** The same for all who ask, so that two first backfills of one repository meet under one key. */
function unusedKey(name: string, used: Set<string>): string {
  let key = name
  for (let number = 2; used.has(key); number++) key = suffixedKey(name, String(number))
  return key
}
