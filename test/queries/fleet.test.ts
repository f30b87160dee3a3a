// Releases, teams, links across repositories and comparisons, each against git or a count made here.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { questions } from '../../queries/catalog.ts'
import { settingEvent } from '../../schemas/settings.ts'
import { scratchFolder } from '../support/folders.ts'
import { pick, requiredOptions, saveTeams } from '../support/questions.ts'
import { TestRepo, workRepo } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'

let revtap
beforeAll(async () => void (revtap = await startInstallation()))
afterAll(() => revtap.stop())

const answer = (name, options, token) => revtap.api(`/v1/queries/${name}`, options, token)
const ask = async (...args) => (await answer(...args)).rows
async function store(repos) {
  for (const [name, repo] of Object.entries(repos)) await revtap.run(['backfill', repo.path, '--name', name])
  await revtap.api('/v1/status/wait', {})
}
const now = Math.floor(Date.now() / 1000)
/** A commit or tag by this person, so many days ago. */
const by = (person, days) => ({
  GIT_AUTHOR_NAME: person,
  GIT_AUTHOR_EMAIL: `${person.replace(' ', '.').toLowerCase()}@example.com`,
  GIT_AUTHOR_DATE: `${now - days * 86_400} +0000`,
  GIT_COMMITTER_DATE: `${now - days * 86_400} +0000`,
})
let changes = 0
const touch = (repo, folders, env, message = 'change') =>
  repo.commit(Object.fromEntries([...folders].map((name) => [`${name}/file`, `${++changes}`])), message, env)

test('releases come newest first, each with the commits that no earlier tag has', async () => {
  const repo = workRepo()
  const tag = (name, days, rev = 'HEAD') =>
    repo.git(['tag', '-am', name, name, rev], { env: by('One', days) })
  touch(repo, 'a', by('One', 30))
  touch(repo, 'ab', by('Two', 28))
  tag('v1', 20)
  repo.git('checkout -q -b stable')
  const backport = touch(repo, 'b', by('One', 19))
  repo.git('checkout -q main')
  const feature = touch(repo, 'c', by('Two', 18))
  repo.git('tag nightly')
  repo.git('merge -q --no-edit stable', { env: by('One', 17) })
  tag('v2', 16)
  tag('v1.1', 10, 'stable')
  repo.git('tag key HEAD:a/file')
  const unreleased = touch(repo, 'a', by('One', 1))
  await store({ tagged: repo })

  for (const tags of ['*', 'v*']) {
    const names = repo.lines(`tag --list --sort=creatordate ${tags}`).filter((name) => name !== 'key')
    const count = (name, index) =>
      Number(repo.git(['rev-list', '--count', '--no-merges', name, '--not', ...names.slice(0, index)]))
    expect(pick(await ask('releases', { repo: 'tagged', tags }), 'release', 'commits')).toEqual(
      names.map((name, index) => [name, count(name, index)]).reverse(),
    )
  }
  const [first, ...later] = (await ask('releases', { repo: 'tagged', depth: 1 })).reverse()
  expect(first).toMatchObject({ authors: 2, components: ['a', 'b'], crossing: 1, share: 50, median_days: 9 })
  expect(Date.parse(first.date)).toBe((now - 20 * 86_400) * 1000)
  expect(later.at(-1)).toMatchObject({ release: 'v1.1', commits: 0, share: null, median_days: null })
  const releaseOf = async (id, options) => (await ask('commit', { id, ...options }))[0].release
  expect(await Promise.all([backport, feature, unreleased].map((id) => releaseOf(id)))).toEqual([
    'v2',
    'v2',
    null,
  ])
  expect(await releaseOf(feature, { tags: '*' })).toBe('nightly')
})

test('an owner is active by a commit in any repository that the caller can see', async () => {
  const [app, other] = [workRepo(), workRepo()]
  for (const days of [900, 800, 700]) touch(app, 'a', by('Early Writer', days))
  for (const days of [600, 500]) touch(app, 'a', by('Moved Away', days))
  touch(app, 'a', by('Newly Here', 5))
  touch(other, 'z', by('Moved Away', 5))
  await store({ 'owned/app': app, elsewhere: other })
  const { token } = await revtap.api('/v1/tokens', { role: 'read', repos: 'owned/*' })
  const owners = async (options, token) =>
    pick(
      await ask('ownership', { repo: 'owned/app', depth: 1, ...options }, token),
      'author',
      'active_owner',
      'departed_share',
    )
  expect(await owners()).toEqual([['Early Writer', 'Moved Away', 50]])
  expect(await owners({}, token)).toEqual([['Early Writer', 'Newly Here', 83.33]])
  expect(await owners({ 'active-within': '3y' })).toEqual([['Early Writer', 'Early Writer', 0]])
  expect(await owners({ 'active-within': '1d', until: '1d' })).toEqual([['Early Writer', null, 100]])
})

test('saved teams filter and group people, and own the sides of a pair', async () => {
  const repo = workRepo()
  for (const [person, folders] of [
    ['Front One', 'a'],
    ['Front Two', 'ab'],
    ['Front Two', 'ac'],
    ['Back One', 'b'],
    ['Back One', 'b'],
    ['No Team', 'ab'],
  ])
    touch(repo, folders, by(person, 3))
  await store({ teamed: repo })
  const scope = { repo: 'teamed', depth: 1 }
  await expect(ask('authors', { by: 'team' })).rejects.toThrow('no teams are saved')
  const file = join(scratchFolder(), 'teams.csv')
  writeFileSync(
    file,
    'Name;E-mail;Team\n;FRONT.ONE@example.com;Front\nFront Two;;front\nB;back.one@example.com;Back\n',
  )
  await revtap.run(['teams', 'save', file])

  expect(pick(await ask('authors', { repo: 'teamed', by: 'team' }), 'team', 'commits')).toEqual([
    ['Front', 3],
    ['Back', 2],
    [null, 1],
  ])
  expect(pick(await ask('authors', { repo: 'teamed', team: 'back' }), 'author')).toEqual([['Back One']])
  expect(pick(await ask('isolation', { ...scope, by: 'team' }), 'team', 'crossing')).toEqual([
    ['Front', 2],
    ['Back', 0],
    [null, 1],
  ])
  expect((await ask('ownership', { ...scope, by: 'team', in: 'b' }))[0]).toMatchObject({
    team: 'Back',
    share: 50,
  })
  expect(pick(await ask('coupling', scope), 'a', 'b', 'team_a', 'team_b', 'cross_team')).toEqual([
    ['a', 'b', 'Front', 'Back', true],
    ['a', 'c', 'Front', 'Front', false],
  ])
  expect(pick(await ask('coupling', { ...scope, files: true, 'cross-team': true }), 'a', 'b')).toEqual([
    ['a/file', 'b/file'],
  ])
  await expect(ask('authors', { team: 'Sales' })).rejects.toThrow('there are Front, Back')
  await revtap.run('teams remove')
  expect(await revtap.rows('teams list')).toEqual([])
})

const inTwoTeams = ({ notices }) => notices.filter((text) => text.includes('several teams'))

test('a person in two teams counts in the first, with a notice, and every count holds when they are erased', async () => {
  const repo = workRepo()
  const home = { ...by('Two Hats', 3), GIT_AUTHOR_EMAIL: 'hats@home.example' }
  touch(repo, 'ab', by('Two Hats', 3))
  touch(repo, 'a', home)
  touch(repo, 'ac', home)
  touch(repo, 'b', by('One Hat', 2), 'change\n\nCo-authored-by: Two Hats <hats@home.example>')
  touch(repo, 'bc', by('One Hat', 2))
  repo.git('tag v1')
  await store({ hats: repo })
  const emails = ['two.hats@example.com', 'hats@home.example']
  await saveTeams(
    revtap,
    ['Back', 'one.hat@example.com'],
    ['Ops', '', 'Two Hats'],
    ['Front', emails[0], 'Two Hats'],
    ['Back', emails[1], 'Two Hats'],
  )

  // `reviewers` leaves out whoever is erased.
  const asked = Object.entries(questions).flatMap(([name, { options }]) =>
    [
      ...(options.team && name !== 'reviewers' ? [{ team: 'Front' }, { team: 'Back' }] : []),
      ...(options.by?.choices.includes('team') ? [{ by: 'team' }] : []),
      ...(name === 'coupling' ? [{}, { files: true, 'cross-team': true }] : []),
    ].map((way) => [name, { repo: 'hats', ...way, ...requiredOptions({})[name] }]),
  )
  const answers = () => Promise.all(asked.map(([name, options]) => answer(name, { ...options, brief: true })))
  const unnamed = ({ rows }) =>
    JSON.stringify(rows).replace(/Two Hats|(two\.hats|hats)@[\w.]+|erased-\w+(@erased\.invalid)?/g, 'them')
  const before = await answers()
  expect(pick(await ask('authors', { repo: 'hats', by: 'team' }), 'team', 'commits')).toEqual([
    ['Front', 3],
    ['Back', 2],
  ])
  await revtap.run(['erase', 'person', ...emails, '--yes'])
  const after = await answers()
  expect(after.map(unnamed)).toEqual(before.map(unnamed))
  const said = (name) => [expect.stringMatching(`${name} counts in Front \\(not Back or Ops\\)`)]
  for (const one of before) expect(inTwoTeams(one)).toEqual(said('Two Hats'))
  for (const one of after) expect(inTwoTeams(one)).toEqual(said('erased-\\w+'))

  // A namesake's row is no second team, and an alias can make one.
  await saveTeams(revtap, ['Back', 'one.hat@example.com'], ['Ops', 'namesake@example.com', 'One Hat'])
  expect(inTwoTeams(await answer('coupling', { repo: 'hats' }))).toEqual([])
  await revtap.api('/v1/aliases', { email: 'namesake@example.com', aliases: ['one.hat@example.com'] })
  expect(inTwoTeams(await answer('coupling', { repo: 'hats' }))).toHaveLength(1)
  await expect(saveTeams(revtap, ['A', 'x@example.com'], ['B', 'X@example.com'])).rejects.toThrow(
    'in both A and B',
  )
  await saveTeams(revtap)
})

test('a token for some repositories knows only the teams that have a member in them', async () => {
  const [own, other] = [workRepo(), workRepo()]
  touch(own, 'ab', by('Own Member', 2))
  touch(other, 'ab', by('Other Member', 2))
  await store({ 'seen/app': own, unseen: other })
  const { token } = await revtap.api('/v1/tokens', { role: 'read', repos: 'seen/*' })
  const teamsFound = async () => pick((await revtap.api('/v1/search', { kind: 'team' }, token)).rows, 'name')
  const replies = () =>
    Promise.all([
      teamsFound(),
      ...[
        ['commits', { team: 'Secret' }],
        ['commits', { team: ['Own', 'Unstaffed'], 'co-authored': true }],
        ['commits', { teamless: true }],
        ['authors', { by: 'team' }],
        ['authors', { team: 'Secret', format: 'count' }],
        ['coupling', {}],
        ['coupling', { 'cross-team': true }],
      ].map(([name, options]) => answer(name, options, token).catch(({ message }) => message)),
    ])
  const theirs = [
    ['Secret', 'other.member@example.com'],
    ['Second secret', '', 'Other Member'],
    ['Unstaffed', 'nobody@example.com'],
  ]
  for (const ours of [[], [['Own', 'own.member@example.com']]]) {
    await saveTeams(revtap, ...ours)
    const before = await replies()
    await saveTeams(revtap, ...theirs, ...ours)
    expect(await replies()).toEqual(before)
  }
  expect(await teamsFound()).toEqual([['Own']])
  expect(await ask('commits', { team: 'own' }, token)).toHaveLength(1)
  expect(await ask('commits', { team: 'Unstaffed' })).toEqual([])
  await saveTeams(revtap)
})

test('tickets and days pair components of different repositories, and what forks share pairs nothing', async () => {
  const [web, api] = [workRepo(), workRepo()]
  const noTickets = 'UTF-8, SHA-256, #12, CVE-2021-44228, GPL-2.0, bug 77'
  touch(web, 'a', by('One Person', 9), 'SHOP-12: a form')
  touch(web, 'a', by('Two Person', 8), 'Again\n\nFor SHOP-12 and OPS-7.')
  touch(web, 'b', by('One Person', 7), noTickets)
  touch(api, 'xy', by('One Person', 9), 'A route (SHOP-12)')
  touch(api, 'x', by('Two Person', 6), 'OPS-7')
  touch(api, 'z', by('Two Person', 7), `SHOP-123, ${noTickets}`)
  const fork = new TestRepo(`${scratchFolder()}/fork`)
  web.git(['clone', '-q', web.path, fork.path])
  await store({ 'linked/web': web, 'linked/api': api, 'linked/web-fork': fork })

  const pairs = async (options) =>
    (await ask('coupling', { repo: 'linked/*', depth: 1, ...options })).map((row) =>
      pick([row], 'repo_a', 'a', 'repo_b', 'b', 'shared')[0].join(' '),
    )
  expect(await pairs({ across: 'ticket' })).toEqual([
    'linked/api x linked/web a 2',
    'linked/api y linked/web a 1',
  ])
  expect(await pairs({ across: 'ticket', 'ticket-pattern': 'bug (\\d+)' })).toEqual([
    'linked/api z linked/web b 1',
  ])
  expect(await pairs({ across: 'day' })).toEqual([
    'linked/api x linked/web a 1',
    'linked/api y linked/web a 1',
  ])
  expect(await pairs({ across: 'ticket', repo: 'linked/web*' })).toEqual([])
  for (const pattern of ['(a{50}){50}', 'a*', '(?<=a)b'])
    await expect(pairs({ across: 'ticket', 'ticket-pattern': pattern })).rejects.toThrow(
      '400: --ticket-pattern',
    )
})

test('--compare puts the period before, or another range, beside each figure', async () => {
  const repo = workRepo()
  touch(repo, 'abc', by('One', 40))
  repo.git('tag v0')
  for (const [person, folders] of [
    ['One', 'ab'],
    ['One', 'ab'],
    ['Gone', 'c'],
    ['Two', 'a'],
  ])
    touch(repo, folders, by(person, 15))
  repo.git('tag v1')
  for (const [person, folders] of [
    ['Two', 'ab'],
    ['Two', 'a'],
    ['One', 'a'],
    ['Two', 'd'],
    ['Two', 'a'],
  ])
    touch(repo, folders, by(person, 5))
  await store({ compared: repo })

  for (const period of [
    { since: '10d', compare: true },
    { rev: 'v1..main', compare: 'v0..v1' },
  ]) {
    const figures = async (name, options, key, figure) =>
      pick(
        await ask(name, { repo: 'compared', ...period, ...options }),
        key,
        figure,
        `${figure}_before`,
        `${figure}_change`,
      )
    expect(await figures('isolation', { depth: 1 }, 'commits', 'share')).toEqual([[5, 20, 50, -30]])
    expect(await figures('coupling', { depth: 1 }, 'b', 'shared')).toEqual([['b', 1, 2, -1]])
    expect(await figures('authors', {}, 'author', 'commits')).toEqual([
      ['Two', 4, 1, 3],
      ['One', 1, 2, -1],
      ['Gone', 0, 1, -1],
    ])
    expect(await figures('hotspots', { limit: 3 }, 'path', 'commits')).toEqual([
      ['a/file', 4, 3, 1],
      ['b/file', 1, 2, -1],
      ['d/file', 1, 0, 1],
    ])
  }
  expect(await revtap.rows('query authors --repo compared --since 10d --compare --limit 1')).toMatchObject([
    { commits_before: 1 },
  ])
  await expect(ask('authors', { compare: true })).rejects.toThrow('needs --since')
})

test('fixes has a row for each link and signal, however late, and fix-rate reports blame apart', async () => {
  const repo = workRepo()
  const [first, second] = [touch(repo, 'ab', by('One', 900)), touch(repo, 'a', by('One', 200))]
  const fix = touch(repo, 'a', by('One', 190), `Mend it\n\nFixes: ${first.slice(0, 12)} ("change")`)
  await store({ fixed: repo })
  const before = await answer('fixes', { repo: 'fixed' })
  expect(before.notices.join()).toContain('--causes')

  const causes = {
    repo_key: 'fixed',
    kind: 'causes',
    name: fix,
    value: `${first} ${second}`,
    time: Date.now(),
  }
  await revtap.api('/v1/events', settingEvent(causes))
  await revtap.api('/v1/status/wait', {})
  expect(await ask('fixes', { repo: 'fixed' })).toEqual([
    { repo: 'fixed', fix, cause: first, signal: before.rows[0].signal },
    ...[first, second].sort().map((cause) => ({ repo: 'fixed', fix, cause, signal: 'blame' })),
  ])
  expect((await ask('fix-rate', { repo: 'fixed', depth: 1 })).at(-1)).toMatchObject({
    signal: 'blame',
    crossing_fixed: 0,
    single_fixed: 1,
  })
})
