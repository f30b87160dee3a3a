import { execFileSync } from 'node:child_process'
import { createReadStream, createWriteStream, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { expect, onTestFinished, test } from 'vitest'
import { readSettings } from '../../runtime/settings.ts'
import { statementsOf } from '../../storage/warehouse/sql-file.ts'
import { formats } from '../../storage/warehouse/client/formats.ts'
import { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { scratchFolder } from '../support/folders.ts'
import { remoteAndWork } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'
import {
  command,
  enginePid,
  medians,
  peakMegabytes,
  python,
  quietly,
  report,
  runs,
  seconds,
} from './measure.ts'
import { measureErasures } from './scale-erase.ts'
import { measureScreens } from './screens.ts'

async function generate(revtap, folder) {
  const warehouse = new Warehouse(readSettings(revtap.env), { unlimited: true })
  const [commits, ...rest] = statementsOf(readFileSync(join(import.meta.dirname, 'scale.sql'), 'utf8'))
  for (let from = 0; from < 1e7; from += 250_000)
    await warehouse.command(commits.replaceAll('{from:UInt64}', from))
  for (const sql of rest) await warehouse.command(sql)
  report(
    'building the model of all of them',
    await seconds(() => revtap.run('status --wait --timeout 3600')),
    's',
  )
  const files = {
    commits: `SELECT toString(repo_key) AS repo, lower(hex(id)) AS commit, author_email, sort_time AS committer_time, message,
              is_merge, true AS on_default_branch, paths FROM commit_rows ORDER BY repo_key, sort_time`,
    unsorted: `SELECT lower(hex(id)) AS commit, author_name, author_email, author_time, committer_name, committer_email,
               sort_time AS committer_time, message, arrayMap(parent -> lower(hex(parent)), parents) AS parents, paths FROM commit_rows`,
    components: `SELECT DISTINCT toString(repo_key) AS repo, arrayJoin(paths) AS path, substringIndex(path, '/', 1) AS component FROM commit_rows`,
  }
  for (const [name, sql] of Object.entries(files)) {
    const done = new AbortController()
    const parquet = await warehouse.stream(sql, formats.parquet, {
      signal: done.signal,
      settings: {
        output_format_parquet_row_group_size: 122_880,
        output_format_parquet_row_group_size_bytes: 512e6,
      },
    })
    await pipeline(parquet, createWriteStream(join(folder, `${name}.parquet`))).finally(() => done.abort())
  }
  await expect
    .poll(async () => (await warehouse.select('SELECT 1 FROM system.merges')).length, {
      timeout: 600_000,
      interval: 2000,
    })
    .toBe(0)
  await warehouse.close()
}

const duckSeconds = (...args) =>
  Number(execFileSync(python('python'), [join(import.meta.dirname, 'duck.py'), ...args.map(String)]))

/** How many rows a file has a line for, and the first of them. */
async function summary(file, columns) {
  let [lines, head] = [0, '']
  for await (const chunk of createReadStream(file)) {
    head ||= chunk.toString()
    for (let at = -1; (at = chunk.indexOf('\n{', at + 1)) >= 0;) lines++
  }
  const rows = head
    .split('\n')
    .filter((line) => line.startsWith('{') && !line.startsWith('{"columns"'))
    .slice(0, 50)
  return {
    lines,
    rows: rows
      .map((line) => JSON.parse(line.replace(/,$/, '')))
      .map((row) => columns.map((column) => row[column])),
  }
}

/** What both must agree on. */
const compared = {
  'cross-component': ['commit', 'subject', 'components'],
  coupling: ['repo', 'a', 'b', 'shared', 'commits_a'],
  isolation: ['commits', 'crossing'],
  ownership: ['repo', 'component', 'commits', 'authors', 'bus_factor', 'author_email'],
  authors: ['author_email', 'commits', 'repos'],
  hotspots: ['repo', 'path', 'component', 'commits', 'authors'],
}

const otherQuestions = [
  ['components'],
  ['fix-rate'],
  ['activity'],
  ['changed-files'],
  ['changed-files', { since: '2018-01-01' }],
  ['changed-files', { since: '2023-01-01' }],
  ['coupling', { files: true }],
  ['hotspots', { by: 'component' }],
  ['who-touched', { path: 'part1/dir1/file1.ts' }],
  ['isolation', { rev: 'main~100..main' }],
  ['commits'],
  ['commits', { grep: 'SHOP-123' }],
  ['releases', { limit: 0 }],
  ['fixes'],
  ['pushes', { ref: 'main' }],
  ['force-pushes'],
  ['findings', { period: '2022-Q2' }],
  ['findings', { period: '2022' }],
  ['delivery'],
  ...['related', 'reviewers', 'crossed'].map((name) => [
    name,
    { repo: 'repo500', path: 'part1/dir1/file1.ts' },
  ]),
  ['file', { name: 'part1/dir1/file1.ts' }],
  ['release', { name: 'v10' }],
  ...['ticket', 'topic', 'day'].map((across) => ['coupling', { across }]),
  ...['isolation', 'coupling', 'hotspots', 'authors'].map((name) => [
    name,
    { since: '2022-01-01', until: '2023-01-01', compare: true },
  ]),
]

/** These are asked once 5,000 people are saved in 100 teams. */
const teamQuestions = [
  ...['authors', 'ownership', 'isolation'].map((name) => [name, { by: 'team' }]),
  ['coupling', { 'cross-team': true }],
  ['hotspots', { team: 'team1' }],
]

test('10 million commits', async () => {
  const [revtap, folder] = [await startInstallation(), scratchFolder()]
  onTestFinished(() => revtap.stop())
  await generate(revtap, folder)
  await revtap.servers[0].stop()
  const server = await revtap.serve()
  const headers = join(folder, 'headers')
  await pipeline([`authorization: Bearer ${revtap.read('admin.token')}`], createWriteStream(headers))

  async function compare(question, rule, repo, limit) {
    const query = new URLSearchParams({
      limit,
      ...(rule === 'depth' && { depth: 1 }),
      ...(repo !== 'all' && { repo }),
    })
    const curl = [
      '-sf',
      '--noproxy',
      '*',
      '-H',
      `@${headers}`,
      '-o',
      join(folder, 'revtap.json'),
      `${server.url}/v1/queries/${question}?${query}`,
    ]
    const ours = () => seconds(() => quietly('curl', curl))
    const duck = () => duckSeconds(folder, question, rule, repo, limit)
    const m = await medians({ ours, duck }, repo === 'all' ? runs : 9)

    const [found, wanted] = await Promise.all(
      ['revtap.json', 'duck.jsonl'].map((name) => summary(join(folder, name), compared[question])),
    )
    expect(found.rows).toEqual(wanted.rows)
    expect(found.lines / (wanted.lines + 1)).toBeCloseTo(1, 3)
    report(
      `${question}, ${rule === 'depth' ? '--depth 1' : 'default rule'}, ${limit || 'all'} rows, ${repo}`,
      m.ours,
      's',
      m.duck,
      'DuckDB',
    )
  }
  const memory = () => report("  the engine's peak memory so far", peakMegabytes(enginePid(server)), 'MB')

  const ask = (question, options) => seconds(() => revtap.api(`/v1/queries/${question}`, options ?? {}))
  const first = await ask('cross-component')
  const { usual, pushed } = await medians({
    usual: () => ask('cross-component'),
    async pushed(run) {
      const { remote, work } = remoteAndWork(`pushed-${run}`)
      await revtap.run(['hook', 'install', remote.path])
      work.commit({ 'a/1.ts': `${run}`, 'b/1.ts': `${run}` })
      work.git('push -q origin main')
      await revtap.settle()
      const time = await ask('cross-component')
      await revtap.run(`repo hide pushed-${run}`)
      return time
    },
  })
  report('the first answer after a restart', first, 's', usual, 'the usual')
  report('the first answer after a push to one repository', pushed, 's', usual, 'the usual')

  for (const question of Object.keys(compared)) await compare(question, 'default', 'all', 50)
  memory()
  for (const question of ['cross-component', 'coupling']) await compare(question, 'depth', 'all', 50)
  await compare('cross-component', 'depth', 'all', 0).then(memory)
  const { coupling } = await medians({ coupling: () => ask('coupling') })
  async function askEach(questions) {
    for (const [question, options] of questions) {
      const time = await ask(question, options)
      report(`${question} ${new URLSearchParams(options)}`, time, 's', coupling, 'coupling')
    }
  }
  const [ids] = await revtap.sql(`
    SELECT lower(hex(push_id)) AS push, lower(hex(blobs[1])) AS blob, lower(hex(new_rev)) AS commit
    FROM ref_update_rows WHERE repo_key = 'repo500' LIMIT 1`)
  await askEach(Object.entries(ids).map(([question, id]) => [question, { id }]))
  await askEach(otherQuestions)
  memory()
  const inOne = { repo: 'repo500', period: '2022-Q2' }
  const one = await medians(
    { findings: () => ask('findings', inOne), coupling: () => ask('coupling', { repo: inOne.repo }) },
    9,
  )
  report('findings for one repository', one.findings, 's', one.coupling, 'its coupling')
  for (const rule of ['depth', 'default'])
    for (const question of ['cross-component', 'coupling']) await compare(question, rule, 'repo0', 50)

  const members = Array.from({ length: 5000 }, (_, index) => `dev${index}@example.com,team${index % 100}\n`)
  writeFileSync(join(folder, 'teams.csv'), `email,team\n${members.join('')}`)
  await revtap.run(['teams', 'save', join(folder, 'teams.csv')])
  await askEach(teamQuestions)
  await measureScreens(revtap, 'repo0', 2)

  const file = join(folder, 'export.parquet')
  const time = await seconds(() => command(revtap, ['export', file, '--memory', '1GB']))
  const count = `import duckdb; print(*duckdb.sql("SELECT count(*), count(DISTINCT commit) FROM '${file}'").fetchall()[0])`
  expect(String(execFileSync(python('python'), ['-c', count])).trim()).toBe('10000000 10000000')
  const duck = duckSeconds(folder, 'export', 'default', 'all', 0)
  report('export with a 1 GB cap, of exactly 10,000,000 commits', time, 's', duck, 'DuckDB')
  memory()
  await measureErasures(revtap)
})
