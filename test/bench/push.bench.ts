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

  const spooled = () => readdirSync(join(revtap.dataDir, 'hook/spool/pushes')).length
  const recorded = async () => {
    while (spooled() > 0) await pause(1)
  }
  const waiting = () => spooled() + readdirSync(join(revtap.dataDir, 'hook/spool/events')).length
  // Each push meets a machine that is done with the last.
  const push = (name) => async () => {
    await recorded().then(() => pause(150))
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

  async function measureWaits(what, stage) {
    const pushedAt = new Map()
    const waits = []
    // The model says which commits are on the default branch.
    const isThere = stage === 'facts' ? 'true' : 'on_default_branch'
    const pushing = (async () => {
      for (const started = performance.now(); pushedAt.size + waits.length < 100;) {
        const args = next.hooked()
        await promisify(execFile)('git', args)
        pushedAt.set(args.at(-1).slice(0, 40), performance.now())
        await pause(200 - ((performance.now() - started) % 200))
      }
    })()
    // Asking the views is work too, so it is done only once the warehouse has a push.
    for (; waits.length < 100; await pause(5)) {
      if (pushedAt.size === 0 || waiting() > 0) continue
      const asked = [...pushedAt.keys()]
      await revtap.api(`/v1/status/wait?for=${stage}`, {})
      const landed = performance.now()
      for (const id of await revtap.column(
        `SELECT commit FROM commits WHERE repo = 'hooked' AND ${isThere} AND commit IN ('${asked.join("', '")}')`,
      )) {
        waits.push(landed - pushedAt.get(id))
        pushedAt.delete(id)
      }
    }
    await pushing
    reportWaits(`from push to ${what} at 5 pushes a second`, waits)
  }
  await revtap.settle()
  await measureWaits('the views of facts', 'facts')
  await measureWaits('the model', 'answers')

  await revtap.servers[0].stop()
  const down = await medians({ hooked: push('hooked'), idle: push('idle') }, 31)
  report('git push with the collector down', down.hooked, 'ms', down.idle, 'a hook that does nothing')
  await revtap.stop()
})
