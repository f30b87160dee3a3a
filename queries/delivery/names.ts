// Which repository a deployment is of. Its event has only a name, and names change.
//
// Invariant: an event belongs to the first repository that has its name at or after the time that it was received. So
// it stays with a repository through every rename, and a token for a former name can add nothing afterwards.
//
// Example: `shop` is renamed to `attic` in March, and a new `shop` is made in May. An event for `shop` from February is
// of `attic`. One from April is of no repository until May, and then of the new one.
import { groupBy } from '../../runtime/group.ts'
import { firstName } from '../../schemas/repo-key.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'

export interface Tenure {
  key: string
  name: string
  /** When the repository gave the name up, in milliseconds. */
  until: number
}

/** By name, who had it, the earliest to give it up first. It covers all repositories, so no answer may show it. */
export async function readTenures({ selectShared }: QueryContext): Promise<Map<string, Tenure[]>> {
  const rows = await selectShared<{
    key: string
    name: string
    times: number[]
    names: (string | null)[]
  }>(sql`
    SELECT repo_key AS key, repo AS name, renames.1 AS times, renames.2 AS names FROM repos AS r
    LEFT JOIN (SELECT repo_key, arraySort(groupUniqArray((time, value))) AS renames FROM facts FINAL
               WHERE kind IN ('name', 'named') GROUP BY repo_key) AS n USING (repo_key)`)
  const tenures = rows.flatMap(({ key, name, times, names }) => [
    ...times.map((until, at) => ({ key, name: names[at - 1] ?? firstName(key), until })),
    { key, name, until: Number.MAX_SAFE_INTEGER },
  ])
  return groupBy(
    tenures.sort((a, b) => a.until - b.until),
    ({ name }) => name,
  )
}
