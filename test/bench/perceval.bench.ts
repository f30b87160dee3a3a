import { join } from 'node:path'
import { test } from 'vitest'
import { scratchFolder } from '../support/folders.ts'
import { startInstallation } from '../support/server.ts'
import { medians, python, quietly, report, seconds, smallRepo, untilAnswered } from './measure.ts'

test('against Perceval', async () => {
  const { name, path } = await smallRepo()
  // Its clone is made first, and not timed.
  const args = ['git', path, '--git-path', join(scratchFolder(), 'clone'), '--json-line']
  await quietly(python('perceval'), [...args, '--from-date', '2099-01-01'])
  const backfill =
    (...flags) =>
    async () => {
      const revtap = await startInstallation()
      await revtap.sql('SELECT count() FROM commits')
      return untilAnswered(revtap, ['backfill', path, ...flags]).finally(() => revtap.stop())
    }
  const perceval = () => seconds(() => quietly(python('perceval'), [...args, '--no-update']))
  const m = await medians({ perceval, plain: backfill(), counted: backfill('--line-stats') })
  report(`${name}: backfill until the first answer`, m.plain, 's', m.perceval, 'Perceval')
  report('  with --line-stats', m.counted, 's', m.perceval, 'Perceval')
})
