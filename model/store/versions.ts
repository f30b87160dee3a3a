import { sql } from '../../storage/warehouse/sql.ts'
import { type Select, wholeServer } from './state.ts'

const byActivity = sql`
  SELECT repo_key AS key, hex(xxHash32(sum(landings), max(build))) AS version
  FROM (SELECT repo_key, landings, 0 AS build FROM model_landings
        UNION ALL SELECT repo_key, 0, toInt64(clock) FROM model_state)
  GROUP BY key`

const byContent = sql`
  SELECT repo_key AS key, hex(xxHash32(commits, paths, toString(tips))) AS version FROM model_state FINAL`

/**
 * For each key, a text that changes with its data. Landings and builds also tell of erasures and of the whole server's
 * settings, so a token for some repositories gets a text that changes only with their commits and default branch.
 */
export async function readVersions(select: Select, seesAll: boolean): Promise<(key: string) => string> {
  const rows = await select<{ key: string; version: string }>(seesAll ? byActivity : byContent)
  const versions = new Map(rows.map(({ key, version }) => [key, version]))
  return (key) => [key, ...(seesAll ? [wholeServer] : [])].map((one) => versions.get(one)).join('')
}
