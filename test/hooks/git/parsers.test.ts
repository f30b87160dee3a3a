// Seeded properties of the parsers that read git's output and the spool.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseDiffs } from '../../../hooks/git/diffs.ts'
import { nameText } from '../../../hooks/git/names.ts'
import { parseObjects } from '../../../hooks/git/objects.ts'
import { parseCommit } from '../../../hooks/git/parse-commit.ts'
import { splitNamespace, storedName } from '../../../hooks/git/refs.ts'
import { GitError } from '../../../hooks/git/run.ts'
import { parseEntry } from '../../../hooks/spool/entry.ts'
import { Batcher } from '../../../schemas/batch.ts'
import { checkEvent } from '../../../schemas/check.ts'
import { commitEvent, oid, zero } from '../../support/events.ts'

fc.configureGlobal({ seed: 8, numRuns: 500 })

const latin1 = (bytes) => Buffer.from(bytes).toString('latin1')
const piece = fc.oneof(
  fc.integer({ min: 1, max: 255 }).map((byte) => String.fromCharCode(byte)),
  fc.constantFrom('\ufffd', 'E9', 'é', '😀', ':', '/').map(latin1),
)
const nameBytes = fc.array(piece, { minLength: 1 }).map((pieces) => pieces.join(''))

async function* chunked(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size)
}
async function collect(items) {
  const all = []
  for await (const item of items) all.push(...item)
  return all
}
/** Overwrites some bytes, and cuts the end off. */
const damaged = (bytes) =>
  fc.tuple(fc.array(fc.tuple(fc.nat(bytes.length - 1), fc.nat(255))), fc.nat(20)).map(([flips, cut]) => {
    const copy = Buffer.from(bytes)
    for (const [at, byte] of flips) copy[at] = byte
    return copy.subarray(0, copy.length - cut)
  })

test("a name's bytes can be recovered from its text", () => {
  fc.assert(
    fc.property(nameBytes, (bytes) => {
      const text = nameText(bytes)
      expect(text.isWellFormed()).toBe(true)
      const recovered = latin1(text).replace(/\xef\xbf\xbd([0-9A-F]{2})/g, (_, hex) =>
        String.fromCharCode(parseInt(hex, 16)),
      )
      expect(recovered).toBe(bytes)
    }),
  )
})

test('diffs parse the same however the output is cut into chunks', async () => {
  const change = fc.tuple(fc.constantFrom('A', 'M', 'D', 'T', 'R100'), nameBytes, nameBytes)
  await fc.assert(
    fc.asyncProperty(fc.array(fc.array(change)), fc.integer({ min: 1, max: 300 }), async (commits, size) => {
      const record = ([status, from, to]) => [
        `:100644 100755 ${oid('old')} ${oid('new')} ${status}`,
        from,
        ...(status === 'R100' ? [to] : []),
      ]
      const output = commits
        .flatMap((changes, n) => [oid(n), ...changes.flatMap(record)])
        .map((field) => `${field}\0`)
      const diffs = await collect(parseDiffs(chunked(Buffer.from(output.join(''), 'latin1'), size), zero))
      const expected = ([status, from, to]) =>
        status === 'R100'
          ? [
              ['D', nameText(from)],
              ['A', nameText(to)],
            ]
          : [[status, nameText(from)]]
      expect(
        diffs.map(({ commit, changes }) => [commit, changes.map(({ status, path }) => [status, path])]),
      ).toEqual(commits.map((changes, n) => [oid(n), changes.flatMap(expected)]))
    }),
    { numRuns: 200 },
  )
})

test('objects parse the same however the output is cut into chunks', async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.uint8Array({ maxLength: 200 })),
      fc.integer({ min: 1, max: 300 }),
      fc.option(fc.nat(200), { nil: undefined }),
      async (objects, size, maxBytes) => {
        const output = objects
          .map((bytes, n) => `${oid(n)} commit ${bytes.length}\n${latin1(bytes)}\n`)
          .join('')
        expect(
          (await collect(parseObjects(chunked(Buffer.from(output, 'latin1'), size), maxBytes))).map(latin1),
        ).toEqual(objects.map((bytes) => latin1(bytes).slice(0, maxBytes)))
      },
    ),
    { numRuns: 200 },
  )
})

test('damaged output of git gives rows or a GitError', async () => {
  const diff = Buffer.from(`${oid(1)}\0:100644 100644 ${oid(2)} ${oid(3)} R100\0a\0b\0${oid(4)}\0`)
  const objects = Buffer.from(`${oid(1)} commit 5\nhello\n${oid(2)} commit 2\nhi\n`)
  await fc.assert(
    fc.asyncProperty(damaged(diff), damaged(objects), async (badDiff, badObjects) => {
      for (const parsed of [parseDiffs(chunked(badDiff, 7), zero), parseObjects(chunked(badObjects, 7))]) {
        expect(await collect(parsed).catch((error) => error)).toSatisfy(
          (result) => Array.isArray(result) || result instanceof GitError,
        )
      }
    }),
  )
})

test('any damaged commit still gives an event that the collector takes', () => {
  const whole = `tree ${oid(1)}\nparent ${oid(2)}\nauthor A <a@x> 1700000000 +0100\ncommitter C <c@x> 1700000000 -0930\nencoding latin1\n\nmessage\n`
  fc.assert(
    fc.property(damaged(Buffer.from(whole)), (bytes) => {
      const { author, committer, ...rest } = parseCommit(bytes)
      const fields = (role, person) =>
        Object.entries(person).map(([name, value]) => [`${role}_${name}`, value])
      const batcher = new Batcher()
      batcher.add(
        commitEvent(1, {
          ...rest,
          ...Object.fromEntries([...fields('author', author), ...fields('committer', committer)]),
        }),
      )
      const [{ block }] = batcher.takeAll()
      expect(checkEvent('commit', block, 0)).toBe(block.length)
    }),
    { numRuns: 2000 },
  )
})

test('a damaged spool entry is refused, or holds only real ids', () => {
  const whole = Buffer.from(
    [
      'revtap-push 1',
      'hook',
      '/srv/a.git',
      '.',
      'pusher',
      '',
      '',
      `${zero} ${oid(1)} refs/heads/main\n`,
    ].join('\0'),
  )
  expect(parseEntry('1700000000.123456789-7', whole)).toMatchObject({
    time: 1_700_000_000_123,
    gitDir: '/srv/a.git',
    pusher: 'pusher',
    moves: [{ old: zero, new: oid(1), ref: 'refs/heads/main' }],
  })
  fc.assert(
    fc.property(damaged(whole), (bytes) => {
      for (const move of parseEntry('1700000000.N-7', bytes)?.moves ?? [])
        expect(move.old + move.new).toMatch(/^[0-9a-f]{80}$/)
    }),
  )
})

test('a namespace comes back out of a stored name', () => {
  for (const namespace of [null, 'a', 'a/b']) {
    expect(splitNamespace(storedName(namespace, 'refs/heads/x'))).toEqual({ namespace, ref: 'refs/heads/x' })
  }
})
