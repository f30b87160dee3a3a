import { sql } from '../../storage/warehouse/sql.ts'
import { type Select, wholeServer } from './state.ts'

/**
 * For each key, a text that changes with each of its landings and builds. With `withServer` it also changes with the
 * settings of the whole server, which a token for some repositories must not learn of.
 */
export async function readVersions(select: Select, withServer: boolean): Promise<(key: string) => string> {
  const rows = await select<{ key: string; version: string }>(sql`
    SELECT repo_key AS key, hex(xxHash32(sum(landings), max(build))) AS version
    FROM (SELECT repo_key, landings, 0 AS build FROM model_landings
          UNION ALL SELECT repo_key, 0, toInt64(clock) FROM model_state)
    GROUP BY key`)
  const versions = new Map(rows.map(({ key, version }) => [key, version]))
  return (key) => [key, ...(withServer ? [wholeServer] : [])].map((one) => versions.get(one)).join('')
}
