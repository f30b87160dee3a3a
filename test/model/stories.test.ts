// What the model must make of small histories, each built to show one thing.
import { cpSync } from 'node:fs'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { questions } from '../../queries/catalog.ts'
import { scratchFolder } from '../support/folders.ts'
import { requiredOptions } from '../support/questions.ts'
import { TestRepo, workRepo } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'

let revtap
beforeAll(async () => void (revtap = await startInstallation()))
afterAll(() => revtap.stop())

const answer = (name, options) => revtap.api(`/v1/queries/${name}`, options)
const ask = async (...args) => (await answer(...args)).rows
const by = (name, email) => ({ GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email })
async function store(repo, name) {
  await revtap.run(['backfill', repo.path, '--name', name])
  await revtap.api('/v1/status/wait', {})
}
const cloneOf = (repo, ...flags) => {
  const path = `${scratchFolder()}/clone`
  repo.git(['clone', '-q', ...flags, `file://${repo.path}`, path])
  return new TestRepo(path)
}

test('one person counts once with no set-up, co-authors are credited, and a guess can be undone', async () => {
  const repo = workRepo()
  const trailers =
    '\n\nCo-authored-by: Helping Hand <hand@example.com>\nco-authored-by: Some Body <work@example.com>\n'
  repo.commit({ a: '1' }, `one${trailers}`, by('Sóme Body', 'home@example.com'))
  for (const n of '23') repo.commit({ a: n }, n, by('Some Body', 'work@example.com'))
  repo.commit({ a: '4' }, `four${trailers}`, by('Other One', 'other@example.com'))
  await store(repo, 'people')

  const authors = async (options) =>
    (await ask('authors', { repo: 'people', ...options })).map((row) => [
      row.author_email,
      row.commits,
      row.co_authored,
    ])
  expect(await authors()).toEqual([
    ['work@example.com', 3, 1],
    ['other@example.com', 1, 0],
    ['hand@example.com', 0, 2],
  ])
  expect(await authors({ author: 'home@example.com' })).toEqual([['work@example.com', 3, 1]])
  expect(await revtap.rows('alias list')).toMatchObject([
    { alias: 'home@example.com', email: 'work@example.com', reason: expect.stringContaining('name') },
  ])

  await revtap.run('alias split HOME@example.com')
  expect(await authors()).toContainEqual(['home@example.com', 1, 0])
  expect(await revtap.column("SELECT uniqExact(person) FROM people WHERE repo = 'people'")).toEqual([4])
  await revtap.run('alias remove home@example.com')
  expect(await authors()).toHaveLength(3)
  expect((await revtap.try('alias split nobody@example.com')).stderr).toContain('nobody has the email')
})

test('a total counts a commit once, in forks with other mailmaps and in a shallow clone', async () => {
  const repo = workRepo()
  for (const n of '123') repo.commit({ 'a/1': n, 'b/1': n }, n, by('old', 'old@example.com'))
  const [fork, shallow] = [cloneOf(repo), cloneOf(repo, '--depth=2')]
  fork.commit(
    { '.mailmap': 'New Name <new@example.com> <old@example.com>\n' },
    'map',
    by('old', 'old@example.com'),
  )
  for (const [name, one] of Object.entries({ home: repo, fork, shallow })) await store(one, `family/${name}`)

  for (const [repos, count] of [
    [['family/*'], 4],
    [['family/home', 'family/shallow'], 3],
  ]) {
    expect(await ask('authors', { repo: repos })).toMatchObject([{ commits: count, repos: count - 1 }])
    expect(await ask('activity', { repo: repos, by: 'year' })).toMatchObject([{ commits: count, authors: 1 }])
    expect(await ask('isolation', { repo: repos, by: 'year', depth: 1 })).toMatchObject([
      { commits: 3, crossing: 3 },
    ])
  }
})

test('a real subtree counts under its prefix, and a resolved conflict is its merge’s', async () => {
  const [host, library] = [workRepo(), workRepo()]
  const early = ['1', '2'].map((n) => library.commit({ 'src/util.ts': `library ${n}` }))
  host.commit({
    'src/util.ts': 'host',
    'src/list.ts': 'a\n' + 'line\n'.repeat(9) + 'z\n',
    'src/clash.ts': 'base',
  })
  host.git(['subtree', 'add', '-q', '--prefix=lib', library.path, 'main'])
  host.git('checkout -q -b topic')
  host.commit({ 'src/list.ts': 'A\n' + 'line\n'.repeat(9) + 'z\n', 'src/clash.ts': 'theirs' })
  host.git('checkout -q main')
  host.commit({ 'src/list.ts': 'a\n' + 'line\n'.repeat(9) + 'Z\n', 'src/clash.ts': 'ours' })
  expect(() => host.git('merge -q topic')).toThrow()
  host.git('checkout --theirs src/clash.ts')
  host.git(['update-index', '--cacheinfo', `100644,${host.object('blob', 'both')},src/clash.ts`])
  host.git('commit -q --no-edit')
  await store(host, 'host')

  const touched = async (path) =>
    (await ask('who-touched', { repo: 'host', path })).map(({ commit }) => commit)
  expect(await touched('lib')).toEqual(early.toReversed())
  expect(await touched('src/util.ts')).toHaveLength(1)
  expect(await touched('src/clash.ts')).toContain(host.git('rev-parse HEAD'))
  expect(await touched('src/list.ts')).toHaveLength(3)
})

test('a sweep is left out of coupling --files, and one of 10,000 files can be kept', async () => {
  const repo = TestRepo.init(`${scratchFolder()}/sweep.git`, '--bare')
  const commit = (paths, n) =>
    `commit refs/heads/main\ncommitter A <a@example.com> ${1e9 + n} +0000\ndata 0\n${paths.map((path) => `M 100644 inline ${path}\ndata 1\n${n}\n`).join('')}`
  const all = Array.from({ length: 10_000 }, (_, n) => `d/${n}`)
  repo.git('fast-import --quiet', { input: [all, ['d/7', 'd/8']].map(commit).join('') })
  await store(repo, 'sweep')

  const usual = await answer('coupling', { repo: 'sweep', files: true })
  expect(usual.rows).toMatchObject([{ a: 'd/7', b: 'd/8', shared: 1 }])
  expect(usual.notices.join()).toContain('Left out: 1 commit of over 30 files')
  expect(await ask('coupling', { repo: 'sweep', files: true, 'max-files': 0, limit: 3 })).toMatchObject([
    { a: 'd/7', b: 'd/8', shared: 2 },
    { a: 'd/0', b: 'd/1', shared: 1 },
    { a: 'd/0', b: 'd/10', shared: 1 },
  ])
})

test('fix-rate takes an id that a message cites, and none that it only lists', async () => {
  const repo = workRepo()
  const ids = Array.from({ length: 12 }, (_, n) => repo.commit({ [`a/${n}`]: '1' }).slice(0, 12))
  const messages = [
    `Release 1.0\n\n* ${ids[0]} add a thing\n- add another (${ids[1]})\n* more [${ids[2]}](https://example.com/commit/${ids[2]})`,
    `Update the library\n\n${ids[3]} one\n${ids[4]} two`,
    `Bump lib from \`${ids[5]}\` to \`${ids[6]}\``,
    `Sync\n\nTakes in ${ids[7]}..${ids[8]}`,
    `Mend\n\nThis has been broken since\n${ids[9]} (add a/9), which forgot a case.`,
    `Mend two things\n\n* undo the slowdown that ${ids[10]} brought`,
  ]
  messages.forEach((message, n) => repo.commit({ notes: `${n}` }, message))
  await store(repo, 'cited')
  expect((await ask('fix-rate', { repo: 'cited', depth: 1 }))[2]).toMatchObject({
    single_fixed: 2,
    mentions: 2,
    linked: 2,
  })
})

test('empty periods, one component, odd ranges, and comments after an id', async () => {
  const repo = workRepo()
  const at = (date) => ({ GIT_COMMITTER_DATE: `${date}T12:00:00Z` })
  const first = repo.commit({ 'a/1': '1' }, 'one', at('2020-01-15'))
  repo.git('tag v1')
  repo.commit({ 'a/1': '2', 'b/1': '2' }, 'two', at('2020-04-15'))
  repo.git('tag v2')
  await store(repo, 'small')
  const small = (name, options) => answer(name, { repo: 'small', ...options })

  expect((await small('activity', { by: 'month' })).rows.map(({ commits }) => commits)).toEqual([1, 0, 0, 1])
  for (const unit of ['hour', 'day', 'week', 'month', 'year']) {
    const [latest] = (await small('activity', { by: unit, since: '2019', limit: 1 })).rows
    expect(latest, unit).toMatchObject({ period: expect.any(String), commits: 0, pushes: 0 })
    const length = { hour: 1 / 24, day: 1, week: 7, month: 31, year: 366 }[unit] * 86_400_000
    expect(Date.now() - Date.parse(latest.period), unit).toSatisfy((age) => age >= 0 && age < length + 60_000)
  }

  expect((await small('ownership', { depth: 1, in: 'b' })).rows).toMatchObject([
    { component: 'b', commits: 1 },
  ])
  await expect(small('ownership', { depth: 1, in: 'c' })).rejects.toThrow('no component "c"')
  expect((await small('authors', { rev: 'v2..v1' })).notices.join()).toContain('v2..v1 is reversed')
  expect((await small('authors', { rev: 'v1 v2' })).notices.join()).toContain('write v1..v2')
  await expect(small('changed-files', { rev: 'v1 v2' })).rejects.toThrow('two dots')
  expect((await small('changed-files', { rev: 'v2..v1' })).rows.map(({ change }) => change)).toEqual([
    'modified',
    'deleted',
  ])
  expect((await small('authors', { 'exclude-commits-file': `${first}# formatting\n` })).rows).toMatchObject([
    { commits: 1 },
  ])
})

test('a repository whose refs have not landed, or whose commits form a circle, fails no question', async () => {
  const [one, two] = ['a', 'b'].map((digit) => digit.repeat(40))
  const people = {
    author_name: 'A',
    author_email: 'a@example.com',
    committer_name: 'A',
    committer_email: 'a@example.com',
  }
  const change = {
    path: 'a/1',
    status: 'M',
    old_mode: 100644,
    new_mode: 100644,
    old_blob: one,
    new_blob: two,
  }
  const commit = (id, parents) => ({
    type: 'commit',
    repo_key: 'odd',
    id,
    parents,
    detail: 'plain',
    ...people,
    message: '',
    changes: [change],
  })
  await revtap.api('/v1/events', [commit(one, [two, one]), commit(two, [one]), commit('c'.repeat(40), [one])])
  await revtap.api('/v1/status/wait', {})
  const required = requiredOptions({ path: 'a', commit: one, file: change.path })
  for (const name of Object.keys(questions).filter((name) => name !== 'push')) {
    const { rows } = await answer(name, required[name] ?? {})
    if (!/findings|related|crossed|pushes|fixes|release|blob/.test(name)) expect(rows, name).not.toEqual([])
  }
})

test("a fork's model takes in its home's rows, however late a replay brings them", async () => {
  const repo = workRepo()
  for (const n of '123') repo.commit({ late: n }, `late ${n}`)
  await revtap.run('archive flush')
  await store(repo, 'late/home')
  await store(repo, 'late/fork')
  await revtap.run('archive flush')
  await revtap.run(['backfill', repo.path, '--name', 'late/home', '--line-stats'])
  await revtap.run('archive flush')
  const files = (await revtap.rows('archive ls')).filter(({ type }) => type === 'commit')
  const [plain, counted] = files.sort((a, b) => a.first - b.first).slice(-2)

  const [replayed, copy] = [await startInstallation(), scratchFolder()]
  onTestFinished(() => replayed.stop())
  async function replayWithout(...absent) {
    const filter = (path) => !absent.some(({ file }) => path.endsWith(file))
    cpSync(`${revtap.dataDir}/archive`, copy, { recursive: true, filter })
    await replayed.try(['archive', 'replay', copy])
    await replayed.api('/v1/status/wait', {})
    return replayed.api('/v1/queries/hotspots', { repo: 'late/fork' })
  }
  expect((await replayWithout(plain, counted)).notices.join()).toContain('Left out: 3 commits of late/fork')
  expect((await replayWithout(counted)).rows).toMatchObject([{ commits: 3, lines_added: null }])
  expect((await replayWithout()).rows).toMatchObject([{ commits: 3, lines_added: 3 }])
})
