import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { scratchFolder } from '../support/folders.ts'
import { assign, batch, checkpointAt, logContract, open } from './contract.ts'
import { openLog } from './support.ts'

logContract(() => ({ REVTAP_DATA_DIR: scratchFolder() }))

test('drops what both consumers have committed, and goes on from the same offset after a restart', async () => {
  const env = { REVTAP_DATA_DIR: scratchFolder() }
  const { log } = await openLog(env)
  const partition = { type: 'custom', partition: 0 }
  await log.append([batch('custom', 'a'), batch('custom', 'b')])
  const [archive, warehouse] = [await assign(log, 'archive'), await assign(log, 'warehouse')]
  await warehouse.assignment.commit([checkpointAt({ ...partition, offset: 2 })])
  await archive.assignment.commit([checkpointAt({ ...partition, offset: 1 })])
  expect(await log.headers({ ...partition, start: 0, end: 2 }, 1e6)).toHaveLength(1)
  await archive.assignment.commit([checkpointAt({ ...partition, offset: 2 })])
  await log.close()

  const { log: again } = await open(env)
  await again.append([batch('custom', 'c')])
  expect(await again.extents()).toContainEqual({ ...partition, start: 2, end: 3 })
})

test('refuses a log of another format', async () => {
  const env = { REVTAP_DATA_DIR: scratchFolder() }
  await (await openLog(env)).log.close()
  writeFileSync(join(env.REVTAP_DATA_DIR, 'log/format.json'), '{"format":2}')
  await expect(openLog(env)).rejects.toThrow('has format 2, and this revtap reads format 1')
})
