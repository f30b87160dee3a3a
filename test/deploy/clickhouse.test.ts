// ClickHouse as companies run it: an older release, restricted users, and a proxy in front.
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { questions } from '../../queries/catalog.ts'
import { call, connect } from '../../runtime/http/client.ts'
import { serverRoles } from '../../runtime/roles.ts'
import { readSettings } from '../../runtime/settings.ts'
import { addressOf } from '../../storage/warehouse/client/connection.ts'
import { examineWarehouse } from '../../storage/warehouse/health/examine.ts'
import { formats } from '../../storage/warehouse/client/formats.ts'
import { grants } from '../../storage/warehouse/client/grants.ts'
import { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { randomRepo } from '../queries/oracle.ts'
import { nginxPath, startNginx } from '../services/nginx.ts'
import { describeWithOldClickHouse, startOldClickHouse } from '../services/old-clickhouse.ts'
import { commitEvent, customEvent, membershipEvent, oid, refUpdateEvent } from '../support/events.ts'
import { scratchFolder } from '../support/folders.ts'
import { describeWith } from '../support/needs.ts'
import { requiredOptions } from '../support/questions.ts'
import { eventually, Installation } from '../support/server.ts'
import { startWarehouse } from '../support/warehouse.ts'

vi.mock('../../storage/warehouse/embedded/engine-config.xml?raw', async (original) => {
  const { grants } = await import('../../storage/warehouse/client/grants.ts')
  const user = (name, profile, granted) =>
    `<${name}><password>x</password><profile>${profile}</profile>
       <grants>${granted.map((grant) => `<query>GRANT ${grant}</query>`).join('')}</grants></${name}>`
  const users = [
    user('warehouse', 'ordinary', [...grants.warehouse, 'CREATE DATABASE ON revtap.*']),
    user('api', 'ordinary', grants.api),
    user('collector', 'reading', grants.collector),
    user('locked', 'locked', grants.collector),
  ]
  const profiles = `
    <ordinary>
      <join_use_nulls>1</join_use_nulls> <limit>7</limit> <result_overflow_mode>break</result_overflow_mode>
      <max_memory_usage>2000000000</max_memory_usage> <max_threads>2</max_threads>
      <constraints>
        <max_query_size><max>10000000</max></max_query_size> <max_execution_time><max>30</max></max_execution_time>
        <max_memory_usage><readonly /></max_memory_usage> <max_threads><readonly /></max_threads>
        <max_ast_elements><readonly /></max_ast_elements> <http_response_buffer_size><readonly /></http_response_buffer_size>
      </constraints>
    </ordinary>
    <reading><readonly>2</readonly><constraints><max_query_size><readonly /></max_query_size></constraints></reading>
    <locked><readonly>1</readonly></locked>`
  // A ClickHouse server has this on by default, and the embedded engine has it off.
  const strict = `<access_control_improvements>
    <select_from_system_db_requires_grant>true</select_from_system_db_requires_grant>
  </access_control_improvements>`
  const config = (await original()).default
  return {
    default: config
      .replace('</users>', `${users.join('')}</users>${strict}`)
      .replace('</profiles>', `${profiles}</profiles>`),
  }
})

const repo = randomRepo(3, 'shop')
const push = refUpdateEvent(1, { new_rev: repo.git('rev-parse main').trim() })

/** Uses every kind of statement that revtap has, and gives the answers. */
async function workOut(revtap) {
  await revtap.run(['backfill', repo.path, '--line-stats'])
  await revtap.run(['backfill', repo.path, '--name', 'fork', '--line-stats'])
  const teams = join(scratchFolder(), 'teams.csv')
  writeFileSync(teams, 'email,team\np1@example.com,Front\np2@example.com,Back\n')
  await revtap.run(['teams', 'save', teams])
  const { received, ...old } = customEvent('old', { timestamp: '2020-01-01T00:00:00Z' })
  const huge = commitEvent('huge', { repo_key: 'huge', message: `a-secret-${received}\n${'x'.repeat(2e6)}` })
  const body = [push, old, huge, membershipEvent({ repo_key: 'huge', commits: [huge.id], stamp: 5 })]
  await call(await connect(readSettings(revtap.env), 'collector'), 'POST', '/v1/events', { body })
  await revtap.api('/v1/status/wait', {})
  await revtap.api('/v1/watches', { name: 'all', url: 'http://127.0.0.1:1/', question: 'force-pushes' })
  await revtap.api('/v1/dead-letters/replay', { ids: 'all' })

  const answers = {}
  const blob = repo.git('rev-parse main:.mailmap').trim()
  const required = requiredOptions({
    path: 'core/**',
    file: 'core/a/named0.ts',
    commit: push.new_rev,
    blob,
    push: push.push_id,
  })
  for (const [name, { options }] of Object.entries(questions)) {
    const ways = [
      {},
      ...(options.by?.choices ?? []).slice(1).map((by) => ({ by })),
      ...(options.across?.choices ?? []).map((across) => ({ across })),
      ...(options.files ? [{ files: true }] : []),
      ...(options.rev && options.depth
        ? [{ rev: 'v1..v3', depth: 1, 'exclude-path': 'web/**', limit: 0 }]
        : []),
    ]
    for (const way of ways)
      answers[`${name} ${JSON.stringify(way)}`] = (
        await revtap.api(`/v1/queries/${name}`, { ...way, ...required[name] })
      ).rows
  }
  // Times and tokens differ between two installations.
  answers['audit {}'] = answers['audit {}'].map(({ action }) => action)
  await eventually(async () =>
    expect(await revtap.column('SELECT id FROM cold_custom_rows')).toEqual(['old']),
  )
  await revtap.run(['verify', repo.path])
  await revtap.run(['export', join(scratchFolder(), 'commits.parquet')])
  await revtap.run('erase repo fork --yes')
  await revtap.run('erase person p3@example.com --yes')
  answers.left = await revtap.sql(`
    SELECT repo, count() AS commits, countIf(author_email = 'p3@example.com') AS erased, max(length(message)) AS longest
    FROM commits GROUP BY repo ORDER BY repo`)
  await revtap.run('status --wait')
  return answers
}

describeWith({ nginx: nginxPath })('with restricted users, behind nginx', () => {
  let engine, nginx, revtap, answers
  const urlOf = (user, prefix = 'clickhouse') =>
    `http://${user}:x@${new URL(nginx.url).host}/${prefix}/revtap`
  const examine = (url, roles, env) =>
    examineWarehouse(readSettings({ REVTAP_CLICKHOUSE_URL: url, ...env }), new Set(roles))

  beforeAll(async () => {
    engine = await startWarehouse()
    nginx = await startNginx('/defaults', new URL(engine.url).origin, {
      '/clickhouse': 'client_max_body_size 0;',
    })
    revtap = new Installation({ REVTAP_HOT_DAYS: '30' })
    const warehouse = await revtap.serve('--roles warehouse', { REVTAP_CLICKHOUSE_URL: urlOf('warehouse') })
    await eventually(async () => expect((await fetch(`${warehouse.url}/readyz`)).status).toBe(200))
    await Promise.all([
      revtap.serve('--roles collector,archive', { REVTAP_CLICKHOUSE_URL: urlOf('collector') }),
      revtap.serve('--roles api', { REVTAP_CLICKHOUSE_URL: urlOf('api') }),
    ])
    answers = await workOut(revtap)
  })
  afterAll(async () => {
    await revtap.stop()
    await Promise.all([nginx.stop(), engine.stop()])
  })

  test('the documented grants are enough for each role, and the profile changes no answer', () => {
    const count = (args) => Number(repo.git(`rev-list --count ${args}`))
    expect(answers.left).toEqual([
      { repo: 'huge', commits: 1, erased: 0, longest: 2_000_026 },
      { repo: 'shop', commits: count('--all'), erased: 0, longest: 16 },
    ])
    expect(answers['commits {}']).toHaveLength(50)
    // A busy machine may miss the deadline of /readyz, which is no fault of the grants.
    const complaints = revtap.servers.flatMap(({ log }) => log.match(/.*"level":[45]0.*/g) ?? [])
    expect(complaints.filter((line) => !line.includes('no answer in'))).toEqual([])
    const documented = readFileSync('docs/services.md', 'utf8')
    for (const grant of Object.values(grants).flat()) expect(documented).toContain(`GRANT ${grant} TO`)
  })

  describeWithOldClickHouse('beside ClickHouse 25.8', () => {
    // Its one session runs every statement in turn, so it needs longer than other tests before it counts as hanging.
    test('every answer is the same', { timeout: 600_000 }, async () => {
      const old = await startOldClickHouse()
      const other = new Installation({
        REVTAP_CLICKHOUSE_URL: old.url,
        REVTAP_HOT_DAYS: '30',
        REVTAP_COLD_DISK: 'default',
      })
      onTestFinished(() => other.stop().then(old.stop))
      await other.serve()
      expect(await workOut(other)).toEqual(answers)
      expect(await other.column('SELECT version()')).toEqual([expect.stringMatching(/^25\.8\./)])
    })
  })

  const failsHalfWay =
    'SELECT toString(number) AS n, toString(throwIf(number = 850317)) AS x FROM numbers(1000000)'

  test.each(Object.keys(formats))(
    'a query that fails half way is no answer in the format %s',
    async (name) => {
      const warehouse = new Warehouse(readSettings({ REVTAP_CLICKHOUSE_URL: urlOf('api') }))
      const done = new AbortController()
      onTestFinished(() => (done.abort(), warehouse.close()))
      const settings = {
        output_format_parquet_row_group_size: 10_000,
        output_format_parquet_parallel_encoding: 0,
      }
      const stream = await warehouse.stream(failsHalfWay, formats[name], { signal: done.signal, settings })
      await expect(text(stream)).rejects.toThrow('stopped half way')
    },
  )

  test('nor on the command line, behind another nginx', async () => {
    const front = await startNginx('/revtap', revtap.read('api.url'))
    onTestFinished(front.stop)
    const { code, stderr } = await revtap.try(['sql', failsHalfWay, '--format', 'csv'], {
      REVTAP_URL: front.url,
    })
    expect([code, stderr]).toEqual([1, expect.stringContaining('cut short')])
  })

  test("every request asks for sequential consistency, and a statement past the profile's cap says so", async () => {
    expect(await revtap.column("SELECT getSetting('select_sequential_consistency')")).toEqual([1])
    const capped = new Installation({
      REVTAP_DATA_DIR: scratchFolder(),
      REVTAP_CLICKHOUSE_URL: urlOf('collector'),
    })
    onTestFinished(() => capped.stop())
    await capped.serve('--roles api')
    expect((await capped.api('/v1/queries/commits', {})).rows).toHaveLength(50)
    const ids = Array.from({ length: 8000 }, (_, n) => oid(n)).join('\n')
    await expect(capped.api('/v1/queries/commits', { 'exclude-commits-file': ids })).rejects.toThrow(
      /422: the query is longer than the 262144 bytes/,
    )
  })

  test('doctor finds nothing there, and names each thing that is wrong elsewhere', async () => {
    expect(await examine(urlOf('warehouse'), serverRoles, { REVTAP_HOT_DAYS: '1' })).toEqual([])
    const remedies = async (...args) => (await examine(...args)).map(({ remedy }) => remedy)
    expect(await remedies(urlOf('api', 'defaults'), ['api'])).toEqual([
      expect.stringContaining('client_max_body_size'),
    ])
    expect(
      await remedies(urlOf('api'), ['warehouse'], { REVTAP_HOT_DAYS: '1', REVTAP_COLD_DISK: 's3' }),
    ).toEqual([
      expect.stringMatching(/^GRANT ALTER, CREATE TABLE, .* ON "revtap".\* to/),
      ...Array(4).fill(expect.stringContaining('GRANT TABLE ENGINE')),
      expect.stringContaining('REVTAP_COLD_DISK'),
    ])
    expect(await remedies(urlOf('collector'), ['collector'])).toEqual([
      expect.stringContaining('max_query_size'),
    ])
    expect(await remedies(urlOf('locked'), ['api'])).toEqual(
      expect.arrayContaining([expect.stringContaining('allow that setting'), 'set `readonly` to 0 there']),
    )
    expect(await examine(urlOf('nobody'), ['api'])).toMatchObject([
      { detail: expect.stringContaining('Authentication') },
    ])
  })
})

describe('addresses', () => {
  test.each([
    ['', '/', 'revtap'],
    ['/events/', '/', 'events'],
    ['/clickhouse/my%20db', '/clickhouse/', 'my db'],
    ['/?database=events', '/', 'events'],
    ['/a/b?database=events', '/a/b/', 'events'],
  ])('the path "%s" has the prefix %s and the database %s', (path, pathname, database) => {
    expect(addressOf(`http://127.0.0.1:8123${path}`)).toMatchObject({ pathname, database })
  })

  test('any other parameter is refused', () => {
    const REVTAP_CLICKHOUSE_URL = 'http://127.0.0.1:8123/?user=x'
    expect(() => readSettings({ REVTAP_CLICKHOUSE_URL })).toThrow('takes no parameter but ?database=')
  })
})

test('a server that is older than 25.8 is refused at start', async () => {
  const server = createServer((_, response) => response.end(JSON.stringify({ data: [['25.5.2.1', []]] })))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  const REVTAP_CLICKHOUSE_URL = `http://127.0.0.1:${server.address().port}`
  expect(await new Installation({ REVTAP_CLICKHOUSE_URL }).try('serve --port 0')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('ClickHouse 25.5.2.1 is too old: revtap needs 25.8 or later'),
  })
})
