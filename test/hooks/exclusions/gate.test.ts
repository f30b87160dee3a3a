// What is excluded never leaves the git server. Each test looks at the bytes of every request that was made.
import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { gitHost } from '../../support/git-http.ts'
import { TestRepo } from '../../support/repo.ts'
import { Installation, startInstallation } from '../../support/server.ts'
import { startSite } from '../site.ts'

let server
beforeAll(async () => void (server = await startInstallation()))
afterAll(() => server.stop())

/** A site with the repositories `app` and `secret/vault`, of which the second is excluded. */
async function withVault(context, ...flags) {
  const site = await startSite(server, context)
  const [app, vault] = [site.create('app'), site.create('secret/vault')]
  const said = await site.install('--exclude-repo', `${site.team}/secret/*`, ...flags)
  return { site, app, vault, said, leaks: (...more) => site.sent('vault', vault.first, ...more) }
}

test.concurrent(
  'an install with a new hook folder keeps the exclusions, also after an uninstall',
  async (context) => {
    const { site, leaks } = await withVault(context)
    await site.run('hook', 'uninstall', site.root)
    rmSync(site.hookDir, { recursive: true })
    site.create('secret/later')
    site.hookDir = join(site.base, 'other')
    expect(await site.install()).toContain('matches 2 repositories')
    expect([await site.repos(), leaks('later')]).toEqual([['app'], []])
  },
)

test.concurrent(
  'backfill and verify --repair leave it out, by whatever path and with no --hook-dir',
  async (context) => {
    const { site, leaks } = await withVault(context)
    rmSync(join(site.machine.dataDir, 'hook'), { force: true })
    site.create('secret/later')
    const sources = [
      site.path('secret/vault'),
      dirname(site.path('secret/later')),
      `file://${site.path('secret/vault')}`,
    ]
    for (const source of sources) expect(await site.asAdmin('backfill', source)).toContain('left out')
    expect(await site.asAdmin('verify', '--repair', site.base)).toMatch(
      /vault.git: left out[^]*app: no difference/,
    )
    expect(leaks('later')).toEqual([])
  },
)

test.concurrent(
  'a pattern that is given to one command holds for a path typed from another level',
  async (context) => {
    const site = await startSite(server, context)
    site.create('secret/vault')
    const byUrl = [`${site.login.REVTAP_URL}/git/secret/vault.git`, '--name', 'another']
    for (const source of [[site.path('secret/vault')], byUrl])
      expect(await site.asAdmin('backfill', ...source, '--exclude-repo', 'secret/*')).toContain('left out')
    expect(site.sent('vault')).toEqual([])
  },
)

test.concurrent('it stays excluded when it is moved, until it is lifted by name', async (context) => {
  const { site, vault, leaks } = await withVault(context)
  renameSync(site.path('secret/vault'), site.path('open'))
  await site.sync()
  await site.install()
  expect(leaks('open')).toEqual([])

  expect(await site.install('--include-repo', `${site.team}/open`)).toContain('open.git: no longer excluded')
  expect([await site.repos(), site.sent(vault.first)]).toEqual([['app', 'open'], [vault.first]])
})

test.concurrent('forks are held back and listed, and a fork of what is public is not', async (context) => {
  const { site, app, vault, leaks } = await withVault(context)
  // The excluded repository also holds the public one's history.
  app.git(['push', '-q', site.path('secret/vault'), 'main:upstream'])
  for (const [from, to] of [
    ['secret/vault', 'fork1'],
    ['fork1', 'fork2'],
    ['app', 'honest'],
  ])
    site.clone(from, to)
  TestRepo.init(site.path('fork3'), '--bare')
  expect(await site.asAdmin('backfill', vault.path)).toContain('it is a fork')
  await site.install()
  vault.git(['push', '-q', site.path('fork3'), 'main'])
  await site.sync()
  for (const name of ['secret/vault', 'fork1', 'fork2', 'fork3']) {
    const { stderr } = await site.machine.try(['hook', 'status', site.path(name)])
    expect(stderr).toContain(`${name}.git: left out`)
    rmSync(site.path(name), { recursive: true })
  }
  // Its commits are still known once every repository that held them is gone.
  vault.git(['clone', '-q', '--bare', '.', site.path('fork4')])
  await site.install()
  expect([await site.repos(), leaks('fork1', 'fork2', 'fork4')]).toEqual([['app', 'honest'], []])

  const said = await site.install('--no-exclude')
  expect(said).toContain(`lifted --exclude-repo "${site.team}/secret/*"`)
  expect(said).toContain('fork4.git: no longer excluded')
  expect(await site.repos()).toEqual(['app', 'fork4', 'honest'])
})

test.concurrent(
  "an excluded branch's commits stay home on any other ref, until a branch has them",
  async (context) => {
    const site = await startSite(server, context)
    const app = site.create('app')
    await site.machine.run(['hook', 'install', site.root, '--spool-only', '--exclude-ref', 'embargo/*'], {
      ...site.login,
      REVTAP_COMMIT_REFS: 'refs/merge-requests/',
    })
    const innocent = app.commit({ innocent: '1' })
    app.git('push -q origin HEAD:refs/merge-requests/1/head HEAD:refs/merge-requests/2/head')
    app.git(`reset -q --hard ${app.first}`)
    const fix = app.commit({ 'cve.c': 'the fix' })
    app.git('push -q origin HEAD:refs/heads/embargo/x')
    app.git('push -q -f origin HEAD:refs/merge-requests/2/head HEAD:refs/merge-requests/3/head')
    const onTop = app.commit({ review: '1' })
    app.git('push -q origin HEAD:refs/merge-requests/3/merge :refs/heads/embargo/x')
    await site.sync()
    const mirror = join(site.base, 'mirror.git')
    app.git(['clone', '-q', '--mirror', site.path('app'), mirror])
    await site.asAdmin('backfill', site.root, '--full')
    await site.asAdmin('backfill', mirror, '--name', `mirror-of-${site.team}`)
    await site.asAdmin('verify', '--repair', site.root)
    const secrets = ['embargo', 'cve.c', fix, onTop, app.git(`rev-parse ${fix}:cve.c`)]
    expect(site.sent(...secrets, innocent)).toEqual([innocent])

    app.git(`push -q origin ${fix}:refs/heads/main`)
    await site.sync()
    expect(await site.column('path', 'file_changes', 'ORDER BY path')).toEqual([
      'app',
      'cve.c',
      'innocent',
      'review',
    ])
  },
)

test.concurrent("a working clone's copy of an excluded branch stays home", async (context) => {
  const site = await startSite(server, context)
  const app = site.create('app')
  const fix = app.commit({ 'cve.c': 'the fix' })
  app.git('push -q origin HEAD:refs/heads/embargo/x')
  app.git(`reset -q --hard ${app.first}`)
  const backfill = (name, ...flags) =>
    site.machine.run(['backfill', app.path, '--name', `${site.team}/${name}`, ...flags], {
      ...site.login,
      REVTAP_COMMIT_REFS: 'refs/remotes/',
    })
  await backfill('given', '--exclude-ref', 'embargo/*')
  await site.install('--exclude-ref', 'refs/heads/embargo/*')
  await backfill('inherited')
  expect([await site.repos(), site.sent('embargo', 'cve.c', fix)]).toEqual([
    ['app', 'given', 'inherited'],
    [],
  ])
})

test.concurrent(
  'a pattern matches a full path and the current name, and one that matches nothing says so',
  async (context) => {
    const site = await startSite(server, context)
    const [early, late] = [site.create('early'), site.create('late')]
    await site.install()
    const rename = (name) =>
      server.api('/v1/repos/rename', { name: `${site.team}/${name}`, to: `${site.team}/hush/${name}` })
    await rename('early')
    site.create('vault')
    const said = await site.install(
      ...[site.path('vault'), `${site.team}/hush/*`, 'typo'].flatMap((glob) => ['--exclude-repo', glob]),
    )
    expect(said).toContain(`"${site.path('vault')}" matches 1 repository`)
    expect(said).toContain(`hush/*" matches 1 repository: ${site.team}/early`)
    expect(said).toContain('"typo" matches nothing here yet')

    await rename('late')
    for (const work of [early, late])
      work.git(`push -q origin ${work.commit({ afterwards: work.path })}:main`)
    // While the server cannot say what a repository is called now, its events wait.
    site.down = '/v1/repos/lookup'
    await expect(site.sync()).rejects.toThrow('safe in the spool')
    site.down = undefined
    await site.sync()
    expect(site.sent('vault', 'afterwards')).toEqual([])
    expect((await site.machine.rows(['hook', 'config', site.root]))[0].excluded).toEqual(
      ['early', 'late', 'vault'].map(site.path),
    )
  },
)

test.concurrent.for(['a move', 'an uninstall'])(
  'the patterns that 0.1.0 saved outlast %s',
  async (step, context) => {
    const { site, leaks } = await withVault(context)
    // 0.1.0 kept them only in the hook's settings.
    for (const file of readdirSync(site.root, { recursive: true }))
      if (file.endsWith('revtap-policy.json')) rmSync(join(site.root, file))
    rmSync(join(site.hookDir, 'excluded'), { recursive: true })
    const { version, ...settings } = JSON.parse(readFileSync(join(site.hookDir, 'settings.json'), 'utf8'))
    writeFileSync(join(site.hookDir, 'settings.json'), JSON.stringify(settings))

    site.clone('secret/vault', 'fork')
    expect(await site.asAdmin('backfill', site.path('secret/vault'))).toContain('left out')
    expect((await site.machine.try(['hook', 'status', site.root])).stdout).toContain('of another release')
    await expect(site.run('hook', 'config', site.root, '--exclude-repo', 'app')).rejects.toThrow(
      'another release',
    )
    if (step === 'an uninstall') {
      await site.run('hook', 'uninstall', site.root)
      rmSync(site.hookDir, { recursive: true })
    }
    site.hookDir = join(site.base, 'other')
    await site.install()
    expect([await site.repos(), leaks('fork')]).toEqual([['app'], []])
  },
)

test.concurrent(
  '--no-backfill, a withheld .mailmap and an uninstall outlast the next install',
  async (context) => {
    const site = await startSite(server, context)
    const [app, gone] = [
      site.create('app', {
        '.mailmap': 'Hidden Name <a@example.com>',
        '.gitattributes': 'unsent/** linguist-generated',
        old: '1',
      }),
      site.create('gone'),
    ]
    await site.machine.run(['hook', 'install', site.root, '--spool-only', '--no-backfill'], {
      ...site.login,
      REVTAP_SEND_MAILMAP: 'false',
    })
    await site.run('hook', 'uninstall', site.path('gone'))
    gone.git(`push -q origin ${gone.commit({ afterwards: '1' })}:main`)
    site.create('later', { older: '1' })
    expect(await site.install()).toContain('the hook was uninstalled from it')
    app.git(`push -q origin ${app.commit({ new: '1' })}:main`)
    await site.sync()
    expect([
      await site.column('path', 'file_changes'),
      site.sent('Hidden Name', 'unsent', 'afterwards'),
    ]).toEqual([['new'], []])

    await site.install('--backfill', site.path('gone'))
    expect(await site.repos()).toEqual(['app', 'gone', 'later'])
  },
)

/** Serves a site's repositories over HTTP, and runs commands on another machine. */
async function fromAfar(site, { onTestFinished }) {
  const { host, stop } = await gitHost(site.root, 'pw')
  onTestFinished(stop)
  const url = (name) => `http://user:pw@${host}/${site.team}/${name}.git`
  const machine = new Installation(site.login)
  return { url, afar: (...args) => machine.try(args) }
}

test.concurrent(
  'what cannot read the exclusions sends nothing into a repository that has some',
  async (context) => {
    const site = await startSite(server, context)
    const [app, late] = [site.create('app'), site.create('late')]
    const embargoed = app.commit({ fix: site.team })
    app.git('push -q origin HEAD:refs/heads/embargo/x')
    await site.install('--exclude-ref', 'embargo/*')
    const { url, afar } = await fromAfar(site, context)
    const clone = join(site.base, 'clone')
    app.git(['clone', '-q', '--bare', site.path('app'), clone])
    new TestRepo(clone).git(['remote', 'set-url', 'origin', url('app')])
    const refused = {
      code: 1,
      stderr: expect.stringContaining('has exclusions, which cannot be read from here'),
    }
    for (const command of [
      ['backfill', url('app')],
      ['backfill', clone, '--name', `${site.team}/app`],
      ['verify', '--repair', url('app')],
    ])
      expect(await afar(...command)).toMatchObject(refused)
    // Beside the hook's folder, a URL follows the rules of the repository that the folder serves.
    await site.asAdmin('backfill', url('app'), '--full', '--hook-dir', site.hookDir)
    expect(
      await afar('backfill', `file://${site.path('app')}`, '--name', `${site.team}/app`, '--full'),
    ).toMatchObject({ code: 0 })
    expect(site.sent('embargo', embargoed)).toEqual([])
    expect(await afar('verify', url('app'))).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('listed as missing'),
    })

    await site.run(
      'hook',
      'config',
      site.root,
      '--include-ref',
      'embargo/*',
      '--exclude-repo',
      site.path('late'),
    )
    late.git(`push -q origin ${late.commit({ afterwards: site.team })}:main`)
    await site.sync()
    expect([await afar('backfill', url('app')), await afar('backfill', url('late'))]).toMatchObject([
      { code: 0 },
      refused,
    ])
    expect(await site.asAdmin('backfill', url('late'), '--hook-dir', site.hookDir)).toContain('left out')
    expect(site.sent('afterwards')).toEqual([])
  },
)

test.concurrent('nor does it send that repository under another name', async (context) => {
  const site = await startSite(server, context)
  const app = site.create('app')
  const embargoed = app.commit({ fix: site.team })
  app.git('push -q origin HEAD:refs/heads/embargo/x')
  await site.install('--exclude-ref', 'embargo/*')
  const { url, afar } = await fromAfar(site, context)
  const name = ['--name', `${site.team}/copy`]
  expect(await afar('backfill', url('app'), ...name)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`"${site.team}/app" has exclusions`),
  })
  expect(site.sent('embargo', embargoed)).toEqual([])

  site.create('unrelated')
  expect([
    await afar('backfill', url('unrelated'), '--name', `${site.team}/other`),
    await afar('backfill', url('app'), ...name, '--separate'),
  ]).toMatchObject([{ code: 0 }, { code: 0 }])
})

test.concurrent(
  'the flag does not name a repository that was excluded before the server heard of it',
  async (context) => {
    const site = await startSite(server, context)
    site.create('app')
    await site.install()
    site.create('vault')
    site.down = '/'
    await site.sync().catch(() => {})
    expect(readdirSync(site.path('vault'))).toContain('revtap')
    await site.run(
      'hook',
      'config',
      site.root,
      '--exclude-ref',
      'embargo/*',
      '--exclude-repo',
      site.path('vault'),
    )
    site.forgetSent()
    site.down = undefined
    await site.sync()
    expect(site.sent('vault', 'exclusions')).toEqual(['exclusions'])
  },
)

test.concurrent('verify takes a URL, and repairs from it', async (context) => {
  const site = await startSite(server, context)
  const app = site.create('app')
  app.git('push -q origin main:refs/notes/unfetched')
  await site.asAdmin('backfill', site.path('app'), '--name', `${site.team}/app`)
  const { url, afar } = await fromAfar(site, context)
  expect(await afar('verify', url('app'))).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('no difference in 1 ref'),
  })
  const added = app.commit({ more: site.team })
  app.git('push -q origin main')
  expect(await afar('verify', url('app'))).toMatchObject({ code: 1, stdout: expect.stringContaining(added) })
  expect(await afar('verify', url('app'), '--repair')).toMatchObject({
    code: 0,
    stderr: expect.not.stringContaining(':pw'),
  })
})
