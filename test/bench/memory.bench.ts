import { existsSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { generateHistory } from '../support/history.ts'
import { Installation } from '../support/server.ts'
import { enginePid, peakMegabytes, report, untilAnswered } from './measure.ts'

/** A million commits take git longer to write than revtap to read, so they are kept for the next run. */
async function historyOf(commits) {
  const path = join(import.meta.dirname, `../../.cache/histories/${commits}.git`)
  if (existsSync(path)) return path
  rmSync(`${path}.new`, { recursive: true, force: true })
  await generateHistory(`${path}.new`, { commits })
  renameSync(`${path}.new`, path)
  return path
}

async function peaks(commits) {
  const path = await historyOf(commits)
  const revtap = new Installation()
  const servers = {}
  for (const role of ['warehouse', 'collector', 'archive', 'api'])
    servers[role] = await revtap.serve(['--roles', role])
  let backfill = 0
  await untilAnswered(revtap, ['backfill', path], {
    watch: (pid) => (backfill = peakMegabytes(pid) || backfill),
  })
  await revtap.run('archive flush')
  const roles = Object.entries(servers).map(([role, { child }]) => [
    `the ${role} role`,
    peakMegabytes(child.pid),
  ])
  const found = {
    backfill,
    ...Object.fromEntries(roles),
    'the embedded engine': peakMegabytes(enginePid(servers.warehouse)),
  }
  expect(await revtap.column('SELECT count() FROM commits')).toEqual([commits])
  await revtap.stop()
  return found
}

test('peak memory', async () => {
  const [small, large] = [await peaks(100_000), await peaks(1_000_000)]
  for (const name of Object.keys(large))
    report(`${name}, at 1 million commits`, large[name], 'MB', small[name], 'at 100,000')
})
