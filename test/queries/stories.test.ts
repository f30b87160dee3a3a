// Questions whose right answer follows from how a small history was made.
import { writeFileSync } from 'node:fs'
import { userInfo } from 'node:os'
import { join } from 'node:path'
import { parse } from 'csv-parse/sync'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { riskRatio } from '../../queries/answers/risk-ratio.ts'
import { questions } from '../../queries/catalog.ts'
import { scratchFolder } from '../support/folders.ts'
import { requiredOptions } from '../support/questions.ts'
import { generateHistory } from '../support/history.ts'
import { remoteAndWork, TestRepo, workRepo } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'

let revtap
beforeAll(async () => void (revtap = await startInstallation()))
afterAll(() => revtap.stop())

const answer = (name, options, token) => revtap.api(`/v1/queries/${name}`, { limit: 0, ...options }, token)
const ask = async (...args) => (await answer(...args)).rows
async function store(repo, name) {
  await revtap.run(['backfill', repo.path, '--name', name])
  await revtap.api('/v1/status/wait', {})
}

test('every question answers with no repository, an empty one, and one that has only an empty commit', async () => {
  const repo = workRepo()
  for (const step of [
    () => {},
    () => store(repo, 'empty'),
    () => (repo.commit({}, 'nothing'), store(repo, 'empty')),
  ]) {
    await step()
    for (const [name, { options }] of Object.entries(questions)) {
      if (name === 'commit' || name === 'push') continue
      const ways = [
        {},
        ...(options.by?.choices ?? []).flatMap((by) => (by === 'team' ? [] : { by })),
        ...(options.across?.choices ?? []).map((across) => ({ across })),
        ...(options.compare ? [{ compare: true, since: '1y' }] : []),
        ...['merges', 'files', 'all-branches'].flatMap((flag) => (options[flag] ? { [flag]: true } : [])),
      ]
      await Promise.all(
        ways.map(async (way) =>
          expect((await answer(name, { ...way, ...requiredOptions({})[name] })).columns).not.toEqual([]),
        ),
      )
    }
  }
})

test('fix-rate links each signal, within its window, and blames a reverted merge on its commits', async () => {
  const repo = workRepo()
  let n = 0
  const commit = (folders, message = 'work', env) =>
    repo.commit(
      Object.fromEntries(folders.map((folder, index) => [`${folder}/f${index}`, `${n++}`])),
      message,
      env,
    )
  const fix = (message, env) => repo.commit({ root: `${n++}` }, message, env)
  const [crossing, single] = [
    ['a', 'b'],
    ['a', 'a'],
  ].map((folders) => Array.from({ length: 12 }, () => commit(folders)))
  for (const id of [...crossing.slice(0, 8), ...single.slice(0, 2)])
    fix(`Mend\n\nFixes: ${id.slice(0, 12)} ("work")`)
  fix('Mend\n\nFixes: #123')
  fix(`Broken since ${single[5].slice(0, 10)}.`)
  fix(`Again\n\n(cherry picked from commit ${single[6]})`)
  repo.git('checkout -q -b topic')
  commit(['a', 'b', 'b'])
  commit(['a'])
  repo.git('checkout -q main')
  repo.git('merge -q --no-ff -m Merge topic')
  fix(
    `Revert "Merge"\n\nThis reverts commit ${repo.git('rev-parse HEAD')}, reversing\nchanges made to ${repo.git('rev-parse HEAD^')}.`,
  )
  fix(`Too late\n\nFixes: ${single[9]}`, { GIT_COMMITTER_DATE: '2025-01-01T00:00:00Z' })
  await store(repo, 'fixes')

  const { rows, notices } = await answer('fix-rate', { repo: 'fixes', depth: 1 })
  const unsure = { ratio: null, verdict: 'cannot tell: too few fixes' }
  expect(rows).toMatchObject([
    {
      signal: 'revert',
      crossing: 13,
      crossing_fixed: 1,
      single: 13,
      single_fixed: 1,
      mentions: 1,
      linked: 1,
      ...unsure,
    },
    // 8/12 against 2/12, and the log of the ratio has the variance 1/8 - 1/12 + 1/2 - 1/12.
    {
      signal: 'fixes',
      crossing_fixed: 8,
      single_fixed: 2,
      mentions: 12,
      linked: 11,
      ratio: 4,
      low: 1.06,
      high: 15.08,
    },
    { signal: 'cited', crossing_fixed: 0, single_fixed: 1, ...unsure },
  ])
  expect(notices.join()).toContain('an association, not a cause')
})

test('the newest rows of a long history are the first of all its rows, however rare they are', async () => {
  const repo = TestRepo.init(join(scratchFolder(), 'long.git'), '--bare')
  await generateHistory(repo.path, { commits: 6000 })
  await store(repo, 'long')
  for (const options of [{}, { between: 'packages/p1,packages/p2' }]) {
    const all = await ask('cross-component', { repo: 'long', ...options })
    expect(await ask('cross-component', { repo: 'long', ...options, limit: 4 })).toEqual(all.slice(0, 4))
    expect(all.length).toBeGreaterThan(4)
  }
})

test('size alone is no association', () => {
  const bands = [
    { crossing: 100, crossing_fixed: 2, single: 1000, single_fixed: 20 },
    { crossing: 1000, crossing_fixed: 200, single: 100, single_fixed: 20 },
  ]
  expect(riskRatio(bands)).toMatchObject({ ratio: 1, verdict: 'no clear association' })
})

test('pushes, force-pushes, and a commit with its push and the events that name it', async () => {
  const { remote, work } = remoteAndWork('pushed')
  await revtap.run(['hook', 'install', remote.path])
  const first = work.commit({ 'a/1': '1' })
  const lost = work.commit({ 'a/1': '2', 'b/2': '2' })
  work.git('push -q origin main main:topic', { env: { REMOTE_USER: 'dev' } })
  work.git('push -q origin +main~1:main :topic')
  const build = { type: 'custom', app: 'ci', event_type: 'build', timestamp: '2026-12-31T10:00:00Z' }
  await revtap.api(
    '/v1/events',
    [lost, first].map((commit) => ({ ...build, id: commit, dimensions: { repo: 'pushed', commit } })),
  )
  await revtap.settle()

  const [repo, pusher] = ['pushed', userInfo().username]
  expect(await ask('force-pushes', { repo })).toMatchObject([
    { ref: 'refs/heads/main', action: 'force', pusher, old_rev: lost, new_rev: first },
    { ref: 'refs/heads/topic', action: 'delete', pusher, old_rev: lost },
  ])
  expect((await ask('pushes', { repo })).map(({ action }) => action)).toEqual([
    'force',
    'delete',
    'create',
    'create',
  ])
  expect(await ask('activity', { repo, since: '1h', by: 'year' })).toMatchObject([
    { pushes: 2, pushers: 2, commits: 0 },
  ])
  expect(await ask('who-touched', { repo, path: 'b' })).toMatchObject([
    { commit: lost, pusher: 'dev', on_default_branch: false },
  ])
  expect(await ask('commit', { id: lost.slice(0, 9).toUpperCase() })).toMatchObject([
    {
      repo,
      pusher: 'dev',
      pushed_refs: ['refs/heads/main', 'refs/heads/topic'],
      changes: [{ path: 'a/1', component: 'a' }, { status: 'A' }],
      events: [{ id: lost }],
    },
  ])
})

test('saved rules and aliases apply to all history at once', async () => {
  const repo = workRepo()
  repo.commit({ 'x/1': '1', 'y/1': '1' }, 'one', {
    GIT_AUTHOR_NAME: 'Some Body',
    GIT_AUTHOR_EMAIL: 'home@example.com',
  })
  for (const n of ['2', '3'])
    repo.commit({ 'x/1': n }, n, { GIT_AUTHOR_NAME: 'body, some', GIT_AUTHOR_EMAIL: 'work@example.com' })
  await store(repo, 'saved')
  const file = join(scratchFolder(), 'rules')
  writeFileSync(file, '\ufeff# ours\r\n\r\nleft = x/**\r\nright=y\r\n')
  await revtap.run(['rules', 'save', 'sides', file])
  await revtap.run('rules use sides --repo saved')
  const names = async (options) => (await ask('cross-component', { repo: 'saved', ...options }))[0].components
  expect([await names(), await names({ rules: 'default' })]).toEqual([
    ['left', 'right'],
    ['x', 'y'],
  ])
  await revtap.run('rules remove sides')
  expect(await names()).toEqual(['x', 'y'])

  expect(await revtap.rows('alias suggest --repo saved')).toMatchObject([
    { alias: 'home@example.com', email: 'work@example.com' },
  ])
  await revtap.run('alias add work@example.com HOME@example.com')
  expect(await ask('authors', { repo: 'saved' })).toMatchObject([
    { author_email: 'work@example.com', commits: 3 },
  ])
})

test('a setting keeps the .mailmap on the git server', async () => {
  const repo = workRepo()
  repo.commit({ '.mailmap': 'Private <author@example.com>\n' })
  await revtap.run(['backfill', repo.path, '--name', 'private'], { REVTAP_SEND_MAILMAP: 'false' })
  await revtap.settle()
  expect(await ask('authors', { repo: 'private' })).toMatchObject([{ author: 'Author' }])
})

test('SQL, terminal escapes and formulas stay text', async () => {
  const [folder, subject] = ["a'); DROP TABLE facts; --\\", '=cmd|\x1b[2J\x07']
  const repo = workRepo()
  repo.commit({ [`${folder}/f`]: '1', '@b{x:String}/f': '1' }, subject)
  await store(repo, "o'dd")
  const args = [
    'query',
    'cross-component',
    '--repo',
    "o'dd",
    '--between',
    folder,
    '--between',
    '@b{x:String}',
  ]
  expect(await revtap.rows(args)).toMatchObject([{ subject, components: ['@b{x:String}', folder] }])
  expect((await revtap.run(args)).stdout).toContain('=cmd|\\u001b[2J\\u0007')
  expect(parse((await revtap.run([...args, '--format', 'csv'])).stdout, { columns: true })[0].subject).toBe(
    `'${subject}`,
  )
  expect(await ask('who-touched', { repo: "o'dd", path: folder, 'exclude-author': "' OR 1" })).toHaveLength(1)
  for (const sql of ['DROP TABLE facts', 'SYSTEM STOP MERGES', 'SELECT 1 SETTINGS max_execution_time = 0'])
    expect((await revtap.try(['sql', sql])).code, sql).toBe(2)
})

test('a read token for one repository learns nothing of another', async () => {
  const [own, other] = [workRepo(), workRepo()]
  const id = own.commit({ 'a/1': 'own', 'b/1': 'own' })
  await store(own, 'mine/app')
  const token = (await revtap.run('token create --role read --repos mine/*')).stdout.trim()
  const extra = requiredOptions({ commit: id, blob: own.git('rev-parse HEAD:a/1') })
  const attempt = (promise) => promise.catch(({ message }) => message)
  const secret = other.commit({ 'a/secret': 'own', 'b/secret': '1' })
  const everything = () =>
    Promise.all([
      ...Object.keys(questions).flatMap((name) =>
        /^(push|audit)$/.test(name) ? [] : answer(name, extra[name], token),
      ),
      attempt(answer('audit', {}, token)),
      ...[{ repo: 'theirs' }, { rev: secret }, { rules: 'theirs' }].map((options) =>
        attempt(answer('coupling', options, token)),
      ),
      attempt(answer('commit', { id: secret }, token)),
      ...['repos', 'rules', 'status', 'aliases', 'export', 'repos/state?name=theirs'].map((path) =>
        attempt(revtap.api(`/v1/${path}`, undefined, token)),
      ),
      attempt(revtap.api('/v1/sql', { sql: 'SELECT * FROM commits' }, token)),
    ])
  const before = await everything()
  await store(other, 'theirs')
  writeFileSync(join(other.path, 'rules'), 'secret=a/secret')
  await revtap.run(['rules', 'save', 'theirs', join(other.path, 'rules')])
  const event = { type: 'custom', id: 'x', app: 'ci', event_type: 'e', timestamp: '2026-12-31T10:00:00Z' }
  await revtap.api('/v1/events', { ...event, dimensions: { repo: 'theirs', commit: id } })
  await revtap.settle()
  expect(await everything()).toEqual(before)
  expect(before[Object.keys(questions).indexOf('cross-component')].rows).toHaveLength(1)
})

test('a query past its time or memory is refused with the limit', async () => {
  const limited = await startInstallation({
    REVTAP_QUERY_SECONDS: '1',
    REVTAP_QUERY_MEMORY_BYTES: '100000000',
  })
  await expect(limited.sql('SELECT count() FROM system.numbers')).rejects.toThrow('REVTAP_QUERY_SECONDS')
  await expect(limited.sql('SELECT uniqExact(number) FROM numbers(1e8)')).rejects.toThrow(
    'REVTAP_QUERY_MEMORY_BYTES',
  )
  await limited.stop()
})

test('a table lines up wide characters', async () => {
  const { stdout } = await revtap.run(['sql', "SELECT arrayJoin(['日本語', 'abc']) AS a, 'x' AS b"])
  expect(stdout).toBe('a       b\n日本語  x\nabc     x\n')
})
