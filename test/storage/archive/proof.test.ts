// A digest catches someone who can write to the archive and who redoes its names, and passes all that revtap does itself.
import { execFileSync } from 'node:child_process'
import { cpSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { readSettings } from '../../../runtime/settings.ts'
import { decodeBlock } from '../../../schemas/codec.ts'
import { Eraser } from '../../../schemas/erasure/eraser.ts'
import { newErasure } from '../../../schemas/erasure/record.ts'
import { upgrade } from '../../../schemas/versions.ts'
import { compress, fileBytes, readFile } from '../../../storage/archive/file.ts'
import { FolderStore } from '../../../storage/archive/folder-store.ts'
import { keepErasures } from '../../../storage/archive/kept-erasures.ts'
import { fileKey, listArchive } from '../../../storage/archive/names.ts'
import { verifyArchive } from '../../../storage/archive/verify.ts'
import { copyArchive } from '../../../storage/backup/copy.ts'
import { moveArchive } from '../../../storage/backup/move.ts'
import { eraseArchive } from '../../../storage/erase/files.ts'
import { compareWithDigest, makeDigest } from '../../../storage/proof/digest.ts'
import { keepReceipt, rewriteOf } from '../../../storage/proof/receipt.ts'
import { Warehouse } from '../../../storage/warehouse/warehouse.ts'
import { commitEvent, oid, refUpdateEvent } from '../../support/events.ts'
import { scratchFolder } from '../../support/folders.ts'
import { Installation, startInstallation } from '../../support/server.ts'
import { batchesOf } from '../log/support.ts'

/** Stores a file under its right name. Each record is a list of events. */
async function seal(store, first, last, records, { hour = '2026-12-30T10', ...range } = {}) {
  const blocks = records.map((events) => compress(batchesOf(events, Date.parse(`${hour}:30Z`))[0]))
  const file = { type: 'ref_update', partition: 0, logId: 'ab', hour, first, last, ...range }
  const bytes = fileBytes(file.type, await Promise.all(blocks))
  await store.put(fileKey(file, bytes), bytes)
}

/** Replaces the files that `isMeant` picks by what `edit` makes of their records, each under its new hash. */
async function forge(store, isMeant, edit) {
  for (const file of (await listArchive(store)).files.filter(isMeant)) {
    const records = []
    for await (const { block, version } of readFile(file, await store.get(file.key)).batches())
      records.push([...decodeBlock(file.type, block, version)])
    await store.delete(file.key)
    await seal(store, file.first, file.last, edit(records), file)
  }
}

const push = (seed, fields) => [refUpdateEvent(seed, { pusher: `user${seed}`, ...fields })]
const pushes = (...seeds) => seeds.map((seed) => push(seed))
const renamed = (from, to) => (records) =>
  records.map((events) => events.map((event) => (event.pusher === from ? { ...event, pusher: to } : event)))
const startingAt = (offset) => (file) => file.first === offset

async function erase(store, values) {
  const [erasure, rewrites] = [newErasure('person', '', values), []]
  await eraseArchive(store, new Eraser([erasure]), undefined, async (...forms) => {
    rewrites.push(await rewriteOf(...forms))
  })
  return keepReceipt(store, erasure, rewrites)
}

describe('a digest', () => {
  const secondDay = { hour: '2026-12-31T10' }
  /** Two days, whose files each end with a marker. `faults` compares the archive with its digest as of now. */
  async function start() {
    const store = new FolderStore(scratchFolder())
    await seal(store, 0, 3, pushes(0, 1, 2))
    await seal(store, 4, 6, [push(4), push(5, { repo_key: 'blog' })], secondDay)
    const { digest } = await makeDigest(store)
    const faults = async (...receipts) =>
      (await compareWithDigest(store, digest, receipts)).faults.map(
        ({ where, detail }) => `${where}: ${detail}`,
      )
    return { store, faults }
  }
  const on = (day, detail = '') => [
    expect.stringContaining(`ref_update/0 of log ab on 2026-12-${day}: ${detail}`),
  ]

  test.each([
    ['changed', renamed('user1', 'other')],
    ['removed', (records) => records.slice(1)],
    ['added', (records) => [...records, push(9)]],
    ['changed', ([first, ...rest]) => [[...first, ...push(9)], ...rest]],
  ])('names the day on which a record was %s', async (change, edit) => {
    const { store, faults } = await start()
    expect(await faults()).toEqual([])
    await forge(store, startingAt(0), edit)
    expect(await faults()).toEqual(on(30, `records were ${change}`))
  })

  test('finds a file that was added, deleted, or moved to another day or past the digest', async () => {
    const { store, faults } = await start()
    await seal(store, 3, 3, pushes(9), { hour: '2020-01-01T00' })
    expect(await faults()).toEqual([expect.stringContaining('on 2020-01-01: records were added')])
    for (const { key } of (await listArchive(store)).files.filter(({ first }) => first < 4))
      await store.delete(key)
    expect(await faults()).toEqual(on(30, 'records were removed'))
    await seal(store, 7, 10, pushes(0, 1, 2))
    expect(await faults()).toEqual(on(30, 'records were removed'))
    await seal(store, 0, 3, pushes(0, 1, 2), secondDay)
    expect(await faults()).toEqual([...on(30, 'records were removed'), ...on(31, 'records were added')])
  })

  test('finds a header that would make other programs read a file differently', async () => {
    const { store, faults } = await start()
    const [file] = (await listArchive(store)).files
    const swapped = { old_rev: 'new_rev', new_rev: 'old_rev' }
    const text = (await store.get(file.key))
      .toString('latin1')
      .replace(/(old|new)_rev/g, (name) => swapped[name])
    await store.delete(file.key)
    await store.put(fileKey(file, Buffer.from(text, 'latin1')), Buffer.from(text, 'latin1'))
    expect(await faults()).toEqual(on(30, 'records were changed'))
  })

  test('leaves out later records, whatever time they claim', async () => {
    const { store, faults } = await start()
    await seal(store, 7, 7, pushes(7))
    await seal(store, 0, 0, pushes(8), { logId: 'cd' })
    expect(await faults()).toEqual([])
  })

  test('follows files that overlap, and finds a change in either copy', async () => {
    const log = fc.array(fc.boolean(), { minLength: 2, maxLength: 8 })
    const property = fc.asyncProperty(
      log,
      fc.nat(),
      fc.nat(),
      fc.boolean(),
      async (isRecord, a, b, keepsFirst) => {
        // The other offsets are markers. A consumer sealed up to `end`, crashed, and sealed the rest from `again` on.
        const between = (first, next) =>
          isRecord.flatMap((is, at) => (is && at >= first && at < next ? [push(at)] : []))
        const end = 1 + (a % (isRecord.length - 1))
        const again = b % end
        const store = new FolderStore(scratchFolder())
        if (again > 0) await seal(store, 0, again - 1, between(0, again))
        await seal(store, again, end - 1, between(again, end))
        const { digest } = await makeDigest(store)
        if (!keepsFirst) await store.delete((await listArchive(store)).files.find(startingAt(again)).key)
        await seal(store, again, isRecord.length - 1, between(again, isRecord.length))
        const isAltered = async () => (await compareWithDigest(store, digest, [])).faults.length > 0
        expect(await isAltered()).toBe(false)

        const isLater = ({ last }) => last >= end
        for (const [{ pusher }] of between(again, isRecord.length)) {
          await forge(store, isLater, renamed(pusher, 'other'))
          expect(await isAltered(), pusher).toBe(Number(pusher.slice(4)) < end)
          await forge(store, isLater, renamed('other', pusher))
        }
      },
    )
    await fc.assert(property, { seed: 1, numRuns: 25 })
  })

  test('accepts exactly what the receipts say, over several erasures', async () => {
    const { store, faults } = await start()
    const first = await erase(store, [['login', 'user1']])
    const { digest: between } = await makeDigest(store)
    const second = await erase(store, [
      ['login', 'user2'],
      ['key', 'blog'],
    ])
    expect(await faults()).toEqual([...on(30), ...on(31, 'records were removed')])
    expect(await faults(second)).toEqual(on(30))
    expect(await faults(second, first)).toEqual([])
    expect((await compareWithDigest(store, between, [first, second])).faults).toEqual([])

    await forge(store, startingAt(4), renamed('user4', 'other'))
    expect(await faults(first, second)).toEqual(on(31, 'records were changed'))
    await forge(store, startingAt(0), renamed(`erased-${first.slice(0, 8)}`, 'other'))
    expect(await faults(first, second)).toHaveLength(2)
  })

  const move = (from, to, onNotice) => moveArchive({ from, to, flush: async () => undefined, onNotice })
  test.each([
    ['a backup or a restore', copyArchive, false],
    ['a move', move, false],
    ['a move onto an earlier copy', move, true],
  ])('accepts the receipt of what %s erases', async (_, copy, isCopied) => {
    const [{ store }, to] = [await start(), new FolderStore(scratchFolder())]
    const { digest } = await makeDigest(store)
    const faults = async (...receipts) => (await compareWithDigest(to, digest, receipts)).faults
    const receiptsOfCopy = async () => {
      const lines = []
      await copy(store, to, (line) => lines.push(line))
      return lines.flatMap((line) => /receipt: (\S+)/.exec(line)?.[1] ?? [])
    }
    if (isCopied) expect(await receiptsOfCopy()).toEqual([])
    // The release that carried this erasure out found only the first of its values.
    const erasure = newErasure('person', '', [
      ['login', 'user1'],
      ['login', 'user2'],
    ])
    const rewrites = []
    const lenient = new Eraser([{ ...erasure, needles: erasure.needles.slice(0, 1) }])
    const note = async (...forms) => void rewrites.push(await rewriteOf(...forms))
    if (!isCopied) await eraseArchive(store, lenient, undefined, note)
    const own = await keepReceipt(store, erasure, rewrites)
    await keepErasures(store, [erasure])

    const receipts = await receiptsOfCopy()
    expect(receipts).toHaveLength(1)
    expect(await faults(own)).toHaveLength(1)
    expect(await faults(...receipts, own)).toEqual([])
    expect(await receiptsOfCopy()).toEqual(receipts)
    await forge(to, startingAt(0), renamed('user0', 'other'))
    expect(await faults(...receipts, own)).toHaveLength(1)
  })

  test('is not fooled by a change before an erasure, a forged erasure, or a forged list', async () => {
    const { store, faults } = await start()
    await forge(store, startingAt(0), (records) => records.with(1, push(1, { ref: 'refs/heads/other' })))
    const receipt = await erase(store, [['login', 'user1']])
    const forged = await erase(store, [['login', 'user4']])
    expect(await faults(receipt)).toEqual([...on(30), ...on(31)])
    const pathOf = (name) => join(store.location, `_receipts/${name}.json`)
    cpSync(pathOf(forged), pathOf(receipt))
    await expect(faults(receipt)).rejects.toThrow('does not match its receipt')
    rmSync(pathOf(receipt))
    await expect(faults(receipt)).rejects.toThrow('is not of this archive')
  })

  // Digests are kept for years. So the hash of a stored record must never change, whatever the schemas gain.
  test.each([
    ['0.1.0', 'd37417f27b43b499602d4e4073d1144350913bd1'],
    ['0.2.0', '551f5ef36eebccfb33efd93db02c4eb2e0888e56'],
  ])('of what %s stored stays the same, also once its files are rewritten', async (release, expected) => {
    const folder = scratchFolder()
    execFileSync('tar', [
      '--no-same-owner',
      '-xzf',
      `test/formats/${release}.tar.gz`,
      '-C',
      folder,
      'data/archive',
    ])
    const store = new FolderStore(join(folder, 'data/archive'))
    const { digest } = await makeDigest(store)
    expect(oid(JSON.stringify(digest.series))).toBe(expected)
    for (const file of (await listArchive(store)).files) {
      const blocks = []
      for await (const batch of readFile(file, await store.get(file.key)).batches())
        blocks.push(await compress(upgrade({ ...batch, received: Date.parse(`${file.hour}:30Z`) })))
      const bytes = fileBytes(file.type, blocks)
      await store.delete(file.key)
      await store.put(fileKey(file, bytes), bytes)
    }
    expect((await compareWithDigest(store, digest, [])).faults).toEqual([])
  })
})

describe('the commands', () => {
  let revtap, digest, receipt
  const verify = (...args) => revtap.try(['archive', 'verify', '--against', digest, ...args])
  const many = Array.from({ length: 16_000 }, (_, n) => ({ path: `generated/${n}`, blob: oid(n) }))
  beforeAll(async () => {
    revtap = await startInstallation()
    digest = join(scratchFolder(), 'q4.digest')
    const inferred = push(3, { source: 'sync', pusher: null, push_id: null })
    for (const events of [
      push(1),
      [...push(2), commitEvent(2)],
      inferred,
      push(3),
      push(4, { changes: many }),
    ])
      await revtap.api('/v1/events', events)
    writeFileSync(digest, (await revtap.run('archive digest')).stdout)
  })
  afterAll(() => revtap.stop())

  test('pass after new pushes, and after an erasure only with its receipt', async () => {
    await revtap.api('/v1/events', push(5))
    expect(await verify('--warehouse')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('5 ref updates'),
    })
    const { stderr } = await revtap.run('erase person author@example.com --login user2 --yes')
    ;[, receipt] = /receipt: (\S+)/.exec(stderr)
    expect((await revtap.api('/v1/erasures')).rows).toMatchObject([{ receipt }])
    expect(await verify()).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/commit\/0[^]*ref_update\/0/),
    })

    const printed = join(scratchFolder(), 'printed')
    writeFileSync(printed, stderr)
    const elsewhere = { REVTAP_DATA_DIR: scratchFolder(), REVTAP_URL: revtap.read('api.url') }
    await revtap.run(['archive', 'verify', '--against', digest, '--allow-erasure', printed, '--warehouse'], {
      ...elsewhere,
      REVTAP_TOKEN: revtap.read('admin.token'),
    })
    const list = await new FolderStore(join(revtap.dataDir, 'archive')).get(`_receipts/${receipt}.json`)
    expect(list.toString()).not.toMatch(/user2|author/i)
  })

  test('name each ref update that was edited, deleted or added in the warehouse', async () => {
    const warehouse = new Warehouse(readSettings(revtap.env))
    onTestFinished(() => warehouse.close())
    for (const change of [
      "UPDATE pusher = 'other' WHERE pusher = 'user1'",
      "DELETE WHERE pusher = 'user5'",
      "UPDATE blobs = arrayPushBack(arrayPopBack(blobs), 'other') WHERE pusher = 'user4'",
    ])
      await warehouse.command(`ALTER TABLE ref_update_rows ${change} SETTINGS mutations_sync = 2`)
    await warehouse.insert('ref_update_rows', [{ repo_key: 'blog', id: 'x', ref: 'refs/heads/new' }])
    await revtap.api('/v1/events', push(3, { pusher: 'other' }))
    const { code, stdout, stderr } = await revtap.try('archive verify --warehouse --format json')
    expect(
      JSON.parse(stdout)
        .map(({ where, detail }) => `${where.split(' at ')[0]} ${detail}`)
        .sort(),
    ).toEqual([
      'refs/heads/main of shop is in the archive, and not in the warehouse',
      ...Array(2).fill('refs/heads/main of shop is not the same in the warehouse as in the archive'),
      'refs/heads/new of blog is in the warehouse, and not in the archive',
    ])
    expect([code, stderr]).toEqual([1, expect.stringContaining('twice, with another pusher')])
  })

  test('need no server, pass after a restore, and catch what plain verify takes for whole', async () => {
    const backup = scratchFolder()
    await revtap.run(['backup', backup])
    await revtap.stop()
    revtap = new Installation()
    await revtap.run(['restore', backup])
    expect((await verify('--allow-erasure', receipt)).code).toBe(0)

    const store = new FolderStore(join(revtap.dataDir, 'archive'))
    await forge(store, ({ type, first }) => type === 'ref_update' && first === 0, renamed('user1', 'other'))
    expect((await verifyArchive(store, [])).faults).toEqual([])
    expect(await verify('--allow-erasure', receipt)).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(
        /^altered +ref_update\/0 of log \w+ on \d{4}-\d\d-\d\d +records were changed/m,
      ),
    })

    writeFileSync(digest, '')
    expect(await verify()).toMatchObject({ code: 2, stderr: expect.stringContaining('not a whole digest') })
  })
})
