// The builders and the joiner against a real warehouse, one step at a time.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { Builder } from '../../model/store/builder.ts'
import { Joiner } from '../../model/store/joiner.ts'
import { peopleRows } from '../../model/store/people.ts'
import { isInShare, shareOf } from '../../model/store/share.ts'
import { findStale } from '../../model/store/stale.ts'
import { Progress, signaturesOf } from '../../model/store/state.ts'
import { modelsOf } from '../../queries/scope/models.ts'
import { peopleOfAll } from '../../queries/scope/people.ts'
import { settingEvent } from '../../schemas/settings.ts'
import { emptyDerivedTables } from '../../storage/warehouse/health/scrub.ts'
import { startGeneration } from '../../storage/warehouse/landing/landings.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import {
  change,
  commitEvent,
  membershipEvent,
  oid,
  refStateEvent,
  refUpdateEvent,
  zero,
} from '../support/events.ts'
import { buildAll, landEvents, startWarehouse } from '../support/warehouse.ts'
import { randomPushes } from './random-pushes.ts'
import { storedRows } from './stored-rows.ts'

let engine, warehouse
beforeAll(async () => void ({ warehouse } = engine = await startWarehouse()))
afterAll(() => engine.stop())

const select = (query) => warehouse.select(query)
let clock = 1
const setting = (repo_key, kind, name, value) => settingEvent({ repo_key, kind, name, value, time: ++clock })
const commitBy = (repo_key, author_name, author_email) =>
  commitEvent(++clock, { repo_key, author_name, author_email })

async function expectPeopleOfOneJoin() {
  const visible = [...(await Progress.read(select)).states.values()].filter(signaturesOf)
  const stored = await select(`
    SELECT [toString(signature), toString(person), name, email, toString(bot), toString(fleet_person), fleet_name, fleet_email] AS row
    FROM model_people WHERE chunk IN model_chunks`)
  const wanted = [...(await peopleRows(select, visible)).values()].flat()
  expect(stored.map(({ row }) => row.join()).sort()).toEqual(wanted.map((row) => row.join()).sort())
}

test('ClickHouse finds the same stale models as the rule does, and people follow each change', async () => {
  const [builder, joiner] = [new Builder(warehouse), new Joiner(warehouse)]
  const land =
    (...events) =>
    () =>
      landEvents(warehouse, events)
  const backfilled = (key) => () => startGeneration(warehouse, [key])
  const borrows = (seed) =>
    membershipEvent({ repo_key: 'fork', commits: [oid(seed)], home: 'shop', home_detail: 'plain' })
  const steps = [
    [
      land(commitEvent('first'), commitBy('docs', 'ann', 'ann@work'), borrows('first')),
      ['docs', 'fork', 'shop'],
    ],
    [land(commitBy('shop', 'Ann Lee', 'ann@work')), ['shop']],
    [backfilled('shop'), ['fork', 'shop']],
    [land(borrows('late')), ['fork']],
    [land(commitEvent('late')), ['fork', 'shop']],
    [
      land(setting('docs', 'default_rules', '', 'own'), setting(null, 'rules', 'own', 'all=**')),
      ['', 'docs'],
    ],
    [
      land(setting(null, 'alias', 'author@example.com', JSON.stringify({ name: '', email: 'ann@work' }))),
      ['', 'docs'],
    ],
    [land(setting('shop', 'hidden', '', '')), ['shop']],
    [
      () => emptyDerivedTables(warehouse).then(() => startGeneration(warehouse, ['docs', 'fork', 'shop'])),
      ['docs', 'fork', 'shop'],
    ],
  ]
  for (const [step, stale] of steps) {
    await step()
    expect((await Progress.read(select)).stale().sort()).toEqual(stale)
    expect((await findStale(select)).map(({ key }) => key).sort()).toEqual(stale)
    await buildAll(warehouse, builder, joiner)
    expect(await findStale(select)).toEqual([])
    await expectPeopleOfOneJoin()
  }
})

test('an answer names a new author before the joiner has, and a joiner notices what another wrote', async () => {
  const joiner = new Joiner(warehouse)
  await joiner.catchUp([])
  await landEvents(warehouse, [commitBy('docs', 'Bob Stone', 'bob@work')])
  await new Builder(warehouse).buildNext(['docs'])
  const progress = await Progress.read(select)
  expect([progress.stale(), progress.behind()]).toEqual([[], ['docs']])
  const context = {
    select,
    notice() {},
    useOneThread() {},
    only: { progress },
    repos: [{ key: 'docs' }, { key: 'fork' }],
  }
  const { rows } = await peopleOfAll(context, (await modelsOf(context)).repos, progress)
  expect(await select(sql`SELECT name FROM ${rows} WHERE email = 'bob@work'`)).toEqual([
    { name: 'Bob Stone' },
  ])

  await new Joiner(warehouse).catchUp([])
  await landEvents(warehouse, [commitBy('fork', 'bob', 'bob@work')])
  await buildAll(warehouse, undefined, joiner)
  await expectPeopleOfOneJoin()
})

test('each repository is in the share of one role, however each lists the partitions', () => {
  const partitions = ['commit', 'setting'].flatMap((type) =>
    [0, 1, 2].map((partition) => ({ type, partition })),
  )
  const shares = [partitions, partitions.toReversed(), partitions].map((listed, role) =>
    shareOf({ owns: ({ partition }) => partition === role }, listed, role === 0),
  )
  const keys = Array.from({ length: 300 }, (_, n) => `repo${n}`)
  const shared = shares.map((share) => keys.filter((key) => isInShare(share, key)))
  expect(shared.flat().sort()).toEqual(keys.toSorted())
  expect(Math.min(...shared.map(({ length }) => length))).toBeGreaterThan(75)
})

test('a kept model that reads only the newest rows stores what one from nothing does', async () => {
  const [kept, anew] = [engine.another(), engine.another()]
  const eventOf = ({ id, parents, time, author, changes: { paths, blobs, renamedFrom } }) =>
    commitEvent(id, {
      ...{ id, parents, committer_time: time * 1000, author_name: author.name, author_email: author.email },
      changes: paths.map((path, at) =>
        change(path, {
          status: blobs[at] ? 'M' : 'D',
          new_blob: oid(blobs[at]),
          renamed_from: renamedFrom[at] || null,
        }),
      ),
    })
  const pushes = [...randomPushes('stored', 480)].map(({ commits, tip, update }, stamp) => [
    ...commits.map(eventOf),
    refStateEvent({ stamp: stamp + 1, refs: [{ ref: 'refs/heads/main', rev: tip, peeled: tip }] }),
    ...(update
      ? [
          refUpdateEvent(stamp, {
            time: update[0],
            action: 'update',
            old_rev: update[1] || zero,
            new_rev: tip,
          }),
        ]
      : []),
  ])
  const whole = []
  const watched = Object.assign(Object.create(kept), {
    stream: (query, ...rest) => (
      whole.push(!query.text.includes('sort_time >=')),
      kept.stream(query, ...rest)
    ),
  })
  const builder = new Builder(watched)
  const withLines = {
    ...pushes
      .slice(0, -9)
      .flat()
      .findLast(({ type }) => type === 'commit'),
    detail: 'line_counts',
  }
  const byHook = pushes
    .slice(0, -9)
    .flat()
    .findLast(({ type }) => type === 'ref_update')
  const bySync = (events) =>
    events.map((one) => (one === byHook ? { ...one, source: 'sync', pusher: null } : one))
  const landings = [
    ...[pushes.slice(0, -12).flat(), ...pushes.slice(-12, -9)].map(bySync),
    ...[[withLines], [byHook], ...pushes.slice(-9)],
  ]
  for (const events of landings) {
    await landEvents(kept, events)
    if (events === landings[0]) await startGeneration(kept, ['shop'])
    if (events === landings[7]) await kept.command('OPTIMIZE TABLE model_landings FINAL')
    while ((await builder.buildNext(['shop'])) !== 'current');
  }
  // The first model is not kept, since nothing had been pushed yet. A row that was replaced has all read again.
  expect(whole).toEqual([true, true, false, false, false, true, false, true, ...Array(9).fill(false)])

  await landEvents(anew, landings.flat())
  await buildAll(anew)
  await buildAll(kept)
  for (const [table, query] of Object.entries(storedRows))
    expect(await kept.select(query('shop')), table).toEqual(await anew.select(query('shop')))
})
