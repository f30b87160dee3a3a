// Takes erased values out of texts. Erasing a text again changes nothing.
import { firstName } from '../repo-key.ts'
import { Finder, type Match } from './finder.ts'
import { type Erasure, hashOf, type NeedleKind, pseudonymDomain } from './record.ts'

export class Eraser {
  private readonly finder
  readonly isEmpty

  constructor(readonly erasures: Erasure[]) {
    this.finder = new Finder(erasures)
    this.isEmpty = erasures.length === 0
  }

  /** A message, or any other free text. */
  readonly text = (text: string) =>
    this.replace(text, ['text', 'email', 'name'], ({ kind, erasure }) =>
      kind === 'email' ? erasure.pseudonym + pseudonymDomain : erasure.pseudonym,
    )

  /** A path, a ref or an id. Two of these stay two, so each spelling of a person gets an ending of its own. */
  readonly key = (text: string) =>
    this.replace(
      text,
      ['text', 'email', 'name'],
      ({ kind, erasure: { pseudonym, salt } }, found) =>
        kind === 'text' ? pseudonym : `${pseudonym}-${hashOf(`${salt}/`, 'text', found).slice(0, 8)}`,
      true,
    )

  /** A repository's name or key, which the erasure of a person leaves alone. */
  readonly repoName = (text: string) => this.replace(text, ['text'], ({ erasure }) => erasure.pseudonym)

  readonly login = (text: string) => this.whole(text, ['login'])?.pseudonym ?? this.text(text)

  /** A person goes by the email, so a namesake stays. Only where there is no email does the name decide. */
  identity(name: string, email: string): { name: string; email: string } {
    const person = email ? this.whole(email, ['email']) : this.whole(name, ['name', 'word'])
    if (person) return { name: name && person.pseudonym, email: email && person.pseudonym + pseudonymDomain }
    const erase = (text: string) => this.replace(text, ['text', 'email'], ({ erasure }) => erasure.pseudonym)
    return { name: erase(name), email: erase(email) }
  }

  /** Whether a key, or a name, is that of an erased repository. */
  hasRepo(key: string): boolean {
    if (this.whole(key, ['key'])) return true
    return this.matchesWhole(firstName(key), ['repo']).some(
      ({ erasure }) => !this.matchesWhole(key, ['spared']).some((spared) => spared.erasure === erasure),
    )
  }

  hasRepoName(name: string): boolean {
    return this.whole(name, ['repo']) !== undefined
  }

  /** The erasure that has this whole text as a value of one of these kinds. */
  whole(text: string, kinds: NeedleKind[]): Erasure | undefined {
    return this.matchesWhole(text, kinds)[0]?.erasure
  }

  /** The places in encoded bytes that may need erasing. Each field there follows its length in Avro, or a zero. */
  findEncoded(bytes: Buffer): Match[] {
    return this.finder.find(bytes).filter(({ kind, start, end }) => {
      if (kind === 'text' || kind === 'email' || kind === 'name') return true
      const doubled = 2 * (end - start)
      const isField = [0, doubled < 128 ? doubled : doubled >> 7].includes(bytes[start - 1] ?? 0)
      return (
        kind !== 'spared' && (isField || (kind === 'repo' && bytes.toString('latin1', end, end + 2) === '//'))
      )
    })
  }

  /** For bytes that cannot be decoded: writes stars over each value. Gives nothing if they are an erased repository's. */
  blank(bytes: Buffer): Buffer | undefined {
    const matches = this.findEncoded(bytes)
    if (matches.some(({ kind }) => kind === 'key')) return undefined
    const blanked = matches.length > 0 ? Buffer.from(bytes) : bytes
    for (const { start, end } of matches) blanked.fill('*', start, end)
    return blanked
  }

  private matchesWhole(text: string, kinds: NeedleKind[]): Match[] {
    const bytes = Buffer.from(text)
    return this.finder
      .find(bytes)
      .filter(({ kind, start, end }) => end - start === bytes.length && kinds.includes(kind))
  }

  private replace(
    text: string,
    kinds: NeedleKind[],
    replacement: (match: Match, found: Buffer) => string,
    inKey = false,
  ): string {
    // What stands before a pseudonym can form the value anew with its first letters, so this goes round again.
    for (let round = 0; round < 4; round++) {
      const bytes = Buffer.from(text)
      let [erased, at] = ['', 0]
      for (const match of this.finder.find(bytes)) {
        const { kind, start, end } = match
        if (start < at || !kinds.includes(kind) || (kind !== 'text' && !standsAlone(bytes, match, inKey)))
          continue
        erased += bytes.toString('utf8', at, start) + replacement(match, bytes.subarray(start, end))
        at = end
      }
      if (at === 0) break
      text = erased + bytes.toString('utf8', at)
    }
    return text
  }
}

/** "Ann Lee" is not in "Joann Leeds", nor dev@example.com in web.dev@example.com.au. In a path it may have a suffix. */
function standsAlone(bytes: Buffer, { kind, start, end }: Match, inKey: boolean): boolean {
  const [before, after] = [
    bytes.toString('utf8', Math.max(start - 4, 0), start),
    bytes.toString('utf8', end, end + 4),
  ]
  if (kind === 'email' && !inKey) return !/[a-z\d][._+-]?$/i.test(before) && !/^\.?[a-z\d]/i.test(after)
  return !wordLetter.test(before.at(-1) ?? '') && !wordLetter.test(after[0] ?? '')
}

/** A letter of a script that has spaces between its words. */
const wordLetter = /[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}\d]/u
