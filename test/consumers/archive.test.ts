import { randomBytes } from 'node:crypto'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { runArchiveConsumer } from '../../consumers/archive/consumer.ts'
import { replayArchive } from '../../consumers/archive/replay.ts'
import { ArchiveSink } from '../../consumers/archive/sink.ts'
import { pause } from '../../runtime/tasks/retry.ts'
import { eventTypes } from '../../schemas/events.ts'
import { flushArchive } from '../../storage/log/catch-up.ts'
import { listArchive } from '../../storage/archive/names.ts'
import { openObjectStore } from '../../storage/archive/open.ts'
import { verifyArchive } from '../../storage/archive/verify.ts'
import { firstCheckpoint } from '../../storage/log/event-log.ts'
import { toRecord } from '../../storage/log/record.ts'
import { archivedIds, readArchive } from '../storage/archive/support.ts'
import { batchesOf, customs, eventually, openLog, startConsumer } from '../storage/log/support.ts'
import { change, commitEvent, customEvent, refUpdateEvent } from '../support/events.ts'
import { landEvents, startWarehouse } from '../support/warehouse.ts'

const hour = 3_600_000

/** Sets the clock, which then runs on. */
const setClock = (time) =>
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse(time), shouldAdvanceTime: true })
afterEach(() => vi.useRealTimers())

async function prepare(env = {}) {
  const { log, logger, settings } = await openLog(env)
  const store = await openObjectStore(settings)
  const stops = []
  onTestFinished(() => Promise.all(stops.map((stop) => stop())).then(() => log.close()))
  return {
    log,
    logger,
    store,
    start() {
      stops.push(startConsumer(runArchiveConsumer, { log, logger, store, settings }))
      return stops.at(-1)
    },
    flush: () => flushArchive(log, AbortSignal.timeout(60_000)),
    verify: async () => verifyArchive(store, await log.checkpoints('archive')),
    /** Each file's hour and ids. */
    summary: async () =>
      (await readArchive(store)).map((file) => `${file.hour} ${file.events.map(({ id }) => id)}`),
  }
}

/** Resolves once the consumer has taken all that the log holds into its open files. */
async function taken(log) {
  const write = vi.spyOn(ArchiveSink.prototype, 'write')
  await eventually(() =>
    expect(write.mock.calls.filter(([records]) => records.length === 0)[1]).toBeDefined(),
  )
  write.mockRestore()
  return log.checkpoints('archive')
}

const noisy = (id) => customEvent(id, { dimensions: { noise: randomBytes(1500).toString('base64') } })

describe('sealing', () => {
  test('a flush seals what came before it, under the hour received, with nothing committed sooner', async () => {
    setClock('2026-12-31T10:20:00Z')
    const { log, store, start, flush, verify } = await prepare()
    start()
    await log.append([...customs('ab'), ...customs('c')])
    expect((await taken(log)).map(({ offset }) => offset)).toEqual(eventTypes.map(() => 0))
    await flush()
    await flush()
    const [file, ...others] = await readArchive(store)
    expect(file.key).toMatch(/^custom\/2026-12-31\/10-[0-9a-f]{12}-0-0{10}-0{9}2-[0-9a-f]{32}\.avro$/)
    expect([file.events, others]).toEqual([[...'abc'].map((id) => customEvent(id)), []])
    expect(await verify()).toEqual({ files: 1, rows: 3, faults: [], notices: [] })
  })

  test('a file is sealed at its size, and the rest on shutdown', async () => {
    setClock('2026-12-31T10:20:00Z')
    const { log, start, summary } = await prepare({ REVTAP_ARCHIVE_FILE_BYTES: '2500' })
    const stop = start()
    await log.append([...'abc'].flatMap((id) => batchesOf([noisy(id)])))
    await eventually(async () => expect(await summary()).toEqual(['2026-12-31T10 a,b']))
    await stop()
    expect(await summary()).toEqual(['2026-12-31T10 a,b', '2026-12-31T10 c'])
    expect(await log.checkpoints('archive')).toContainEqual(expect.objectContaining({ offset: 3, events: 3 }))
  })

  test('a quiet topic is sealed by the schedule once its hour is over', async () => {
    setClock('2026-12-31T10:59:59Z')
    const { log, start, summary } = await prepare()
    await log.append(customs('a', Date.parse('2026-12-31T10:59:59Z')))
    start()
    await eventually(async () => expect(await summary()).toEqual(['2026-12-31T10 a']))
  })

  test('a restart after hours seals each past hour at once, and leaves the present one open', async () => {
    setClock('2027-01-01T02:30:10Z')
    const { log, start, summary } = await prepare()
    await log.append([...'abcd'].flatMap((id, index) => customs(id, Date.now() - [3, 3, 1, 0][index] * hour)))
    await log.append(batchesOf([refUpdateEvent(1)], Date.now() - hour))
    start()
    await taken(log)
    expect(await summary()).toEqual([
      '2026-12-31T23 a,b',
      '2027-01-01T01 c',
      `2027-01-01T01 ${refUpdateEvent(1).id}`,
    ])
  })

  test('a clock that steps back makes a second file for an hour, and strands none in the future', async () => {
    setClock('2026-12-31T10:30:10Z')
    const { log, start, summary, verify } = await prepare()
    await log.append([...'abcd'].flatMap((id, index) => customs(id, Date.now() + [0, 1, 0, 1][index] * hour)))
    start()
    await taken(log)
    expect(await summary()).toEqual([
      '2026-12-31T10 a',
      '2026-12-31T10 c',
      '2026-12-31T11 b',
      '2026-12-31T11 d',
    ])
    expect((await verify()).faults).toEqual([])
  })

  test('many partitions together hold no more than the limit', async () => {
    setClock('2026-12-31T10:20:00Z')
    const { store, logger } = await prepare()
    const sink = new ArchiveSink(store, logger, { fileBytes: 1e6, memoryBytes: 20_000 })
    const sealed = []
    for (let partition = 0; partition < 50; partition++) {
      const position = { type: 'custom', partition, offset: 0 }
      const checkpoint = firstCheckpoint({ ...position, offset: 1 })
      sealed.push(
        ...(await sink.write([{ ...position, ...toRecord(batchesOf([noisy('a')])[0]), checkpoint }])),
      )
    }
    expect(sealed.length).toBeGreaterThanOrEqual(50 - 20_000 / 1500)
    expect(sealed.length + (await sink.flush()).length).toBe(50)
  })
})

describe('faults', () => {
  test('a slow upload is overtaken by no later file of its partition, so no list of files shows a gap', async () => {
    const { store, logger } = await prepare()
    const [put, gaps] = [store.put.bind(store), []]
    vi.spyOn(store, 'put').mockImplementation(async (key, bytes) => {
      if (/-0{10}-0{10}-/.test(key)) await pause(300)
      await put(key, bytes)
      gaps.push(...(await verifyArchive(store, [])).faults)
    })
    const first = firstCheckpoint({ type: 'custom', partition: 0, offset: 0 })
    const records = [...'abc'].map((id, offset) => ({
      ...first,
      ...toRecord(batchesOf([noisy(id)])[0]),
      offset,
      checkpoint: { ...first, offset: offset + 1 },
    }))
    const sink = new ArchiveSink(store, logger, { fileBytes: 1, memoryBytes: 1e6 })
    expect(await sink.write(records)).toHaveLength(3)
    expect(gaps).toEqual([])
  })

  test('a corrupt record or event is kept beside the files, which stay whole', async () => {
    const { log, store, start, flush, verify } = await prepare()
    start()
    await log.appendRecords([{ type: 'custom', header: 'not ours', block: Buffer.from('junk') }])
    await log.append(batchesOf([customEvent('a'), customEvent(''), customEvent('b')]))
    await flush()
    expect(await archivedIds(store)).toEqual(['a', 'b'])
    expect(await verify()).toMatchObject({ faults: [], notices: [expect.stringMatching(/^2 corrupt/)] })
    const [kept] = (await listArchive(store)).rejects
    expect(JSON.parse(await store.get(kept))).toMatchObject({ header: 'not ours', bytes: btoa('junk') })
  })

  test('nothing is committed while the store fails, and nothing is written twice after', async () => {
    const { log, logger, store, start, flush } = await prepare()
    writeFileSync(store.location, 'a file where the folder should be')
    start()
    await log.append([...customs('a', Date.now() - hour), ...customs('b')])
    const flushing = flush()
    await eventually(() => expect(logger.lines[1]).toMatch('the archive will try again'))
    expect((await log.checkpoints('archive')).filter(({ offset }) => offset > 0)).toEqual([])
    rmSync(store.location)
    await flushing
    expect(await archivedIds(store)).toEqual(['a', 'b'])
  })

  test('verify names a damaged file, a stray one, and the offsets of those that are gone', async () => {
    const { log, store, start, verify } = await prepare({ REVTAP_ARCHIVE_FILE_BYTES: '1024' })
    start()
    await log.append([...'abcd'].flatMap((id) => batchesOf([noisy(id)])))
    await eventually(async () =>
      expect((await log.checkpoints('archive')).map(({ offset }) => offset)).toContain(4),
    )
    const [first, second, , fourth] = (await listArchive(store)).files.map(({ key }) =>
      join(store.location, key),
    )
    writeFileSync(first, readFileSync(first).fill(0, 1500, 1510))
    writeFileSync(join(store.location, 'custom/other.avro'), '')
    rmSync(second)
    rmSync(fourth)
    expect((await verify()).faults.map(({ kind, detail }) => `${kind}: ${detail}`)).toEqual([
      'gap: offsets 1 to 1 are in no file',
      'gap: offsets 3 to 3 are in no file',
      'damaged: does not match the hash in its name',
      expect.stringMatching(/^stray/),
    ])
  })
})

describe('with ClickHouse', () => {
  let engine
  beforeAll(async () => {
    engine = await startWarehouse()
    return engine.stop
  })

  const changes = Array.from({ length: 20_000 }, (_, index) => change(`src/${index}.ts`))
  const events = [
    commitEvent(1, { changes }),
    commitEvent(2),
    refUpdateEvent(1),
    customEvent('a'),
    customEvent('b'),
  ]

  async function archived(content, env) {
    const prepared = await prepare(env)
    prepared.start()
    await prepared.log.append(batchesOf(content))
    await prepared.flush()
    return prepared
  }

  const views = (warehouse) =>
    Promise.all(
      ['commits', 'file_changes', 'ref_updates', 'custom_events'].map((view) =>
        warehouse.select(
          `SELECT count() AS rows, toString(sum(cityHash64(toString(tuple(*))))) AS hash FROM ${view}`,
        ),
      ),
    )

  test('an Avro reader that is not avsc reads a file', async () => {
    const { store } = await archived([commitEvent(1), commitEvent(2)])
    const [{ key }] = (await listArchive(store)).files
    const rows = await engine.warehouse.select(
      `SELECT lower(hex(id)) AS id, message, changes.path AS paths
       FROM format(Avro, unhex('${(await store.get(key)).toString('hex')}'))`,
    )
    expect(rows).toEqual(
      [1, 2].map((n) => ({ id: commitEvent(n).id, message: `commit ${n}\n`, paths: [`src/${n}.ts`] })),
    )
  })

  test('a replay rebuilds the same warehouse, with parts in different files, and a second one skips', async () => {
    const { store } = await archived(events, { REVTAP_ARCHIVE_FILE_BYTES: '1024' })
    const [direct, warehouse] = [engine.another(), engine.another()]
    await landEvents(direct, events)
    const wanted = await views(direct)
    expect(wanted.map(([{ rows }]) => rows)).toEqual([2, 20_001, 1, 2])

    const { files } = await replayArchive({ store, warehouse })
    expect(await views(warehouse)).toEqual(wanted)
    expect(await replayArchive({ store, warehouse })).toMatchObject({ files: 0, skipped: files, faults: [] })
    expect(await replayArchive({ store, warehouse, full: true })).toMatchObject({ files, skipped: 0 })
    expect(await views(warehouse)).toEqual(wanted)
  })

  test('a replay uses nothing of a damaged file, and loads it once it is mended', async () => {
    const { store } = await archived([commitEvent(1), customEvent('a')])
    const path = join(store.location, (await listArchive(store)).files[0].key)
    const whole = readFileSync(path)
    writeFileSync(path, Buffer.concat([whole, Buffer.from('x')]))
    const warehouse = engine.another()
    const counts = async () => (await views(warehouse)).map(([{ rows }]) => rows)

    expect(await replayArchive({ store, warehouse })).toMatchObject({
      files: 1,
      faults: [{ kind: 'damaged' }],
    })
    expect(await counts()).toEqual([0, 0, 0, 1])
    writeFileSync(path, whole)
    expect(await replayArchive({ store, warehouse })).toMatchObject({ files: 1, skipped: 1, faults: [] })
    expect(await counts()).toEqual([1, 1, 0, 1])
  })
})
