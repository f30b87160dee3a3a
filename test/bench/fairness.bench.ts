import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { setTimeout as pause } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { remoteAndWork } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'
import { largeRepos, medians, peakMegabytes, report, seconds, untilAnswered } from './measure.ts'

test('one unfair caller', async () => {
  const revtap = await startInstallation()
  onTestFinished(() => revtap.stop())
  const [{ url, child }] = revtap.servers
  const [large] = await largeRepos()
  await untilAnswered(revtap, ['backfill', large.path, '--name', 'large'])
  const { remote, work } = remoteAndWork('shop')
  await revtap.run(['hook', 'install', remote.path])
  const newToken = async (role, repos) => (await revtap.api('/v1/tokens', { role, repos })).token
  const analyst = await newToken('read')
  const ask = (name) => revtap.api(`/v1/queries/${name}?repo=shop&limit=1`, undefined, analyst)

  let count = 0
  const measurements = {
    push() {
      const id = work.commit({ [`${count % 2}/file`]: String(count++) })
      return seconds(async () => {
        work.git('push -q origin main')
        while ((await ask('pushes')).rows[0]?.new_rev !== id) await pause(10)
      })
    },
    question: () => pause(300).then(() => seconds(() => ask('authors'))),
    ready: () => seconds(async () => expect((await fetch(`${url}/readyz`)).status).toBe(200)),
  }
  const usual = await medians(measurements, 15)

  const tokens = {
    read: await newToken('read'),
    unread: await newToken('read'),
    ingest: await newToken('ingest', 'made-up/*'),
  }
  // The caller would be on another machine, so its own work takes the processors only when they are idle.
  const caller = spawn(
    'nice',
    ['-n', '19', process.execPath, join(import.meta.dirname, 'unfair-caller.js')],
    {
      env: { ...process.env, UNFAIR: JSON.stringify({ url, ...tokens, seconds: 300 }) },
      stdio: ['ignore', 'pipe', 'inherit'],
    },
  )
  onTestFinished(() => void caller.kill())
  const [statuses] = await once(caller.stdout, 'data')
  const beside = await medians(measurements, 15)
  expect(caller.exitCode).toBe(null)

  process.stderr.write(`  the unfair caller got: ${statuses}`)
  report(
    "another's push until it can be queried",
    beside.push * 1000,
    'ms',
    usual.push * 1000,
    'with no such caller',
  )
  report(
    "another's small question",
    beside.question * 1000,
    'ms',
    usual.question * 1000,
    'with no such caller',
  )
  report("the Node process's peak memory", peakMegabytes(child.pid), 'MB', 600, 'the bound')
})
