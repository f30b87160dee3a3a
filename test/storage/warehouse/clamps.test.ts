import fc from 'fast-check'
import { beforeAll, expect, test } from 'vitest'
import { replayArchive } from '../../../consumers/archive/replay.ts'
import { ArchiveSink } from '../../../consumers/archive/sink.ts'
import { landRecords } from '../../../consumers/clickhouse/land-records.ts'
import { settingEvent } from '../../../schemas/settings.ts'
import { FolderStore } from '../../../storage/archive/folder-store.ts'
import { firstCheckpoint } from '../../../storage/log/event-log.ts'
import { toRecord } from '../../../storage/log/record.ts'
import { finishRefills } from '../../../storage/warehouse/health/completeness.ts'
import { Sql, sql } from '../../../storage/warehouse/sql.ts'
import { Warehouse } from '../../../storage/warehouse/warehouse.ts'
import { commitEvent, oid, refStateEvent } from '../../support/events.ts'
import { scratchFolder } from '../../support/folders.ts'
import { landEvents, silent, startWarehouse } from '../../support/warehouse.ts'
import { batchesOf } from '../log/support.ts'

let engine
beforeAll(async () => {
  engine = await startWarehouse()
  return engine.stop
})

const filled = (warehouse) => finishRefills(warehouse, [{ id: 'new', reason: '' }]).then(() => warehouse)

const [minute, year] = [60_000, 365 * 86_400_000]

/** A repository's whole state at a stamp: its name, and its refs as a list in two parts. */
const statement = (repo_key, n, stamp) => [
  settingEvent({ repo_key, kind: 'name', value: `${repo_key}-${n}`, time: stamp }),
  ...['main', `topic-${n}`].map((name, list_part) =>
    refStateEvent({
      repo_key,
      stamp,
      refs: [{ ref: `refs/heads/${name}`, rev: oid(n) }],
      list_part,
      list_parts: 2,
    }),
  ),
]

const stateOf = (warehouse) =>
  warehouse.select(
    sql`SELECT repo, rev, arraySort(groupArray(ref)) AS refs FROM refs GROUP BY repo, rev ORDER BY repo`,
  )
const stated = (repo, n) => ({
  repo: `${repo}-${n}`,
  rev: oid(n),
  refs: ['refs/heads/main', `refs/heads/topic-${n}`],
})

test('the last statement stands whatever the clocks say, and no retry or replay changes that', async () => {
  const step = fc.record({ ahead: fc.boolean(), overtaken: fc.boolean(), retried: fc.boolean() })
  const story = fc.record({
    skew: fc.constantFrom(2001, 10_000, 30 * minute, year),
    steps: fc.array(step, { minLength: 2, maxLength: 5 }),
  })
  const stories = fc.sample(story, { seed: 1, numRuns: 40 })
  const start = Date.now() - 200 * minute
  const posts = stories.flatMap(({ skew, steps }, repo) =>
    steps.flatMap(({ ahead, overtaken, retried }, n) => {
      const sent = start + n * minute
      const events = statement(`r${repo + 10}`, n, sent + (ahead ? skew + n : 0))
      // Only a stamp of the same wrong clock can show which of two events is the older.
      const late = overtaken && ahead && steps[n + 1]?.ahead && !steps[n + 1].overtaken && skew > 2 * minute
      const received = sent + (late ? minute + 500 : 5)
      return [
        { received, events: events.slice(0, 2) },
        { received: received + 100, events: events.slice(2) },
        ...(retried ? [{ received: start + 100 * minute, events }] : []),
      ]
    }),
  )
  const ends = new Map()
  const records = posts
    .sort((a, b) => a.received - b.received)
    .flatMap(({ events, received }) => batchesOf(events, received))
    .map((batch) => {
      const last = ends.get(batch.type) ?? firstCheckpoint({ type: batch.type, partition: 0, offset: 0 })
      ends.set(batch.type, { ...last, offset: last.offset + 1 })
      return { ...last, ...toRecord(batch), checkpoint: ends.get(batch.type) }
    })

  const [live, replayed] = [await filled(engine.another()), engine.another()]
  for (let at = 0; at < records.length; at += 150) {
    await landRecords({ warehouse: live, logger: silent }, records.slice(at, at + 150))
  }
  const wanted = stories.map(({ steps }, repo) => stated(`r${repo + 10}`, steps.length - 1))
  expect(await stateOf(live)).toEqual(wanted)

  const store = new FolderStore(scratchFolder())
  const sink = new ArchiveSink(store, silent, { fileBytes: 1e6, memoryBytes: 1e7 })
  await sink.write(records)
  await sink.flush()
  for (const warehouse of [live, replayed]) await replayArchive({ store, warehouse })
  const facts = (warehouse) => warehouse.select(sql`SELECT * FROM repos ORDER BY repo`)
  expect([await stateOf(live), await stateOf(replayed)]).toEqual([wanted, wanted])
  expect(await facts(replayed)).toEqual(await facts(live))
})

test("a replay of two partitions keeps the order across a collector's clock that was set back", async () => {
  const start = Date.now() - 200 * minute
  // The third statement is the first after the clock was set back, and its partition was quiet for a while before.
  const records = [0, 1, 2].flatMap((n) => {
    const [sent, partition] = [start + n * minute, n % 2]
    const events = [
      refStateEvent({ repo_key: 'r', stamp: sent, refs: [{ ref: 'refs/heads/main', rev: oid(n) }] }),
    ]
    const position = { type: 'ref_state', partition, offset: n >> 1 }
    const checkpoint = {
      ...firstCheckpoint({ ...position, offset: 0 }),
      logId: 'abcdef012345',
      offset: position.offset + 1,
    }
    return batchesOf(events, n < 2 ? sent : sent - 90 * minute).map((batch) => ({
      ...position,
      ...toRecord(batch),
      checkpoint,
    }))
  })
  const [store, warehouse] = [new FolderStore(scratchFolder()), engine.another()]
  const sink = new ArchiveSink(store, silent, { fileBytes: 1e6, memoryBytes: 1e7 })
  await sink.write(records)
  await sink.flush()
  await replayArchive({ store, warehouse })
  expect(await warehouse.select(sql`SELECT rev FROM refs`)).toEqual([{ rev: oid(2) }])
})

const post = (warehouse, events, received, replayed) =>
  landRecords(
    { warehouse, logger: silent },
    batchesOf(events, received).map((batch) => ({
      type: batch.type,
      partition: 0,
      offset: 0,
      ...toRecord(batch),
    })),
    replayed,
  )

// A ledger that was once ahead stays there, and its stamps then rise by one. The worker sends 16 files at a time.
test.each([1, 40, 5 * minute])(
  'stamps that are ahead and %i ms apart keep their order, in whatever order they come',
  async (apart) => {
    const numbers = Array.from({ length: 11 }, (_, n) => n + 1)
    const orders = [
      numbers.toReversed(),
      [11, ...numbers.slice(0, -1)],
      ...fc.sample(fc.shuffledSubarray(numbers, { minLength: 11 }), { seed: 1, numRuns: 30 }),
    ]
    const [warehouse, now] = [await filled(engine.another()), Date.now()]
    const stamped = (repo, n, stamp) =>
      refStateEvent({ repo_key: `r${repo}`, stamp, refs: [{ ref: `refs/heads/${n}`, rev: oid(n) }] })
    await post(
      warehouse,
      orders.map((_, repo) => stamped(repo, 0, now)),
      now,
    )
    for (const turn of numbers.keys()) {
      const events = orders.map((order, repo) => stamped(repo, order[turn], now + year + order[turn] * apart))
      await post(warehouse, events, now + 5)
    }
    const found = await warehouse.select(sql`
    SELECT uniqExact(stamp) AS stamps, arraySort((id, stamp) -> stamp, groupArray(lower(hex(rev))), groupArray(stamp)) AS ids,
           max(stamp) < ${now + 12_000} AS bounded
    FROM ref_rows GROUP BY repo_key`)
    expect(found).toEqual(
      orders.map(() => ({ stamps: 12, ids: [0, ...numbers].map((n) => oid(n)), bounded: 1 })),
    )
  },
)

test("a collector's clock that is set back freezes nothing", async () => {
  const { warehouse } = engine
  const now = Date.now()
  const postSecond = () => post(warehouse, statement('shop', 2, now + 1000), now - year)
  await expect(postSecond()).rejects.toThrow('waits for the refill')
  await post(warehouse, statement('shop', 1, now), now, new Map())
  await filled(warehouse).then(postSecond)
  expect(await stateOf(warehouse)).toEqual([stated('shop', 2)])
})

test('a replay keeps the order of many old stamps that are ahead, after a live one of the same clock has landed', async () => {
  const [warehouse, now] = [await filled(engine.another()), Date.now()]
  await post(warehouse, statement('shop', 200, now + year), now)
  const older = Array.from({ length: 100 }, (_, n) =>
    statement('shop', n, now + year - 30 * minute + n * 1000),
  )
  await post(warehouse, older.flat(), now - 20 * minute, new Map())
  expect(
    await warehouse.select(
      sql`SELECT uniqExact(stamp) AS stamps FROM ref_rows WHERE ref != 'refs/heads/main'`,
    ),
  ).toEqual([{ stamps: 101 }])
  expect(await stateOf(warehouse)).toEqual([stated('shop', 200)])
})

test('an upgrade lowers the times that the first release stored far ahead, so that a repair wins', async () => {
  const settings = { ...engine.settings, clickhouseUrl: `${engine.url}/upgraded` }
  const [before, warehouse] = [new Warehouse(settings), new Warehouse(settings)]
  const ahead = Date.now() + year
  await landEvents(before, [
    commitEvent(1),
    ...statement('shop', 1, ahead),
    ...statement('shop', 2, ahead + 1),
  ])
  await before.command(
    new Sql('ALTER TABLE memberships ADD COLUMN stamp SimpleAggregateFunction(max, Int64)'),
  )
  await before.command(new Sql('ALTER TABLE migrations DELETE WHERE number > 3 SETTINGS mutations_sync = 2'))

  expect(await stateOf(warehouse)).toEqual([stated('shop', 2)])
  await post(warehouse, statement('shop', 3, Date.now()))
  await post(warehouse, statement('shop', 2, ahead + 1)) // a retry
  expect(await stateOf(warehouse)).toEqual([stated('shop', 3)])
  await Promise.all([before.close(), warehouse.close()])
})
