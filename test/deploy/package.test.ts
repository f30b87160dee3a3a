// The package as users install it, from a tarball and from a git URL. It takes what is committed.
import { execFile } from 'node:child_process'
import { existsSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { scratchFolder } from '../support/folders.ts'
import { remoteAndWork } from '../support/repo.ts'
import { Installation } from '../support/server.ts'
import { describeWith } from '../support/needs.ts'

const checkout = join(import.meta.dirname, '../..')
const run = (cwd, program, ...args) => promisify(execFile)(program, args, { cwd })

const sources = {
  // Packing builds, which must not happen in the folder that other tests run from.
  async 'npm pack'() {
    const clone = scratchFolder()
    await run(clone, 'git', 'clone', '-q', checkout, '.')
    symlinkSync(join(checkout, 'node_modules'), join(clone, 'node_modules'))
    return join(clone, (await run(clone, 'npm', 'pack', '--silent')).stdout.trim())
  },
  'a git URL': async () => `git+file://${checkout}`,
}

describeWith({ 'a git checkout': existsSync(join(checkout, '.git')) }, 'clone it')('the package', () => {
  test.each(Object.keys(sources))(
    'from %s takes a push to an answer, and serves the page',
    { timeout: 400_000 },
    async (source) => {
      const folder = scratchFolder()
      writeFileSync(join(folder, 'package.json'), '{}')
      await run(folder, 'npm', 'install', '--no-audit', '--prefer-offline', await sources[source]())
      const revtap = Object.assign(new Installation(), { program: join(folder, 'node_modules/.bin/revtap') })
      onTestFinished(() => revtap.stop())
      const { url } = await revtap.serve()
      const { remote, work } = remoteAndWork('shop')
      await revtap.run(['hook', 'install', remote.path])
      const commit = work.commit({ 'modA/a.txt': 'a', 'modB/b.txt': 'b' })
      work.git('push -q origin main')
      await revtap.settle()
      expect(await revtap.rows('query cross-component')).toMatchObject([{ commit }])
      expect(await (await fetch(url)).text()).toContain('src="app.js"')
      expect(await (await fetch(`${url}/app.js`)).text()).toContain('Cross-component explorer')
    },
  )
})
