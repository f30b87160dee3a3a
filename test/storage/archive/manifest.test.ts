import { cpSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ArchiveSink } from '../../../consumers/archive/sink.ts'
import { FolderStore } from '../../../storage/archive/folder-store.ts'
import { listArchive } from '../../../storage/archive/names.ts'
import { verifyArchive } from '../../../storage/archive/verify.ts'
import { firstCheckpoint } from '../../../storage/log/event-log.ts'
import { isDamaged, needsUpgrade, toBatch, toRecord } from '../../../storage/log/record.ts'
import { commitEvent, customEvent } from '../../support/events.ts'
import { scratchFolder } from '../../support/folders.ts'
import { silent } from '../../support/warehouse.ts'
import { batchesOf } from '../log/support.ts'

/** Two types under two log ids, with two files in each series. Each log id has its own consumer. */
async function archive() {
  const store = new FolderStore(scratchFolder())
  for (let logs = 0; logs < 2; logs++) {
    const sink = new ArchiveSink(store, silent, { fileBytes: 1, memoryBytes: 1 })
    for (const batch of batchesOf([commitEvent(1), customEvent('a')])) {
      const first = firstCheckpoint({ type: batch.type, partition: 0, offset: 0 })
      for (const offset of [0, 1]) {
        await sink.write([
          { ...first, offset, ...toRecord(batch), checkpoint: { ...first, offset: offset + 1 } },
        ])
      }
    }
  }
  return store
}

const store = await archive()

test('a bare copy fails if any of its files are gone, and names each series that lacks some', async () => {
  const { files } = await listArchive(store)
  const property = fc.asyncProperty(fc.subarray(files), async (gone) => {
    const copy = {
      location: 'a copy',
      get: (key) => store.get(key),
      async *list(folder) {
        for await (const object of store.list(folder))
          if (!gone.some(({ key }) => key === object.key)) yield object
      },
    }
    const { faults } = await verifyArchive(copy, [])
    expect(new Set(faults.map(({ where }) => where))).toEqual(
      new Set(gone.map(({ type, logId }) => `${type}/0 of log ${logId}`)),
    )
  })
  await fc.assert(property, { seed: 1, numRuns: 30, examples: [[[]], [files]] })
})

test('a copy fails if its manifests are gone or damaged', async () => {
  const copy = new FolderStore(scratchFolder())
  cpSync(store.location, copy.location, { recursive: true })
  for await (const { key } of copy.list('_manifests/')) writeFileSync(join(copy.location, key), '{}')
  expect((await verifyArchive(copy, [])).faults[0]).toMatchObject({ kind: 'damaged' })
  rmSync(join(copy.location, '_manifests'), { recursive: true })
  expect((await verifyArchive(copy, [])).faults).toMatchObject([{ kind: 'gap', where: '_manifests/' }])
})

test("any changed character in a record's header counts as damage, or changes nothing", () => {
  const record = { type: 'commit', ...toRecord(batchesOf([commitEvent(1)])[0]) }
  for (let at = 0; at < record.header.length; at++) {
    for (const character of '9x"') {
      const changed = {
        ...record,
        header: record.header.slice(0, at) + character + record.header.slice(at + 1),
      }
      expect(needsUpgrade('commit', changed.header)).toBeUndefined()
      if (!isDamaged(changed)) expect(toBatch(changed)).toEqual(toBatch(record))
    }
  }
})
