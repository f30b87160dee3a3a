// Numbers for strings of bytes, such as commit ids. A Map would need a text for each look-up, and making that costs
// more than the look-up does.
import { randomInt } from 'node:crypto'

/** Unknown to a sender, who could otherwise forge keys that all fall in one slot. */
const seed = randomInt(2 ** 31)

/** Gives each key a number, counted from 0. It is a hash table that probes one slot after another. */
export class ByteKeys {
  length = 0
  private bytes: Buffer
  /** Where each key starts in `bytes`, and where the next will. */
  private starts = new Int32Array(0)
  /** Each holds a key's number plus 1, or 0. A third of them at least are free. */
  private slots = new Int32Array(0)

  /** It has room for the `expected` keys from the start, if they are as short as ids. */
  constructor(expected = 32) {
    this.bytes = Buffer.allocUnsafeSlow(32 * expected)
    this.makeRoom(expected)
  }

  find(key: Uint8Array): number | undefined {
    const found = this.slots[this.slotOf(key, 0, key.length)]!
    return found === 0 ? undefined : found - 1
  }

  /** The key is the bytes of `source` from `start` up to `end`. It is added if it is new. */
  numberOf(source: Uint8Array, start = 0, end = source.length): number {
    const slot = this.slotOf(source, start, end)
    if (this.slots[slot] !== 0) return this.slots[slot]! - 1

    let at = this.starts[this.length]!
    if (at + end - start > this.bytes.length) this.bytes = Buffer.concat([this.bytes], 2 * (at + end - start))
    for (const { bytes } = this; start < end;) bytes[at++] = source[start++]!
    this.starts[++this.length] = at
    this.slots[slot] = this.length
    if (1.5 * this.length > this.slots.length) this.makeRoom(3 * this.length)
    return this.length - 1
  }

  /** A view, which nobody may change. */
  keyOf(number: number): Buffer {
    return this.bytes.subarray(this.starts[number], this.starts[number + 1])
  }

  lengthOf(number: number): number {
    return this.starts[number + 1]! - this.starts[number]!
  }

  /** A key is so short that a call into Node would cost more than this loop. */
  copy(number: number, target: Uint8Array, at: number): void {
    const { bytes, starts } = this
    for (let from = starts[number]!; from < starts[number + 1]!;) target[at++] = bytes[from++]!
  }

  compare(a: number, b: number): number {
    return this.compareWith(this.bytes, this.starts[a]!, this.starts[a + 1]!, b)
  }

  private makeRoom(keys: number): void {
    const { starts } = this
    this.slots = new Int32Array(2 ** Math.ceil(Math.log2(1.5 * keys + 2)))
    this.starts = new Int32Array(Math.ceil(this.slots.length / 1.5) + 2)
    this.starts.set(starts)
    for (let number = 0; number < this.length; number++)
      this.slots[this.slotOf(this.bytes, starts[number]!, starts[number + 1]!)] = number + 1
  }

  private compareWith(source: Uint8Array, start: number, end: number, number: number): number {
    const { bytes, starts } = this
    const other = starts[number]!
    const length = starts[number + 1]! - other
    for (let at = 0; at < length && start + at < end; at++)
      if (source[start + at] !== bytes[other + at]) return source[start + at]! - bytes[other + at]!
    return end - start - length
  }

  /** The slot that has these bytes, or else the free one where they belong. */
  private slotOf(source: Uint8Array, start: number, end: number): number {
    const { slots } = this
    let hash = seed
    for (let at = start; at < end; at++) hash = Math.imul(hash ^ source[at]!, 16777619)
    let slot = (hash ^ (hash >>> 15)) & (slots.length - 1)
    while (slots[slot] !== 0 && this.compareWith(source, start, end, slots[slot]! - 1) !== 0)
      slot = (slot + 1) & (slots.length - 1)
    return slot
  }
}
