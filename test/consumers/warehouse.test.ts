import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { runWarehouseConsumer } from '../../consumers/clickhouse/consumer.ts'
import { toRecord } from '../../storage/log/record.ts'
import {
  dismissDeadLetters,
  listDeadLetters,
  replayDeadLetters,
} from '../../storage/warehouse/dead-letters.ts'
import { batchesOf, customs, eventually, openLog, startConsumer } from '../storage/log/support.ts'
import { change, commitEvent, customEvent } from '../support/events.ts'
import { startWarehouse } from '../support/warehouse.ts'

let engine
beforeAll(async () => {
  engine = await startWarehouse()
  return engine.stop
})

async function start(warehouse = engine.another()) {
  const { log, logger } = await openLog()
  const stop = startConsumer(runWarehouseConsumer, { log, logger, warehouse })
  onTestFinished(() => stop().then(() => log.close()))
  const offset = async (type) => (await log.checkpoints('warehouse')).find((c) => c.type === type)?.offset
  return {
    log,
    logger,
    warehouse,
    offset,
    ids: async () => (await warehouse.select('SELECT id FROM custom_events ORDER BY id')).map(({ id }) => id),
    drained: () =>
      eventually(async () => {
        for (const { type, end } of await log.extents()) expect(await offset(type)).toBe(end)
      }),
  }
}

test('lands every type once, a commit in parts included', async () => {
  const { log, warehouse, ids, drained } = await start()
  const changes = Array.from({ length: 30_000 }, (_, index) => change(`src/${index}.ts`))
  const batches = batchesOf([commitEvent(1, { changes }), commitEvent(2), customEvent('a')])
  expect(batches.length).toBeGreaterThan(3)
  await log.append(batches)
  await log.append(batches)
  await drained()
  expect(await ids()).toEqual(['a'])
  expect(await warehouse.select('SELECT count() AS n FROM file_changes')).toEqual([{ n: 30_001 }])
  expect(await listDeadLetters(warehouse)).toEqual([])
})

test('an event out of bounds is set aside alone, with its bytes', async () => {
  const { log, warehouse, ids, drained } = await start()
  const bad = customEvent('b', { timestamp: Date.UTC(2400, 0) })
  await log.append(batchesOf([customEvent('a'), bad, customEvent('c')], Date.UTC(2026, 0)))
  await drained()
  expect(await ids()).toEqual(['a', 'c'])
  expect(await listDeadLetters(warehouse, true)).toEqual([
    {
      id: expect.any(String),
      type: 'custom',
      received: '2026-01-01T00:00:00.000Z',
      origin: 'custom/0 offset 0',
      events: 1,
      reason: 'timestamp must be a time in the years 1900 to 2299',
      bytes: batchesOf([bad])[0].block.toString('base64'),
    },
  ])
})

test('an event that ClickHouse refuses is set aside alone, and can be replayed once it is welcome', async () => {
  const { log, warehouse, ids, drained } = await start()
  await warehouse.command("ALTER TABLE custom_rows ADD CONSTRAINT picky CHECK id != 'd'")
  await log.append([...customs('ab'), ...customs('cdefg')])
  await drained()
  expect(await ids()).toEqual(['a', 'b', 'c', 'e', 'f', 'g'])
  const [{ id, reason }, ...others] = await listDeadLetters(warehouse)
  expect([reason, others]).toEqual([expect.stringContaining('picky'), []])

  expect(await replayDeadLetters(warehouse, 'all')).toMatchObject([{ id, state: 'open' }])
  await warehouse.command('ALTER TABLE custom_rows DROP CONSTRAINT picky')
  expect(await replayDeadLetters(warehouse, [id])).toEqual([{ id, state: 'replayed', reason: null }])
  expect(await ids()).toContain('d')
  expect(await listDeadLetters(warehouse)).toEqual([])
})

test('a corrupt record blocks nothing, and stays dismissed until its bytes are sent anew', async () => {
  const { log, warehouse, ids, drained } = await start()
  const flipped = (received) => {
    const { header, block } = toRecord(batchesOf([customEvent('a')], received)[0])
    return { type: 'custom', header, block: Buffer.from(block).fill('z', 1, 2) }
  }
  const first = flipped(Date.now())
  await log.appendRecords([first])
  await log.append(customs('b'))
  await drained()
  expect(await ids()).toEqual(['b'])
  const [letter] = await listDeadLetters(warehouse)
  expect(letter.reason).toBe('the record does not match its checksum')

  await expect(dismissDeadLetters(warehouse, [letter.id, 'nope'])).rejects.toThrow('the id nope')
  await dismissDeadLetters(warehouse, [letter.id])
  await log.appendRecords([first])
  await drained()
  expect(await listDeadLetters(warehouse)).toEqual([])
  await log.appendRecords([flipped(Date.now() + 1000)])
  await drained()
  expect(await listDeadLetters(warehouse)).toHaveLength(1)
})

test('a passing fault is retried, and nothing is committed or set aside meanwhile', async () => {
  const { log, logger, warehouse, ids, drained, offset } = await start()
  await warehouse.command('RENAME TABLE custom_rows TO away')
  await log.append(customs('a'))
  await eventually(() =>
    expect(logger.lines.filter((line) => /try again.*custom_rows/.test(line))[1]).toBeDefined(),
  )
  expect(await offset('custom')).toBe(0)
  await warehouse.command('RENAME TABLE away TO custom_rows')
  await drained()
  expect(await ids()).toEqual(['a'])
  expect(await listDeadLetters(warehouse)).toEqual([])
})

test('a record of a newer version waits, and other types pass it', async () => {
  const { log, logger, warehouse, offset } = await start()
  await log.append([{ ...customs('a')[0], version: 99 }, ...customs('b')])
  await log.append(batchesOf([commitEvent(1)]))
  await eventually(async () => expect(await offset('commit')).toBe(1))
  expect(await offset('custom')).toBe(0)
  expect(logger.lines).toEqual([expect.stringMatching(/offset 0 of custom\/0 waits.*version 99/)])
  expect(await listDeadLetters(warehouse)).toEqual([])
})
