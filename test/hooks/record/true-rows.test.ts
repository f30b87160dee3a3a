// Each push is one row, with its true pusher, on the repository that it was pushed to.
import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { userInfo } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { TestRepo } from '../../support/repo.ts'
import { startInstallation } from '../../support/server.ts'
import { startSite } from '../site.ts'

let server
beforeAll(async () => void (server = await startInstallation()))
afterAll(() => server.stop())

const me = userInfo().username
const push = (work, refs, env) => work.git(`push -q origin ${refs}`, { env })
const pushersOfCommits = (site) =>
  site.column(
    `concat(trimRight(message, '\n'), ' ', pusher)`,
    'commits JOIN ref_updates USING (repo, push_id)',
    'ORDER BY 1',
  )

test.concurrent(
  "on plain git, other hosts' variables name neither the pusher nor the repository",
  async (context) => {
    const site = await startSite(server, context)
    const work = site.create('app')
    await site.install()
    const forged = {
      GL_USER: 'x',
      GL_USERNAME: 'x',
      GITEA_PUSHER_NAME: 'x',
      GITEA_DEPLOY_KEY_ID: '1',
      GL_PROJECT_PATH: 'x',
    }
    push(work, 'main:a', forged)
    push(work, 'main:b', { ...forged, REMOTE_USER: 'ada' })
    await site.sync()
    expect(await site.updates()).toEqual([`app ${me} create refs/heads/a`, 'app ada create refs/heads/b'])
  },
)

test.concurrent(
  "a slow hook's row replaces the one that a sync made, also where the sync saw the sum of two",
  async (context) => {
    const site = await startSite(server, context)
    const work = site.create('app')
    await site.install()
    const [pushes, held] = [join(site.hookDir, 'spool/pushes'), join(site.base, 'held')]
    for (const [user, ref] of [
      ['ada', 'main'],
      ['bob', 'main'],
      ['cy', 'side'],
    ]) {
      work.commit({ [user]: '1' }, `by-${user}`)
      push(work, `main:${ref}`, { REMOTE_USER: user })
    }
    renameSync(pushes, held)
    mkdirSync(pushes)
    await site.sync()
    expect(await site.updates()).toEqual(['app - update refs/heads/main', 'app - create refs/heads/side'])

    // Another push overtakes them, and their hooks run after that.
    work.commit({ dee: '1' }, 'by-dee')
    push(work, 'main', { REMOTE_USER: 'dee' })
    for (const [index, name] of readdirSync(held).sort().entries())
      renameSync(join(held, name), join(pushes, `${((Date.now() + 10 + index) / 1000).toFixed(3)}-${index}`))
    await site.sync()
    expect((await site.updates()).sort()).toEqual([
      'app ada update refs/heads/main',
      'app bob update refs/heads/main',
      'app cy create refs/heads/side',
      'app dee update refs/heads/main',
    ])
    expect(await pushersOfCommits(site)).toEqual(['by-ada ada', 'by-bob bob', 'by-cy cy', 'by-dee dee'])
  },
)

test.concurrent.for(['install', 'sync'])(
  'a recreated repository starts anew when %s sees it first',
  async (command, context) => {
    const site = await startSite(server, context)
    const [same, other] = [site.create('same'), site.create('other')]
    await site.install()
    other.commit({ lost: '1' })
    push(other, 'main')
    for (const name of ['same', 'other']) rmSync(site.path(name), { recursive: true })
    same.git(['clone', '-q', '--bare', '.', site.path('same')])
    site.create('other', { unrelated: '1' })
    if (command === 'install') await site.install()
    // The push to the deleted repository can no longer be read from git.
    expect(
      (await site.machine.try(['hook', 'sync', site.root, '--hook-dir', site.hookDir])).stderr,
    ).toContain('1 dead letter')

    expect(await site.updates()).toEqual([])
    const { rows } = await server.api('/v1/repos')
    const listed = rows.filter(({ repo }) => repo.startsWith(`${site.team}/`))
    expect(listed.map(({ repo, deleted }) => `${repo.split('/')[1].replace(/~.*/, '~')} ${deleted}`)).toEqual(
      ['other false', 'other~ true', 'same false', 'same~ true'],
    )
    expect(await site.column('path', 'file_changes', `AND repo = '${site.team}/other'`)).toEqual([
      'unrelated',
    ])
  },
)

test.concurrent(
  "Forgejo 16's central hooks, a deploy key, and a pull request's temporary refs",
  async (context) => {
    const site = await startSite(server, context)
    const [work, hooks] = [site.create('app'), join(site.base, 'home/hooks')]
    mkdirSync(join(hooks, 'post-receive.d'), { recursive: true })
    const runner =
      '#!/bin/sh\ninput=$(cat)\nfor hook in "$(dirname "$0")"/post-receive.d/*; do echo "$input" | "$hook"; done\n'
    writeFileSync(join(hooks, 'post-receive'), runner, { mode: 0o755 })
    writeFileSync(join(hooks, 'post-receive.d/gitea'), '#!/bin/sh\n', { mode: 0o755 })
    writeFileSync(join(hooks, '../.gitconfig'), `[core]\n\thooksPath = ${hooks}\n`)
    await site.install()
    const forgejo = (refs, GITEA_DEPLOY_KEY_ID) =>
      push(work, refs, {
        GIT_CONFIG_GLOBAL: join(hooks, '../.gitconfig'),
        GITEA_PUSHER_NAME: 'owner',
        GITEA_DEPLOY_KEY_ID,
      })
    forgejo('main:tmp_mine main:refs/remotes/17/main main:refs/remotes/17/tmp_main', '0')
    forgejo('main:deployed', '7')
    await site.sync()
    expect(await site.updates()).toEqual([
      'app owner create refs/heads/tmp_mine',
      'app deploy-key:7 create refs/heads/deployed',
    ])

    const findings = async () => (await site.machine.try(['hook', 'status', site.root])).stdout
    expect(await findings()).not.toContain('post-receive')
    rmSync(join(hooks, 'post-receive.d/revtap'))
    expect(await findings()).toContain('post-receive.d/revtap is missing')
    await site.install()
    expect(await findings()).not.toContain('post-receive')
  },
)

test.concurrent(
  "a Gitaly cluster gives one row for a push in a snapshot, and none for GitLab's own refs",
  async (context) => {
    const site = await startSite(server, context)
    const [name, relative] = [`${site.team}/app`, '@hashed/aa/bb/aabb.git']
    const nodes = ['secondary', 'primary'].map((node) => join(site.base, node))
    const work = site.create('app', undefined, join(nodes[1], 'storage', relative))
    const keepAround = (n) =>
      `create refs/keep-around/${n} ${work.first}\ncreate refs/merge-requests/${n}/head ${work.first}\n`
    work.remote.git('update-ref --stdin', { input: keepAround(1) })
    work.remote.git(`update-ref refs/meta/config ${work.first}`)
    work.remote.git('pack-refs --all')
    cpSync(join(nodes[1], 'storage'), join(nodes[0], 'storage'), { recursive: true })
    const onNode = (node, command, ...flags) =>
      site.asAdmin('hook', command, join(node, 'storage'), '--hook-dir', join(node, 'hook'), ...flags)
    for (const node of nodes) {
      writeFileSync(join(node, 'list'), `${join(node, 'storage', relative)},${name}\n`)
      await onNode(
        node,
        'install',
        '--spool-only',
        '--hooks-path',
        join(node, 'hooks'),
        '--from-list',
        join(node, 'list'),
      )
    }

    const id = work.commit({ a: '1' }, 'pushed')
    for (const node of nodes)
      work.git(['push', '-q', join(node, 'storage', relative), 'main', 'main:refs/keep-around/2'])
    const snapshots = join(nodes[1], 'storage/+gitaly/staging/snapshots')
    const snapshot = TestRepo.init(join(snapshots, '1', relative), '--bare').path
    execFileSync(join(nodes[1], 'hooks/post-receive.d/revtap'), {
      cwd: snapshot,
      input: `${work.first} ${id} refs/heads/main\n`,
      env: { GIT_DIR: snapshot, GL_USERNAME: 'ada', GL_PROJECT_PATH: name },
    })
    rmSync(snapshots, { recursive: true })
    for (const node of nodes) await onNode(node, 'sync')

    expect([await site.updates(), await pushersOfCommits(site)]).toEqual([
      ['app ada update refs/heads/main'],
      ['pushed ada'],
    ])
    const refs = ['refs/heads/main', 'refs/meta/config']
    const ledger = JSON.parse(readFileSync(join(work.remote.path, 'revtap/ledger.json'), 'utf8'))
    expect([await site.column('ref', 'refs', 'ORDER BY ref'), Object.keys(ledger.refs)]).toEqual([refs, refs])
  },
)

test.concurrent(
  'verify --repair brings back a ledger that a wrong clock left a year ahead',
  async (context) => {
    const site = await startSite(server, context)
    const work = site.create('app')
    await site.install()
    work.commit({ a: '1' }, 'pushed')
    push(work, 'main', { REMOTE_USER: 'ada' })
    const [pushes, file] = [join(site.hookDir, 'spool/pushes'), join(site.path('app'), 'revtap/ledger.json')]
    const [ahead, ledger] = [Date.now() + 365 * 86_400_000, () => JSON.parse(readFileSync(file, 'utf8'))]
    renameSync(join(pushes, readdirSync(pushes)[0]), join(pushes, `${(ahead / 1000).toFixed(3)}-1`))
    writeFileSync(file, JSON.stringify({ ...ledger(), stamp: ahead }))
    await site.sync()

    await site.asAdmin('verify', '--repair', site.root)
    expect(ledger().stamp).toBeLessThanOrEqual(Date.now())
    expect(await pushersOfCommits(site)).toEqual(['pushed ada'])
    push(work, '+main~1:main')
    await site.sync()
    expect(await site.column('commit', 'commits', 'AND on_default_branch')).toEqual([work.first])
  },
)
