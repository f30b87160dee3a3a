import { expect, test } from 'vitest'
import { expand, ways } from '../../schemas/avro-schema.ts'
import { Batcher, maxBlockBytes } from '../../schemas/batch.ts'
import { decodeBlock } from '../../schemas/codec.ts'
import { eraseBatch } from '../../schemas/erasure/batches.ts'
import { Eraser } from '../../schemas/erasure/eraser.ts'
import { eraseFields, fieldsOf, waysOf } from '../../schemas/erasure/fields.ts'
import { newErasure, standsFor } from '../../schemas/erasure/record.ts'
import { eventTypes, schemas } from '../../schemas/events.ts'
import { tables, waysOfColumns } from '../../storage/warehouse/tables.ts'
import { commitEvent, customEvent } from '../support/events.ts'
import { Random } from '../support/random.ts'

const commitRow = waysOfColumns(tables.commit_rows)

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
  ['word', '李安'],
  ['shared', 'team@example.com'],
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
  ...['2-1-ann@example.com', 'my.git.ann@example.com', '20231219125331.4127498-1-jo.ann@example.com'].map(
    (text) => [text, text],
  ),
  ...[
    'https://lore.kernel.org/netdev/20231219125331.4127498-1-',
    'Message-Id: <1418045462-21318-12-git-send-email-',
    'Link: https://lore.kernel.org/r/cover.1650000000.git.',
    `${'3f'.repeat(20)}.1650000000.git.`,
  ].map((start) => [`${start}ann@example.com/`, `${start}erased-00000000@erased.invalid/`]),
])('in free text, %j becomes %j', (text, erased) => expect(person.text(text)).toBe(erased))

const erased = 'erased-00000000 <erased-00000000@erased.invalid>'
test.each([
  ['Co-authored-by: 李安 <ann@example.com>', `Co-authored-by: ${erased}`],
  ['Co-authored-by:annie<ann@example.com>\r', `Co-authored-by:${erased.replace(' ', '')}\r`],
  [
    'Acked-by: "Never, Seen" <ann@example.com> # v2',
    'Acked-by: "erased-00000000" <erased-00000000@erased.invalid> # v2',
  ],
  ['Co-authored-by: annie ann@example.com', `Co-authored-by: ${erased.replace(/[<>]/g, '')}`],
  ['Co-authored-by: Ann Lee <ann at example.com>', `Co-authored-by: ${erased}`],
  ['Reviewed-by: annie', 'Reviewed-by: erased-00000000'],
  ['Reported-by: Ann Lee and Bo <bo@example.com>', 'Reported-by: erased-00000000 and Bo <bo@example.com>'],
  ['Cc: Bo <bo@example.com>, 李安 <ann@example.com>', `Cc: Bo <bo@example.com>, ${erased}`],
  ['docs: thank annie <ann@example.com>', `docs: thank ${erased}`],
  ['docs: write to <ann@example.com>', 'docs: write to <erased-00000000@erased.invalid>'],
  ['Tested-by: Ann Lee <root@localhost>', `Tested-by: ${erased}`],
  ['Thanks, annie <TEAM@example.com>', `Thanks, ${erased}`],
  ['Co-authored-by: 李安 <erased-00000000@erased.invalid>', `Co-authored-by: ${erased}`], // as 0.2.0 left it
  ...[
    'Co-authored-by: Ann Lee <lee@example.org>',
    'Co-authored-by: Ann Lee Jones <lee@example.org>',
    'Thanks to Ann Lee <lee@example.org>',
    'Co-authored-by: annie <annie@example.org>',
    'Co-authored-by: Mary Ann Lee <root@localhost>',
    'Co-authored-by: Bo <team@example.com>',
  ].map((text) => [text, text]),
])('the email decides, unless many share it: %j becomes %j', (line, result) => {
  const batcher = new Batcher()
  batcher.add(commitEvent(1, { message: `Subject\n\n${line}\n` }))
  const [{ message }] = decodeBlock('commit', eraseBatch(person, batcher.takeAll()[0])[0].block)
  expect(message).toBe(`Subject\n\n${result}\n`)
  expect(person.text(message)).toBe(message)
  expect(standsFor(result, line)).toBe(true)
})

test('a handle stays in prose and refs until it is erased as a text', () => {
  const subject = 'Merge pull request #89 from annie/branch'
  expect(person.text(subject)).toBe(subject)
  expect(person.key('refs/heads/annie/branch')).toBe('refs/heads/annie/branch')
  expect(eraserOf('text', ['text', 'from annie/']).text(subject)).not.toContain('annie')
})

test("what aider and git svn add hides nobody, and aider's mark stays", () => {
  const svn = '@612f8ebc-c883-4be0-9ee0-a4e9ef946e3a'
  for (const [name, email, suffix = ''] of [
    ['Never Seen', `ann@example.com${svn}`],
    ['annie', `team@example.com${svn}`],
    ['Ann Lee (aider)', 'ann@example.com', ' (aider)'],
    ['annie (aider)', 'root@localhost', ' (aider)'],
  ]) {
    const batcher = new Batcher()
    const message = `Subject\n\nCo-authored-by: ${name} <${email}>\n`
    batcher.add(commitEvent(1, { author_name: name, author_email: email, message }))
    const [commit] = decodeBlock('commit', eraseBatch(person, batcher.takeAll()[0])[0].block)
    const wanted = { name: `erased-00000000${suffix}`, email: 'erased-00000000@erased.invalid' }
    expect(commit).toMatchObject({
      author_name: wanted.name,
      author_email: wanted.email,
      message: `Subject\n\nCo-authored-by: ${wanted.name} <${wanted.email}>\n`,
    })
    expect(person.identity(wanted.name, wanted.email)).toEqual(wanted)
    expect(standsFor(wanted.name, name)).toBe(true)
  }
})

test('a shared email goes by the name beside it, unless that is the name of an account', () => {
  const eraser = eraserOf('person', ['email', 'bo@example.com'], ['name', 'Bo Ray'], ['word', 'root'])
  const names = ['Bo Ray', 'Ann Lee', 'root'].map((name) => eraser.identity(name, 'root@localhost').name)
  expect(names).toEqual(['erased-00000000', 'Ann Lee', 'root'])
})

test('a value that is erased twice, as around a restore, gets the first pseudonym', () => {
  const twice = (kind, value) => [1, 2].map((time) => ({ ...newErasure(kind, '', [value], 'salt'), time }))
  const [people, texts] = [twice('person', ['email', 'ann@example.com']), twice('text', ['text', 'hunter22'])]
  const event = {
    author_name: 'Ann',
    author_email: 'ann@example.com',
    paths: ['hunter22', 'ann@example.com'],
  }
  const [first, second] = [0, 1].map((at) =>
    eraseFields(new Eraser([people[at], texts[at]]), commitRow, event),
  )
  const both = new Eraser([...people, ...texts].reverse())
  expect(second).not.toEqual(first)
  for (const form of [event, first, second]) expect(eraseFields(both, commitRow, form)).toEqual(first)
})

test('a person goes by the email, and two refs of one person stay two', () => {
  const erase = (author_name, author_email) =>
    Object.values(eraseFields(person, waysOf('commit'), { author_name, author_email }))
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
  const erase = (eraser, kind, value) =>
    eraseFields(eraser, waysOf('setting'), { kind, name: '', value }).value
  expect(
    erase(person, 'mailmap', 'Bo <bo@x>\nannie <ann@example.com> Old <old@x>\n<bo@x> <ann@example.com>\n'),
  ).toBe(
    'Bo <bo@x>\nerased-00000000 <erased-00000000@erased.invalid> Old <old@x>\n<bo@x> <erased-00000000@erased.invalid>\n',
  )
  const namesakes = 'Ann Lee <lee@example.org> Ann Lee <lee@example.net>\n'
  expect(erase(person, 'mailmap', `${namesakes}<bo@x> 李安 <ann@example.com>\n# Ann Lee, or <bo@x>`)).toBe(
    `${namesakes}<bo@x> ${erased}\n# erased-00000000, or <bo@x>`,
  )
  expect(erase(person, 'rules', 'notes=people/Ann Lee/**')).toBe(
    `notes=${person.key('people/Ann Lee/a')}`.replace(/a$/, '**'),
  )
  const teams = [{ team: 'a "quoted" one', name: 'annie', email: '' }]
  expect(JSON.parse(erase(person, 'teams', JSON.stringify(teams)))).toEqual([
    { ...teams[0], name: 'erased-00000000' },
  ])
  expect(
    JSON.parse(erase(eraserOf('text', ['text', '"quoted"']), 'teams', JSON.stringify(teams)))[0].team,
  ).toBe('a erased-00000000 one')
})

test('a name that 0.2.0 erased takes later keys with it, and spares the namesake that was there', () => {
  const eraser = eraserOf('repo', ['key', 'old/name'], ['repo', 'the/shop'], ['spared', 'the/shop//2'])
  const keys = ['old/name', 'the/shop', 'the/shop//3', 'the/shop//2', 'old/name//2', 'the/shops']
  expect(keys.filter((key) => eraser.hasRepo(key))).toEqual(keys.slice(0, 3))
})

test('a successor is told the erased commits, and keeps the custom events from after the erasure', () => {
  const values = [
    ['key', 'the/shop'],
    ['repo', 'the/shop'],
    ['spared', 'the/shop//2'],
  ]
  const eraser = new Eraser([{ ...newErasure('repo', '', values, 'salt'), time: 5000, commits: ['hash'] }])
  expect(['the/shop', 'the/shop//2', 'the/shop//3'].map((key) => eraser.standingOf(key))).toEqual([
    { erased: true },
    {},
    { predecessors: [{ salt: 'salt', commits: ['hash'] }] },
  ])
  const isKept = ([timestamp, received]) =>
    Boolean(
      eraseFields(
        eraser,
        waysOf('custom'),
        customEvent('id', { dimensions: { repo: 'the/shop' }, timestamp, received }),
      ),
    )
  expect(
    [
      [4000, 4e6],
      [4000, 6e6],
      [6000, 4e6],
      [6000, 6e6],
    ].map(isKept),
  ).toEqual([false, false, false, true])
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

test.each(eventTypes)('each field of %s that can hold text says how it is erased', (type) => {
  function holdsText(schema) {
    const node = expand(schema)
    const inner = node.value ?? node.items
    return inner ? holdsText(inner) : node.type === 'string' || node.type === 'map'
  }
  const fields = fieldsOf(schemas[type])
  for (const { name, type: schema, erase } of fields) {
    expect(holdsText(schema) ? ways : [undefined], `"erase" of ${name}`).toContain(erase)
    expect(waysOf(type)[name], `two fields are named ${name}`).toBe(erase ?? 'never')
  }
  const people = fields.filter(({ erase }) => erase === 'person').map(({ name }) => name)
  const pairs = people.flatMap((name) => ['name', 'email'].map((part) => name.replace(/[a-z]+$/, part)))
  expect(new Set(people)).toEqual(new Set(pairs))
})
