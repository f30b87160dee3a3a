// Delivery's figures for a seeded history are those that git gives, also for a fork, a limited token and a restored server.
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { filesHolding } from '../../support/bytes.ts'
import { deploymentEvent } from '../../support/deployments.ts'
import { scratchFolder } from '../../support/folders.ts'
import { pick, saveTeams } from '../../support/questions.ts'
import { Random } from '../../support/random.ts'
import { Installation, startInstallation } from '../../support/server.ts'
import { eventsOf, liveThrough, teamOf } from './history.ts'
import { byMonth, deliveredByGit, figuresOf } from './oracle.ts'

let revtap, history, all
const answer = (options, token, server = revtap) =>
  server.api('/v1/queries/delivery', { repo: 'shop', limit: 0, ...options }, token)
const ask = async (...args) => (await answer(...args)).rows

/** The two sides round a half in different ways. */
const near = (row) =>
  Object.fromEntries(
    Object.entries(row).map(([name, value]) => [
      name,
      typeof value === 'number' ? expect.closeTo(value, 1.5) : value,
    ]),
  )
const inTeam = (team) => (commit) => teamOf[commit.email] === team
const inFolder = (folder) => (commit) => commit.paths.some((path) => path.startsWith(folder))
const sorted = (rows, name) => rows.toSorted((a, b) => a[name].localeCompare(b[name]))

async function backfill(name) {
  const path = join(scratchFolder(), `${name}.git`)
  history.repo.git(['clone', '-q', '--bare', '.', path])
  await revtap.run(['backfill', path])
}

beforeAll(async () => {
  const starting = startInstallation()
  history = liveThrough('two', 110)
  all = deliveredByGit(history)
  revtap = await starting
  await backfill('shop')
  const events = eventsOf(history, 'shop')
  await revtap.api('/v1/events', new Random('order').shuffle([...events, ...events]))
  await saveTeams(revtap, ...Object.entries(teamOf).map((pair) => pair.toReversed()))
  await revtap.settle()
}, 180_000)
afterAll(() => revtap.stop())

test('the history has squashes, failures and rollbacks in several months', () => {
  const rollbacks = all.filter(({ failed, carried }) => !failed && carried.length === 0)
  for (const some of [[...history.squashed], all.filter(({ failed }) => failed), rollbacks, byMonth(all)])
    expect(some.length).toBeGreaterThan(1)
})

test('each deployment, each month, the repository and the total have the figures that git gives', async () => {
  expect(await ask({ by: 'deployment' })).toMatchObject(
    all.map((one) => near({ commit: one.commit, failed: one.failed, ...figuresOf([one]) })).reverse(),
  )
  expect(await ask({})).toEqual(byMonth(all).map(([period, own]) => near({ period, ...figuresOf(own) })))
  expect(await ask({ by: 'total' })).toEqual([near(figuresOf(all))])
  expect(await ask({ by: 'repo' })).toEqual([near({ repo: 'shop', ...figuresOf(all) })])
})

test('a team or a component has its own changes, and the deployments that carried them', async () => {
  expect(sorted(await ask({ by: 'team' }), 'team')).toEqual(
    ['Back', 'Front'].map((team) => near({ team, ...figuresOf(all, inTeam(team)) })),
  )
  expect(sorted(await ask({ by: 'component', depth: 1 }), 'component')).toEqual(
    ['cart', 'pay'].map((component) =>
      near({ repo: 'shop', component, ...figuresOf(all, inFolder(component)) }),
    ),
  )
  expect(await ask({ by: 'total', team: 'back' })).toEqual([near(figuresOf(all, inTeam('Back')))])
  expect(await ask({ by: 'total', path: 'pay' })).toEqual([near(figuresOf(all, inFolder('pay')))])
  const withoutPay = all.map((one) => ({
    ...one,
    carried: one.carried.map((commit) => ({ ...commit, paths: commit.paths.filter((path) => path < 'pay') })),
  }))
  expect(await ask({ by: 'total', 'exclude-path': 'pay' })).toEqual([
    near(figuresOf(withoutPay, inFolder('cart'))),
  ])
})

test('a period changes nothing about the deployments in it, and is compared with the one before', async () => {
  const [[period, own], [, earlier]] = byMonth(all).slice(-2)
  const { deployments, lead_hours_p50 } = figuresOf(earlier)
  expect(await ask({ period: period.slice(0, 7), compare: true })).toMatchObject([
    near({ ...figuresOf(own), deployments_before: deployments, lead_hours_p50_before: lead_hours_p50 }),
  ])
})

test('commit gives each change the lead time that delivery counts', async () => {
  const changes = all.flatMap(({ failed, carried, commit }) =>
    failed ? [] : carried.map((change) => ({ ...change, commit })),
  )
  for (const { id, lead, commit } of new Random('commits').shuffle(changes).slice(0, 6)) {
    const [{ deployments }] = (await revtap.api('/v1/queries/commit', { id, repo: 'shop' })).rows
    expect(deployments).toMatchObject([near({ environment: 'production', commit, lead_hours: lead })])
  }
})

test('a split by a period and a team or repository has the rows of each part alone', async () => {
  expect((await ask({ by: 'month,team' })).filter(({ team }) => team === 'Back')).toEqual(
    byMonth(all)
      .map(([period, own]) => ({ period, team: 'Back', ...figuresOf(own, inTeam('Back')) }))
      .filter(({ deployments }) => deployments > 0)
      .map(near),
  )
  const log = history.repo.lines(['log', '--no-merges', '--format=%cI %ae'])
  const commitsIn = (period, team) =>
    log.filter(
      (line) => line.startsWith(period.slice(0, 7)) && (!team || teamOf[line.split(' ')[1]] === team),
    ).length
  for (const name of ['activity', 'isolation'])
    for (const by of ['team', 'repo']) {
      const { rows } = await revtap.api(`/v1/queries/${name}?by=month&by=${by}&depth=1&repo=shop`)
      expect(rows.every((row) => row[by])).toBe(true)
      expect(rows.map(({ commits }) => commits)).toEqual(
        rows.map(({ period, team }) => commitsIn(period, team)),
      )
      expect(rows.reduce((sum, { commits }) => sum + commits, 0)).toBe(log.length)
    }
  await expect(ask({ by: 'month,week' })).rejects.toThrow(
    'one period and one other choice, not month and week',
  )
})

test('a fork has its own deployments, a shared commit is one change, and a token learns nothing of the other', async () => {
  await backfill('fork')
  const later = history.deployments.map((one) => ({ ...one, time: one.time + 3_600_000 }))
  await revtap.api('/v1/events', [
    ...eventsOf({ pushes: history.pushes, deployments: later }, 'fork'),
    deploymentEvent('shop-gone', 'abcdef1', Date.UTC(2024, 1)),
  ])
  await revtap.settle()
  const ofFork = figuresOf(deliveredByGit({ ...history, deployments: later }))
  const { deployments, changes, lead_hours_p50 } = figuresOf(all)
  expect(await ask({ repo: [], by: 'total' })).toMatchObject([
    near({ deployments: 2 * deployments, changes, lead_hours_p50 }),
  ])
  const { token } = await revtap.api('/v1/tokens', { role: 'read', repos: 'fork' })
  const limited = await answer({ repo: [], by: 'repo' }, token)
  expect(limited.rows).toEqual([near({ repo: 'fork', ...ofFork })])
  expect(JSON.stringify(limited)).not.toContain('shop')
})

test('deployments follow a rename, and a restored and replayed server gives the same answer', async () => {
  const before = await ask({ by: 'month' })
  for (const [from, to] of [
    ['shop', 'interim-name'],
    ['interim-name', 'store'],
  ]) {
    await revtap.run(['repo', 'rename', from, to])
    await revtap.api(
      '/v1/events',
      deploymentEvent(to, all[0].commit, Date.UTC(2023, 0, to.length), { environment: 'qa' }),
    )
    await revtap.settle()
  }
  const [backup, restored] = [scratchFolder(), new Installation()]
  onTestFinished(() => restored.stop())
  await revtap.run(['backup', backup])
  await restored.run(['restore', backup])
  await restored.serve()
  await restored.run('archive replay')
  await restored.settle()
  for (const server of [revtap, restored]) {
    expect(await ask({ repo: 'store' }, undefined, server)).toEqual(before)
    const rows = await ask({ repo: 'store', environment: 'qa', by: 'total' }, undefined, server)
    expect(pick(rows, 'deployments')).toEqual([[2]])
  }
})

test('ties outlive the erasure of a person, and a fork outlives that of its origin', async () => {
  const before = await ask({ repo: 'fork' })
  await revtap.run('erase person bo@example.com --yes')
  await revtap.run('erase repo store --yes')
  await revtap.settle()
  const { rows, notices } = await answer({ repo: [] })
  expect(rows).toEqual(before)
  expect(notices.filter((text) => text.includes('unknown'))).toEqual([
    'Left out: 1 deployment of an unknown repository (shop-gone).',
  ])
  expect(JSON.stringify(await answer({ repo: [], environment: 'qa' }))).not.toContain('interim-name')
  expect(filesHolding(revtap.dataDir, 'bo@example.com')).toEqual([])
})
