import { expect, test, vi } from 'vitest'
import { SharedReads } from '../../queries/shared-reads.ts'
import { sql } from '../../storage/warehouse/sql.ts'

const query = sql`SELECT 1`

test('a question takes only a read of the same query that began after it arrived', async () => {
  let runs = 0
  const [reads, select] = [new SharedReads(), async () => [++runs]]
  const [first, second] = [0, 0].map(() => reads.since(performance.now(), select))
  const read = first(query)
  const late = reads.since(performance.now(), select)
  expect(await Promise.all([read, second(query), late(query), second(sql`SELECT 2`)])).toEqual([
    [1],
    [1],
    [2],
    [3],
  ])
})

test('a large result is not kept', async () => {
  const select = vi.fn().mockResolvedValue(Array(10_001))
  const shared = new SharedReads().since(0, select)
  await Promise.all([shared(query), shared(query)])
  expect(select).toHaveBeenCalledTimes(1)
  await shared(query)
  expect(select).toHaveBeenCalledTimes(2)
})

test("one question's failure is not another's", async () => {
  const [reads, select] = [new SharedReads(), vi.fn().mockRejectedValueOnce(new Error('left'))]
  select.mockResolvedValue(['row'])
  const results = await Promise.allSettled([0, 0, 0].map(() => reads.since(0, select)(query)))
  expect(results.map(({ value, reason }) => value ?? reason.message)).toEqual(['left', ['row'], ['row']])
})
