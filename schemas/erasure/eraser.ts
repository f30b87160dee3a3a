// Takes erased values out of texts. Erasing a text again changes nothing.
//
// A person goes by the email. Where there is none, or many share it, the name beside it decides. So once Ann Lee
// <ann@x> is erased, "annie <ann@x>" and "Ann Lee <root@localhost>" both become her pseudonym, while "Ann Lee <lee@y>"
// and "Bo <root@localhost>" stay. What a tool adds to a name or an email hides nobody.
import { agentSuffixOf, plainEmail, plainName } from '../identity-forms.ts'
import { isPlaceholder } from '../placeholder-email.ts'
import { firstName } from '../repo-key.ts'
import { Finder, type Match } from './finder.ts'
import { type Erasure, hashOf, type NeedleKind, needleOf, pseudonymDomain, type Standing } from './record.ts'
import {
  isListOfNames,
  type LineReader,
  readMailmapLine,
  readTrailer,
  signatureAfter,
  signatureAround,
  type Span,
} from './signatures.ts'

type Replacement = Span & { text: string }

export class Eraser {
  private readonly finder
  private readonly byPseudonym
  readonly isEmpty

  constructor(readonly erasures: Erasure[]) {
    const joined = joinRepeats(erasures)
    this.finder = new Finder(joined)
    this.byPseudonym = new Map(joined.map((erasure) => [erasure.pseudonym + pseudonymDomain, erasure]))
    this.isEmpty = erasures.length === 0
  }

  /** A message, or any other free text. */
  readonly text = (text: string) => this.freeText(text, readTrailer)

  readonly mailmap = (text: string) => this.freeText(text, readMailmapLine)

  /** A path, a ref or an id. Two of these stay two, so each spelling of a person gets an ending of its own. */
  readonly key = (text: string) =>
    this.replace(text, ['text', 'email', 'name'], (match, bytes) => {
      const { pseudonym, salt } = match.erasure
      if (match.kind === 'text') return [{ ...match, text: pseudonym }]
      const ending = hashOf(`${salt}/`, 'text', bytes.subarray(match.start, match.end)).slice(0, 8)
      return isWord(bytes, match) ? [{ ...match, text: `${pseudonym}-${ending}` }] : []
    })

  /** A repository's name or key, which the erasure of a person leaves alone. */
  readonly repoName = (text: string) => this.replace(text, ['text'], (match) => [asPseudonym(match)])

  readonly login = (text: string) => this.whole(text, ['login'])?.pseudonym ?? this.text(text)

  identity(name: string, email: string): { name: string; email: string } {
    const person = this.personOf(name, email)
    if (person)
      return { name: name && pseudonymFor(name, person), email: email && person.pseudonym + pseudonymDomain }
    const erase = (text: string) =>
      this.replace(text, ['text', 'email'], (match, bytes) =>
        match.kind === 'text' || isAddress(bytes, match) ? [asPseudonym(match)] : [],
      )
    return { name: erase(name), email: erase(email) }
  }

  standingOf(key: string): Standing {
    const isSpared = (erasure: Erasure) => this.allWhole(key, ['spared']).includes(erasure)
    const namesakes = this.allWhole(firstName(key), ['repo']).filter((erasure) => !isSpared(erasure))
    if (this.whole(key, ['key']) || namesakes.some(({ commits }) => !commits)) return { erased: true }
    const predecessors = namesakes.map(({ salt, commits }) => ({ salt, commits: commits! }))
    return predecessors.length > 0 ? { predecessors } : {}
  }

  /** Whether a key is that of an erased repository. */
  hasRepo(key: string): boolean {
    return this.standingOf(key).erased ?? false
  }

  /** When a repository of this name was last erased, or minus infinity. What came later is its successor's. */
  timeOfRepoName(name: string): number {
    return Math.max(...this.allWhole(name, ['repo']).map(({ time }) => time))
  }

  /** The earliest erasure that has this whole text as a value of one of these kinds. */
  whole(text: string, kinds: NeedleKind[]): Erasure | undefined {
    return this.allWhole(text, kinds)[0]
  }

  /** The places in encoded bytes that may need erasing. Each field there follows its length in Avro, or a zero. */
  findEncoded(bytes: Buffer): Match[] {
    return this.finder.find(bytes).filter(({ kind, start, end, erasure }) => {
      if (kind === 'text' || kind === 'email' || kind === 'name') return true
      if (kind === 'spared' || kind === 'shared') return false
      const doubled = 2 * (end - start)
      if ([0, doubled < 128 ? doubled : doubled >> 7].includes(bytes[start - 1] ?? 0)) return true
      const [before, after] = [
        bytes.toString('latin1', start - 3, start),
        bytes.toString('latin1', end, end + 9),
      ]
      if (kind === 'word') return /:[ \t]*"?$/.test(before) || /^"?[ \t]*[<(]/.test(after)
      return kind === 'repo' && !erasure.commits && after.startsWith('//')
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

  private personOf(name: string, email: string): Erasure | undefined {
    const [bareName, bareEmail] = [plainName(name), plainEmail(email)]
    const isPlain = bareName === name && bareEmail === email
    return this.spelledAs(name, email) ?? (isPlain ? undefined : this.spelledAs(bareName, bareEmail))
  }

  private spelledAs(name: string, email: string): Erasure | undefined {
    const byEmail = this.whole(email, ['email']) ?? this.byPseudonym.get(email)
    if (byEmail) return byEmail
    const sharing = this.allWhole(email, ['shared'])
    const isShared = (erasure: Erasure) => sharing.includes(erasure) || isPlaceholder(email.toLowerCase())
    // "root <root@localhost>" is nobody in particular, even if an erased person once committed as "root".
    if (email && isPlaceholder(`${name.toLowerCase()}@host`)) return undefined
    return this.allWhole(name, ['name', 'word']).find(isShared)
  }

  private freeText(text: string, readLine: LineReader): string {
    return this.replace(text, ['text', 'email', 'name', 'word'], (match, bytes, latin1) => {
      const { kind, erasure } = match
      if (kind === 'text') return [asPseudonym(match)]
      if (!(kind === 'email' ? isAddress : isWord)(bytes, match)) return []

      const textOf = (span?: Span) => (span ? bytes.toString('utf8', span.start, span.end) : '')
      const beside = kind === 'email' ? undefined : signatureAfter(latin1, match)
      const inLine = signatureAround(latin1, match, readLine)
      const isList = kind !== 'email' && isListOfNames(textOf(inLine?.name))
      const signature = isList ? beside : (inLine ?? beside)
      const person =
        signature && this.personOf(textOf(signature.name), textOf(signature.email).replace(' at ', '@'))
      if (person) {
        const { name, email = { start: 0, end: 0 } } = signature
        const both = [
          { ...name, text: pseudonymFor(textOf(name), person) },
          { ...email, text: person.pseudonym + pseudonymDomain },
        ]
        return both.filter(({ start, end }) => start < end)
      }
      if (kind === 'email') return [{ ...match, text: erasure.pseudonym + pseudonymDomain }]
      return kind === 'name' && !signature?.email ? [asPseudonym(match)] : []
    })
  }

  private allWhole(text: string, kinds: NeedleKind[]): Erasure[] {
    const bytes = Buffer.from(text)
    return this.finder
      .find(bytes)
      .flatMap(({ kind, start, end, erasure }) =>
        end - start === bytes.length && kinds.includes(kind) ? erasure : [],
      )
  }

  private replace(
    text: string,
    kinds: NeedleKind[],
    replacementsOf: (match: Match, bytes: Buffer, latin1: string) => Replacement[],
  ): string {
    // What stands before a pseudonym can form the value anew with its first letters, so this goes round again.
    for (let round = 0; round < 4; round++) {
      const bytes = Buffer.from(text)
      const matches = this.finder.find(bytes).filter(({ kind }) => kinds.includes(kind))
      const latin1 = matches.length > 0 ? bytes.toString('latin1') : ''
      const replacements = matches.flatMap((match) => replacementsOf(match, bytes, latin1))
      let [erased, at] = ['', 0]
      for (const { start, end, text } of replacements.sort((a, b) => a.start - b.start || b.end - a.end)) {
        if (start < at) continue
        erased += bytes.toString('utf8', at, start) + text
        at = end
      }
      erased += bytes.toString('utf8', at)
      if (at === 0 || erased === text) break
      text = erased
    }
    return text
  }
}

/** That an agent wrote a commit says nothing of the person, so it stays, and `--assisted` counts as before. */
const pseudonymFor = (name: string, { pseudonym }: Erasure) => pseudonym + agentSuffixOf(name)

const asPseudonym = (match: Match): Replacement => ({ ...match, text: match.erasure.pseudonym })

/**
 * A restored server may be told to erase a value again before a hook hands back the first record. The later erasure
 * then takes the first one's pseudonym, and erases its own, so that one person or one file stays one.
 */
function joinRepeats(erasures: Erasure[]): Erasure[] {
  const pseudonyms = new Map<string, string>()
  return erasures
    .toSorted((a, b) => a.time - b.time)
    .map((erasure) => {
      const { salt, needles, pseudonym: own } = erasure
      const values = needles.flatMap(({ kind, hash }) =>
        kind === 'text' || kind === 'email' ? kind + hash : [],
      )
      const pseudonym = values.map((value) => pseudonyms.get(value)).find(Boolean) ?? own
      for (const value of values) if (!pseudonyms.has(value)) pseudonyms.set(value, pseudonym)
      return pseudonym === own
        ? erasure
        : { ...erasure, pseudonym, needles: [...needles, needleOf(salt, 'text', own)] }
    })
}

const around = (bytes: Buffer, { start, end }: Span) =>
  [bytes.toString('utf8', Math.max(start - 4, 0), start), bytes.toString('utf8', end, end + 4)] as const

/** What `git send-email` and `git format-patch` put before the sender's email to make the id of a mail. */
const mailIdStart = /\d{10}(?:[.-]\d+-\d+-(?:git-send-email-)?|\.git\.)$/

/** dev@example.com is not in web.dev@example.com.au. It is in the id of a mail, by which a commit links to its review. */
function isAddress(bytes: Buffer, span: Span): boolean {
  const [before, after] = around(bytes, span)
  const starts =
    !/[a-z\d][._+-]?$/i.test(before) ||
    mailIdStart.test(bytes.toString('latin1', Math.max(span.start - 64, 0), span.start))
  return starts && !/^\.?[a-z\d]/i.test(after)
}

/** "Ann Lee" is not in "Joann Leeds". */
function isWord(bytes: Buffer, span: Span): boolean {
  const [before, after] = around(bytes, span)
  return !wordLetter.test(before.at(-1) ?? '') && !wordLetter.test(after[0] ?? '')
}

/** A letter of a script that has spaces between its words. */
const wordLetter = /[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}\d]/u
