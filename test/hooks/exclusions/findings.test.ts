// Findings and the report beside a hook's exclusions, and through a restore and a replay.
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { eventfulHistory, importHistory } from '../../queries/findings/history.ts'
import { scratchFolder } from '../../support/folders.ts'
import { pick } from '../../support/questions.ts'
import { TestRepo } from '../../support/repo.ts'
import { Installation, startInstallation } from '../../support/server.ts'

test('findings have nothing that is excluded, and are the same after a restore and a replay', async () => {
  const [revtap, restored] = [await startInstallation(), new Installation()]
  onTestFinished(() => Promise.all([revtap.stop(), restored.stop()]))
  const root = scratchFolder()
  const work = importHistory('shop', eventfulHistory())
  const [shop, vault] = ['shop', 'vault'].map((name) => TestRepo.init(join(root, `${name}.git`), '--bare'))
  const refs = (commit, ...names) => names.map((name) => `+${commit}:refs/${name}`).join(' ')
  const everyRef = ['heads/main', 'tags/v1.0.0', 'tags/v9.0.0']
  work.git(`push -q ${shop.path} ${refs('main', ...everyRef)}`)
  importHistory('vault', eventfulHistory()).git(`push -q ${vault.path} main`)
  await revtap.run(['hook', 'install', root, '--exclude-repo', 'vault', '--exclude-ref', 'v9.*'])
  await revtap.settle()
  work.git(`push -q ${shop.path} ${refs('main~1', ...everyRef)}`, { env: { REMOTE_USER: 'hasty' } })
  vault.git(`push -q ${vault.path} ${refs('main~1', 'heads/main')}`, { env: { REMOTE_USER: 'hasty' } })
  await revtap.run(['hook', 'sync', root])
  await revtap.settle()

  const read = async (server) => ({
    trends: await server.api('/v1/queries/findings', { period: '2025-Q2' }),
    rewrites: (await server.api('/v1/queries/findings', { since: '1d', kind: 'rewrite' })).rows,
    report: (await server.run('report --period 2025-Q2 --format markdown')).stdout,
  })
  // The evidence has the times of the period, which end now.
  const withoutTimes = ({ rewrites, ...rest }) => ({
    ...rest,
    rewrites: pick(rewrites, 'repo', 'subject', 'finding', 'now').sort(),
  })
  const before = await read(revtap)
  expect(pick(before.trends.rows, 'repo', 'subject')).toContainEqual(['shop', 'cart + pay'])
  expect(pick(before.rewrites, 'repo', 'subject', 'now').sort()).toEqual([
    ['shop', 'main', 1],
    ['shop', 'v1.0.0', 1],
  ])
  expect(JSON.stringify(before)).not.toMatch(/vault|v9\.0/)

  const backup = scratchFolder()
  await revtap.run(['backup', backup])
  await restored.run(['restore', backup])
  await restored.serve()
  await restored.settle()
  expect(withoutTimes(await read(restored))).toEqual(withoutTimes(before))
  await restored.run('archive replay')
  await restored.settle()
  expect(withoutTimes(await read(restored))).toEqual(withoutTimes(before))
})
