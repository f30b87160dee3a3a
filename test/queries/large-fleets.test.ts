// The shortcuts that keep questions about a large fleet quick must change no answer.
import { execFileSync } from 'node:child_process'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { readSettings } from '../../runtime/settings.ts'
import { isAmong, sql } from '../../storage/warehouse/sql.ts'
import { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { change, commitEvent, oid, refUpdateEvent } from '../support/events.ts'
import { pick } from '../support/questions.ts'
import { workRepo } from '../support/repo.ts'
import { program, startInstallation } from '../support/server.ts'

let revtap
beforeAll(async () => void (revtap = await startInstallation()))
afterAll(() => revtap.stop())

const answer = (name, options) => revtap.api(`/v1/queries/${name}`, { limit: 0, ...options })
const ask = async (...args) => (await answer(...args)).rows

/** Stores straight histories, each given as its commits' ids and messages. */
async function store(histories) {
  const events = Object.entries(histories).flatMap(([repo_key, commits]) => [
    ...commits.map(([id, message], at) =>
      commitEvent(id, {
        repo_key,
        id,
        message,
        parents: at > 0 ? [commits[at - 1][0]] : [],
        committer_time: 1_700_000_000_000 + 1000 * at,
        changes: [change(`src/${at}.ts`)],
      }),
    ),
    refUpdateEvent(repo_key, { repo_key, new_rev: commits.at(-1)[0] }),
  ])
  await revtap.api('/v1/events', events)
  await revtap.api('/v1/status/wait', {})
}

test('a list of many numbers is right at any length, and lets an outer filter reach the index', async () => {
  const warehouse = new Warehouse(readSettings(revtap.env))
  onTestFinished(() => warehouse.close())
  await warehouse.command(
    `CREATE TABLE listed ENGINE = MergeTree ORDER BY n AS SELECT number AS n FROM numbers(200000)`,
  )
  onTestFinished(() => warehouse.command('DROP TABLE listed'))
  const evens = (count) => Array.from({ length: count }, (_, at) => String(200_000 - 2 * (at + 1)))
  const among = (count) => sql`(SELECT * FROM listed WHERE ${isAmong(sql`n`, evens(count))})`
  for (const count of [0, 1, 50_000, 100_000])
    expect(await warehouse.select(sql`SELECT count() AS count FROM ${among(count)}`)).toEqual([{ count }])

  const settings = { max_rows_to_read: '20000' }
  const last = sql`SELECT n FROM ${among(50_000)} WHERE n > 199997`
  expect(await warehouse.select(last, { settings })).toEqual([{ n: 199_998 }])
})

test('a ticket in over 50 repositories pairs nothing, and is told of', async () => {
  const tickets = (n) => `ALL-1${n < 50 ? ' MOST-1' : ''}${n < 2 ? ' FEW-1' : ''}`
  await store(Object.fromEntries(Array.from({ length: 51 }, (_, n) => [`wide/${n}`, [[oid(n), tickets(n)]]])))
  const options = { repo: 'wide/*', across: 'ticket', depth: 1 }
  const { rows, notices } = await answer('coupling', options)
  expect(pick(rows, 'shared').flat()).toEqual([2, ...Array((50 * 49) / 2 - 1).fill(1)])
  expect(notices).toContain('Left out: 1 ticket in over 50 repositories.')
  const listed = await ask('coupling', { ...options, list: ['wide/0:src', 'wide/1:src'] })
  expect(pick(listed, 'link').flat()).toEqual(['FEW-1', 'MOST-1'])
})

test('what messages say is found in rows from before it was kept, and goes when it is erased', async () => {
  const [decimal, plain, fix, revert] = ['1234567'.padEnd(40, 'a'), ...['plain', 'fix', 'revert'].map(oid)]
  await store({
    'told/a': [
      [decimal, 'Start KEPT-1 and HUSH-2002'],
      [plain, 'Add a cache (#11)'],
      [fix, `Mend bug 7654321, which 1234567 made\n\nFixes: ${plain.slice(0, 12)}`],
      [revert, 'Revert "Add a cache"\n\nIt broke HUSH-2002.'],
    ],
    'told/b': [[oid('b'), 'KEPT-1, HUSH-2002']],
  })
  const found = async () => ({
    fixes: pick(await ask('fixes', { repo: 'told/a' }), 'fix', 'cause', 'signal'),
    tickets: pick(
      await ask('coupling', {
        repo: 'told/*',
        across: 'ticket',
        depth: 1,
        list: ['told/a:src', 'told/b:src'],
      }),
      'link',
    ).flat(),
  })
  const fixes = [
    [revert, plain, 'revert'],
    [fix, plain, 'fixes'],
    [fix, decimal, 'cited'],
  ]
  expect(await found()).toEqual({ fixes, tickets: ['HUSH-2002', 'KEPT-1'] })

  const warehouse = new Warehouse(readSettings(revtap.env))
  onTestFinished(() => warehouse.close())
  const kept = ['fixed_ids', 'cited_ids', 'tickets', 'revert_message', 'title_hash', 'request']
  await warehouse.command(`ALTER TABLE commit_rows ${kept.map((name) => `DROP COLUMN ${name}`)}`)
  await warehouse.command('ALTER TABLE migrations DELETE WHERE number >= 23 SETTINGS mutations_sync = 2')
  await revtap.servers.at(-1).stop()
  await revtap.serve()
  expect(await found()).toEqual({ fixes, tickets: ['HUSH-2002', 'KEPT-1'] })

  const holding = () =>
    revtap.column(`SELECT count() FROM commit_rows WHERE toString((${kept})) LIKE '%HUSH%'`)
  expect(await holding()).toEqual([3])
  execFileSync(process.execPath, [program, 'erase', 'text', '--yes'], {
    input: 'HUSH-2002',
    env: revtap.env,
    stdio: 'pipe',
  })
  await revtap.api('/v1/status/wait', {})
  expect(await found()).toEqual({ fixes, tickets: ['KEPT-1'] })
  expect(await holding()).toEqual([0])
})

test('the first changed files are those of the whole answer, also where the busiest end as they began', async () => {
  const repo = workRepo()
  const files = (names, text) => Object.fromEntries(names.map((name) => [name, text && `${name} ${text}`]))
  const quiet = Array.from({ length: 30 }, (_, n) => `quiet/${n}`)
  const restored = Array.from({ length: 8 }, (_, n) => `restored/${n}`)
  repo.commit(files([...quiet, ...restored, 'busy/a', 'busy/b', 'busy/moved'], 'first'))
  repo.git('tag v1')
  repo.commit(files([...quiet, ...restored, 'busy/a', 'busy/b'], 'second'))
  repo.git('mv busy/moved busy/elsewhere')
  repo.commit(files([...restored, 'busy/a', 'busy/b'], 'third'))
  repo.commit(files([...restored, 'busy/moved'], 'fourth'))
  repo.commit({ ...files(restored, 'first'), 'busy/a': null, 'busy/moved': 'last' })
  await revtap.run(['backfill', repo.path, '--name', 'busy', '--line-stats'])
  await revtap.api('/v1/status/wait', {})

  const inRange = await ask('changed-files', { repo: 'busy', rev: 'v1..main' })
  expect(inRange.map(({ path, change }) => `${change[0].toUpperCase()}\t${path}`).sort()).toEqual(
    repo.lines('diff --name-status --no-renames v1 main').sort(),
  )
  for (const options of [{}, { rev: 'v1..main' }, { 'exclude-path': 'restored/**' }]) {
    const all = await ask('changed-files', { repo: 'busy', ...options })
    for (const limit of [1, 2, 3, 8])
      expect(await ask('changed-files', { repo: 'busy', ...options, limit })).toEqual(all.slice(0, limit))
  }
})
