import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { mountDisk } from '../faults/disk.ts'
import { describeWith } from '../support/needs.ts'
import { eventually, startInstallation } from '../support/server.ts'

const disk = mountDisk()

describeWith({ tmpfs: disk }, 'run as a user who may mount one')('on a full disk', () => {
  test('questions are answered, and name the disk once the engine cannot start', async () => {
    const revtap = await startInstallation({ REVTAP_DATA_DIR: join(disk.path, 'data') })
    onTestFinished(() => revtap.stop().then(() => disk.stop()))
    await revtap.api('/v1/status/wait', {})
    await disk.fullDuring(async () => {
      expect((await revtap.api('/v1/queries/pushes')).rows).toEqual([])
      expect(await revtap.sql('SELECT number FROM numbers(300000)')).toHaveLength(300_000)
      process.kill(revtap.servers[0].engines()[0], 'SIGKILL')
      await eventually(() => expect(revtap.api('/v1/queries/pushes')).rejects.toThrow('its disk is full'))
    })
  })
})
