// Installing again: with a new release over a worker that still runs, and with another hook folder.
import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { HookFolder } from '../../../hooks/spool/hook-folder.ts'
import { serviceState } from '../../../hooks/worker/release.ts'
import { eventually, startInstallation } from '../../support/server.ts'
import { startSite } from '../site.ts'

let server
beforeAll(async () => void (server = await startInstallation()))
afterAll(() => server.stop())

const push = (work, REMOTE_USER) =>
  work.git(`push -q origin ${work.commit({ file: REMOTE_USER })}:main`, { env: { REMOTE_USER } })

test.concurrent('an upgrade restarts the worker that a push has started', async (context) => {
  const site = await startSite(server, context)
  const app = site.create('app')
  await site.asAdmin('hook', 'install', site.root)
  context.onTestFinished(() => site.machine.stop())
  // The old release stands for one on a busy server, whose worker is never idle.
  const old = 'setTimeout(() => {}, 120_000)'
  writeFileSync(join(site.machine.dataDir, 'hook/revtap-hook.mjs'), old)
  push(app, 'ada')
  await eventually(() => expect(site.machine.workers()).toHaveLength(1))
  const [before] = site.machine.workers()

  await site.run('hook', 'install', site.root)
  expect(site.machine.workers()).not.toContain(before)
  push(app, 'bob')
  await eventually(async () => expect(await site.updates()).toHaveLength(2))
})

test.concurrent('install and status ask for a restart of a service of another release', async (context) => {
  const site = await startSite(server, context)
  site.create('app')
  await site.install()
  const folder = new HookFolder(site.hookDir)
  const service = site.machine.spawn(['hook', 'worker', '--hook-dir', site.hookDir])
  context.onTestFinished(() => service.stop())
  await eventually(async () => expect(await serviceState(folder)).toBe('current'))

  appendFileSync(folder.serviceLock, '-old')
  expect(await site.install()).toContain('restart the worker service')
  expect((await site.machine.try(['hook', 'status', site.root])).stdout).toContain('runs another release')
})

test.concurrent('a new hook folder takes over the settings, and the old one can then go', async (context) => {
  const site = await startSite(server, context)
  const [app, gone] = [site.create('app'), site.create('gone')]
  const install = ['hook', 'install', site.root, '--hook-dir']
  await site.machine.run([...install, site.hookDir, '--spool-only'], {
    ...site.login,
    REVTAP_LINE_STATS: 'true',
  })
  // This is how 0.1.0 noted an uninstall from one repository.
  await site.run('hook', 'uninstall', site.path('gone'))
  rmSync(join(site.path('gone'), 'revtap-policy.json'))
  await new HookFolder(site.hookDir).changeRoots((roots) => ({ ...roots, leftOut: [site.path('gone')] }))
  const config = async () => (await site.machine.rows(['hook', 'config', site.root]))[0]
  const before = await config()
  push(app, 'ada')

  const folder = join(site.base, 'new')
  const said = await site.run(...install, folder)
  expect(await config()).toEqual({ ...before, folder })
  expect(said).toContain(`and run:\n  rm -r '${site.hookDir}'`)
  rmSync(site.hookDir, { recursive: true })
  push(app, 'bob')
  push(gone, 'cy')
  await site.sync()
  expect(await site.updates()).toEqual(['app ada update refs/heads/main', 'app bob update refs/heads/main'])
})

test.concurrent("Gitea's template for new repositories moves to the new hook folder", async (context) => {
  const site = await startSite(server, context)
  site.create('app')
  const gitConfig = join(site.base, 'gitconfig')
  writeFileSync(gitConfig, '')
  await site.install('--host', 'gitea', '--git-config', gitConfig)
  site.hookDir = join(site.base, 'new')
  await site.install()
  expect(readFileSync(gitConfig, 'utf8').match(/(?<=templateDir = ").*(?=")/g)).toEqual([
    join(site.hookDir, 'template'),
  ])
})
