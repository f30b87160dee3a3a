// The embedded engine passes over a failed write. A limit on the size of files fails writes as a full disk does.
import { execFileSync, spawnSync } from 'node:child_process'
import { expect, onTestFinished, test } from 'vitest'
import { readSettings } from '../../../runtime/settings.ts'
import { lostWrite } from '../../../storage/warehouse/embedded/lost-writes.ts'
import { Warehouse } from '../../../storage/warehouse/warehouse.ts'
import { describeWith } from '../../support/needs.ts'
import { eventually, startInstallation } from '../../support/server.ts'

describeWith({ prlimit: !spawnSync('prlimit').error }, 'install util-linux')('a write that fails', () => {
  test('loses no event, in an insert, a merge, a mutation or a definition', async () => {
    const revtap = await startInstallation()
    const warehouse = new Warehouse(readSettings(revtap.env))
    onTestFinished(() => warehouse.close().then(() => revtap.stop()))
    const [{ engines, child }] = revtap.servers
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

    // A refill would not bring back a row that is in no log.
    await warehouse.insert('custom_rows', [{ id: 'c' }])
    const definitions = () =>
      revtap.column(
        'SELECT create_table_query FROM system.tables WHERE database = currentDatabase() ORDER BY name',
      )
    const before = await definitions()
    const statements = [
      'ALTER TABLE "custom_rows" MODIFY SETTING old_parts_lifetime = 7',
      '-- A migration has comments.\nCREATE TABLE IF NOT EXISTS added (n UInt8) ENGINE = MergeTree ORDER BY n',
      'CREATE OR REPLACE VIEW custom_events AS SELECT 1',
      'CREATE OR REPLACE TABLE cold_custom_rows AS custom_rows',
    ]
    for (const [index, statement] of statements.entries()) {
      const logged = revtap.servers[0].log.length
      // The server checks too, and could kill the engine before the statement's own check has its answer.
      child.kill('SIGSTOP')
      try {
        failWrites()
        await expect(warehouse.command(statement)).rejects.toThrow(lostWrite)
      } finally {
        child.kill('SIGCONT')
      }
      await expectAfterRestart(5 + index, ['a', 'b', 'c'])
      expect(revtap.servers[0].log.slice(logged)).toContain(lostWrite)
      expect(await definitions()).toEqual(before)
    }
    for (const statement of statements) await warehouse.command(statement)
  })
})
