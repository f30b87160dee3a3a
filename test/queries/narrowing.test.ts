// The options that lead from a count to its rows, against git, and every option by every way of asking.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { questions } from '../../queries/catalog.ts'
import { scratchFolder } from '../support/folders.ts'
import { generateHistory } from '../support/history.ts'
import { requiredOptions } from '../support/questions.ts'
import { TestRepo } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'
import { openChannels } from './channels.ts'
import { examplesOf, idleOptions, storeHistory } from './option-examples.ts'

let revtap, repo
beforeAll(async () => {
  const path = join(scratchFolder(), 'shop.git')
  ;[revtap] = await Promise.all([
    startInstallation(),
    generateHistory(path, { commits: 300, seed: 'narrowing' }),
  ])
  repo = new TestRepo(path)
  repo.git('tag -a -m one v1 main~60')
  repo.git('tag -a -m two v2 main~20')
  for (const name of ['shop', 'fork']) await revtap.run(['backfill', path, '--name', name])
  await revtap.settle()
})
afterAll(() => revtap.stop())

const answer = (name, options) => revtap.api(`/v1/queries/${name}`, { limit: 0, ...options })
const ids = async (options) => (await answer('commits', options)).rows.map(({ commit }) => commit).sort()

test('--release keeps what no earlier tag has, and --once lists a commit that forks share once', async () => {
  const wanted = repo.lines('rev-list --no-merges v1..v2').sort()
  expect(await ids({ release: 'v2', repo: 'shop' })).toEqual(wanted)
  expect(await ids({ release: 'v2' })).toHaveLength(2 * wanted.length)
  expect(await ids({ release: 'v2', once: true })).toEqual(wanted)
  expect(await ids({ release: 'v2', tags: 'v2', once: true })).toEqual(
    repo.lines('rev-list --no-merges v2').sort(),
  )
})

test('commits, activity and authors agree with git on a component and on the size of a commit', async () => {
  const commits = repo
    .git('log --no-merges --no-renames --name-only --format=%x01%H main')
    .split('\x01')
    .slice(1)
    .map((text) => text.split('\n').filter(Boolean))
  const where = (keep) => commits.flatMap(([id, ...paths]) => (keep(paths) ? id : [])).sort()
  const scope = { repo: 'shop', depth: 1 }
  const [{ component }] = (await answer('hotspots', { ...scope, by: 'component' })).rows
  const touching = where((paths) => paths.some((path) => path.startsWith(`${component}/`)))
  const within = { ...scope, in: component }
  expect(await ids(within)).toEqual(touching)
  expect((await answer('activity', { ...within, by: 'total' })).rows).toMatchObject([
    { commits: touching.length },
  ])
  const people = (await answer('authors', { ...within, 'include-bots': true })).rows
  expect(people.reduce((sum, { commits }) => sum + commits, 0)).toBe(touching.length)
  expect(await ids({ ...scope, 'max-files': 2 })).toEqual(where((paths) => paths.length <= 2))
})

test('--in keeps the rows of one component, with or without a slash, and refuses a name that is none', async () => {
  const scope = { repo: 'shop', depth: 2 }
  const [{ b: chosen }] = (await answer('coupling', scope)).rows
  for (const [name, options] of [
    ['coupling'],
    ['hotspots'],
    ['hotspots', { by: 'component' }],
    ['changed-files'],
  ]) {
    const ask = (more) => answer(name, { ...scope, ...options, ...more })
    const all = (await ask()).rows
    const own = all.filter(({ a, b, component }) => [a, b, component].includes(chosen))
    expect([own.length > 0, own.length < all.length], name).toEqual([true, true])
    expect((await ask({ in: `${chosen}/` })).rows, name).toEqual(own)
    expect(await ask({ in: chosen, format: 'count' }), name).toEqual({ count: own.length })
    await expect(ask({ in: 'nothing' }), name).rejects.toThrow('there is no component "nothing"')
  }
  await expect(answer('coupling', { files: true, in: chosen })).rejects.toThrow('use --within')
})

test('--teamless keeps the commits of everyone whom no team has', async () => {
  const [{ author_email: email }] = (await answer('authors', {})).rows
  const file = join(scratchFolder(), 'teams.csv')
  writeFileSync(file, `email,team\n${email},core\n`)
  await revtap.run(['teams', 'save', file])
  const [all, own] = [
    repo.lines('rev-list --no-merges main').sort(),
    await ids({ repo: 'shop', author: email }),
  ]
  expect(await ids({ repo: 'shop', teamless: true })).toEqual(all.filter((id) => !own.includes(id)))
  expect(await ids({ repo: 'shop', teamless: true, team: 'core' })).toEqual(all)
})

test('a file of commits to exclude may have subjects, or several ids on a line', async () => {
  const [a, b, c, ...rest] = repo.lines('rev-list main')
  const file = `${a} ${b.slice(0, 9)} # sweeps\r\n${c.slice(0, 9)} Revert ${rest[0]}\r\n`
  expect(await ids({ repo: 'shop', 'exclude-commits-file': file })).toEqual(rest.sort())
})

test('format=count gives the number of rows that a question gives', async () => {
  for (const name of Object.keys(questions)) {
    if (['push', 'commit'].includes(name)) continue
    const given = requiredOptions({})[name]
    const [{ count }, { rows }] = await Promise.all([
      answer(name, { ...given, format: 'count' }),
      answer(name, given),
    ])
    expect(count, name).toBe(rows.length)
  }
})

test('a search ignores letter case, and takes its text as text', async () => {
  const found = async (body) => (await revtap.api('/v1/search', body)).rows.map(({ name }) => name)
  expect(await found({ text: 'SHO', kind: 'repo' })).toEqual(['shop'])
  expect(await found({ repo: 'shop', kind: 'release' })).toEqual(['v2', 'v1'])
  const path = repo.lines('ls-tree -r --name-only main').at(-1)
  expect(await found({ text: path.toUpperCase(), repo: 'shop' })).toContain(path)
  for (const text of ['%%', '.*', "' OR 1 --", '\\']) expect(await found({ text }), text).toEqual([])
})

describe('the command line, GET and POST', () => {
  let always, examples, work, channels
  beforeAll(async () => {
    await revtap.clear()
    const history = await storeHistory(revtap)
    ;({ always, examples } = examplesOf(history))
    work = history.work
    const opened = await openChannels(revtap)
    channels = opened.channels
    return opened.close
  })

  /** The rows, which must be the same by every channel. */
  async function agreed(name, options) {
    const answers = await Promise.all(Object.values(channels).map((ask) => ask(name, options)))
    for (const [at, channel] of Object.keys(channels).entries())
      expect(answers[at], channel).toEqual(answers.at(-1))
    return answers.at(-1)
  }

  // The audit record is no history, and test/api/audit.test.ts tries its options.
  // This history is too short to have findings, and findings/findings.test.ts tries theirs.
  const pairs = Object.entries(questions).flatMap(([name, { options }]) =>
    ['audit', 'findings'].includes(name) ? [] : Object.keys(options).map((option) => [name, option]),
  )
  test.each(pairs)('agree on %s --%s, and on what it changes', async (name, option) => {
    const example = examples[`${name} ${option}`] ?? examples[option]
    expect(example, 'its example in option-examples.ts').toHaveProperty([option])
    const { [option]: value, otherwise, ...others } = example
    const base = { ...always[name], ...others, ...(otherwise && { [option]: otherwise }) }
    const [rows, without] = await Promise.all([
      agreed(name, { ...base, [option]: value }),
      channels.POST(name, base),
    ])
    expect(rows).not.toEqual([])
    if (idleOptions.includes(`${name} ${option}`)) expect(rows).toEqual(without)
    else expect(rows).not.toEqual(without)
  })

  test('take a flag that is false as one that is not given', async () => {
    const flags = Object.entries(questions.commits.options).filter(([, { type }]) => type === 'flag')
    const allFalse = Object.fromEntries(flags.map(([flag]) => [flag, false]))
    for (const flag of ['with-merges', 'undated'])
      expect(await agreed('commits', { ...allFalse, [flag]: true })).toEqual(
        await agreed('commits', { [flag]: true }),
      )
  })

  test.each(['cart/a.ts', './cart/a.ts', 'cart/first.ts', 'web', 'web/forms/', 'cart/a*', '**/b.ts'])(
    'take --path %s with --no-follow as git log does',
    async (path) => {
      const rows = await agreed('commits', { repo: 'market', path, 'no-follow': true })
      const wanted = work.lines(`log main --no-merges --full-history --format=%H -- :(glob)${path}`)
      expect(rows.map(({ commit }) => commit).sort()).toEqual(wanted.sort())
      expect(wanted).not.toEqual([])
    },
  )

  test('take no undated commit for the last one before a time', async () => {
    const rows = await agreed('changed-files', { repo: 'market', until: '2024-01-04' })
    expect(rows.map(({ path }) => path).sort()).toEqual(work.lines('ls-tree -r --name-only v1'))
  })
})
