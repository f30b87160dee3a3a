// The questions where people work: in a coding assistant, a dashboard and a notebook.
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { parse } from 'csv-parse/sync'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { shortAnswer } from '../../cli/mcp/short-answer.ts'
import { questions } from '../../queries/catalog.ts'
import { readSettings } from '../../runtime/settings.ts'
import { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { remoteAndWork } from '../support/repo.ts'
import { program, startInstallation } from '../support/server.ts'

let revtap, shop
const files = ['=sum(a1)', 'a,"b"', ...Array.from({ length: 1200 }, (_, n) => `cart/${n}.ts`)]

beforeAll(async () => {
  revtap = await startInstallation()
  const repos = [remoteAndWork('shop'), remoteAndWork('secret')]
  shop = repos[0].work
  shop.commit(Object.fromEntries(files.map((path) => [path, path])), 'Add the cart')
  shop.commit({ 'cart/1.ts': 'new', 'pay/card.ts': 'new' }, `Take cards\n\n${'Why. '.repeat(1000)}`)
  repos[1].work.commit({ 'plans/a.ts': '1' })
  for (const { work } of repos) work.git('push -q origin main')
  await revtap.run(['backfill', ...repos.map(({ remote }) => remote.path)])
  await revtap.settle()
})
afterAll(() => revtap.stop())

const ask = (name, options) => revtap.api(`/v1/queries/${name}`, options)

describe('revtap mcp', () => {
  async function connect(env = {}) {
    const client = new Client({ name: 'test', version: '1' })
    const started = { command: process.execPath, args: [program, 'mcp'], env: { ...revtap.env, ...env } }
    await client.connect(new StdioClientTransport(started))
    return client
  }
  let client
  const call = (name, given, by = client) => by.callTool({ name, arguments: given })
  beforeAll(async () => void (client = await connect()))
  afterAll(() => client.close())

  test("has a read-only tool for each question that is not an admin's, even with an admin token", async () => {
    const { tools } = await client.listTools()
    expect(tools.map(({ name }) => name)).toEqual(
      Object.keys(questions).filter((name) => !questions[name].access),
    )
    for (const { name, annotations, inputSchema } of tools) {
      const options = Object.entries(questions[name].options).filter(([, { type }]) => type !== 'file')
      expect(annotations.readOnlyHint).toBe(true)
      expect(Object.keys(inputSchema.properties)).toEqual(options.map(([option]) => option))
      expect(inputSchema.required ?? []).toEqual(
        options.flatMap(([option, { argument }]) => (argument ? option : [])),
      )
    }
    await expect(call('audit', {})).rejects.toThrow('not found')
  })

  test('gives the first rows and the notices that HTTP does', async () => {
    const { content, structuredContent } = await call('hotspots', {
      repo: 'shop',
      depth: 1,
      'exclude-bots': true,
    })
    const { rows, notices } = await ask('hotspots', { repo: 'shop', depth: 1, limit: 20 })
    expect(structuredContent).toEqual({ rows, notices })
    expect(JSON.parse(content[0].text)).toEqual({ rows, notices })
    expect(notices).toContain('There are more rows than the 20 given (see --limit).')
  })

  test('cuts a long message and a long list, and says so', async () => {
    const show = async (rev) => (await call('commit', { id: shop.git(`rev-parse ${rev}`) })).structuredContent
    const [last, first] = [await show('HEAD'), await show('HEAD~')]
    expect(last.rows[0].message).toHaveLength(2000)
    expect(last.notices).toContain('message is cut to its first 2000 characters.')
    expect(first.notices.join()).toContain('is cut to its first 30 items.')
    expect(JSON.stringify(first).length).toBeLessThan(10_000)
  })

  test('drops the rows that do not fit, and says so', () => {
    const rows = Array.from({ length: 200 }, () => ({ subject: 'x'.repeat(986) }))
    expect(shortAnswer({ rows, notices: ['First.'] })).toEqual({
      rows: rows.slice(0, 24),
      notices: ['First.', 'Only the first 24 of 200 rows fit in an answer: narrow the question.'],
    })
  })

  test.each([
    [{ since: 'yesterday' }, '--since "yesterday" is not a time'],
    [{ repo: ['none'] }, 'none'],
    [{ limit: 0 }, 'limit'],
    [{ 'rules-file': 'rules.txt' }, 'rules-file'],
    [{ format: 'parquet' }, 'format'],
  ])('refuses %j with the cause', async (given, cause) => {
    expect(await call('components', given)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining(cause) }],
    })
  })

  test('shows only the repositories of its token', async () => {
    const { stdout } = await revtap.run('token create --role read --repos shop')
    const limited = await connect({ REVTAP_TOKEN: stdout.trim() })
    onTestFinished(() => limited.close())
    const reposOf = async (by) =>
      new Set((await call('commits', {}, by)).structuredContent.rows.map(({ repo }) => repo))
    expect([await reposOf(client), await reposOf(limited)]).toEqual([
      new Set(['shop', 'secret']),
      new Set(['shop']),
    ])
  })
})

describe('over HTTP', () => {
  const get = (path, request) =>
    fetch(`${revtap.read('api.url')}/v1/${path}`, {
      headers: { authorization: `Bearer ${revtap.read('admin.token')}` },
      ...request,
    })
  async function csv(...request) {
    const response = await get(...request)
    expect(response.headers.get('content-type')).toBe('text/csv; charset=utf-8')
    const [header, ...rows] = parse(await response.text())
    return { header, rows, notices: JSON.parse(response.headers.get('revtap-notices')) }
  }
  const changed = 'queries/changed-files?repo=shop'
  const count = files.length + 1

  test('CSV has all rows, and no cell is a formula', async () => {
    const { header, rows, notices } = await csv(`${changed}&format=csv`)
    const json = await ask('changed-files', { repo: 'shop', limit: 0 })
    expect(header).toEqual(json.columns.map(({ name }) => name))
    expect(rows).toHaveLength(count)
    expect(rows.map(([, path]) => path)).toEqual(json.rows.map(({ path }) => path.replace(/^=/, "'=")))
    expect(notices).toEqual(json.notices)
  })

  test.each([3, 1100, count])('CSV with a limit of %i says whether it left rows out', async (limit) => {
    const { rows, notices } = await csv(`${changed}&format=csv&limit=${limit}`)
    expect(rows).toHaveLength(limit)
    expect(notices.filter((text) => text.includes('more rows'))).toHaveLength(limit < count ? 1 : 0)
  })

  test('CSV with no rows has its header, and SQL answers in CSV too', async () => {
    const none = await csv('queries/commits?until=1980&format=csv')
    expect([none.header.includes('subject'), none.rows]).toEqual([true, []])
    const body = JSON.stringify({ sql: "SELECT -1 AS n, '-1' AS text, [1, 2] AS list", format: 'csv' })
    expect(await csv('sql', { method: 'POST', body })).toMatchObject({
      header: ['n', 'text', 'list'],
      rows: [['-1', "'-1", '[1,2]']],
    })
  })

  test('Parquet has all rows unless a limit is given, and JSON has 50', async () => {
    const warehouse = new Warehouse(readSettings(revtap.env))
    onTestFinished(() => warehouse.close())
    async function rowsIn(path) {
      const hex = Buffer.from(await (await get(path)).arrayBuffer()).toString('hex')
      return (await warehouse.select(`SELECT path FROM format(Parquet, unhex('${hex}'))`)).length
    }
    expect(await rowsIn(`${changed}&format=parquet`)).toBe(count)
    expect(await rowsIn(`${changed}&format=parquet&limit=7`)).toBe(7)
    expect((await ask('changed-files', { repo: 'shop' })).rows).toHaveLength(50)
  })

  test('times are taken and given as milliseconds since 1970', async () => {
    const [last, first] = shop.lines('log --format=%ct').map((seconds) => 1000 * seconds)
    const timesOf = async (options) =>
      (await ask('commits', { repo: 'shop', times: 'ms', ...options })).rows.map((row) => row.committer_time)
    expect([await timesOf({ since: last }), await timesOf({ until: `${last}` })]).toEqual([[last], [first]])
    await expect(timesOf({ since: last / 1000 })).rejects.toThrow('looks like seconds since 1970')

    const day = Date.parse('2026-03-02T00:00+09:00')
    const range = `since=${day}&until=${day + 86_400_000}&tz=Asia/Tokyo`
    const { header, rows } = await csv(`queries/activity?by=day&${range}&times=ms&format=csv`)
    expect(rows.map((row) => row[header.indexOf('period')])).toEqual([`${day}`])
  })

  test('so are the times in the tables of a row', async () => {
    const id = shop.git('rev-parse HEAD')
    const event = {
      type: 'custom',
      id: '1',
      app: 'ci',
      event_type: 'build',
      timestamp: '2026-12-31T10:00:00Z',
    }
    await revtap.api('/v1/events', { ...event, dimensions: { repo: 'shop', commit: id } })
    await revtap.settle()
    expect((await ask('commit', { id, times: 'ms' })).rows[0].events).toMatchObject([
      { timestamp: Date.parse(event.timestamp) },
    ])
  })
})
