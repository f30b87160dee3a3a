// A git server that is apart from the revtap server: its saved address and token stay put.
import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { version } from '../../../package.json'
import { scratchFolder } from '../../support/folders.ts'
import { remoteAndWork } from '../../support/repo.ts'
import { Installation, startInstallation } from '../../support/server.ts'

let server, gitServer, url, remote, work, hookDir
const createToken = async (role, repos = null) => (await server.api('/v1/tokens', { role, repos })).token
const idOf = (token) => token.split('_')[1]
const config = async () => (await gitServer.rows(['hook', 'config', remote.path]))[0]
function fileWith(text) {
  const file = join(scratchFolder(), 'token')
  writeFileSync(file, text)
  return file
}

beforeAll(async () => {
  ;[server, gitServer, hookDir] = [await startInstallation(), new Installation(), scratchFolder()]
  ;({ remote, work } = remoteAndWork('shop'))
  url = server.read('collector.url')
  work.commit({ a: '1' })
  work.git('push -q origin main')
  await gitServer.run(
    ['hook', 'install', remote.path, '--hook-dir', hookDir, '--spool-only', '--no-backfill'],
    {
      REVTAP_URL: url,
      REVTAP_TOKEN: server.read('admin.token'),
    },
  )
})
afterAll(() => server.stop())

test('install finds the folder in use, and keeps its address beside a stray token file', async () => {
  await gitServer.run('token create --role ingest')
  await gitServer.run(['hook', 'install', remote.path, '--no-backfill'])
  expect(await config()).toMatchObject({ folder: hookDir, url, version, spool_only: true })
  expect(existsSync(join(gitServer.dataDir, 'hook/settings.json'))).toBe(true)
})

test('hook config changes the token, and saves nothing that does not work', async () => {
  const token = await createToken('ingest')
  await gitServer.run(['hook', 'config', remote.path, '--token-file', fileWith(`\ufeff${token}\r\n`)])
  const after = await config()
  expect(after).toMatchObject({ url, token_id: idOf(token) })
  expect(JSON.stringify(after)).not.toContain(token)

  for (const mistake of [
    ['--token-file', fileWith('rvt_unknown')],
    ['--token-file', fileWith(await createToken('read'))],
    ['--url', `${url}/elsewhere`],
  ])
    expect((await gitServer.try(['hook', 'config', remote.path, ...mistake])).code).not.toBe(0)
  expect(await config()).toEqual(after)
})

test('backfill uses the saved address and token, and verify the address', async () => {
  expect((await gitServer.run(['backfill', remote.path])).stderr).toContain('sent 1 commit')
  expect((await gitServer.try(['verify', remote.path])).code).not.toBe(0)
  const verified = await gitServer.run(['verify', join(remote.path, '..')], {
    REVTAP_TOKEN: await createToken('read'),
  })
  expect(verified.stderr).toContain('shop: no difference')
})

test('hook status finds a program that is gone, and a token that does not cover a repository', async () => {
  await gitServer.run([
    'hook',
    'config',
    remote.path,
    '--token-file',
    fileWith(await createToken('ingest', 'other/*')),
  ])
  rmSync(join(hookDir, 'revtap-hook.mjs'))
  expect((await gitServer.try(['hook', 'status', remote.path])).stdout).toMatch(
    /revtap-hook.mjs is missing[^]*token does not cover shop/,
  )
})

test('uninstalling the last repository says how to finish, once the spool is empty', async () => {
  const uninstall = async () => (await gitServer.run(['hook', 'uninstall', remote.path])).stderr
  expect(await uninstall()).toContain('its spool is not empty')
  const token = await createToken('ingest')
  await gitServer.run(['hook', 'config', '--token-file', fileWith(token)])
  expect(await uninstall()).toContain(`revtap token revoke ${idOf(token)}\n  rm -r '${hookDir}'`)
})
