// Finds erased values in bytes, by the Rabin-Karp method. One pass serves all values of 8 bytes or more.
import {
  type Erasure,
  hashOf,
  hintAt,
  hintOf,
  lowerCase,
  type Needle,
  type NeedleKind,
  rollingBase,
  windowOf,
} from './record.ts'

export interface Match {
  erasure: Erasure
  kind: NeedleKind
  start: number
  end: number
}

type Sought = Needle & { erasure: Erasure }

export class Finder {
  /** For each width of window, the needles by their first hint. `marks` is the same as a table, which is quicker. */
  private readonly passes = new Map<number, { marks: Uint8Array; needles: Map<number, Sought[]> }>()

  constructor(erasures: Erasure[]) {
    for (const erasure of erasures) {
      for (const needle of erasure.needles) {
        const width = windowOf(needle.length)
        if (!this.passes.has(width))
          this.passes.set(width, { marks: new Uint8Array(0x10000), needles: new Map() })
        const { marks, needles } = this.passes.get(width)!
        marks[needle.head] = 1
        needles.set(needle.head, [...(needles.get(needle.head) ?? []), { ...needle, erasure }])
      }
    }
  }

  /** Every match, leftmost and then longest first. Of equal ones, that of the earliest erasure comes first. */
  find(bytes: Uint8Array): Match[] {
    const matches: Match[] = []
    for (const [width, { marks, needles }] of this.passes) {
      for (const start of markedPlaces(bytes, width, marks)) {
        for (const { erasure, kind, length, tail, hash } of needles.get(hintAt(bytes, start, width))!) {
          const end = start + length
          if (end > bytes.length || hintAt(bytes, end - width, width) !== tail) continue
          if (hashOf(erasure.salt, kind, bytes.subarray(start, end)) === hash)
            matches.push({ erasure, kind, start, end })
        }
      }
    }
    return matches.sort((a, b) => a.start - b.start || b.end - a.end || a.erasure.time - b.erasure.time)
  }
}

function markedPlaces(bytes: Uint8Array, width: number, marks: Uint8Array): number[] {
  const places: number[] = []
  let [rolling, leaving] = [0, 1]
  for (let at = 0; at < width; at++) leaving = Math.imul(leaving, rollingBase)
  for (let at = 0; at < bytes.length; at++) {
    const change =
      lowerCase[bytes[at]!]! - (at < width ? 0 : Math.imul(leaving, lowerCase[bytes[at - width]!]!))
    rolling = (Math.imul(rolling, rollingBase) + change) | 0
    if (marks[hintOf(rolling)] && at >= width - 1) places.push(at - width + 1)
  }
  return places
}
