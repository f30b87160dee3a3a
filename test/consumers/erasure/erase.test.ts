// Erasures on the embedded default, judged by searching every file of the data folder.
import { execFileSync } from 'node:child_process'
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { readSettings } from '../../../runtime/settings.ts'
import { openEventLog } from '../../../storage/log/open.ts'
import { expectStoredAsInGit } from '../../support/answers.ts'
import { archiveFiles } from '../../support/archive.ts'
import { filesHolding } from '../../support/bytes.ts'
import { flipByte } from '../../support/damage.ts'
import { commitEvent, membershipEvent, oid } from '../../support/events.ts'
import { scratchFolder } from '../../support/folders.ts'
import { remoteAndWork, TestRepo } from '../../support/repo.ts'
import { program, startInstallation } from '../../support/server.ts'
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
  work.git(`mv keys/${secret} keys/moved`)
  work.commit({})
  work.git(`push -q origin main main:refs/heads/leak-${secret}`)
  // The end of the first part of this message cuts the text in two.
  const huge = commitEvent('huge', {
    repo_key: `huge-${secret}`,
    message: 'x'.repeat(809_995) + secret + 'y'.repeat(200_000),
  })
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
  const oldArchive = scratchFolder()
  cpSync(join(revtap.dataDir, 'archive'), oldArchive, { recursive: true })
  const untouched = archiveFiles(oldArchive).filter(
    ({ name }) => !filesHolding(oldArchive, secret).includes(name),
  )
  const paths = (await ask('hotspots', { repo: 'shop' })).length

  expect(() => eraseText('1234567\n', '--yes')).toThrow('must have 8 to')
  const preview = Object.fromEntries(
    JSON.parse(eraseText(`${secret}\n`)).map(({ what, rows }) => [what, rows]),
  )
  expect(preview).toMatchObject({ 'ref updates': 2, refs: 1, 'custom events': 2, 'dead letters': 1 })
  expect(await revtap.rows('erase list')).toEqual([])

  eraseText(`${secret}\n`, '--yes')
  expect(filesHolding(revtap.dataDir, secret)).toEqual([])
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
    expect(filesHolding(revtap.dataDir, secret)).toEqual([])
  }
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
    await token('ingest', 'doomed*'),
    await token('ingest', 'shop'),
    await token('read'),
  ]

  await revtap.run('erase repo doomed-now --yes')
  // The hook still serves the repository, and so knows its path.
  const left = () =>
    filesHolding(revtap.dataDir, 'doomed', 'Doomed').filter(
      (path) => !/^(hook\/(?!.*batches)|tokens.json)/.test(path),
    )
  expect(left()).toEqual([])
  const known = async (token) => (await revtap.api('/v1/tokens/self', undefined, token)).erasures?.length
  expect([await known(covering), await known(other), await known(reader)]).toEqual([3, 2, undefined])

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
  expect((await revtap.rows('erase list')).map(({ state }) => state)).toEqual(Array(4).fill('done'))
})
