// Delivery on a large history, with a deployment for every fifth change, and a branch behind each of the newest.
import { expect, test } from 'vitest'
import { deploymentEvent } from '../support/deployments.ts'
import { TestRepo } from '../support/repo.ts'
import { gitLog, largeRepos, medians, onServer, report, seconds, untilAnswered } from './measure.ts'

const squashes = 2000

test('delivery and ties', async () => {
  const [{ name, path }] = await largeRepos()
  const repo = new TestRepo(path)
  const log = (flags) => repo.lines(['log', '--format=%H %ct %T %P', ...flags]).map((line) => line.split(' '))
  const landed = log(['--no-merges', `-${squashes}`])
  const branches = landed.map(
    ([, time, tree, parent], n) =>
      `commit refs/heads/b${n}\ncommitter A <a@example.com> ${time - 86_400} +0000\ndata 0\nfrom ${parent}\nM 040000 ${tree} ""\n`,
  )
  repo.git('fast-import --quiet', { input: branches.join('\n') })
  const deployed = log(['--first-parent']).filter((_, n) => n % 5 === 0)

  await onServer({}, async (revtap) => {
    await revtap.api(
      '/v1/events',
      deployed.map(([id, time]) => deploymentEvent(name, id, 1000 * time)),
    )
    await untilAnswered(revtap, ['backfill', path])
    const ask = async (question, options) => (await revtap.api(`/v1/queries/${question}`, options)).rows
    const id = landed[0][0]
    expect((await ask('commit', { id }))[0].replaces).not.toEqual([])
    const since = new Date(1000 * (deployed[0][1] - 90 * 86_400)).toISOString()
    const m = await medians({
      git: () => gitLog(path),
      all: () => seconds(() => ask('delivery', {})),
      recent: () => seconds(() => ask('delivery', { since })),
      commit: () => seconds(() => ask('commit', { id })),
    })
    const row = (what, time) => report(what, time, 's', m.git, 'git log --raw')
    row(`${name}: delivery, of ${deployed.length} deployments and ${squashes} squashes`, m.all)
    row('  its last 90 days', m.recent)
    row('  commit, with its tie and its deployment', m.commit)
  })
})
