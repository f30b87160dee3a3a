// Real Gitea, as an ordinary user, with the worker as a service.
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import getPort from 'get-port'
import { expect, onTestFinished, test } from 'vitest'
import { describeWith } from '../../support/needs.ts'
import { workRepo } from '../../support/repo.ts'
import { eventually, startInstallation } from '../../support/server.ts'
import { gitUser, otherUsers } from '../../support/users.ts'
import { counts, updates } from './support.ts'

const installed = join(import.meta.dirname, '../../../.cache/gitea/bin/gitea')
const password = 'for-tests-only'

async function startGitea(home) {
  const [port, program] = [await getPort({ host: '127.0.0.1' }), join(home, 'gitea')]
  copyFileSync(installed, program) // the checkout may be out of that user's reach
  const off = ['actions', 'mailer', 'federation', 'cron', 'cron.update_checker'].map(
    (name) => `[${name}]\nENABLED=false`,
  )
  const settings = [
    `[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT=${port}\nROOT_URL=http://127.0.0.1:${port}/\nDISABLE_SSH=true\nOFFLINE_MODE=true`,
    '[database]\nDB_TYPE=sqlite3\n[security]\nINSTALL_LOCK=true\n[picture]\nDISABLE_GRAVATAR=true\n[log]\nLEVEL=Error',
  ]
  mkdirSync(join(home, 'custom/conf'), { recursive: true })
  writeFileSync(join(home, 'custom/conf/app.ini'), [...settings, ...off].join('\n'))
  await promisify(execFile)('chown', ['-R', gitUser.name, home])
  const env = { PATH: process.env.PATH, HOME: home, USER: gitUser.name }
  const command = (...args) => [...gitUser.command([program, '-w', home, ...args]), { env, cwd: home }]
  await promisify(execFile)(...command('migrate'))
  for (const name of ['owner', 'dev']) {
    const user = [
      '--username',
      name,
      '--password',
      password,
      '--email',
      `${name}@example.com`,
      '--must-change-password=false',
    ]
    await promisify(execFile)(...command('admin', 'user', 'create', ...user))
  }
  const server = spawn(...command('web'))
  onTestFinished(() => (server.kill('SIGKILL'), once(server, 'close')))
  await eventually(async () => expect((await fetch(`http://127.0.0.1:${port}/api/healthz`)).ok).toBe(true))
  return {
    url: (user, repo) => `http://${user}:${password}@127.0.0.1:${port}/${repo}.git`,
    async api(user, request, body) {
      const [method, path] = request.split(' ')
      const headers = {
        authorization: `Basic ${btoa(`${user}:${password}`)}`,
        'content-type': 'application/json',
      }
      const answer = await fetch(`http://127.0.0.1:${port}/api/v1${path}`, {
        method,
        headers,
        body: JSON.stringify(body),
      })
      expect(answer.ok, `${request}: ${await answer.text()}`).toBe(true)
    },
  }
}

// conda-forge has no Gitea for Arm.
describeWith({ ...otherUsers, Gitea: existsSync(installed) || process.arch !== 'x64' })('Gitea', () => {
  test.runIf(existsSync(installed))('a push, a squash, a deleted branch, a fork and a rename', async () => {
    const home = gitUser.home()
    const [{ api, url }, revtap] = await Promise.all([
      startGitea(home),
      startInstallation({ REVTAP_HOOK_DIR: join(home, 'revtap') }),
    ])
    onTestFinished(() => revtap.stop())
    const [repos, gitConfig] = [join(home, 'data/gitea-repositories'), join(home, 'data/home/.gitconfig')]
    await api('owner', 'POST /user/repos', { name: 'Old', auto_init: true })
    const before = readFileSync(gitConfig, 'utf8')
    await revtap.run(['hook', 'install', repos])
    expect((await revtap.try(['hook', 'status', repos])).stdout).toContain('no worker runs')

    // This repository is made after the install, and pushed to before any sync.
    await api('owner', 'POST /user/repos', { name: 'App', default_branch: 'main' })
    await api('owner', 'PUT /repos/owner/App/collaborators/dev', { permission: 'write' })
    const work = workRepo()
    const push = (user, repo, refs) =>
      promisify(execFile)('git', ['-C', work.path, 'push', url(user, repo), refs])
    work.commit({ 'a/one': '1' })
    await push('owner', 'OWNER/app', 'main')
    revtap.spawn('hook worker --sync-seconds 1')
    await api('owner', 'POST /repos/owner/App/branch_protections', { rule_name: 'main', enable_push: false })
    work.commit({ 'a/two': '2' })
    work.commit({ 'b/three': '3' })
    await expect(push('dev', 'owner/App', 'main')).rejects.toThrow(/protected branch/)
    await push('dev', 'owner/App', 'main:feature')
    await eventually(() =>
      api('dev', 'POST /repos/owner/App/pulls', { head: 'feature', base: 'main', title: 'Both' }),
    )
    await eventually(() => api('owner', 'POST /repos/owner/App/pulls/1/merge', { Do: 'squash' }))
    await api('owner', 'DELETE /repos/owner/App/branches/feature')
    await api('dev', 'POST /repos/owner/App/forks', {})
    await api('owner', 'PATCH /repos/owner/App', { name: 'Shop' })

    await eventually(async () => {
      expect(await counts(revtap)).toEqual({ 'owner/old': [1, 0], 'owner/shop': [0, 4], 'dev/app': [2, 0] })
      expect((await updates(revtap)).filter((line) => !line.includes('refs/pull/'))).toEqual([
        'owner/shop owner create refs/heads/main',
        'owner/shop dev create refs/heads/feature',
        'owner/shop owner update refs/heads/main',
        'owner/shop - delete refs/heads/feature',
      ])
    })
    expect(await revtap.rows('query cross-component')).toMatchObject([
      { subject: 'Both (#1)' },
      { subject: 'Both (#1)' },
    ])

    await api('owner', 'POST /user/repos', { name: 'App', default_branch: 'main' })
    await push('owner', 'owner/App', 'main~2:refs/heads/main')
    await revtap.settle()
    expect(await counts(revtap, 'owner/%p')).toEqual({ 'owner/app': [0, 1], 'owner/shop': [0, 4] })
    await revtap.run(['hook', 'status', repos])
    await revtap.run(['hook', 'uninstall', repos])
    expect(readFileSync(gitConfig, 'utf8')).toBe(before)
  })
})
