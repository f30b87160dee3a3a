// A history can have millions of commits and changes. As columns of numbers they take a fifth of the memory that
// objects would, and the garbage collector need not look through them.

type Numbers = Int32Array | Uint8Array | Float64Array

/** The same column with `length` items, of which the new ones are `fill`. It keeps room, so that most calls copy nothing. */
export function grown<Column extends Numbers>(column: Column, length: number, fill = 0): Column {
  const Type = column.constructor as new (buffer: ArrayBufferLike, offset: number, length: number) => Column
  const bytes = column.BYTES_PER_ELEMENT
  const hasRoom = length * bytes <= column.buffer.byteLength
  const longer = new Type(
    hasRoom ? column.buffer : new ArrayBuffer((length + (length >> 2)) * bytes),
    0,
    length,
  )
  if (!hasRoom) longer.set(column)
  if (fill !== 0) longer.fill(fill, column.length)
  return longer
}

/** A column that grows by one number at a time. */
export class List<Column extends Numbers = Int32Array> {
  length = 0

  constructor(private values: Column) {}

  get all(): Column {
    return this.values.subarray(0, this.length) as Column
  }

  at(index: number): number {
    return this.values[index]!
  }

  set(index: number, value: number): void {
    this.values[index] = value
  }

  pop(): void {
    this.length--
  }

  push(value: number): void {
    if (this.length === this.values.length)
      this.values = grown(this.values, 16 + Math.ceil(1.5 * this.length))
    this.values[this.length++] = value
  }
}

/** Room that is never used takes no memory, while a column that outgrows its room leaves a copy behind. */
export const integers = (room = 0) => new List<Int32Array>(new Int32Array(room))

/** Gives each text a number, counted from 0. */
export class Texts {
  readonly all: string[] = []
  private readonly numbers = new Map<string, number>()

  readonly numberOf = (text: string): number => {
    let number = this.numbers.get(text)
    if (number === undefined) this.numbers.set(text, (number = this.all.push(text) - 1))
    return number
  }
}
