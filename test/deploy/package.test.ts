// The package as users install it, from a tarball and from a git URL. It takes what is committed.
import { execFile } from 'node:child_process'
import { existsSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test, vi } from 'vitest'
import { scratchFolder } from '../support/folders.ts'
import { remoteAndWork } from '../support/repo.ts'
import { Installation } from '../support/server.ts'
import { describeWith } from '../support/needs.ts'
import { startWarehouse } from '../support/warehouse.ts'

const checkout = join(import.meta.dirname, '../..')
const run = (cwd, program, ...args) => promisify(execFile)(program, args, { cwd })

async function installGlobally(...args) {
  const prefix = scratchFolder()
  await run(
    prefix,
    'npm',
    'install',
    '--global',
    '--prefix',
    prefix,
    '--no-audit',
    '--prefer-offline',
    ...args,
  )
  const revtap = Object.assign(new Installation(), { program: join(prefix, 'bin/revtap'), migrated: false })
  onTestFinished(() => revtap.stop())
  return revtap
}

async function expectPushAnswerAndPage(revtap, env = {}) {
  const { url } = await revtap.serve([], env)
  const { remote, work } = remoteAndWork('shop')
  await revtap.run(['hook', 'install', remote.path])
  const commit = work.commit({ 'modA/a.txt': 'a', 'modB/b.txt': 'b' })
  work.git('push -q origin main')
  await revtap.settle()
  expect(await revtap.rows('query cross-component')).toMatchObject([{ commit }])
  expect(await (await fetch(url)).text()).toContain('src="app.js"')
  expect(await (await fetch(`${url}/app.js`)).text()).toContain('Most often changed together')
}

describeWith({ 'a git checkout': existsSync(join(checkout, '.git')) }, 'clone it')('the package', () => {
  const options = { timeout: 400_000 }

  test(
    'from a git URL, as the README says, takes a push to an answer, and serves the page',
    options,
    async () => {
      const readme = readFileSync(join(checkout, 'README.md'), 'utf8')
      const args = /^npm install --global (.*)/m.exec(readme)[1].split(' ')
      // npm 12 has this default.
      vi.stubEnv('npm_config_allow_git', 'none')
      onTestFinished(() => void vi.unstubAllEnvs())
      await expectPushAnswerAndPage(
        await installGlobally(...args.map((arg) => arg.replaceAll('"', '').replace('$PWD', checkout))),
      )
    },
  )

  test(
    'from npm pack, without the engine, asks for a ClickHouse server and works with one',
    options,
    async () => {
      // Packing builds, which must not happen in the folder that other tests run from.
      const clone = scratchFolder()
      await run(clone, 'git', 'clone', '-q', checkout, '.')
      symlinkSync(join(checkout, 'node_modules'), join(clone, 'node_modules'))
      const tarball = join(clone, (await run(clone, 'npm', 'pack', '--silent')).stdout.trim())
      const revtap = await installGlobally('--libc=none', tarball)

      expect(await revtap.try('serve --port 0', { REVTAP_CLICKHOUSE_BIN: '' })).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('the embedded engine is not installed: set REVTAP_CLICKHOUSE_URL'),
      })
      const clickhouse = await startWarehouse()
      onTestFinished(() => clickhouse.stop())
      await expectPushAnswerAndPage(revtap, { REVTAP_CLICKHOUSE_URL: clickhouse.url })
    },
  )
})
