// Erases a value that the end of a part has cut in two, which neither part shows by itself.
//
// Invariant: a part is mended only by what its own edges say, so all copies of it are mended alike, in any order.
//
// Example: one part of a message ends in "key: hunt", and the next begins with "er22 and". Once both were noted, the
// first ends in "key: erased-1a2b3c4d" and the second begins with " and".
import type { Batch } from '../batch.ts'
import { endOfEvent } from '../check.ts'
import { avroType, decodeBlock } from '../codec.ts'
import type { Event } from '../events.ts'
import { readPart } from '../parts.ts'
import type { Eraser } from './eraser.ts'
import { longestLine } from './signatures.ts'

/** What stands on each side of a seam. There are several forms where a commit was sent again. */
interface Sides {
  tails: Set<string>
  heads: Set<string>
}

export class Seams {
  /** Those that have a part of a message, and so may need mending. */
  readonly places = new Set<string>()
  private readonly seams = new Map<string, Sides>()
  /** How much of an edge can bear on a value: the value itself, and the signature that it may stand in. */
  private readonly reach

  constructor(private readonly eraser: Eraser) {
    const lengths = eraser.erasures.flatMap(({ needles }) => needles.map(({ length }) => length))
    this.reach = lengths.reduce((a, b) => Math.max(a, b), 0) + longestLine
  }

  /** Gives what learns the edges of the batches in one place, such as a file. Their whole values must be erased. */
  noteIn(place: string) {
    return <T extends Batch>(batch: T): T => {
      for (const { part } of messageParts(batch)) {
        const [head, tail] = this.edgesOf(part.message)
        this.before(part).heads.add(head)
        this.before(part, 1).tails.add(tail)
        this.places.add(place)
      }
      return batch
    }
  }

  /** Call once all batches are noted. Gives the very same batch if none of its parts has half of a value. */
  readonly mend = <T extends Batch>(batch: T): T => {
    const pieces: Buffer[] = []
    let at = 0
    for (const { part, start, end } of messageParts(batch)) {
      const [head, tail] = this.edgesOf(part.message)
      const first = [...this.before(part).tails].map((other) => this.across(other, head)).find(Boolean)
      const last = [...this.before(part, 1).heads].map((other) => this.across(tail, other)).find(Boolean)
      if (!first && !last) continue
      const kept = part.message.slice(first?.ofHead, part.message.length - (last?.ofTail ?? 0))
      const encoded = avroType(batch.type, batch.version).toBuffer({
        ...part,
        message: kept + (last?.instead ?? ''),
      })
      pieces.push(batch.block.subarray(at, start), encoded)
      at = end
    }
    return at === 0 ? batch : { ...batch, block: Buffer.concat([...pieces, batch.block.subarray(at)]) }
  }

  /** If a value lies across these edges: how much of each goes, and what the earlier part gets in its place. */
  private across(tail: string, head: string) {
    const erased = this.eraser.text(tail + head)
    if (erased === this.eraser.text(tail) + this.eraser.text(head)) return undefined
    const [before, whole, after] = [[...tail], [...erased], [...head]]
    const start = sharedStart(before, whole)
    const end = sharedStart(after.toReversed(), whole.slice(start).reverse())
    return {
      ofTail: before.slice(start).join('').length,
      ofHead: after.slice(0, after.length - end).join('').length,
      instead: whole.slice(start, whole.length - end).join(''),
    }
  }

  /** They go through bytes, since a slice would keep the whole text in memory, and may end in half a character. */
  private edgesOf(text: string): [head: string, tail: string] {
    const copy = (edge: string) => Buffer.from(edge).toString()
    return [copy(text.slice(0, this.reach)), copy(text.slice(-this.reach))]
  }

  /** The seam before this part, or before a `later` one of the same commit. */
  private before({ repo_key, id, parts, part = 0 }: Event<'commit'>, later = 0): Sides {
    const name = JSON.stringify([repo_key, id, parts, part + later])
    if (!this.seams.has(name)) this.seams.set(name, { tails: new Set(), heads: new Set() })
    return this.seams.get(name)!
  }
}

function sharedStart(a: string[], b: string[]): number {
  const differs = a.findIndex((character, at) => character !== b[at])
  return differs < 0 ? a.length : differs
}

/** The parts in a batch that hold some of a commit's message, with their places in its block. */
function* messageParts({ type, version, block }: Batch) {
  for (let start = 0, end; type === 'commit' && start < block.length; start = end) {
    end = endOfEvent(type, block, start, version)
    if (end === undefined) return
    if (readPart(type, block, start).parts === 1) continue
    const [part] = decodeBlock(type, block.subarray(start, end), version)
    if (part?.message) yield { part, start, end }
  }
}
