import { readFileSync } from 'node:fs'
import { Builder } from '../../model/store/builder.ts'
import { Joiner } from '../../model/store/joiner.ts'
import { findStale } from '../../model/store/stale.ts'
import { dataFolder } from '../../runtime/disk/data-folder.ts'
import { createLogger } from '../../runtime/logger.ts'
import { readSettings } from '../../runtime/settings.ts'
import { Batcher } from '../../schemas/batch.ts'
import { eventTypes } from '../../schemas/events.ts'
import { engineAddressFile, startEngine } from '../../storage/warehouse/embedded/engine.ts'
import { land } from '../../storage/warehouse/landing/land.ts'
import { countLandings } from '../../storage/warehouse/landing/landings.ts'
import { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { scratchFolder } from './folders.ts'

export const silent = createLogger('silent')

/** Starts the embedded engine. `url` reaches it as a server would be reached. */
export async function startWarehouse() {
  const { REVTAP_CLICKHOUSE_BIN } = process.env
  const settings = readSettings({ REVTAP_DATA_DIR: scratchFolder(), REVTAP_CLICKHOUSE_BIN })
  const folder = dataFolder(settings).warehouse
  const engine = await startEngine({ folder, program: settings.clickhouseBin, logger: silent })
  const url = readFileSync(engineAddressFile(folder), 'utf8').trim()
  const opened = [new Warehouse(settings)]
  return {
    url,
    folder,
    settings,
    warehouse: opened[0],
    /** An empty warehouse in another database of the same engine. */
    another() {
      opened.push(new Warehouse({ ...settings, clickhouseUrl: `${url}/other_${opened.length}` }))
      return opened.at(-1)
    },
    async stop() {
      await Promise.all(opened.map((warehouse) => warehouse.close()))
      await engine.stop()
    },
  }
}

/** Lands events straight in a warehouse, with no collector or log between. */
export async function landEvents(warehouse, events) {
  const batcher = new Batcher()
  for await (const event of events) batcher.add(event)
  const batches = batcher.takeAll().map((batch) => ({ ...batch, received: Date.now(), hasParts: true }))
  for (const type of eventTypes) {
    await land(
      warehouse,
      type,
      batches.filter((batch) => batch.type === type),
    )
  }
  await countLandings(warehouse, batches)
}

/** Brings every model and all people up to date, as the `warehouse` role would. */
export async function buildAll(warehouse, builder = new Builder(warehouse), joiner = new Joiner(warehouse)) {
  const keys = (await findStale((query) => warehouse.select(query))).map(({ key }) => key)
  while ((await builder.buildNext(keys)) !== 'current');
  await joiner.catchUp(keys)
}
