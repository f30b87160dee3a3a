// The questions that follow one change, on repositories that are pushed to through the hook.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { questions } from '../../queries/catalog.ts'
import { readSettings } from '../../runtime/settings.ts'
import { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { scratchFolder } from '../support/folders.ts'
import { pick, requiredOptions } from '../support/questions.ts'
import { remoteAndWork } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'

let revtap, shop, api, ids
const ask = async (name, options) => (await revtap.api(`/v1/queries/${name}`, options)).rows
const push = (work, user, what) => work.git(`push -q origin ${what}`, { env: { REMOTE_USER: user } })

beforeAll(async () => {
  revtap = await startInstallation()
  const [one, other] = [remoteAndWork('shop'), remoteAndWork('api')]
  ;[shop, api] = [one.work, other.work]
  const old = shop.commit({ 'cart/a': '0', 'pay/a': '0' }, 'Before the hook')
  push(shop, 'nobody', 'main')
  for (const { remote } of [one, other]) await revtap.run(['hook', 'install', remote.path])
  await revtap.settle()

  shop.git('checkout -q -b coupons')
  const leak = shop.commit(
    { 'cart/key': 'secret\n', 'pay/a': '1' },
    'Add coupons\n\nThey are for the Winter sale.',
  )
  push(shop, 'first', 'coupons')
  shop.git('checkout -q main')
  const direct = shop.commit({ 'pay/b': '1' }, 'Pay faster')
  push(shop, 'third', 'main')
  shop.git('merge -q --no-ff --no-edit coupons')
  const merge = shop.git('rev-parse HEAD')
  push(shop, 'second', 'main')
  const removal = shop.commit({ 'cart/key': null }, `Remove the key\n\nFixes: ${leak}`)
  push(shop, 'second', 'main')

  shop.git('checkout -q -b draft')
  const drafts = ['1', '2', '3'].map((n) => shop.commit({ 'cart/draft': n }))
  push(shop, 'first', 'draft')
  push(shop, 'third', `+${drafts[0]}:refs/heads/draft`)
  push(shop, 'third', ':draft')
  ids = { old, leak, direct, merge, removal, drafts }

  api.commit({ 'routes/a': '0', 'conf/key': 'secret\n' })
  push(api, 'first', 'main')
  api.git('checkout -q -b coupons')
  api.commit({ 'routes/coupons': '1' })
  push(api, 'first', 'coupons')
  push(api, 'second', 'coupons:main')
  push(api, 'second', 'main:refs/tags/v1')
  await revtap.settle()
})
afterAll(() => revtap.stop())

test('the pusher brought a commit, and landed_by put it on the default branch', async () => {
  const rows = await ask('commits', { repo: 'shop', 'all-branches': true })
  expect(pick(rows, 'commit', 'pusher', 'landed_by')).toEqual([
    ...ids.drafts.toReversed().map((id) => [id, 'first', null]),
    [ids.removal, 'second', 'second'],
    [ids.direct, 'third', 'third'],
    [ids.leak, 'first', 'second'],
    [ids.old, null, null],
  ])
  const { time } = (await ask('pushes', { repo: 'shop' })).find(({ new_rev }) => new_rev === ids.merge)
  for (const [name, options, later] of [
    [
      'commit',
      { id: ids.leak },
      ['releases', 'copies', 'first_pushed_at', 'replaces', 'replaced_by', 'deployments'],
    ],
    ['who-touched', { path: 'cart/key' }, []],
  ]) {
    const row = (await ask(name, options)).find(({ commit }) => commit === ids.leak)
    // New columns go last, so that a script that reads by position keeps working.
    expect(Object.keys(row).slice(-2 - later.length)).toEqual(['landed_by', 'landed_at', ...later])
    expect(row).toMatchObject({ landed_by: 'second', landed_at: time })
  }
})

test('commits are found by path, component and message, as git log finds them', async () => {
  for (const [options, flags] of [
    [{ path: 'pay' }, '-- pay'],
    [{ path: 'cart/key' }, '-- cart/key'],
    [{ in: 'cart', depth: 1 }, '-- cart'],
    [{ grep: 'winter|^pay' }, '-i -E --grep winter|^pay'],
    [{ grep: 'coupons', path: 'pay/b' }, '--grep coupons -- pay/b'],
  ]) {
    const rows = await ask('commits', { repo: 'shop', ...options })
    expect(rows.map(({ commit }) => commit)).toEqual(
      shop.lines(`log main --no-merges --full-history --format=%H ${flags}`),
    )
  }
  await expect(ask('commits', { grep: '(' })).rejects.toThrow('not a regular expression')
  await expect(ask('commits', { grep: '(a{100}){100}' })).rejects.toThrow('too large')
})

test('pushes are chosen by ref and pusher, and force-pushes count what was dropped', async () => {
  const moves = async (options) => pick(await ask('pushes', { repo: 'shop', ...options }), 'new_rev').flat()
  expect(await moves({ ref: 'main' })).toEqual([ids.removal, ids.merge, ids.direct])
  expect(await moves({ ref: 'refs/heads/c*' })).toEqual([ids.leak])
  expect(await moves({ ref: 'main', pusher: 'THIRD' })).toEqual([ids.direct])
  expect(pick(await ask('force-pushes', { ref: 'draft' }), 'action', 'dropped')).toEqual([
    ['delete', Number(shop.git(`rev-list --count main..${ids.drafts[0]}`))],
    ['force', Number(shop.git(`rev-list --count ${ids.drafts[0]}..${ids.drafts[2]}`))],
  ])
  for (const { action, old_rev, new_rev, dropped } of await ask('force-pushes', { ref: 'draft' })) {
    const rev = `${action === 'delete' ? 'HEAD' : new_rev}..${old_rev}`
    expect(await ask('commits', { repo: 'shop', rev, 'with-merges': true })).toHaveLength(dropped)
  }
  expect(await ask('force-pushes', { pusher: 'first' })).toEqual([])
})

test('one push has its refs, commits, components and paths', async () => {
  const [{ push_id: id }] = await ask('pushes', { repo: 'shop', ref: 'coupons' })
  expect(await ask('push', { id, depth: 1 })).toMatchObject([
    {
      ...{ repo: 'shop', pusher: 'first', components: ['cart', 'pay'], paths: ['cart/key', 'pay/a'] },
      refs: [{ ref: 'refs/heads/coupons', action: 'create', new_rev: ids.leak }],
      commits: [{ commit: ids.leak, subject: 'Add coupons', landed_by: 'second' }],
    },
  ])
  const [forward] = await ask('pushes', { repo: 'api', ref: 'main' })
  expect(await ask('push', { id: forward.push_id })).toMatchObject([
    { commits: [], paths: ['routes/coupons'] },
  ])
  expect((await revtap.run(['query', 'push', id])).stdout).toContain('Add coupons')
  await expect(ask('push', { id, repo: 'api' })).rejects.toThrow('no push has the id')
})

test('a blob is found in every repository, with whether it is still there', async () => {
  const file = join(scratchFolder(), 'key')
  writeFileSync(file, 'secret\n')
  const rows = await revtap.rows(['query', 'blob', '--file', file])
  expect(pick(rows, 'repo', 'path', 'commit', 'pusher', 'present', 'branches')).toEqual([
    ['api', 'conf/key', api.git('rev-parse main'), 'first', true, ['coupons', 'main']],
    ['shop', 'cart/key', ids.leak, 'first', false, ['coupons']],
  ])
  expect(await ask('blob', { id: shop.git(['hash-object', file]) })).toEqual(rows)
  expect(await ask('blob', { id: '1'.repeat(40) })).toEqual([])
})

test('a branch of one name pairs the components that it changed in two repositories', async () => {
  expect(await ask('coupling', { across: 'topic', depth: 1 })).toEqual([
    { repo_a: 'api', a: 'routes', repo_b: 'shop', b: 'cart', shared: 1, living: true },
    { repo_a: 'api', a: 'routes', repo_b: 'shop', b: 'pay', shared: 1, living: true },
  ])
})

test('as Parquet, each answer has the same rows, and its columns keep their types', async () => {
  const [{ push_id }] = await ask('pushes', { repo: 'shop', ref: 'coupons' })
  const blob = shop.git(`rev-parse ${ids.leak}:cart/key`)
  const required = requiredOptions({ commit: ids.leak, push: push_id, blob, file: 'cart/key', tag: 'v1' })
  const warehouse = new Warehouse(readSettings(revtap.env))
  onTestFinished(() => warehouse.close())
  async function parquet(path, body) {
    const response = await fetch(revtap.read('api.url') + path, {
      method: 'POST',
      headers: { authorization: `Bearer ${revtap.read('admin.token')}` },
      body: JSON.stringify({ ...body, format: 'parquet' }),
    })
    return `format(Parquet, unhex('${Buffer.from(await response.arrayBuffer()).toString('hex')}'))`
  }
  // Parquet gives every time its milliseconds.
  const textOf = (rows) => JSON.stringify(rows).replaceAll('.000Z', 'Z')
  for (const name of Object.keys(questions)) {
    for (const limit of [2, 0]) {
      const options = { ...required[name], limit, ...(questions[name].options.depth && { depth: 1 }) }
      const file = await parquet(`/v1/queries/${name}`, options)
      // ClickHouse 26.7 cannot select from a Parquet file that has no rows.
      const [{ num_rows }] = await warehouse.select(
        `SELECT num_rows FROM ${file.replace('Parquet', 'ParquetMetadata')}`,
      )
      const rows = num_rows === 0 ? [] : await warehouse.select(`SELECT * FROM ${file}`)
      expect(textOf(rows), name).toBe(textOf(await ask(name, options)))
    }
  }
  const typesOf = async (...request) =>
    pick(await warehouse.select(`DESCRIBE ${await parquet(...request)}`), 'type')
      .flat()
      .join()
  expect(await typesOf('/v1/queries/components', {})).toMatch(/String.*String.*Int64.*Int64.*DateTime64/)
  expect(await typesOf('/v1/sql', { sql: 'SELECT is_merge, committer_time, parents FROM commits' })).toMatch(
    /Bool.*DateTime64.*Array/,
  )
  expect((await revtap.run('query pushes --format parquet')).stdout).toMatch(/^PAR1.*PAR1$/s)
})
