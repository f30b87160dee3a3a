import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { decodeBlock } from '../../../schemas/codec.ts'
import { readContainer } from '../../../schemas/container.ts'
import { compress, fileBytes, readFile } from '../../../storage/archive/file.ts'
import { hashOf } from '../../../storage/archive/names.ts'
import { findGaps } from '../../../storage/archive/verify.ts'
import { validateBatch } from '../../../storage/log/validate.ts'
import { batchesOf, customs } from '../log/support.ts'
import { commitEvent, customEvent } from '../../support/events.ts'

const seeded = { seed: 1, numRuns: 2000 }

/** Bytes with a few of them changed, and perhaps cut short. */
const damaged = (bytes) =>
  fc
    .tuple(
      fc.array(fc.tuple(fc.nat(bytes.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 }),
      fc.option(fc.nat(bytes.length), { nil: undefined, freq: 2 }),
    )
    .map(([changes, length]) => {
      const copy = Buffer.from(bytes)
      for (const [index, value] of changes) copy[index] = value
      return copy.subarray(0, length)
    })

describe('validation', () => {
  test.each([
    ['commit', [commitEvent(1), commitEvent(2), commitEvent(3)]],
    ['custom', [customEvent('a'), customEvent('b'), customEvent('c')]],
  ])('accounts for every byte of a damaged %s block, and passes only what decodes', (type, events) => {
    const [whole] = batchesOf(events)
    const property = fc.property(damaged(whole.block), (block) => {
      const { batch, rejects } = validateBatch({ ...whole, block })
      const pieces = [...rejects, ...(batch ? [batch] : [])]
      expect(pieces.reduce((sum, piece) => sum + piece.block.length, 0)).toBe(block.length)
      if (batch) expect([...decodeBlock(type, batch.block)]).toHaveLength(batch.count)
    })
    fc.assert(property, seeded)
  })

  test('keeps the events before a cut', () => {
    const [whole] = customs('abc')
    const { batch, rejects } = validateBatch({ ...whole, block: whole.block.subarray(0, -3) })
    expect([batch.count, rejects.map(({ reason }) => reason)]).toEqual([2, ['received is cut short']])
  })
})

describe('a file', async () => {
  const bytes = fileBytes('custom', [await compress(customs('ab')[0]), await compress(customs('c')[0])])
  const read = (content) =>
    readFile({ type: 'custom', hour: '2026-01-01T00', hash: hashOf(content) }, content)
  const edited = (from, to) => Buffer.from(bytes.toString('latin1').replace(from, to), 'latin1')

  test('is refused for its rows, its format or its version, even with the right hash', () => {
    expect(read(bytes).rows).toBe(3)
    const withoutLastBlock = bytes.subarray(0, bytes.lastIndexOf(bytes.subarray(-16), -17) + 16)
    expect(() => read(withoutLastBlock)).toThrow('holds 2 rows, and its header says 3')
    expect(() => read(bytes.subarray(0, -1))).toThrow('is not a whole Avro container')
    expect(() => read(edited('format\x021', 'format\x022'))).toThrow('has format 2, and this revtap reads 1')
    expect(() => read(edited('version\x021', 'version\x029'))).toThrow('has version 9')
  })

  test('is taken apart safely, whatever its bytes', () => {
    const property = fc.property(damaged(bytes), (content) => {
      expect(readContainer(content)?.blocks.length ?? 0).toBeLessThanOrEqual(2)
    })
    fc.assert(property, seeded)
  })
})

describe('gaps', () => {
  const partition = { type: 'commit', partition: 0 }
  const file = (first, last, logId = 'aa') => ({ ...partition, logId, first, last })
  const at = (offset, lost = 0) => ({ ...partition, logId: 'aa', offset, lost })

  test.each([
    ['overlaps', [file(0, 9), file(2, 3), file(10, 11), file(0, 4)], [at(12)], []],
    ['a hole', [file(0, 1), file(4, 5)], [], ['offsets 2 to 3 are in no file']],
    ['a missing head', [file(4, 5)], [], ['offsets 0 to 3 are in no file']],
    ['a missing tail', [file(0, 1)], [at(3)], ['offsets 2 to 2 are in no file']],
    ['a hole that another log seems to fill', [file(0, 1), file(4, 5), file(0, 9, 'bb')], [], [/2 to 3/]],
    ['a loss to retention', [], [at(3, 3)], [/0 to 2 .* dropped 3 records/]],
    ['a log that started again', [file(0, 5), file(0, 1, 'bb')], [], []],
  ])('%s', (_, files, committed, details) => {
    const found = findGaps(files, committed).faults.map(({ detail }) => detail)
    expect(found).toEqual(details.map((detail) => expect.stringMatching(detail)))
  })

  test('a new log id on old offsets is told of, and is no fault', () => {
    expect(findGaps([file(0, 5), file(4, 8, 'bb')], [])).toEqual({
      faults: [],
      notices: [expect.stringContaining('log bb starts at offset 4')],
    })
  })
})
