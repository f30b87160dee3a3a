import { expect, onTestFinished, test } from 'vitest'
import { staleProblems } from '../../api/pipeline/stale-follows.ts'
import { pause } from '../../runtime/tasks/retry.ts'
import { scratchFolder } from '../support/folders.ts'
import { eventually, Installation, startInstallation } from '../support/server.ts'

const every = 60_000
const roundsAgo = (rounds) => Date.now() - rounds * every
const restored = {
  ...{ name: 'acme', host: 'worker', every, good: null, since: roundsAgo(100), cause: null },
  ...{ isStale: true, repos: 0, some: [], behind: [] },
}
const silent = [{ state: 'failing', detail: expect.stringContaining('does not report') }]

test('a follow whose rounds a restore has lost is awaited for three rounds', () => {
  expect(staleProblems(restored, roundsAgo(1))).toMatchObject([
    { state: 'pending', remedy: expect.stringContaining('revtap follow sync acme') },
  ])
  expect(staleProblems(restored, roundsAgo(4))).toMatchObject(silent)
})

test('a restart does not hide a worker that had stopped reporting', () => {
  const dead = { ...restored, good: roundsAgo(10), reported: roundsAgo(10) }
  expect(staleProblems(dead, roundsAgo(0))).toMatchObject(silent)
})

test('after a restore, status --wait waits for the first report', async () => {
  let revtap = await startInstallation()
  onTestFinished(() => revtap.stop())
  const follow = { name: 'acme', url: '', kind: 'git', every: 5000, host: 'worker' }
  async function report() {
    const now = Date.now()
    const round = { good: now, since: now, cause: null, now, current: [], behind: [] }
    const { status } = await fetch(`${revtap.read('api.url')}/v1/follows/${'a'.repeat(32)}`, {
      method: 'PUT',
      headers: { authorization: `Bearer ${revtap.read('admin.token')}`, 'content-type': 'application/json' },
      body: JSON.stringify({ follow, round }),
    })
    expect(status).toBe(200)
  }
  await report()
  const threeRounds = pause(17_500)
  const backup = scratchFolder()
  await revtap.run(['backup', backup])
  await revtap.stop()
  revtap = new Installation()
  await revtap.run(['restore', backup])
  await threeRounds
  await revtap.serve()

  const waiting = revtap.try('status --wait')
  await eventually(async () =>
    expect((await revtap.api('/v1/status')).problems).toMatchObject([
      { state: 'pending', detail: expect.stringContaining('acme has not reported a round') },
    ]),
  )
  await report()
  expect(await waiting).toMatchObject({ code: 0 })
})
