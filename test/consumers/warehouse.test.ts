import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { runWarehouseConsumer } from '../../consumers/clickhouse/consumer.ts'
import { avroType } from '../../schemas/codec.ts'
import { eventId } from '../../schemas/ids.ts'
import { maxMessageBytes } from '../../schemas/message.ts'
import { splitEvent } from '../../schemas/parts.ts'
import { toRecord } from '../../storage/log/record.ts'
import {
  dismissDeadLetters,
  listDeadLetters,
  replayDeadLetters,
} from '../../storage/warehouse/landing/dead-letters.ts'
import {
  countWaiting,
  partWaitMilliseconds,
  setAsideIncomplete,
} from '../../storage/warehouse/landing/staged-events.ts'
import { batchesOf, customs, eventually, openLog, startConsumer } from '../storage/log/support.ts'
import { change, commitEvent, customEvent, refUpdateEvent } from '../support/events.ts'
import { landEvents, startWarehouse } from '../support/warehouse.ts'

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

/** A commit as the released hook sends it: in version 1, with its whole message, and with one field in each part. */
function oldParts(event) {
  const people = { author_name: '', author_email: '', committer_name: '', committer_email: '' }
  const blank = { parents: [], ...people, message: '', changes: [] }
  return Object.keys(blank)
    .flatMap((field) => splitEvent({ ...event, ...blank, [field]: event[field] }, 900_000))
    .map((slice, part, { length: parts }) => ({
      ...{ type: 'commit', version: 1, count: 1, received: Date.now(), hasParts: true },
      block: avroType('commit', 1).toBuffer({ ...slice, part, parts }),
    }))
}

test("an old hook's message is cut at its limit and flagged, and its commit is kept", async () => {
  const { log, warehouse, drained } = await start()
  await log.append(oldParts(commitEvent(1, { message: `x${'é'.repeat(9_500_000)}` })).reverse())
  await drained()
  expect(await warehouse.select('SELECT length(message) AS bytes, message_truncated FROM commits')).toEqual([
    { bytes: maxMessageBytes - 1, message_truncated: true },
  ])
  expect(await warehouse.select('SELECT path FROM file_changes')).toEqual([{ path: 'src/1.ts' }])
})

test('an event that lacks a part waits, then is a dead letter, and lands when the part comes', async () => {
  const { log, warehouse, drained } = await start()
  const [first, ...rest] = oldParts(commitEvent(1))
  const others = Array.from({ length: 1500 }, (_, n) => commitEvent(n + 2, { parts: 2 }))
  await log.append([...rest, ...batchesOf(others)])
  await drained()
  await setAsideIncomplete(warehouse)
  expect(await countWaiting(warehouse)).toMatchObject({ events: 1501, parts: 1500 + rest.length })

  await log.append(batchesOf(others.map((event) => ({ ...event, part: 1 }))))
  await drained()
  await setAsideIncomplete(warehouse, Date.now() + partWaitMilliseconds + 1)
  const reason = `only ${rest.length} of its ${rest.length + 1} parts have come`
  expect(await replayDeadLetters(warehouse, 'all')).toMatchObject([{ state: 'open', reason }])

  await log.append([first])
  await drained()
  await log.append([first]) // a repeat is no new event
  await drained()
  expect(await warehouse.select('SELECT count() AS n FROM commits')).toEqual([{ n: 1501 }])
  expect([(await countWaiting(warehouse)).events, await listDeadLetters(warehouse)]).toEqual([0, []])
})

test('a split event that ClickHouse refuses is one dead letter, which can be replayed', async () => {
  const { log, warehouse, drained } = await start()
  await warehouse.command("ALTER TABLE commit_rows ADD CONSTRAINT picky CHECK message != 'commit 1\\n'")
  await log.append([...oldParts(commitEvent(1)), ...oldParts(commitEvent(2))])
  await drained()
  expect(await listDeadLetters(warehouse)).toMatchObject([{ reason: expect.stringContaining('picky') }])
  await warehouse.command('ALTER TABLE commit_rows DROP CONSTRAINT picky')
  expect(await replayDeadLetters(warehouse, 'all')).toMatchObject([{ state: 'replayed' }])
  expect(await warehouse.select('SELECT count() AS n FROM commits')).toEqual([{ n: 2 }])
})

test('parts and dead letters that the released version stored land under the current schema', async () => {
  const { log, warehouse, drained } = await start()
  const [staged, ...rest] = oldParts(commitEvent(1))
  const event = eventId('commit', 'shop', commitEvent(1).id, 'plain unlimited', rest.length + 1)
  await warehouse.insert('event_parts', [{ event, part: 0, encoded: staged.block.toString('base64') }])
  const { header, block } = toRecord({ ...staged, block: avroType('commit', 1).toBuffer(commitEvent(2)) })
  await warehouse.insert('dead_letters', [
    { id: 'a', type: 'commit', header, bytes: block.toString('base64') },
  ])
  await log.append(rest)
  await drained()
  await replayDeadLetters(warehouse, 'all')
  expect(
    await warehouse.select('SELECT author_name, message, message_truncated FROM commits ORDER BY message'),
  ).toEqual(
    [1, 2].map((n) => ({ author_name: 'Author', message: `commit ${n}\n`, message_truncated: false })),
  )
})

test("a hook's ref update replaces the fuller one of a sync, in either order", async () => {
  const warehouse = engine.another()
  const hook = (n) => refUpdateEvent(n, { changes: [] })
  const sync = (n) => refUpdateEvent(n, { source: 'sync' })
  await landEvents(warehouse, [hook(1), sync(2)])
  await landEvents(warehouse, [sync(1), hook(2)])
  expect(await warehouse.select('SELECT source FROM ref_updates')).toEqual([
    { source: 'hook' },
    { source: 'hook' },
  ])
})
