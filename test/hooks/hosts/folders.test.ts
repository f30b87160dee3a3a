// Folders of repositories: those made later, shared hooks, exclusions, and what `hook status` finds.
import { execFileSync } from 'node:child_process'
import {
  chmodSync,
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { userInfo } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest'
import { scratchFolder } from '../../support/folders.ts'
import { gits, isRecent } from '../../support/gits.ts'
import { TestRepo, workRepo } from '../../support/repo.ts'
import { eventually, program, startInstallation } from '../../support/server.ts'
import { counts, notingHook, ran, snapshot, updates } from './support.ts'

const me = userInfo().username
let revtap, root, work
beforeAll(async () => void (revtap = await startInstallation()))
beforeEach(async () => {
  await revtap.clear()
  ;[root, work] = [scratchFolder(), workRepo()]
  work.commit({ first: '1' })
})
afterAll(() => revtap.stop())

const bare = (name, ...flags) => TestRepo.init(join(root, `${name}.git`), '--bare', ...flags)
function push(name, refs = 'main', env = {}) {
  work.commit({ file: String(Math.random()) })
  work.git(['push', '-q', join(root, `${name}.git`), ...refs.split(' ')], { env })
}
const findings = async (path = root) => {
  const { code, stdout } = await revtap.try(['hook', 'status', path, '--format', 'json'])
  const found = JSON.parse(stdout).map(({ finding }) => finding)
  expect(code).toBe(found.length > 0 ? 1 : 0)
  return found.join('\n')
}

// This comes first, so that no other test has made the server hear of a git host.
test('the single file works by itself, with a bare PATH, and after the package is gone', async () => {
  const file = join(scratchFolder(), 'revtap-hook.mjs')
  copyFileSync(join(program, '../revtap-hook.mjs'), file)
  expect(readFileSync(file, 'utf8')).not.toMatch(/kafkajs|@clickhouse|["']fastify["']/)
  const remote = bare('alone')
  push('alone')
  const run = (...args) =>
    execFileSync(process.execPath, [file, ...args, remote.path], { env: revtap.env, stdio: 'pipe' })
  for (const command of [['hook', 'install'], ['hook', 'status'], ['hook', 'sync'], ['backfill'], ['verify']])
    run(...command)
  rmSync(file)

  remote.git('update-ref refs/heads/old main~1')
  const input = `${'0'.repeat(40)} ${remote.git('rev-parse old')} refs/heads/old\n`
  execFileSync('hooks/post-receive', { cwd: remote.path, input, env: { PATH: '/nonexistent', GIT_DIR: '.' } })
  await eventually(async () => expect(await updates(revtap)).toEqual([`alone ${me} create refs/heads/old`]))
  const metrics = await fetch(`${revtap.read('api.url')}/metrics`, {
    headers: { authorization: `Bearer ${revtap.read('admin.token')}` },
  })
  expect(await metrics.text()).toMatch(/revtap_git_host_last_heard_timestamp_seconds\{host="[^(]/)
})

test('repositories made later are covered, a rename keeps the history, and the old name starts empty', async () => {
  bare('team/app', '--template=')
  const before = snapshot(root)
  const { stdout } = await revtap.run(['hook', 'install', root, '--dry-run'])
  expect(stdout).toContain(`would write the launcher ${root}/team/app.git/hooks/post-receive`)
  expect([snapshot(root), existsSync(join(revtap.dataDir, 'hook'))]).toEqual([before, false])
  await revtap.run(['hook', 'install', root])
  await revtap.run(['hook', 'uninstall', root])
  expect(snapshot(root)).toEqual(before)

  await revtap.run(['hook', 'install', root])
  const installed = snapshot(root)
  await revtap.run(['hook', 'install', root])
  expect(snapshot(root)).toEqual(installed)
  push('team/app')
  work.git(['clone', '-q', '--bare', join(root, 'team/app.git'), join(root, 'fork.git')])
  expect(await findings()).toBe('it is new, and has no hook yet')

  // The last push before the rename is still spooled when the folder moves.
  await revtap.run(['hook', 'install', join(root, 'team/app.git'), '--spool-only'])
  for (const pid of revtap.workers()) process.kill(pid)
  await eventually(() => expect(revtap.workers()).toEqual([]))
  push('team/app')
  renameSync(join(root, 'team/app.git'), join(root, 'team/shop.git'))
  expect(await findings()).toContain('no worker runs, and the launcher only spools')
  revtap.spawn('hook worker --sync-seconds 1')
  await eventually(async () => expect(await counts(revtap)).toEqual({ 'team/shop': [0, 3], fork: [2, 0] }))

  bare('team/app')
  await eventually(() => expect(existsSync(join(root, 'team/app.git/revtap/ledger.json'))).toBe(true))
  push('team/app', 'main~3:refs/heads/main')
  push('fork')
  await revtap.settle()
  expect(await counts(revtap)).toEqual({ 'team/shop': [0, 3], 'team/app': [0, 1], fork: [2, 3] })
  expect(await findings()).toBe('')

  await revtap.run(['hook', 'uninstall', join(root, 'fork.git')])
  await revtap.run(['hook', 'sync', root])
  expect(existsSync(join(root, 'fork.git/revtap'))).toBe(false)
})

test('an idle sync runs no git, and still sees each kind of change', async () => {
  const remote = bare('idle')
  push('idle', 'main main:deep/er/branch')
  await revtap.run(['hook', 'install', root])
  const noGit = { PATH: scratchFolder() }
  const sync = (env) => revtap.try(['hook', 'sync', root], env)
  for (const change of [
    'update-ref refs/heads/deep/er/branch main~1',
    'symbolic-ref HEAD refs/heads/deep/er/branch',
  ]) {
    await eventually(async () =>
      expect([await sync(), await sync(noGit)]).toMatchObject([{ code: 0 }, { code: 0 }]),
    )
    remote.git(change)
    expect((await sync(noGit)).stderr).toContain('cannot run git')
  }
  await sync()
  expect((await revtap.run(['verify', remote.path])).stderr).toContain('no difference')
})

test('a core.hooksPath keeps its hook, records only what was installed, and comes back as it was', async () => {
  const hooks = join(scratchFolder(), 'hooks')
  mkdirSync(hooks)
  writeFileSync(join(hooks, 'post-receive'), notingHook('shared'), { mode: 0o755 })
  const [one, two, other] = ['one', 'two', 'other'].map((name) => bare(name))
  for (const repo of [one, two, other]) repo.git(['config', 'core.hooksPath', hooks])
  const before = [snapshot(root), snapshot(join(hooks, '..'))]

  await revtap.run(['hook', 'install', one.path, two.path])
  for (const name of ['one', 'other']) push(name)
  await revtap.run(['hook', 'uninstall', one.path])
  for (const name of ['one', 'two']) push(name)
  await revtap.settle()
  expect(await updates(revtap)).toEqual([
    `one ${me} create refs/heads/main`,
    `two ${me} create refs/heads/main`,
  ])
  expect([one, two, other].map(({ path }) => ran(path).length)).toEqual([2, 1, 1])
  await revtap.run(['hook', 'uninstall', two.path])
  expect([snapshot(root), snapshot(join(hooks, '..'))]).toEqual(before)
})

test.each(gits)('a server-wide hook on git $version', async (git) => {
  const config = join(scratchFolder(), 'gitconfig')
  writeFileSync(config, '[core]\n\tcompression = 1 # caf\xe9, and no last newline', 'latin1')
  const env = { PATH: git.PATH, GIT_CONFIG_GLOBAL: config }
  const ownEnv = revtap.env
  revtap.env = { ...ownEnv, ...env }
  onTestFinished(() => void (revtap.env = ownEnv))
  const names = ['old', 'new', 'copy'].map((name) => `${name}-${git.version}`)
  const old = bare(names[0])
  writeFileSync(join(old.path, 'hooks/post-receive'), notingHook('own'), { mode: 0o755 })
  const before = [snapshot(root), snapshot(config)]
  await revtap.run(['hook', 'install', old.path])
  const copy = join(scratchFolder(), 'copy')
  cpSync(old.path, copy, { recursive: true })

  const install = await revtap.try(['hook', 'install', root, '--server-wide', '--git-config', config])
  if (!isRecent(git))
    return expect(install).toMatchObject({ code: 2, stderr: expect.stringContaining('needs git 2.54') })
  await revtap.run(['hook', 'install', root])
  bare(names[1])
  renameSync(copy, join(root, `${names[2]}.git`)) // with a launcher of its own
  for (const name of names) push(name, 'main', env)
  await revtap.settle()
  expect(await updates(revtap)).toEqual(names.map((name) => `${name} ${me} create refs/heads/main`))
  expect([ran(old.path), await findings()]).toEqual([['own refs/heads/main'], ''])

  for (const name of names.slice(1)) rmSync(join(root, `${name}.git`), { recursive: true })
  await revtap.run(['hook', 'uninstall', root])
  expect([snapshot(root), snapshot(config)]).toEqual(before)
})

test('what is left out by pattern is never sent, by any command or later install', async () => {
  for (const name of ['app', 'secret/plans']) push((bare(name), name), 'main~1:refs/heads/main main:wip/old')
  await revtap.run(['hook', 'install', root, '--exclude-repo', 'secret/*', '--exclude-ref', 'wip/*'])
  await revtap.run(['hook', 'install', root])
  push('app', 'main:wip/new main~2:refs/heads/kept')
  push((bare('secret/later'), 'secret/later'))
  await revtap.run(['hook', 'sync', root])
  expect((await revtap.run(['backfill', root, '--full'])).stderr).toContain('left out, as secret/plans')
  await revtap.run(['verify', join(root, 'app.git')])
  expect(await updates(revtap)).toEqual([`app ${me} create refs/heads/kept`])
  expect(await counts(revtap)).toEqual({ app: [1, 1] })
  expect(await revtap.column('SELECT ref FROM refs ORDER BY ref')).toEqual([
    'refs/heads/kept',
    'refs/heads/main',
  ])
  expect(await findings()).toBe('')
})

test('GitLab, by its documented layout and variables', async () => {
  const hooksPath = scratchFolder()
  mkdirSync(join(hooksPath, 'post-receive.d'))
  writeFileSync(join(hooksPath, 'post-receive.d/other'), notingHook('other'), { mode: 0o755 })
  const gitaly = `#!/bin/sh\ninput=$(cat)\nfor hook in ${hooksPath}/post-receive.d/*; do
    echo "$input" | env -i GIT_DIR="$PWD" GL_USERNAME=dev GL_PROJECT_PATH="$PROJECT" "$hook"; done\n`
  const [listed, unlisted] = ['@hashed/aa/bb/aabb', '@hashed/cc/dd/ccdd']
  for (const path of [listed, unlisted]) {
    const repo = bare(path)
    push(path)
    writeFileSync(join(repo.path, 'hooks/post-receive'), gitaly, { mode: 0o755 })
  }
  const before = [snapshot(root), snapshot(hooksPath)]
  const list = join(scratchFolder(), 'projects.csv')
  writeFileSync(list, `${root}/${listed}.git,group/listed\n`)

  expect((await revtap.try(['hook', 'install', root])).stderr).toContain('--hooks-path')
  expect((await revtap.try(['backfill', root])).stderr).toContain('--from-list')
  await revtap.run(['backfill', join(root, `${unlisted}.git`), '--name', 'group/unlisted'])
  await revtap.run(['hook', 'install', root, '--hooks-path', hooksPath, '--from-list', list])
  push(listed, 'main', { PROJECT: 'group/listed' })
  push(unlisted, 'main', { PROJECT: 'group/unlisted' })
  push(listed, 'main', { PROJECT: 'moved/listed' })
  await revtap.settle()
  expect(await counts(revtap)).toEqual({ 'moved/listed': [2, 4], 'group/unlisted': [3, 2] })
  expect(await revtap.column('SELECT DISTINCT pusher FROM ref_updates')).toEqual(['dev'])
  expect([ran(join(root, `${listed}.git`)).length, await findings()]).toEqual([2, ''])
  await revtap.run(['hook', 'uninstall', root])
  expect([snapshot(root), snapshot(hooksPath)]).toEqual(before)
})

// This comes last, as it stops the server.
test('hook status names what admins get wrong, and installing again mends it', async () => {
  const remote = bare('checked')
  const [hook, folder] = [join(remote.path, 'hooks/post-receive'), join(revtap.dataDir, 'hook')]
  const changeSettings = (changes) => {
    const settings = JSON.parse(revtap.read('hook/settings.json'))
    writeFileSync(join(folder, 'settings.json'), JSON.stringify({ ...settings, ...changes }))
  }
  const mistakes = {
    'it has no hook': () => {},
    'is not executable': () => chmodSync(hook, 0o644),
    'another hook has replaced the launcher': () => writeFileSync(hook, notingHook('new')),
    'its launcher is masked': () => remote.git(['config', 'core.hooksPath', scratchFolder()]),
    'cannot write to the spool': () => rmSync(join(folder, 'spool/pushes'), { recursive: true }),
    'Node 20.19 or later is neither': () => changeSettings({ node: '/bin/false' }),
    "refuses the hook's token": () => changeSettings({ token: 'revoked' }),
  }
  for (const [finding, make] of Object.entries(mistakes)) {
    make()
    expect(await findings()).toContain(finding)
    await revtap.run(['hook', 'install', remote.path])
    expect(await findings()).toBe('')
  }

  await revtap.servers[0].stop()
  push('checked')
  writeFileSync(join(folder, 'spool/events/1700000000.000-a-1.batches1'), 'old')
  await eventually(async () =>
    expect(await findings()).toMatch(
      /cannot reach revtap[^]*the spool is growing[^]*sending events has failed since/,
    ),
  )
})
