// Erasures on the embedded default, judged by searching every file of the data folder.
import { execFileSync } from 'node:child_process'
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { HookFolder } from '../../../hooks/spool/hook-folder.ts'
import { readSettings } from '../../../runtime/settings.ts'
import { openEventLog } from '../../../storage/log/open.ts'
import { expectStoredAsInGit } from '../../support/answers.ts'
import { archiveFiles } from '../../support/archive.ts'
import { filesHolding } from '../../support/bytes.ts'
import { flipByte } from '../../support/damage.ts'
import { commitEvent, membershipEvent, oid } from '../../support/events.ts'
import { scratchFolder } from '../../support/folders.ts'
import { remoteAndWork, TestRepo } from '../../support/repo.ts'
import { eventually, Installation, program, startInstallation } from '../../support/server.ts'
import { silent } from '../../support/warehouse.ts'

let revtap
beforeAll(async () => void (revtap = await startInstallation({ REVTAP_HOT_DAYS: '30' })))
afterAll(() => revtap.stop())

const eraseText = (input, ...flags) =>
  execFileSync(process.execPath, [program, 'erase', 'text', '--format', 'json', ...flags], {
    input,
    env: revtap.env,
    stdio: 'pipe',
  })
const storesHolding = (...texts) =>
  [...new Set(filesHolding(revtap.dataDir, ...texts).map((path) => path.split('/')[0]))].sort()
const ask = async (name, options) => (await revtap.api(`/v1/queries/${name}`, { limit: 0, ...options })).rows
const custom = (id, dimensions, timestamp = Date.now()) => ({
  type: 'custom',
  app: 'ci',
  id,
  event_type: 'build',
  timestamp: new Date(timestamp).toISOString(),
  dimensions,
})
const settle = async () => (await revtap.settle(), revtap.api('/v1/archive/flush', {}))

async function hooked(name) {
  const { remote, work } = remoteAndWork(name)
  await revtap.run(['hook', 'install', remote.path])
  return { remote, work }
}

test('a text leaves every store, and stays out through pushes, a full backfill, a repair and an old archive', async () => {
  const secret = 'AKIA7Qx9Zk2Lm4'
  const { remote, work } = await hooked('shop')
  const files = { [`keys/${secret}`]: '1', [`keys/${secret}${secret}`]: '2', 'app/a.ts': 'a' }
  work.commit(files, `Add "${secret}"`, { GIT_AUTHOR_NAME: `Name ${secret}` })
  // The end of the first part of this message cuts the text in two.
  const message = 'x'.repeat(809_995) + secret + 'y'.repeat(200_000)
  const halves = [`xxxxx${secret.slice(0, 5)}`, `${secret.slice(5)}yyyyy`]
  work.git('commit -q --allow-empty -F -', { input: message })
  work.git(`mv keys/${secret} keys/moved`)
  work.commit({})
  work.git(`push -q origin main main:refs/heads/leak-${secret}`)
  const huge = commitEvent('huge', { repo_key: `huge-${secret}`, message })
  await revtap.api('/v1/events', [
    custom(`id-${secret}`, { [secret]: 'key' }),
    custom('old', { note: `was ${secret}` }, Date.UTC(2020, 0)),
    custom('clean', {}),
    huge,
    membershipEvent({ repo_key: huge.repo_key, commits: [oid('huge')], stamp: 5 }),
  ])
  const log = await openEventLog(readSettings(revtap.env), silent)
  await log.appendRecords([
    { type: 'commit', header: 'foreign', block: Buffer.from(`not Avro: ${secret}, and more of it`) },
  ])
  await log.close()
  await revtap.api('/v1/status/wait', {})
  await revtap.run('dead-letters dismiss --all')
  await settle()
  await expect
    .poll(() => storesHolding(secret), { timeout: 30_000 })
    .toEqual(['archive', 'cold', 'hook', 'log', 'warehouse'])
  for (const half of halves) expect(storesHolding(half)).toEqual(expect.arrayContaining(['archive', 'hook']))
  const oldArchive = scratchFolder()
  cpSync(join(revtap.dataDir, 'archive'), oldArchive, { recursive: true })
  const untouched = archiveFiles(oldArchive).filter(
    ({ name }) => !filesHolding(oldArchive, secret, ...halves).includes(name),
  )
  const paths = (await ask('hotspots', { repo: 'shop' })).length

  expect(() => eraseText('1234567\n', '--yes')).toThrow('must have 8 to')
  const preview = Object.fromEntries(
    JSON.parse(eraseText(`${secret}\n`)).map(({ what, rows }) => [what, rows]),
  )
  expect(preview).toMatchObject({ 'ref updates': 2, refs: 1, 'custom events': 2, 'dead letters': 1 })
  expect(await revtap.rows('erase list')).toEqual([])

  eraseText(`${secret}\n`, '--yes')
  expect(filesHolding(revtap.dataDir, secret, ...halves)).toEqual([])
  const [{ id, ...listed }] = await revtap.rows('erase list')
  expect(listed).toMatchObject({
    kind: 'text',
    state: 'done',
    rows: Object.values(preview).reduce((a, b) => a + b),
  })
  expect(archiveFiles(join(revtap.dataDir, 'archive')).map(({ name }) => name)).toEqual(
    expect.arrayContaining(untouched.map(({ name }) => name)),
  )
  async function expectErased() {
    await settle()
    await expect.poll(() => revtap.rows('erase list'), { timeout: 60_000 }).toMatchObject([{ state: 'done' }])
    expect(
      await revtap.column(`SELECT DISTINCT path FROM file_changes WHERE path LIKE 'keys/%' ORDER BY path`),
    ).toEqual([`keys/erased-${id}`, `keys/erased-${id}erased-${id}`, 'keys/moved'])
    expect(await ask('hotspots', { repo: 'shop' })).toHaveLength(paths)
    expect(await revtap.column('SELECT id FROM custom_events ORDER BY id')).toEqual([
      'clean',
      `id-erased-${id}`,
      'old',
    ])
    expect(
      await revtap.column(
        `SELECT position(message, 'erased-') FROM commits WHERE repo = 'huge-erased-${id}'`,
      ),
    ).toEqual([809_996])
    await Promise.all([revtap.run(['verify', remote.path]), revtap.run('archive verify')])
    expect(filesHolding(revtap.dataDir, secret, ...halves)).toEqual([])
  }
  await expectErased()
  await revtap.api('/v1/events', huge)
  await expectErased()

  work.commit({}, `Again ${secret}`)
  work.git('push -q origin main')
  await revtap.run(['backfill', remote.path, '--full'])
  await revtap.run(['verify', remote.path, '--repair'])
  await revtap.servers[0].stop()
  rmSync(join(revtap.dataDir, 'warehouse'), { recursive: true })
  await revtap.run(['archive', 'replay', oldArchive])
  await revtap.serve()
  await expectErased()
  expect(revtap.servers.map(({ log }) => log).join()).not.toContain(secret)
})

test('a person becomes one pseudonym and counts hold, while a guessed join is only listed', async () => {
  const { remote, work } = await hooked('people')
  const by = (name, email) => ({ GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email })
  work.commit(
    { '.mailmap': 'Zoë Quarrington <zoe@work.example> <Zoe@Old.example>\n' },
    'One',
    by('Zoë Quarrington', 'zoe@work.example'),
  )
  work.commit({}, 'Two', {
    ...by('zquarr', 'Zoe@Old.example'),
    GIT_COMMITTER_NAME: 'zquarr',
    GIT_COMMITTER_EMAIL: 'zoe@old.example',
  })
  work.commit(
    {},
    'Three\n\nCo-authored-by: Zoë Quarrington <zoe@work.example>',
    by('Other One', 'other@work.example'),
  )
  work.commit({}, 'Four', by('Other One', 'other@home.example'))
  work.git('push -q origin main main:refs/heads/zoe@work.example/wip', { env: { REMOTE_USER: 'zq-login' } })
  await revtap.api('/v1/events', custom('by-zoe', { actor: 'zoe@work.example' }))
  await revtap.api('/v1/aliases', { email: 'zoe@work.example', aliases: ['zoe@old.example'] })
  writeFileSync(join(work.path, 'teams.csv'), 'team,name,email\ncore,zquarr,zoe@work.example\n')
  await revtap.run(['teams', 'save', join(work.path, 'teams.csv')])
  await settle()
  const counts = async (options) =>
    (await ask('authors', { repo: 'people', ...options })).map(({ commits, co_authored }) => [
      commits,
      co_authored,
    ])
  const before = [await counts(), await counts({ team: 'core' })]
  expect(before).toEqual([
    [
      [2, 1],
      [2, 0],
    ],
    [[2, 1]],
  ])
  expect((await revtap.run('erase person other@work.example')).stderr).toContain(
    'give them too: other@home.example',
  )

  await revtap.run('erase person ZOE@old.example --login zq-login --yes')
  expect(filesHolding(revtap.dataDir, 'Quarrington', 'zquarr', 'zoe@', 'Zoe@', 'zq-login')).toEqual([])
  expect([await counts(), await counts({ team: 'core' })]).toEqual(before)
  const { author } = (await ask('authors', { repo: 'people' }))[0]
  expect(
    new Set((await ask('commits', { repo: 'people' })).flatMap((row) => [row.pusher, row.landed_by])),
  ).toEqual(new Set([author]))

  work.commit({}, 'Five', by('Zoë Married', 'zoe@work.example'))
  work.git('push -q origin main')
  await revtap.run(['verify', remote.path])
  expect((await ask('authors', { repo: 'people' }))[0]).toMatchObject({ author, commits: 3 })
})

test("a person's emails that only trailers or a committer have are listed, and go with their names once given", async () => {
  const { work } = await hooked('trailers')
  const by = (name, email) => ({ GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email })
  work.commit({}, 'One', by('Ines Valdocco', 'ines@work.example'))
  const trailers = [
    'Reviewed-by: Ines Valdocco <ines@review.example>\r',
    'Signed-off-by: "INES VALDOCCO" <ines@signed.example>',
    'Co-authored-by: Ines Valdocco <ines@co.example>',
    'Acked-by: Ines Valdocco <bo@work.example>',
    'Tested-by: Bo Other and Ruy Tamberlane <ruy@report.example>',
    'Reported-by: Ruy Tamberlane <ruy@report.example>',
  ]
  work.commit({}, `Two, as Ruy Tamberlane asked\n\n${trailers.join('\n')}`, {
    ...by('Bo Other', 'bo@work.example'),
    GIT_COMMITTER_NAME: 'Ines Valdocco',
    GIT_COMMITTER_EMAIL: 'ines@commit.example',
  })
  work.git('push -q origin main')
  await settle()

  const { stderr } = await revtap.run('erase person ines@work.example')
  const listed = [...stderr.matchAll(/give them too: (.*)\./g)].flatMap(([, emails]) => emails.split(', '))
  expect(listed.sort()).toEqual(['co', 'commit', 'review', 'signed'].map((host) => `ines@${host}.example`))
  await revtap.run(['erase', 'person', 'ines@work.example', ...listed, '--yes'])
  expect(filesHolding(revtap.dataDir, 'ines@', 'VALDOCCO')).toEqual([])

  expect((await revtap.run('erase person ruy@report.example --yes')).stderr).toContain(
    'Names: Ruy Tamberlane.',
  )
  expect(filesHolding(revtap.dataDir, 'ruy@', 'Tamberlane')).toEqual([])
})

test('a repository goes whole under both its names, and its fork keeps what they share', async () => {
  const { remote, work } = await hooked('doomed-first')
  work.commit({ 'a/shared.ts': '1' }, 'Shared')
  work.git('push -q origin main')
  await revtap.settle()
  const fork = new TestRepo(join(scratchFolder(), 'fork.git'))
  work.git(`clone -q --bare ${remote.path} ${fork.path}`)
  expect((await revtap.run(['backfill', fork.path])).stderr).toContain('shares 1 commit')
  work.commit({ 'only-doomed.ts': '1' }, 'Only doomed', { GIT_AUTHOR_NAME: 'Only Doomed' })
  work.git('push -q origin main')
  await revtap.run('repo rename doomed-first doomed-now')
  await revtap.api('/v1/events', custom('of-it', { repo: 'doomed-now' }))
  await settle()
  const token = async (role, repos) => (await revtap.api('/v1/tokens', { role, repos })).token
  const [covering, other, reader] = [
    await token('ingest', 'doom*'),
    await token('ingest', 'fork'),
    await token('read'),
  ]

  await revtap.api('/v1/events', custom('far-ahead', { repo: 'doomed-now' }, Date.now() + 86_400_000))
  await revtap.run('erase repo doomed-now --yes')
  // The hook still serves the repository, and so knows its path.
  const left = () =>
    filesHolding(revtap.dataDir, 'doomed', 'Doomed').filter(
      (path) => !/^(hook\/(?!.*batches)|tokens.json)/.test(path),
    )
  expect(left()).toEqual([])
  const known = async (token) => (await revtap.api('/v1/tokens/self', undefined, token)).erasures?.length
  expect([await known(covering), await known(other), await known(reader)]).toEqual([1, undefined, undefined])
  expect(await known(await token('ingest', 'doom*'))).toBe(1)

  work.commit({}, 'Later doomed')
  work.git('push -q origin main')
  expect((await revtap.run(['backfill', work.path, '--name', 'doomed-now'])).stderr).toContain('was erased')
  await revtap.run(['verify', remote.path])
  await settle()
  expect(left()).toEqual([])
  await expectStoredAsInGit(revtap, fork, 'fork')

  await revtap.servers.at(-1).stop()
  rmSync(join(revtap.dataDir, 'warehouse'), { recursive: true })
  await revtap.serve()
  await revtap.run(['verify', fork.path])
})

/** Runs the first command of the one remedy that `hook status` gives. */
async function followRemedy({ path }) {
  const { code, stdout } = await revtap.try(['hook', 'status', path, '--format', 'json'])
  const [{ finding, remedy }, ...others] = JSON.parse(stdout)
  expect([code, finding, others]).toEqual([1, expect.stringContaining('its pushes are dropped'), []])
  const command = /`revtap (.*?)`/.exec(remedy)[1]
  execFileSync('sh', ['-c', `"$0" "$1" ${command}`, process.execPath, program], {
    env: revtap.env,
    stdio: 'pipe',
  })
  await revtap.run(['hook', 'status', path])
}

test('a new repository takes an erased name unless it has the erased history, and `hook status` tells how to go on', async () => {
  const { remote, work } = await hooked('store')
  work.commit({ 'gone.ts': '1' }, 'Erased root')
  work.commit({ 'gone.ts': '2' }, 'Erased tip')
  work.git('push -q origin main')
  const older = custom('older', { repo: 'store' })
  await revtap.api('/v1/events', older)
  await revtap.settle()
  await revtap.run('erase repo store --yes')
  const subjects = async (repo) => {
    await revtap.settle()
    return revtap.column(
      `SELECT splitByChar('\\n', message)[1] AS subject FROM commits WHERE repo = '${repo}' ORDER BY subject`,
    )
  }

  const successor = await hooked('store')
  successor.work.commit({ 'new.ts': '1' }, 'New 1')
  successor.work.git('push -q origin main')
  await revtap.api('/v1/events', [older, custom('newer', { repo: 'store' })])
  expect(await subjects('store')).toEqual(['New 1'])
  expect(await revtap.column(`SELECT id FROM custom_events WHERE dimensions['repo'] = 'store'`)).toEqual([
    'newer',
  ])
  await revtap.run(['hook', 'status', successor.remote.path])

  // While it holds the erased root, nothing of it leaves. Once that is gone, what was dropped comes from git.
  work.git(`push -q ${successor.remote.path} main~:refs/heads/old`)
  successor.work.commit({ 'new.ts': '2' }, 'New 2')
  successor.work.git('push -q origin main')
  expect((await revtap.run(['backfill', successor.remote.path])).stderr).toContain('has some of its history')
  expect(await subjects('store')).toEqual(['New 1'])
  expect((await revtap.try(['hook', 'status', successor.remote.path])).stdout).toContain(
    'has some of its history',
  )
  successor.work.git('push -q origin :old')
  await eventually(async () => expect(await subjects('store')).toEqual(['New 1', 'New 2']))
  await revtap.run(['verify', successor.remote.path])
  expect(filesHolding(revtap.dataDir, 'Erased root', 'gone.ts')).toEqual([])

  await revtap.run(['hook', 'install', remote.path])
  expect((await revtap.try(['hook', 'install', remote.path, '--name', 'store'])).stderr).toContain(
    'another name',
  )
  await followRemedy(remote)
  work.commit({}, 'Recorded again')
  work.git('push -q origin main')
  expect(await subjects('store-2')).toEqual(['Erased root', 'Erased tip', 'Recorded again'])
})

test("a text in a repository's name leaves the hook's folder, which goes on serving the repository and its fork", async () => {
  const { remote, work } = await hooked('project-nightjar-merlin77')
  work.commit({ 'a.ts': '1' })
  work.git('push -q origin main')
  await revtap.run(['hook', 'sync', remote.path])
  const fork = new TestRepo(join(scratchFolder(), 'borrower.git'))
  work.git(`clone -q --bare ${remote.path} ${fork.path}`)
  await revtap.run(['backfill', fork.path])
  for (const text of ['nightjar', 'merlin77']) eraseText(text, '--yes')
  expect(filesHolding(revtap.dataDir, 'nightjar', 'merlin77')).toEqual([])

  remote.git('tag by-hand main')
  work.commit({ 'a.ts': '2' })
  work.git('push -q origin main')
  await revtap.run(['hook', 'sync', remote.path])
  await revtap.run(['hook', 'status', remote.path])
  await revtap.settle()
  const rows = (await revtap.api('/v1/repos')).rows.filter(({ repo }) => repo.startsWith('project-'))
  expect(rows).toMatchObject([{ repo: expect.stringMatching(/^project(-erased-\w{8}){2}$/), deleted: false }])
  await expectStoredAsInGit(revtap, remote, rows[0].repo)
  await expectStoredAsInGit(revtap, fork, 'borrower')
  expect(await new HookFolder(join(revtap.dataDir, 'hook')).repositories()).toContain(remote.path)
  expect(filesHolding(revtap.dataDir, 'nightjar', 'merlin77')).toEqual([])
})

test('a namesake and the other users of a shared email stay, and a limited hook gets only the records that it needs', async () => {
  const by = (name, email) => ({ GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email })
  const { remote, work } = await hooked('namesakes')
  for (const author of [
    by('Kim Park', 'kim@a.example'),
    by('kpark9', 'kim@a.example'),
    by('Kim Park', 'root@localhost'),
    by('Sam Roe', 'root@localhost'),
    by('Kim Park', 'park@b.example'),
  ])
    work.commit({}, 'One', author)
  work.commit({}, 'Two\n\nCo-authored-by: 박김 <kim@a.example>\nCo-authored-by: Kim Park <park@b.example>')
  work.git('push -q origin main')
  await revtap.settle()
  await revtap.api('/v1/aliases/split', { alias: 'park@b.example' })
  const members = [{ team: 'payroll', name: 'Kim Park', email: 'kim@hr.example' }]
  const saveTeams = () => revtap.api('/v1/teams', { members }, undefined, 'PUT')
  await saveTeams()
  const { token } = await revtap.api('/v1/tokens', { role: 'ingest', repos: 'limited' })
  const limited = { REVTAP_HOOK_DIR: scratchFolder(), REVTAP_TOKEN: token }
  onTestFinished(() => new Installation(limited).stopWorker())
  const other = remoteAndWork('limited')
  await revtap.run(['hook', 'install', other.remote.path], limited)
  const authors = async () =>
    (await ask('authors', { repo: 'namesakes' }))
      .map((row) => `${row.author} ${row.commits} ${row.co_authored}`)
      .sort()
  const rest = ['Author 1 0', 'Kim Park 1 1', 'Sam Roe 1 0']
  expect(await authors()).toEqual([...rest, 'Kim Park 3 1'].sort())

  expect((await revtap.try('erase person root@localhost')).stderr).toContain('give the name too')
  const { stderr } = await revtap.run('erase person kim@a.example root@localhost --yes')
  expect(stderr).toContain('only beside those names: root@localhost')
  expect(await authors()).toEqual([...rest, expect.stringMatching(/^erased-\w{8} 3 1$/)])
  await saveTeams()
  const watch = { name: 'again', url: 'http://127.0.0.1:1/', question: 'commits' }
  await revtap.api('/v1/watches', { ...watch, options: { author: 'kim@a.example', repo: 'namesakes' } })
  expect(await ask('authors', { repo: 'namesakes', team: 'payroll' })).toMatchObject([{ commits: 3 }])
  expect(filesHolding(revtap.dataDir, 'kim@a', 'kim@hr', 'kpark9', '박김')).toEqual([])
  await revtap.run(['verify', remote.path])

  expect((await revtap.api('/v1/erasures/records', undefined, token)).rows).toEqual([])
  other.work.commit({}, 'Three', by('Kim Park', 'kim@a.example'))
  other.work.git('push -q origin main')
  await revtap.run(['hook', 'sync', other.remote.path], limited)
  await eventually(() => expect(filesHolding(limited.REVTAP_HOOK_DIR, 'kim@a')).toEqual([]))
})

test('a file that cannot be rewritten is named, and the same command ends the work once it can', async () => {
  await revtap.api('/v1/events', custom('late', { note: 'a-second-secret' }))
  await settle()
  const { name, path } = archiveFiles(join(revtap.dataDir, 'archive')).find(
    ({ type }) => type === 'ref_state',
  )
  const whole = readFileSync(path)
  flipByte(path)
  expect(() => eraseText('a-second-secret', '--yes')).toThrow(name)
  expect((await revtap.api('/v1/status')).notices.join()).toContain('is not complete')
  writeFileSync(path, whole)
  eraseText('a-second-secret', '--yes')
  expect((await revtap.rows('erase list')).map(({ state }) => state)).toEqual(Array(10).fill('done'))
})
