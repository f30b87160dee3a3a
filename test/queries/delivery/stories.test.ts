// Ties and deployments as a team meets them: through the hook, `revtap deployed` and `commit`.
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { deploymentEvent } from '../../support/deployments.ts'
import { pick } from '../../support/questions.ts'
import { remoteAndWork } from '../../support/repo.ts'
import { startInstallation } from '../../support/server.ts'

let revtap, shop, library
const ids = {}
const answer = (name, options, token) => revtap.api(`/v1/queries/${name}`, options, token)
const delivery = (options, token) => answer('delivery', { by: 'total', ...options }, token)
const commitRow = async (id) => (await answer('commit', { id })).rows[0]
const nameOf = (id) => Object.keys(ids).find((name) => ids[name] === id)
const replacedBy = async (name) =>
  (await commitRow(ids[name])).replaces.map(({ commit, how }) => `${how} ${nameOf(commit)}`).sort()
const on = (day) => ({ GIT_AUTHOR_DATE: `${day}T00:00:00Z`, GIT_COMMITTER_DATE: `${day}T00:00:00Z` })
const text = (first, last) => `${first}\n1\n2\n3\n4\n5\n6\n${last}\n`

function squash(branch, message) {
  shop.git('checkout -q main')
  shop.git(`merge -q --squash ${branch}`)
  return shop.commit({}, message)
}
const begin = (branch) => shop.git(`checkout -q -b ${branch} main`)
const push = (...refs) => shop.git(['push', '-q', '-f', 'origin', ...refs])

function workOnShop() {
  begin('coupons')
  ids.a = shop.commit({ 'cart/a': '1' }, 'Add coupons', on('2023-11-01'))
  ids.b = shop.commit({ 'cart/b': '1' })
  push('coupons')
  shop.git('checkout -q main')
  shop.commit({ 'pay/a': '1' })
  shop.git('rebase -q main coupons')
  ;[ids.a2, ids.b2] = shop.lines('rev-parse HEAD~ HEAD')
  push('main', 'coupons')
  shop.git('reset -q --soft main')
  ids.folded = shop.commit({}, 'Coupons, folded')
  push('coupons')
  ids.c = shop.commit({ 'cart/a': '2' })
  push('coupons')
  ids.coupons = squash('coupons', 'Coupons')
  shop.git('checkout -q -b stacked coupons')
  ids.d = shop.commit({ 'cart/d': '1' })
  push('main', 'stacked', ':coupons')
  ids.stacked = squash('stacked', 'Stacked')
  shop.commit({ 'cart/d': null })
  ids.again = shop.commit({ 'cart/d': '1' }, 'Bring it back')

  begin('moved')
  ids.e = shop.commit({ shared: text('branch', 'old') })
  begin('abandoned')
  shop.commit({ 'pay/a': 'one way' })
  begin('embargo/fix')
  ids.secret = shop.commit({ 'pay/fix': '1' }, 'Embargoed', on('2023-01-01'))
  push('moved', 'abandoned', 'embargo/fix')
  shop.git('checkout -q main')
  shop.commit({ shared: text('old', 'main') })
  ids.moved = squash('moved', 'Land it')
  ids.otherWay = shop.commit({ 'pay/a': 'another way' })
  ids.disclosed = squash('embargo/fix', 'Disclosed')
  push('main', ':moved', ':abandoned')
}

function releaseLibrary() {
  const tag = (name, day) => library.git(`tag -a -m ${name} ${name}`, { env: on(day) })
  library.commit({ 'src/a': '1' }, 'Begin', on('2023-01-01'))
  library.commit({ 'src/a': '2' }, 'Go on', on('2023-06-01'))
  tag('v1.0.0', '2023-06-02')
  const fix = library.commit({ 'src/fix': '1' }, 'Fix', on('2023-07-01'))
  library.commit({ 'src/b': '1' }, 'Add', on('2023-07-02'))
  library.git('checkout -q -b stable v1.0.0')
  library.git(`cherry-pick ${fix}`, { env: on('2023-07-03') })
  tag('v1.0.1', '2023-07-04')
  library.git('checkout -q main')
  tag('v1.1.0', '2023-08-01')
  library.git('push -q --tags origin main stable')
}

beforeAll(async () => {
  revtap = await startInstallation()
  const [one, other] = [remoteAndWork('shop'), remoteAndWork('library')]
  ;[shop, library] = [one.work, other.work]
  ids.root = shop.commit({ shared: text('old', 'old') })
  push('main')
  releaseLibrary()
  await revtap.run(['hook', 'install', one.remote.path, other.remote.path, '--exclude-ref', 'embargo/*'])
  await revtap.settle()
  workOnShop()
  await revtap.settle()
})
afterAll(() => revtap.stop())

describe('ties', () => {
  test('a squash has the clock of the first commit, through a rebase and a squash on the branch', async () => {
    expect(await replacedBy('a2')).toEqual(['rebase a'])
    expect(await replacedBy('coupons')).toEqual(
      ['a', 'a2', 'b', 'b2', 'c', 'folded'].map((name) => `squash ${name}`),
    )
    const [first, landed] = [await commitRow(ids.a), await commitRow(ids.coupons)]
    expect(first.replaced_by).toEqual([ids.coupons])
    expect(landed.first_pushed_at).toBe(first.pushed_at)
    expect(landed.pushed_at > first.pushed_at).toBe(true)
  })

  test('a stacked branch has only its own commits', async () => {
    expect(await replacedBy('stacked')).toEqual(['squash d'])
  })

  test('where main had changed every file, the deletion of the branch vouches for it', async () => {
    expect(await replacedBy('moved')).toEqual(['squash e'])
  })

  test('other content, content that comes back, and an excluded branch are tied to nothing', async () => {
    for (const name of ['otherWay', 'again', 'disclosed']) expect(await replacedBy(name), name).toEqual([])
  })
})

describe('releases', () => {
  test('stand in for deployments, and a backport is counted once in any period', async () => {
    const { rows, notices } = await delivery({ repo: 'library', by: 'deployment' })
    expect(pick(rows, 'release', 'changes', 'lead_hours_p50', 'failure_rate')).toEqual([
      ['v1.1.0', 1, 30 * 24, null],
      ['v1.0.1', 1, 3 * 24, null],
      ['v1.0.0', 2, ((152 + 1) * 24) / 2, null],
    ])
    expect(notices).toEqual([expect.stringContaining('for library, so releases stand in')])
    expect((await delivery({ repo: 'library', by: 'deployment', period: '2023-08' })).rows).toEqual([rows[0]])
  })

  test('do not stand in for another environment', async () => {
    expect(await delivery({ repo: 'library', environment: 'staging' })).toMatchObject({
      rows: [{ deployments: 0, changes: 0, lead_hours_p50: null }],
      notices: [expect.stringContaining('Left out: library, with no deployment to staging')],
    })
  })

  test('give way to reported deployments, of which the first counts no long history', async () => {
    await revtap.api('/v1/events', [
      deploymentEvent('library', 'v1.0.0', '2023-09-01'),
      deploymentEvent('library', library.git('rev-parse v1.1.0'), '2023-11-01'),
    ])
    await revtap.settle()
    const { rows, notices } = await delivery({ repo: 'library', by: 'month' })
    expect(pick(rows, 'deployments', 'changes').flat()).toEqual([1, 2, 0, 0, 1, 0])
    expect(notices).toEqual([expect.stringContaining('The first deployment of library counts no changes')])
  })
})

test('a history that is imported in one push has no time on a branch', async ({ onTestFinished }) => {
  const { remote, work } = remoteAndWork('imported')
  await revtap.run(['hook', 'install', remote.path])
  onTestFinished(async () => {
    await revtap.run('repo hide imported')
    await revtap.settle()
  })
  async function release(tag) {
    work.commit({ 'src/a': tag })
    work.git(`tag ${tag}`)
    work.git(`push -q origin main ${tag}`)
    await revtap.settle()
    return (await delivery({ repo: 'imported' })).rows
  }
  expect(await release('v1.0.0')).toMatchObject([{ changes: 1, branch_hours_p50: null }])
  expect(await release('v1.1.0')).toMatchObject([{ changes: 2, branch_hours_p50: 0 }])
})

describe('revtap deployed', () => {
  test('reports with a token for its repository, and each environment is counted apart', async () => {
    const { token } = await revtap.api('/v1/tokens', { role: 'ingest', repos: 'shop' })
    const deployed = (flags) => revtap.try(`deployed ${flags}`, { REVTAP_TOKEN: token })
    const results = await Promise.all([
      deployed(`--repo shop --commit ${ids.root} --at 2023-12-01`),
      deployed(`--repo shop --commit ${ids.coupons} --at 2023-12-02 --failed`),
      deployed(`--repo shop --commit ${ids.stacked.slice(0, 7).toUpperCase()} --at 2023-12-03`),
      deployed(`--repo shop --commit ${ids.coupons} --environment Staging`),
      deployed(`--repo library --commit ${ids.root}`),
    ])
    expect(results.map(({ code }) => code === 0)).toEqual([true, true, true, true, false])
    await revtap.settle()
    expect(await revtap.rows('query delivery --repo shop --by month,repo')).toMatchObject([
      { repo: 'shop', deployments: 3, changes: 4, failure_rate: 33.33, recovery_hours_p50: 24 },
    ])
    expect((await delivery({ environment: 'staging' })).rows).toMatchObject([{ deployments: 1, changes: 3 }])
    for (const name of ['coupons', 'a'])
      expect((await commitRow(ids[name])).deployments).toMatchObject([
        { environment: 'production', commit: ids.stacked, lead_hours: 32 * 24 },
        { environment: 'staging', commit: ids.coupons },
      ])
  })

  test('an unknown repository or commit is counted apart, until revtap has it', async () => {
    const unpushed = shop.commit({ 'cart/late': '1' })
    await revtap.api('/v1/events', [
      deploymentEvent('shop', unpushed, '2024-01-01'),
      deploymentEvent('shop', ids.secret, '2024-01-02'),
      deploymentEvent('shpo', ids.root, '2024-01-01'),
    ])
    await revtap.settle()
    const leftOut = async (token) => {
      const { rows, notices } = await delivery({ period: '2024' }, token)
      return [rows[0].deployments, ...notices.map((notice) => notice.replace(/ \(.*/, ''))]
    }
    const repository = 'Left out: 1 deployment of an unknown repository'
    expect(await leftOut()).toEqual([0, 'Left out: 2 deployments of an unknown commit', repository])
    push('main')
    await revtap.settle()
    expect(await leftOut()).toEqual([1, 'Left out: 1 deployment of an unknown commit', repository])
    expect(await leftOut((await revtap.api('/v1/tokens', { role: 'read', repos: 'library' })).token)).toEqual(
      [0],
    )
  })

  test('what could never be counted is refused, with the cause', async () => {
    const refusals = await Promise.all(
      ['', 'HEAD'].map((commit) => revtap.try(['deployed', '--repo', 'shop', '--commit', commit])),
    )
    expect(refusals).toMatchObject([
      { code: 2, stderr: expect.stringContaining('--commit is empty') },
      { code: 2, stderr: expect.stringContaining('git rev-parse') },
    ])
    const post = (more) => revtap.api('/v1/events', deploymentEvent('shop', ids.root, 0, more))
    await expect(post({ result: 'failure' })).rejects.toThrow('must be "succeeded" or "failed"')
    await expect(post({ commit: null })).rejects.toThrow('is missing')
  })

  test('a watch takes no question about deployments', async () => {
    const watch = { name: 'ships', url: `${revtap.read('api.url')}/unused`, question: 'delivery' }
    await expect(revtap.api('/v1/watches', watch)).rejects.toThrow(/400.*force-pushes/)
  })
})
