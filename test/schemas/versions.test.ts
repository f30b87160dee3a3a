import { createHash } from 'node:crypto'
import { readdirSync } from 'node:fs'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { avroType, decodeBlock } from '../../schemas/codec.ts'
import { containerHeader, readContainer } from '../../schemas/container.ts'
import { eventTypes, parseSchema, schemas } from '../../schemas/events.ts'
import { cutMessage, maxMessageBytes } from '../../schemas/message.ts'
import { releasedSchemas, upgrade } from '../../schemas/versions.ts'
import { valid } from './support.ts'

// Stored events were written with these. Add a line at a release, and never change one.
const hashes = {
  'audit.1.avsc': '4ae962dddab309d9',
  'commit.1.avsc': '5958406e6ce771dd',
  'commit.2.avsc': '416a575e547bbebc',
  'commit.3.avsc': '6025ed1542675d7a',
  'custom.1.avsc': '120a53529bec10f2',
  'membership.1.avsc': '41dc999ec45d9de2',
  'membership.2.avsc': '10af98b585010173',
  'ref_state.1.avsc': '41639d883d183374',
  'ref_state.2.avsc': 'e348b03b17acba83',
  'ref_state.3.avsc': '459b2812cf657f08',
  'ref_update.1.avsc': '0b6c159b77efabe0',
  'ref_update.2.avsc': '0413088df5b49bee',
  'setting.1.avsc': '9de12fa7f8b149ea',
}

const released = eventTypes.flatMap((type) =>
  releasedSchemas[type].map((text, index) => ({ type, version: index + 1, text })),
)
const hashOf = (schema) => createHash('sha256').update(JSON.stringify(schema)).digest('hex').slice(0, 16)

test('no released schema was edited, removed or left unlisted', () => {
  const found = released.map(({ type, version, text }) => [
    `${type}.${version}.avsc`,
    hashOf(JSON.parse(text)),
  ])
  expect(Object.fromEntries(found)).toEqual(hashes)
  expect(readdirSync(new URL('../../schemas/released', import.meta.url))).toEqual(Object.keys(hashes))
})

test.each(eventTypes)('the %s schema is the last released one, or has the next version', (type) => {
  const withoutDocs = (schema) => JSON.stringify(schema, (key, value) => (key === 'doc' ? undefined : value))
  const last = parseSchema(releasedSchemas[type].at(-1) ?? '{"version": 0}')
  const stored = JSON.parse(readContainer(containerHeader(type, 'null')).meta.get('avro.schema'))
  const changed = withoutDocs(stored) !== withoutDocs(last)
  expect(schemas[type].version).toBe(last.version + (changed ? 1 : 0))
})

test.each(released)(
  'the current schema reads $type version $version, as Avro and as JSON',
  ({ type, version, text }) => {
    const property = fc.property(
      fc.array(valid(parseSchema(text)), { minLength: 1, maxLength: 3 }),
      (events) => {
        const block = Buffer.concat(events.map((event) => avroType(type, version).toBuffer(event)))
        const upgraded = upgrade({ type, version, count: events.length, block })
        expect(upgraded.version).toBe(schemas[type].version)
        expect([...decodeBlock(type, upgraded.block)]).toMatchObject(events)
        // JSON is read by field name, with the current schema's defaults.
        for (const event of events)
          expect(avroType(type).isValid(event, { noUndeclaredFields: true })).toBe(true)
        if (version === schemas[type].version) expect(upgraded.block).toBe(block)
      },
    )
    fc.assert(property, { seed: 1, numRuns: 50 })
  },
)

test('a message is cut between two characters, and only past its limit', () => {
  const full = 'x'.repeat(maxMessageBytes)
  const outcome = (text) => [cutMessage(text).message.length, cutMessage(text).message_truncated]
  expect(outcome(full)).toEqual([maxMessageBytes, false])
  expect(outcome(`${full}x`)).toEqual([maxMessageBytes, true])
  expect(outcome(`${full.slice(3)}😀`)).toEqual([maxMessageBytes - 3, true])
})
