// Lands events in the tables. ClickHouse decodes the Avro itself, and landing/TYPE.sql says where it goes.
import { type AvroSchema, expand } from '../../../schemas/avro-schema.ts'
import type { Batch, ReceivedBatch } from '../../../schemas/batch.ts'
import { containerBlock, containerHeader } from '../../../schemas/container.ts'
import { eraseBatch } from '../../../schemas/erasure/batches.ts'
import { type EventType, schemas } from '../../../schemas/events.ts'
import { assemble, joinStaged, separateParts } from './assemble.ts'
import { landBesideCold } from '../cold.ts'
import { eraseAgain, readEraser } from '../erasures.ts'
import audit from './audit.sql?raw'
import commit from './commit.sql?raw'
import custom from './custom.sql?raw'
import homes from './homes.sql?raw'
import membership from './membership.sql?raw'
import ref_state from './ref_state.sql?raw'
import ref_update from './ref_update.sql?raw'
import setting from './setting.sql?raw'
import { countLandings, namesHome } from './landings.ts'
import { Sql } from '../sql.ts'
import { statementsOf } from '../sql-file.ts'
import type { Warehouse } from '../warehouse.ts'

const landing: Record<EventType, string> = {
  audit,
  commit,
  custom,
  membership,
  ref_state,
  ref_update,
  setting,
}

/**
 * Lands batches of one type, in the current version of its schema, and returns once they are on disk. Landing them
 * again changes no answer. The model takes them in once `countLandings` has told of them.
 */
export function land(warehouse: Warehouse, type: EventType, batches: ReceivedBatch[]): Promise<void> {
  async function insertAll(some: ReceivedBatch[]) {
    const separated = some.map(separateParts)
    await insert(
      warehouse,
      type,
      separated.map(({ whole }) => whole),
    )
    const parts = separated.flatMap(({ parts }) => parts)
    await assemble(warehouse, type, parts, (joined) => insertJoined(warehouse, type, joined))
  }
  return type === 'custom' ? landBesideCold(warehouse, batches, insertAll) : insertAll(batches)
}

/** Tries again to land a split event whose parts are staged. Returns the reason if it is still refused. */
export async function landStaged(warehouse: Warehouse, type: EventType, event: string) {
  const refusals = await joinStaged(warehouse, type, new Set([event]), (joined) =>
    insertJoined(warehouse, type, joined),
  )
  return refusals.get(event)
}

/** An erased value that the end of a part has cut shows only now. Its halves have then reached the log and the archive. */
async function insertJoined(warehouse: Warehouse, type: EventType, events: Pick<Batch, 'count' | 'block'>[]) {
  const [eraser, { version }] = [await readEraser(warehouse), schemas[type]]
  const joined = events.map((event) => ({ ...event, type, version }))
  const batches = joined.flatMap((batch) => eraseBatch(eraser, batch))
  if (batches.some((batch) => !joined.includes(batch))) await eraseAgain(warehouse)
  await insert(warehouse, type, batches)
  await countLandings(warehouse, batches, 'replayed')
}

async function insert(warehouse: Warehouse, type: EventType, batches: Pick<Batch, 'count' | 'block'>[]) {
  const blocks = batches
    .filter(({ count }) => count > 0)
    .flatMap(({ count, block }) => containerBlock(count, block))
  if (blocks.length === 0) return
  const columns = schemas[type].fields.map((field) => `${field.name} ${columnType(field.type)}`)
  const scripts = [landing[type], ...(type === 'membership' && batches.some(namesHome) ? [homes] : [])]
  for (const statement of scripts.flatMap(statementsOf)) {
    const sql = `${statement.replace('FROM events', `FROM input('${columns.join(', ')}')`)}\nFORMAT Avro`
    await warehouse.command(new Sql(sql), [containerHeader(type, 'null'), ...blocks])
  }
}

function columnType(schema: AvroSchema): string {
  const node = expand(schema)
  switch (node.type) {
    case 'optional':
      return `Nullable(${columnType(node.value)})`
    case 'array':
      return `Array(${columnType(node.items)})`
    case 'map':
      return `Map(String, ${columnType(node.values)})`
    case 'record':
      return `Tuple(${node.fields.map((field) => `${field.name} ${columnType(field.type)}`).join(', ')})`
    case 'boolean':
      return 'Bool'
    case 'int':
      return 'Int32'
    case 'long':
      return 'Int64'
    case 'double':
      return 'Float64'
    default:
      return 'String'
  }
}
