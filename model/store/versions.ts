import { sql } from '../../storage/warehouse/sql.ts'
import { type Select, wholeServer } from './state.ts'

/** For each key, a text that changes with each landing and each build, and with the settings of the whole server. */
export async function readVersions(select: Select): Promise<(key: string) => string> {
  const rows = await select<{ key: string; version: string }>(sql`
    SELECT repo_key AS key, hex(xxHash32(sum(landings), max(model), max(people))) AS version
    FROM (SELECT repo_key, landings, 0 AS model, 0 AS people FROM model_landings
          UNION ALL SELECT repo_key, 0, toInt64(clock), 0 FROM model_state
          UNION ALL SELECT repo_key, 0, 0, toInt64(version) FROM model_people_state)
    GROUP BY key`)
  const versions = new Map(rows.map(({ key, version }) => [key, version]))
  return (key) => `${versions.get(key) ?? ''}-${versions.get(wholeServer) ?? ''}`
}
