// What a follow does when things go wrong, and where it meets the hook, erasures and restores.
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readFileSync, renameSync } from 'node:fs'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { pause } from '../../runtime/tasks/retry.ts'
import { expectStoredAsInGit } from '../support/answers.ts'
import { filesHolding } from '../support/bytes.ts'
import { scratchFolder } from '../support/folders.ts'
import { startReceiver } from '../support/receiver.ts'
import { remoteAndWork, TestRepo, workRepo } from '../support/repo.ts'
import { eventually, Installation, startInstallation } from '../support/server.ts'
import { GitHub } from './forges/github.ts'
import { GitLab } from './forges/gitlab.ts'
import { addArgs, broughtBy, fileOf, installApp, mirrorsOf, objectsOf, repoRow, updates } from './support.ts'

let revtap
beforeAll(async () => (revtap = await startInstallation()))
afterAll(() => revtap.stop())

/** A forge with these repositories, each of one commit, and a work tree for each. */
async function forgeWith(owner, names, { Kind = GitHub, tls, finished = onTestFinished } = {}) {
  const forge = await new Kind(owner).start(tls)
  finished(() => forge.stop())
  const works = {}
  const advance = async (name, refspec = 'main') => {
    const id = works[name].commit({ file: `${owner} ${name} ${Math.random()}` })
    await forge.push(name, works[name], refspec)
    return id
  }
  for (const name of names) {
    forge.create(name)
    works[name] = workRepo()
    await advance(name)
    forge.find(name).pushed -= 10_000
  }
  const sync = (where = revtap) => where.try(['follow', 'sync', owner])
  const add = (...more) => revtap.run(addArgs(forge, '--every', '1h', ...more))
  const follow = async (...more) => (await add(...more), expect(await sync()).toMatchObject({ code: 0 }))
  return { forge, works, advance, sync, add, follow }
}

const commitsOf = async (repo) =>
  (await revtap.column(`SELECT count() FROM commits WHERE repo = '${repo}'`))[0]
const failed = (pattern) => ({ code: 1, stderr: expect.stringMatching(pattern) })

// These mostly wait, so they run at once.
test.concurrent(
  'a hanging repository holds up no other, and after three rounds nothing is green',
  async (context) => {
    const { forge, advance } = await forgeWith('slow', ['hangs', 'works'], {
      finished: context.onTestFinished,
    })
    forge.meddle = ({ path }) => (path.includes('hangs.git') ? 'hang' : undefined)
    await revtap.run(addArgs(forge, '--every', '5s'))
    await eventually(async () => expect(await commitsOf('slow/works')).toBe(1))
    await advance('works')
    await eventually(async () => expect(await commitsOf('slow/works')).toBe(2))
    const problems = async () => (await revtap.api('/v1/status')).problems.map(({ detail }) => detail).join()
    await eventually(async () =>
      expect(await problems()).toContain(
        'slow/hangs has had no good check yet, as its first read has not ended',
      ),
    )
    expect(await revtap.try('status')).toMatchObject(failed(/slow\/hangs/))
    const headers = { authorization: `Bearer ${revtap.read('admin.token')}` }
    const metrics = await (await fetch(`${revtap.read('api.url')}/metrics`, { headers })).text()
    expect(metrics).toMatch(/^revtap_follow_stale_repositories\{follow="slow",.*\} 1$/m)
    expect(await revtap.rows('follow list')).toContainEqual(
      expect.objectContaining({
        name: 'slow',
        every: '5s',
        repositories: 2,
        stale: true,
        failing: [expect.stringContaining('slow/hangs')],
      }),
    )
    await revtap.run('follow remove slow')
    expect(await problems()).not.toContain('slow')
  },
)

test.concurrent('a worker that has died is noticed, and an admin can remove its follow', async (context) => {
  const { forge, sync } = await forgeWith('dead', ['app'], { finished: context.onTestFinished })
  const { token } = await revtap.api('/v1/tokens', { role: 'ingest', repos: 'dead/*' })
  const apart = new Installation({ REVTAP_URL: revtap.read('api.url'), REVTAP_TOKEN: token })
  await apart.run(addArgs(forge, '--every', '5s'))
  expect(await sync(apart)).toMatchObject({ code: 0 })
  await pause(17_500)
  await eventually(async () =>
    expect(await revtap.try('status')).toMatchObject(failed(/dead\/app.*its worker on .* does not report/)),
  )
  await revtap.run('follow remove dead')
  expect(JSON.stringify((await revtap.api('/v1/status')).problems)).not.toContain('dead')
  expect(await commitsOf('dead/app')).toBe(1)
})

test.concurrent(
  'a late entry replaces the sync row, with its own time, and is not posted again',
  async (context) => {
    const { forge, advance, follow } = await forgeWith('late', ['app'], {
      Kind: GitLab,
      finished: context.onTestFinished,
    })
    const receiver = await startReceiver()
    context.onTestFinished(receiver.stop)
    await revtap.api('/v1/watches', {
      name: 'late',
      url: receiver.url,
      question: 'pushes',
      options: { repo: ['late/*'] },
    })
    await revtap.api('/v1/watches', {
      name: 'merged',
      url: receiver.url,
      question: 'commits',
      options: { repo: ['late/*'] },
    })
    await follow()
    const { secret } = JSON.parse(revtap.read('follow/late/follow.json'))
    forge.addWebhook(`${revtap.read('api.url')}/webhooks/late`, secret)
    forge.isLogged = ({ id }) => id <= forge.find('app').log[0].id
    const id = await advance('app')
    await eventually(async () =>
      expect((await updates(revtap, 'late/app')).slice(1)).toEqual(['sync dev update main -']),
    )
    expect((await broughtBy(revtap, 'late/app'))[id]).toBe(null)
    await eventually(() =>
      expect([receiver.rows('late').length, receiver.rows('merged').length]).toEqual([1, 1]),
    )

    forge.isLogged = () => true
    const next = await advance('app')
    await eventually(() => expect(receiver.rows('late').at(-1).new_rev).toBe(next))
    await eventually(() => expect(receiver.rows('merged').map(({ commit }) => commit)).toEqual([id, next]))
    expect(receiver.rows('late')).toHaveLength(2)
    expect(await revtap.try('archive verify --warehouse')).toMatchObject({
      code: 0,
      stderr: expect.not.stringContaining('twice'),
    })
    expect((await updates(revtap, 'late/app')).slice(1)).toEqual(Array(2).fill('forge dev update main push'))
    const { rows } = await revtap.api('/v1/queries/pushes', { repo: ['late/app'] })
    expect(rows.map(({ time }) => Date.parse(time)).reverse()).toEqual(
      forge.find('app').log.map(({ time }) => time),
    )
    expect((await broughtBy(revtap, 'late/app'))[id]).toBe(id)
  },
)

test('a failed or partial listing, or a lost right, marks nothing as deleted', async () => {
  const { forge, advance, sync, follow } = await forgeWith('lists', ['a', 'b', 'c'])
  await follow()
  forge.meddle = ({ path }) => (path.includes('page=2') ? [502] : undefined)
  expect(await sync()).toMatchObject(failed(/lists: .* answered 502/))
  forge.meddle = ({ path }) => (path.includes('page=2') ? [200, {}, []] : undefined)
  await advance('c')
  expect(await sync()).toMatchObject({ code: 0 })
  expect(await commitsOf('lists/c')).toBe(2)

  forge.meddle = () => undefined
  forge.find('b').isHidden = true
  expect(await sync()).toMatchObject(failed(/lists\/b: the forge no longer lists it/))
  forge.token = 'another-token'
  expect(await sync()).toMatchObject(failed(/401.*expired/))
  expect((await revtap.api('/v1/repos')).rows.filter(({ deleted }) => deleted)).toEqual([])
  forge.find('b').isHidden = false
  await follow()
  expect(Object.keys(mirrorsOf(revtap, 'lists')).sort()).toEqual(['a', 'b', 'c'])

  // An idle round asks only for the listing.
  await pause(forge.find('c').pushed + 2000 - Date.now())
  await sync()
  // The server does a round of its own when it takes the changed follow over, which may fall beside one of these.
  await eventually(async () => {
    forge.requests.length = 0
    await sync()
    expect(forge.requests.map(({ path }) => path.split('?')[0])).toEqual(
      Array(2).fill('/api/v3/orgs/lists/repos'),
    )
  })
})

test("a rate limit is waited out, and an App's token is renewed within the round", async () => {
  const { forge, sync } = await forgeWith('app', ['a', 'b', 'c'])
  const early = []
  let until
  forge.meddle = ({ path }) => {
    if (Date.now() < until && path.includes('/orgs/')) early.push(path)
    if (until || !path.includes('page=2')) return undefined
    until = Math.ceil(Date.now() / 1000 + 2) * 1000
    forge.requests.length = 0
    return [
      403,
      { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': until / 1000 },
      { message: 'API rate limit exceeded' },
    ]
  }
  const apart = new Installation({
    REVTAP_URL: revtap.read('api.url'),
    REVTAP_TOKEN: revtap.read('admin.token'),
  })
  await apart.run(addArgs(forge, ...installApp(forge, 2000)))
  expect(await sync(apart)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('rate limit lasts until'),
  })
  expect(early).toEqual([])
  expect(forge.requests.filter(({ path }) => path.includes('page=1&') || path.endsWith('page=1'))).toEqual([])
  expect(forge.appTokens.size).toBeGreaterThan(2)
  expect(await Promise.all(['a', 'b', 'c'].map((name) => commitsOf(`app/${name}`)))).toEqual([1, 1, 1])
})

test('the token follows no redirect and no link to another origin', async () => {
  const [{ forge, sync, add }, other] = [
    await forgeWith('moves', ['git', 'api', 'fine']),
    await forgeWith('other', []),
  ]
  forge.meddle = ({ path }) => {
    if (/moves\/git\.git|moves\/api\/activity/.test(path))
      return [302, { location: other.forge.origin + path }]
    if (path.includes('fine/activity') && !path.includes('linked'))
      return [200, { link: `<${other.forge.origin}${path}&linked>; rel="next"` }, []]
  }
  await add()
  const { code, stderr } = await sync()
  expect([code, stderr.match(/moves\/\w+(?=: )/g).sort()]).toEqual([1, ['moves/api', 'moves/git']])
  expect(other.forge.requests).toEqual([])
  expect(await updates(revtap, 'moves/fine')).toEqual(['forge dev create main push'])
})

test('the proxy and the certificates hold for the API and for git', async () => {
  const [key, cert] = ['key', 'cert'].map((name) => join(scratchFolder(), name))
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=forge.invalid -addext subjectAltName=DNS:forge.invalid'
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' })
  const { forge, sync } = await forgeWith('tls', ['app'], {
    tls: { key: readFileSync(key), cert: readFileSync(cert) },
  })
  // Only the proxy knows where this name leads.
  const proxy = createServer().on('connect', (_, socket) => {
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n')
    socket.pipe(connect(forge.server.address().port, '127.0.0.1').on('error', () => {})).pipe(socket)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void proxy.close())
  const address = `http://127.0.0.1:${proxy.address().port}`
  const apart = new Installation({
    ...{ REVTAP_URL: revtap.read('api.url'), REVTAP_TOKEN: revtap.read('admin.token'), GIT_SSL_CAINFO: '' },
    ...{ HTTPS_PROXY: address, https_proxy: address, NO_PROXY: '', no_proxy: '' },
  })
  forge.url = 'https://forge.invalid/tls'
  expect(await apart.try(addArgs(forge))).toMatchObject(failed(/self.signed/))
  apart.env.REVTAP_CA_FILE = cert
  await apart.run(addArgs(forge))
  expect(await sync(apart)).toMatchObject({ code: 0 })
  expect(await commitsOf('tls/app')).toBe(1)
})

test('a repository with the hook is left to it, and an erased one loses its mirror for good', async () => {
  const { forge, advance, sync, follow } = await forgeWith('mixed', ['hooked', 'doomed', 'plain'])
  await revtap.run(['hook', 'install', forge.find('hooked').path, '--name', 'mixed/hooked'])
  await follow()
  expect(Object.keys(mirrorsOf(revtap, 'mixed')).sort()).toEqual(['doomed', 'plain'])
  await advance('hooked')
  await revtap.settle()

  const { id } = await revtap.api('/v1/erasures', { kind: 'repo', name: 'mixed/doomed', confirm: true })
  await eventually(async () =>
    expect((await revtap.api('/v1/erasures')).rows).toMatchObject([{ id, state: 'done' }]),
  )
  await advance('doomed')
  forge.requests.length = 0
  expect(await sync()).toMatchObject({ code: 0 })
  expect(filesHolding(join(revtap.dataDir, 'follow'), 'mixed/doomed')).toEqual([])
  await revtap.run('follow remove mixed')
  await follow()
  expect(Object.keys(mirrorsOf(revtap, 'mixed'))).toEqual(['plain'])
  expect(forge.requests.filter(({ path }) => /doomed|hooked/.test(path))).toEqual([])
  expect(
    await revtap.column(
      "SELECT concat(repo, ' ', source) FROM ref_updates WHERE repo LIKE 'mixed/%' ORDER BY 1",
    ),
  ).toEqual(['mixed/hooked hook', 'mixed/plain forge'])
})

test('adding again keeps the exclusions, until one is lifted, and can turn on line counts', async () => {
  const { forge, works, advance, follow } = await forgeWith('again', ['app', 'vault'])
  await advance('app', 'main:private')
  await follow('--exclude-repo', 'Again/Vault', '--exclude-ref', 'private')
  forge.rename('vault', 'safe')
  await follow('--line-stats')
  expect(Object.keys(mirrorsOf(revtap, 'again'))).toEqual(['app'])
  expect(await revtap.column("SELECT lines_added FROM file_changes WHERE repo LIKE 'again/%'")).toEqual([1])
  await follow('--no-line-stats', '--include-repo', 'Again/Vault', '--include-ref', 'private')
  expect(await commitsOf('again/safe')).toBe(1)
  await expectStoredAsInGit(revtap, new TestRepo(forge.find('app').path), 'again/app')
  expect(objectsOf(mirrorsOf(revtap, 'again').app, 'blob')).toEqual([])

  // A backfill from an older clone moves no ref back, and still counts as a check.
  works.app.git('reset -q --hard HEAD~')
  await revtap.run(['backfill', works.app.path, '--name', 'again/app'])
  await revtap.settle()
  await expectStoredAsInGit(revtap, new TestRepo(forge.find('app').path), 'again/app')
})

test('the kind git follows a list of URLs, with any name of a ref and SHA-256', async () => {
  const [plain, long] = [remoteAndWork('plain'), remoteAndWork('long', '--object-format=sha256')]
  for (const { work } of [plain, long]) {
    work.commit({ file: work.path })
    work.git('push -q origin main')
  }
  await revtap.run(['backfill', plain.remote.path])
  await revtap.run([
    'follow',
    'add',
    '--from-list',
    fileOf(`file://${plain.remote.path}\nfile://${long.remote.path} hosts/long\n`),
    '--name',
    'hosts',
  ])
  await revtap.run('follow sync hosts')
  for (const { work } of [plain, long]) {
    work.git('commit -q --amend -m other')
    work.git('push -q origin +main main:é main:refs/tags/v1')
  }
  plain.remote.git('symbolic-ref HEAD refs/heads/é')
  await revtap.run('follow sync hosts')
  for (const [name, { remote }] of Object.entries({ plain, 'hosts/long': long })) {
    expect((await updates(revtap, name)).sort()).toEqual([
      'sync - create v1 -',
      'sync - create é -',
      'sync - force main -',
    ])
    await revtap.run(['verify', remote.path, '--name', name])
  }
  expect(
    (await revtap.api('/v1/queries/pushes', { repo: ['plain'], direct: true })).notices.join(),
  ).toContain('leaves out 3 ref updates')
})

test('a backfill that finds nothing new shows as a check', async () => {
  const work = workRepo()
  work.commit({ file: 'checked' })
  await revtap.run(['backfill', work.path, '--name', 'checked'])
  await revtap.settle()
  await pause(1000)
  await revtap.run(['backfill', work.path, '--name', 'checked'])
  const { checked, refs_read } = await repoRow(revtap, 'checked')
  expect(Date.parse(checked)).toBeGreaterThan(Date.parse(refs_read))
})

test('after a restore the follow sends what the backup lacks', async () => {
  const { forge, advance, sync, follow } = await forgeWith('restored', ['app'])
  await follow()
  const backup = join(scratchFolder(), 'backup')
  await revtap.run(['backup', backup])
  expect(filesHolding(backup, forge.token)).toEqual([])
  await advance('app')
  // Its mirror fetches no blob while a backfill stores the commits, and the restore loses that backfill.
  const copy = workRepo()
  const text = 'a line that stays\n'.repeat(20)
  copy.commit({ 'old.txt': text })
  copy.git('rm -q old.txt')
  copy.commit({ 'new.txt': `${text}one more\n` })
  await revtap.run(['backfill', copy.path, '--name', 'original'])
  await revtap.settle()
  forge.create('copy')
  await forge.push('copy', copy, 'main')
  await sync()
  await revtap.stop()

  const { dataDir } = revtap
  renameSync(dataDir, `${dataDir}.lost`)
  mkdirSync(join(dataDir, 'follow'), { recursive: true })
  for (const name of ['restored', '.ingest.token'])
    renameSync(join(`${dataDir}.lost`, 'follow', name), join(dataDir, 'follow', name))
  await revtap.run(['restore', backup])
  await revtap.serve()
  await eventually(async () => expect(await sync()).toMatchObject({ code: 0 }))
  expect(await updates(revtap, 'restored/app')).toEqual([
    'forge dev create main push',
    'forge dev update main push',
  ])
  await expectStoredAsInGit(revtap, new TestRepo(forge.find('app').path), 'restored/app')
  expect(
    await revtap.column(
      "SELECT renamed_from FROM file_changes WHERE repo = 'restored/copy' AND path = 'new.txt'",
    ),
  ).toEqual(['old.txt'])
})
