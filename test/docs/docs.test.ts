// The docs' SQL runs and gives the right numbers, and their links and lists hold.
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { questions } from '../../queries/catalog.ts'
import { readSettings } from '../../runtime/settings.ts'
import { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { remoteAndWork } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'

const read = (file) => readFileSync(file, 'utf8')
const all = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1])

test('every link leads to a file, and to a heading in it', () => {
  const anchors = (file) =>
    all(read(file), /^#+ (.*)/gm).map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const pages = [
    'README.md',
    'CHANGELOG.md',
    ...readdirSync('docs')
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`),
  ]
  for (const page of pages) {
    for (const link of all(read(page), /\]\((?!https:)([^)]+)\)/g)) {
      const [path, anchor] = link.split('#')
      const target = path ? join(dirname(page), path) : page
      expect(existsSync(target), `${page}: ${link}`).toBe(true)
      if (anchor) expect(anchors(target), `${page}: ${link}`).toContain(anchor)
    }
  }
})

test('every question and every alert has its row', () => {
  const rows = (page) => all(read(page), /^\| `([\w-]+)/gm)
  expect(rows('docs/questions.md')).toEqual(expect.arrayContaining(Object.keys(questions)))
  expect(rows('docs/runbook.md')).toEqual(all(read('deploy/prometheus/alerts.yml'), /alert: (\w+)/g))
})

describe('docs/sql.md', () => {
  const page = read('docs/sql.md')
  const [whoPushed, builds, perFile, overArchive] = all(page, /```sql\n([^`]+)/g)
  let revtap, ids

  beforeAll(async () => {
    revtap = await startInstallation()
    const { remote, work } = remoteAndWork('shop')
    ids = [work.commit({ 'api/orders.ts': '1', 'README.md': '1' })]
    work.git('push -q origin main')
    await revtap.run(['hook', 'install', remote.path])
    ids.push(work.commit({ 'api/orders.ts': '2', 'web/cart.ts': '2' }), work.commit({ 'web/cart.ts': '3' }))
    work.git('push -q origin main main:release', { env: { REMOTE_USER: 'pusher' } })
    await revtap.settle()
    await revtap.run(['backfill', remote.path, '--full'])
    const results = [
      [0, 'passed', 10],
      [1, 'failed', 50],
      [1, 'passed', 30],
      [2, 'passed', 20],
    ]
    const events = results.map(([commit, result, seconds], n) => ({
      type: 'custom',
      id: `build-${n}`,
      app: 'ci',
      event_type: 'build',
      timestamp: '2026-12-31T10:00:00Z',
      dimensions: { repo: 'shop', commit: ids[commit], result },
      measures: { seconds },
    }))
    await revtap.api('/v1/events', [...events, ...events])
    await revtap.settle()
    await revtap.run('archive flush')
  })
  afterAll(() => revtap.stop())

  test('lists the columns of each view', async () => {
    const listed = [...page.matchAll(/^\| `(\w+)` .*`(.+)` +\|$/gm)]
    expect(listed).toHaveLength(9)
    for (const [, view, columns] of listed)
      expect(columns.split(', ').sort()).toEqual((await revtap.column(`DESCRIBE ${view}`)).sort())
  })

  test('finds who pushed each commit', async () => {
    expect(await revtap.sql(whoPushed)).toMatchObject([
      { commit: ids[1], pusher: 'pusher' },
      { commit: ids[0], pusher: null },
    ])
  })

  test('joins builds to the commits that cross', async () => {
    expect(await revtap.sql(builds)).toEqual([
      { crosses: 0, builds: 2, failed: 0, seconds: 15 },
      { crosses: 1, builds: 2, failed: 1, seconds: 40 },
    ])
  })

  test('counts the commits of each file as hotspots does', async () => {
    const { rows } = await revtap.api('/v1/queries/hotspots', { depth: 1 })
    expect(rows).toHaveLength(3)
    expect(await revtap.sql(perFile)).toEqual(
      rows.map(({ path, commits, authors }) => ({ file: path, commits, authors })),
    )
  })

  test('counts each fact once in the archive files', async () => {
    const warehouse = new Warehouse(readSettings(revtap.env))
    // The embedded engine can read only its own folder.
    const copy = join(revtap.dataDir, 'warehouse/data/archive')
    cpSync(join(revtap.dataDir, 'archive'), copy, { recursive: true })
    const query = overArchive.replace("'archive/", `'${copy}/`)
    const rows = await warehouse
      .select(query.replace('SELECT', 'SELECT count() AS rows,'))
      .finally(() => warehouse.close())
    expect(rows).toEqual([{ rows: 6, commits: 3, changed_paths: 5 }])
  })
})
