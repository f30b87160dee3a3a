// What every event log must do. `open` gives a new, empty log; `reopen` another handle on the same one.
import { randomBytes } from 'node:crypto'
import { expect, onTestFinished, test } from 'vitest'
import { maxBlockBytes } from '../../../schemas/batch.ts'
import { byPartition, partitionName } from '../../../storage/log/event-log.ts'
import { readHeader, toBatch } from '../../../storage/log/record.ts'
import { eventually, openLog } from './support.ts'

export const batch = (type, block, count = 1) => ({
  type,
  version: 1,
  count,
  block: Buffer.from(block),
  received: 1_700_000_000_000,
  hasParts: false,
})

export async function open(env) {
  const opened = await openLog(env)
  onTestFinished(() => opened.log.close())
  await eventually(() => opened.log.extents())
  return opened
}

export async function assign(log, name = 'warehouse') {
  const member = log.join(name)
  onTestFinished(() => member.leave())
  return { member, assignment: await eventually(() => member.assignment(AbortSignal.timeout(30_000))) }
}

/** Every record that the log holds. */
export async function readAll(log, assignment) {
  const extents = await log.extents()
  const next = byPartition(extents.map((extent) => ({ ...extent, offset: extent.start })))
  const records = []
  while ([...next.values()].some(({ offset, end }) => offset < end)) {
    for (const record of await assignment.read([...next.values()], 100)) {
      expect(record.offset).toBe(next.get(partitionName(record)).offset++)
      records.push(record)
    }
  }
  return records
}

export const checkpointAt = (position) => ({ logId: 'abc123', since: 0, events: 7, lost: 0, ...position })

export function logContract(newEnv) {
  test('gives back batches of several types as they were appended, full blocks included', async () => {
    const { log } = await open(newEnv())
    const big = Array.from({ length: 20 }, (_, index) =>
      batch('commit', randomBytes(maxBlockBytes), index + 2),
    )
    const batches = [batch('custom', 'one'), ...big]
    await log.append(batches)
    const found = (await readAll(log, (await assign(log)).assignment)).map(toBatch)
    const digest = ({ block, ...fields }) => ({ ...fields, block: block.toString('base64') })
    expect(found.sort((a, b) => a.count - b.count).map(digest)).toEqual(batches.map(digest))
  })

  test('gives each of many appends at once its own offset, through two handles', async () => {
    const env = newEnv()
    const logs = [(await open(env)).log, (await open(env)).log]
    const texts = Array.from({ length: 60 }, (_, index) => `text ${index}`)
    await Promise.all(texts.map((text, index) => logs[index % 2].append([batch('custom', text)])))
    const records = await readAll(logs[0], (await assign(logs[0])).assignment)
    expect(records.map(({ block }) => block.toString()).sort()).toEqual(texts.sort())
  })

  test('wakes a waiting reader, and refuses an offset that it does not hold', async () => {
    const env = newEnv()
    const [{ log }, { log: other }] = [await open(env), await open(env)]
    const { assignment } = await assign(log)
    const from = (await log.extents()).map((extent) => ({ ...extent, offset: 0 }))
    expect(await assignment.read(from, 10)).toEqual([])
    const reading = assignment.read(from, 60_000)
    await other.mark([{ type: 'setting', partition: 0 }])
    const [marker] = await reading.then((records) =>
      records.length ? records : assignment.read(from, 60_000),
    )
    expect(toBatch(marker)).toMatchObject({ type: 'setting', count: 0 })
    await expect(assignment.read([{ type: 'setting', partition: 0, offset: 5 }], 5000)).rejects.toThrow(
      /offset/,
    )
  })

  test('keeps the checkpoints of each consumer apart, and the records that either still needs', async () => {
    const env = newEnv()
    const { log } = await open(env)
    const partition = { type: 'custom', partition: 0 }
    for (let count = 0; count < 3; count++) await log.mark([partition])
    const checkpoint = checkpointAt({ ...partition, offset: 3 })
    await (await assign(log)).assignment.commit([checkpoint])

    const { log: other } = await open(env)
    expect(await other.checkpoints('warehouse')).toEqual([checkpoint])
    expect(await other.checkpoints('archive')).toEqual([])
    expect(await other.extents()).toContainEqual({ ...partition, start: 0, end: 3 })
    const headers = await other.headers({ ...partition, start: 1, end: 2 }, 1e6)
    expect(headers.map(readHeader)).toMatchObject([{ format: 1, count: 0 }])
  })

  test('passes the partitions of a member that leaves to the next', async () => {
    const env = newEnv()
    const [{ log }, { log: other }] = [await open(env), await open(env)]
    const first = await assign(log)
    const second = other.join('warehouse')
    onTestFinished(() => second.leave())
    const waiting = second.assignment(AbortSignal.timeout(60_000))
    await first.member.leave()
    await waiting
    const extents = await other.extents()
    await eventually(async () => {
      const assignment = await second.assignment(AbortSignal.timeout(30_000))
      expect(extents.filter((extent) => !assignment.owns(extent))).toEqual([])
    })
  })
}
