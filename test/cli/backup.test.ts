// What backup and restore refuse and report. test/deploy/runbook.test.ts takes pushes through both.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { newErasure } from '../../schemas/erasure/record.ts'
import { FolderStore } from '../../storage/archive/folder-store.ts'
import { keepErasures } from '../../storage/archive/kept-erasures.ts'
import { archiveFiles } from '../support/archive.ts'
import { scratchFolder } from '../support/folders.ts'
import { Installation } from '../support/server.ts'

const revtap = new Installation()
const backup = scratchFolder()
let server, ingest, wholeUntil

const post = (id) =>
  revtap.api('/v1/events', {
    type: 'custom',
    id,
    app: 'ci',
    event_type: 'build',
    timestamp: '2026-12-31T10:00:00Z',
  })

function copyOfBackup() {
  const copy = scratchFolder()
  cpSync(backup, copy, { recursive: true })
  return copy
}

const restoredSince = (restored) => JSON.parse(restored.read('tokens.json')).lastRestore.since

beforeAll(async () => {
  server = await revtap.serve('--roles collector,archive,api')
  ingest = (await revtap.api('/v1/tokens', { role: 'ingest' })).token
  await post('a')
  const before = Date.now()
  wholeUntil = Date.parse((await revtap.rows(['backup', backup]))[0].whole_until)
  expect(wholeUntil).toBeGreaterThanOrEqual(before)
})
afterAll(() => revtap.stop())

test('a backup holds no secret, and a restored server tells senders up to when it was whole', async () => {
  const [snapshot] = readdirSync(join(backup, 'snapshots'))
  const text = readFileSync(join(backup, 'snapshots', snapshot), 'utf8')
  for (const secret of [ingest, revtap.read('admin.token'), 'PRIVATE']) expect(text).not.toContain(secret)

  const restored = new Installation()
  await restored.run(['restore', backup])
  const { url, stop } = await restored.serve('--roles collector')
  const ask = async (path, init) =>
    (await fetch(url + path, { headers: { authorization: `Bearer ${ingest}` }, ...init })).json()
  const event = { type: 'custom', id: 'z', app: 'ci', event_type: 'build', timestamp: '2026-12-31T10:00:00Z' }
  const answers = await Promise.all([
    ask('/v1/tokens/self'),
    ask('/v1/events', { method: 'POST', body: JSON.stringify(event) }),
  ]).finally(stop)
  for (const answer of answers) expect(answer.restored).toEqual({ id: expect.any(String), since: wholeUntil })
})

test("a restored collector goes by the backup's erasures before the warehouse is filled", async () => {
  const [copy, restored] = [copyOfBackup(), new Installation()]
  const erasure = newErasure('text', 'admin', [['text', 'a leaked key']])
  await keepErasures(new FolderStore(join(copy, 'archive')), [erasure])
  await restored.run(['restore', copy])
  const { url, stop } = await restored.serve('--roles collector')
  onTestFinished(() => stop())
  const answer = await fetch(`${url}/v1/erasures/records`, { headers: { authorization: `Bearer ${ingest}` } })
  expect((await answer.json()).rows).toMatchObject([{ id: erasure.id }])
})

test('a restore refuses a folder in use, and a place with no backup', async () => {
  const fresh = new Installation()
  const [inUse, none] = await Promise.all([
    revtap.try(['restore', backup]),
    fresh.try(['restore', scratchFolder()]),
  ])
  expect(inUse).toMatchObject({ code: 2, stderr: expect.stringContaining('needs an empty data folder') })
  expect(none).toMatchObject({ code: 1, stderr: expect.stringContaining('no backup is there') })
  expect(existsSync(fresh.dataDir)).toBe(false)
})

test('a restore from a backup that lost a file fails, and has hooks send all again', async () => {
  const damaged = copyOfBackup()
  rmSync(archiveFiles(join(damaged, 'archive'))[0].path)
  const restored = new Installation()
  expect(await restored.try(['restore', damaged])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('in no file'),
  })
  expect(restoredSince(restored)).toBe(0)
})

test('a restore that was cut short keeps the server from starting, and can be run again', async () => {
  const restored = new Installation()
  const unwritable = { REVTAP_TOKENS_FILE: join(scratchFolder(), 'missing/tokens.json') }
  expect((await restored.try(['restore', backup], unwritable)).code).toBe(1)
  expect(await restored.try('serve --port 0')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('cut short'),
  })
  await restored.run(['restore', backup])
  expect(restoredSince(restored)).toBe(wholeUntil)
})

test('a backup refuses the backup of another server', async () => {
  const other = copyOfBackup()
  for (const { path } of archiveFiles(join(other, 'archive'))) {
    cpSync(path, path.replace(/-\w{12}-/, '-aaaaaaaaaaaa-'))
    rmSync(path)
  }
  expect(await revtap.try(['backup', other])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('another server'),
  })
})

test('a move that is meant as the final one fails while the server still writes to the old place', async () => {
  const elsewhere = new Installation({ REVTAP_URL: server.url, REVTAP_TOKEN: revtap.read('admin.token') })
  const move = [
    'archive',
    'move',
    join(elsewhere.dataDir, 'archive'),
    '--from',
    join(revtap.dataDir, 'archive'),
  ]
  const { code, stderr } = await elsewhere.try(move)
  expect(stderr).toMatch(/is verified.*Keep .* for now/s)
  expect(code).toBe(1)
})

test('a stopped server can be backed up, unless its log holds events that are not sealed', async () => {
  await post('b')
  await server.stop()
  const target = copyOfBackup()
  const [{ whole_until }] = await revtap.rows(['backup', target])
  expect(Date.parse(whole_until)).toBeGreaterThan(wholeUntil)

  server = await revtap.serve('--roles collector,api')
  await post('c')
  await server.stop()
  const { code, stdout, stderr } = await revtap.try(['backup', target, '--format', 'json'])
  expect([code, JSON.parse(stdout)[0].whole_until]).toEqual([1, whole_until])
  expect(stderr).toContain('may lack the newest events')

  // The older snapshots stand in for damaged ones.
  for (const name of readdirSync(join(target, 'snapshots')).slice(1))
    writeFileSync(join(target, 'snapshots', name), '{')
  const restored = new Installation()
  expect((await restored.run(['restore', target])).stderr).toContain('is damaged')
  expect(restoredSince(restored)).toBe(wholeUntil)
})

test('a gap in the archive fails each backup until it is accepted', async () => {
  server = await revtap.serve('--roles collector,archive,api')
  await revtap.api('/v1/archive/flush', {})
  rmSync(archiveFiles(join(revtap.dataDir, 'archive'))[0].path)
  const target = scratchFolder()
  expect(await revtap.try(['backup', target])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('in no file'),
  })
  await revtap.run(['backup', target, '--accept-gaps'])
  await post('d')
  expect((await revtap.run(['backup', target])).stderr).toMatch(/^accepted: .* in no file/)
})
