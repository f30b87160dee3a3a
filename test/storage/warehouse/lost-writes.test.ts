// The embedded engine passes over a failed write. A limit on the size of files fails writes as a full disk does.
import { execFileSync, spawnSync } from 'node:child_process'
import { expect, onTestFinished, test } from 'vitest'
import { readSettings } from '../../../runtime/settings.ts'
import { Warehouse } from '../../../storage/warehouse/warehouse.ts'
import { describeWith } from '../../support/needs.ts'
import { eventually, startInstallation } from '../../support/server.ts'

describeWith({ prlimit: !spawnSync('prlimit').error }, 'install util-linux')('a write that fails', () => {
  test('loses no event, in an insert, a merge or a mutation', async () => {
    const revtap = await startInstallation()
    const warehouse = new Warehouse(readSettings(revtap.env))
    onTestFinished(() => warehouse.close().then(() => revtap.stop()))
    const [{ engines }] = revtap.servers
    const failWrites = () => execFileSync('prlimit', ['--pid', String(engines().at(-1)), '--fsize=10'])
    const post = async (id) => {
      await revtap.api('/v1/events', {
        type: 'custom',
        id,
        app: 'ci',
        event_type: 'build',
        timestamp: '2026-12-31T10:00:00Z',
      })
      await revtap.api('/v1/status/wait', {})
    }
    const expectAfterRestart = async (starts, ids) => {
      await eventually(() => expect(engines()).toHaveLength(starts))
      expect(await revtap.column('SELECT id FROM custom_events ORDER BY id')).toEqual(ids)
    }

    await post('a')
    failWrites()
    await post('b')
    await expectAfterRestart(2, ['a', 'b'])

    failWrites()
    await expect(warehouse.command('OPTIMIZE TABLE custom_rows FINAL')).rejects.toThrow()
    await expectAfterRestart(3, ['a', 'b'])

    failWrites()
    await expect(warehouse.command("ALTER TABLE custom_rows DELETE WHERE id = 'none'")).rejects.toThrow()
    await expectAfterRestart(4, ['a', 'b'])
  })
})
