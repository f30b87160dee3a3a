// The options and questions that are about exactly one person, file, part, release or push, against git.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { pick } from '../support/questions.ts'
import { startInstallation } from '../support/server.ts'
import { storeMall } from '../web/mall.ts'

let revtap, work
beforeAll(async () => {
  revtap = await startInstallation()
  ;({ work } = await storeMall(revtap))
})
afterAll(() => revtap.stop())

const answer = (name, options, token) =>
  revtap.api(`/v1/queries/${name}`, { repo: 'mall', limit: 0, ...options }, token)
const ask = async (...request) => (await answer(...request)).rows
const ids = async (options) => (await ask('commits', options)).map(({ commit }) => commit)
const log = (...args) => work.lines(['log', '--format=%H', ...args])

test('`Name <email>` is one of the people who share an email', async () => {
  expect(await ids({ author: 'root@localhost' })).toEqual(log('main', '--author=root@localhost'))
  for (const author of ['Ann Lee <root@localhost>', 'Bo Berg <root@localhost>'])
    expect(await ids({ author: author.toUpperCase() })).toEqual(log('main', `--author=${author}`))
  expect(await ids({ 'exclude-author': ['Ann Lee <root@localhost>', 'depend*'] })).toEqual(
    log('main', '--author=Bo'),
  )
  for (const author of ['Ann Lee <cy@example.com>', '* <root@localhost>'])
    expect(await ids({ author })).toEqual([])
  await expect(ask('ownership', { without: 'Ann Lee <cy@example.com>' })).rejects.toThrow('nobody has')
})

test('a backslash makes a wildcard stand for itself, as in git', async () => {
  for (const path of ['web/\\[id].js', 'web/[id].js', 'web/\\[id].*', 'web/\\*'])
    expect(await ids({ path }), path).toEqual(log('main', '--', path))
})

test('`file` gives each name of a file, and tells one that is gone from one on a branch', async () => {
  const names = async (name) => pick(await ask('file', { name }), 'path', 'living', 'on_default_branch')
  const both = [
    ['api/second.js', true, true],
    ['api/first.js', false, true],
  ]
  expect([await names('api/first.js'), await names('api/second.js')]).toEqual([both, both])
  expect(await names('web/[id].js')).toEqual([['web/[id].js', true, true]])
  expect(await names('old/a.js')).toEqual([['old/a.js', false, true]])
  expect(await names('web/draft.js')).toEqual([['web/draft.js', false, false]])
  expect(await answer('file', { name: 'web' })).toMatchObject({
    rows: [],
    notices: expect.arrayContaining([expect.stringMatching(/^No file has had/)]),
  })
})

test('a release follows the highest version below it, and has the files that it shipped', async () => {
  for (const [name, previous] of [
    ['v1.0.0', null],
    ['v1.1.0', 'v1.0.0'],
    ['v1.0.1', 'v1.0.0'],
  ]) {
    const { date, commit, median_days } = (await ask('releases')).find(({ release }) => release === name)
    expect(await ask('release', { name })).toMatchObject([{ previous, date, commit, median_days }])
  }
  const files = await ask('changed-files', { release: 'v1.1.0' })
  expect(pick(files, 'path').flat().sort()).toEqual(work.lines('diff --name-only v1.0.0 v1.1.0'))
  const living = async (living) => (await ask('hotspots', { release: 'v1.1.0', in: 'old', living }))[0].living
  expect([await living('end'), await living('now')]).toEqual([true, false])
})

test('a token knows of a file or a release only in its own repositories', async () => {
  const { token } = await revtap.api('/v1/tokens', { role: 'read', repos: 'notes' })
  for (const [question, name] of [
    ['file', 'README.md'],
    ['release', 'v1.0.0'],
  ]) {
    expect(pick(await ask(question, { name, repo: [] }), 'repo').flat()).toEqual(['mall', 'notes'])
    expect(pick(await ask(question, { name, repo: [] }, token), 'repo').flat()).toEqual(['notes'])
  }
})

test('--within counts only that component, at any depth and by any rule', async () => {
  for (const [within, rule] of [
    ['web'],
    ['web/forms'],
    ['web/forms/date'],
    ['web/forms', { component: 'ui=web/**' }],
  ]) {
    const wanted = log('main', '--', within)
    expect(await ids({ within, ...rule }), within).toEqual(wanted)
    expect(await ask('activity', { within, ...rule, by: 'total' })).toMatchObject([
      { commits: wanted.length },
    ])
  }
  expect(pick(await ask('components', { within: 'web/forms' }), 'component').flat()).toEqual([
    'web/forms/date',
    'web/forms/text',
  ])
  await expect(ask('components', { within: 'web/for' })).rejects.toThrow('there is no component "web/for"')
})

test('the commits of the pushes add up, and a rewind lists what it dropped', async () => {
  const updates = await ask('pushes', { 'count-commits': true })
  expect(updates.reduce((sum, { commits }) => sum + commits, 0)).toBe(log('--all').length)
  const rewind = updates.find(({ action }) => action === 'force')
  expect(rewind).toMatchObject({ commits: 0, dropped: 2 })
  const [{ refs, dropped }] = await ask('push', { id: rewind.push_id })
  expect([pick(refs, 'dropped').flat(), pick(dropped, 'commit').flat()]).toEqual([[2], log('draft~2..draft')])
})

test('--at-risk keeps the living components that rest on someone, and says who would know them best', async () => {
  const without = async (person) =>
    pick(await ask('ownership', { without: person, 'at-risk': true }), 'component', 'active_owner')
  expect(await without('Ann Lee <root@localhost>')).toEqual([['web', null]])
  expect(await without('Bo Berg <root@localhost>')).toEqual([['api', 'Ann Lee']])
  expect(await without('Cy Diaz')).toEqual([])
  expect(pick(await ask('ownership', { 'at-risk': true }), 'component').flat()).toEqual(['api', 'web'])
})
