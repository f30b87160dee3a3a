import { expect, test } from 'vitest'
import { Batcher, maxBlockBytes } from '../../schemas/batch.ts'
import { decodeBlock } from '../../schemas/codec.ts'
import { eraseBatch } from '../../schemas/erasure/batches.ts'
import { Eraser } from '../../schemas/erasure/eraser.ts'
import { eraseFields } from '../../schemas/erasure/fields.ts'
import { newErasure, standsFor } from '../../schemas/erasure/record.ts'
import { commitEvent } from '../support/events.ts'
import { Random } from '../support/random.ts'

function eraserOf(kind, ...values) {
  const erasure = { ...newErasure(kind, 'admin', values), pseudonym: 'erased-00000000' }
  for (const [, value] of values) expect(JSON.stringify(erasure)).not.toContain(value)
  return new Eraser([erasure])
}

const person = eraserOf(
  'person',
  ['email', 'ann@example.com'],
  ['name', 'Ann Lee'],
  ['word', 'annie'],
  ['login', 'alee'],
)

test('a text goes wherever it stands, different texts stay different, and the result still stands for the original', () => {
  const random = new Random('erasure')
  const letters = ['a', 'b', 'é', '\n', 'A']
  const word = (length) => Array.from({ length }, () => random.pick(letters)).join('')
  for (let round = 0; round < 200; round++) {
    const secret = word(8 + (round % 5))
    const eraser = eraserOf('text', ['text', secret])
    const originals = new Set(
      Array.from({ length: 20 }, () =>
        [0, 1, 2, 3].map(() => random.pick([secret, secret.slice(1), word(2)])).join(''),
      ),
    )
    for (const original of originals) {
      expect(eraser.key(original)).toBe(original.replaceAll(secret, 'erased-00000000'))
      expect(standsFor(eraser.key(original), original)).toBe(true)
      expect(standsFor(eraser.key(original), 'z')).toBe(false)
    }
    expect(new Set([...originals].map(eraser.key)).size).toBe(originals.size)
  }
})

test('a text that the pseudonym would complete again goes too', () => {
  expect(eraserOf('text', ['text', 'password-e']).text('password-password-e')).not.toContain('password-e')
})

test.each([
  [
    'Signed-off-by: ANN LEE <Ann@Example.com>.',
    'Signed-off-by: erased-00000000 <erased-00000000@erased.invalid>.',
  ],
  ["Ann Lee's patch, 由Ann Lee提供", "erased-00000000's patch, 由erased-00000000提供"],
  ...['Joann Leeds', 'annie and alee', 'jo.ann@example.com', 'joann@example.com', 'ann@example.com.au'].map(
    (text) => [text, text],
  ),
])('in free text, %j becomes %j', (text, erased) => expect(person.text(text)).toBe(erased))

test('a person goes by the email, and two refs of one person stay two', () => {
  const erase = (author_name, author_email) =>
    Object.values(eraseFields(person, { author_name, author_email }))
  expect(erase('A new name', 'ANN@example.com')).toEqual([
    'erased-00000000',
    'erased-00000000@erased.invalid',
  ])
  expect(erase('Ann Lee', 'other@example.com')).toEqual(['Ann Lee', 'other@example.com'])
  expect(erase('annie', '')).toEqual(['erased-00000000', '']) // as in one part of a huge commit
  expect(['ALEE', 'kalee'].map(person.login)).toEqual(['erased-00000000', 'kalee'])
  const keys = ['keys/ann@example.com.pub', 'keys/ANN@example.com.pub'].map(person.key)
  expect(keys).toEqual([0, 1].map(() => expect.stringMatching(/^keys\/erased-0{8}-\w{8}\.pub$/)))
  expect(keys[0]).not.toBe(keys[1])
})

test('settings keep their form', () => {
  const erase = (eraser, kind, value) => eraseFields(eraser, { kind, name: '', value }).value
  expect(
    erase(person, 'mailmap', 'Bo <bo@x>\nannie <ann@example.com> Old <old@x>\n<bo@x> <ann@example.com>\n'),
  ).toBe(
    'Bo <bo@x>\nerased-00000000 <erased-00000000@erased.invalid> Old <old@x>\n<bo@x> <erased-00000000@erased.invalid>\n',
  )
  const teams = [{ team: 'a "quoted" one', name: 'annie', email: '' }]
  expect(JSON.parse(erase(person, 'teams', JSON.stringify(teams)))).toEqual([
    { ...teams[0], name: 'erased-00000000' },
  ])
  expect(
    JSON.parse(erase(eraserOf('text', ['text', '"quoted"']), 'teams', JSON.stringify(teams)))[0].team,
  ).toBe('a erased-00000000 one')
})

test('an erased name takes later keys with it, and spares the namesake that was there', () => {
  const eraser = eraserOf('repo', ['key', 'old/name'], ['repo', 'the/shop'], ['spared', 'the/shop//2'])
  const keys = ['old/name', 'the/shop', 'the/shop//3', 'the/shop//2', 'old/name//2', 'the/shops']
  expect(keys.filter((key) => eraser.hasRepo(key))).toEqual(keys.slice(0, 3))
})

test('a batch without the value passes untouched, and one that grows is split', () => {
  const eraser = eraserOf('text', ['text', 'hunter22'])
  const batchOf = (message) => {
    const batcher = new Batcher()
    for (let seed = 0; seed < 100; seed++) batcher.add(commitEvent(seed, { message }))
    return batcher.takeAll()[0]
  }
  const clean = batchOf('HUNTER22 hunter2')
  expect(eraseBatch(eraser, clean)[0]).toBe(clean)
  const grown = eraseBatch(eraser, batchOf('hunter22'.repeat(1000)))
  expect(grown.map(({ block }) => block.length <= maxBlockBytes)).toEqual([true, true])
  const messages = grown.flatMap(({ block }) =>
    [...decodeBlock('commit', block)].map(({ message }) => message),
  )
  expect(messages).toEqual(Array(100).fill('erased-00000000'.repeat(1000)))
})
