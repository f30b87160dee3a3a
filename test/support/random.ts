import { createHash } from 'node:crypto'

/** Choices that are the same whenever `seed` is. */
export class Random {
  drawn = 0

  constructor(readonly seed) {}

  below(limit) {
    return createHash('sha256').update(`${this.seed} ${this.drawn++}`).digest().readUInt32BE() % limit
  }

  oneIn(times) {
    return this.below(times) === 0
  }

  pick(items) {
    return items[this.below(items.length)]
  }

  shuffle(items) {
    const left = [...items]
    return items.map(() => left.splice(this.below(left.length), 1)[0])
  }
}
