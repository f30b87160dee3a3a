import { execFile, execFileSync } from 'node:child_process'
import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { test } from 'vitest'
import { pause } from '../../runtime/tasks/retry.ts'
import { startInstallation } from '../support/server.ts'
import { generated, largeRepoWithRefs, medians, pusherTo, report, reportWaits, seconds } from './measure.ts'

test('pushes', async () => {
  const revtap = await startInstallation()
  const [hooked, idle, tiny] = await Promise.all(
    ['hooked', 'idle', 'tiny'].map((name) => generated(10, name)),
  )
  const large = await largeRepoWithRefs()
  execFileSync('mkdir', ['-p', join(idle.path, 'hooks')])
  writeFileSync(join(idle.path, 'hooks/post-receive'), '#!/bin/sh\n', { mode: 0o755 })
  await revtap.run(['hook', 'install', '--no-backfill', hooked.path, tiny.path, large.path])
  const next = {}
  for (const [name, { path }] of Object.entries({ hooked, idle, tiny, large }))
    next[name] = await pusherTo(path, 300)

  const spooled = (queue) => readdirSync(join(revtap.dataDir, 'hook/spool', queue))
  const recorded = async () => {
    while (spooled('pushes').length > 0) await pause(1)
  }
  // Each push meets a machine that is done with the last.
  const push = (name) => async () => {
    await recorded().then(() => pause(500))
    return 1000 * (await seconds(() => execFileSync('git', next[name]())))
  }
  const worker = (name) => async () => (await push(name)(), 1000 * (await seconds(recorded)))

  const up = await medians({ hooked: push('hooked'), idle: push('idle') }, 31)
  report('git push of one commit', up.hooked, 'ms', up.idle, 'a hook that does nothing')
  const work = await medians({ large: worker('large'), tiny: worker('tiny') }, 21)
  report(
    `the worker's time for it, in ${large.name} with 5,000 refs`,
    work.large,
    'ms',
    work.tiny,
    'a tiny repository',
  )

  /** Follows every fifth push, since to ask about each would be more work than the pushes are. */
  async function measureWaits(what, stage) {
    const follow = () =>
      seconds(async () => {
        for (const queue of ['pushes', 'events']) {
          const due = new Set(spooled(queue))
          while (spooled(queue).some((name) => due.has(name))) await pause(2)
        }
        await revtap.api(`/v1/status/wait?for=${stage}`, {})
      })
    const waits = []
    for (let count = 0, started = performance.now(); count < 100; count++) {
      await promisify(execFile)('git', next.hooked())
      if (count % 5 === 2) waits.push(follow().then((time) => 1000 * time))
      await pause(200 - ((performance.now() - started) % 200))
    }
    reportWaits(`from push to ${what} at 5 pushes a second`, await Promise.all(waits))
  }
  await revtap.settle()
  await measureWaits('the views of facts', 'facts')
  await measureWaits('the model', 'answers')

  await revtap.servers[0].stop()
  const down = await medians({ hooked: push('hooked'), idle: push('idle') }, 31)
  report('git push with the collector down', down.hooked, 'ms', down.idle, 'a hook that does nothing')
  await revtap.stop()
})
