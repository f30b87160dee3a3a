// Works out which signatures are one person. docs/questions.md gives the rules.
import { isFromSubversion, plainEmail, plainIdentity } from '../../schemas/identity-forms.ts'
import { isPlaceholder } from '../../schemas/placeholder-email.ts'
import { isBot } from './bots.ts'
import {
  fullNameOf,
  gitHubAccountOf,
  isNoreply,
  shortestHandle,
  squashed,
  withoutRelay,
  wordsOf,
} from './clues.ts'
import { folded, type Identity } from './mailmap.ts'

export interface Signature {
  /** As a commit has it. */
  written: Identity
  /** After its own repository's .mailmap. */
  mapped: Identity
  /** A rough measure of its commits. */
  weight: number
  firstSeen: number
}

export interface Person extends Identity {
  /** Unique among the people of one call, and the same for the same signatures in any order. */
  key: string
  bot: boolean
}

/** A guess that `alias` belongs to the person with this name and email. `alias split` undoes it. */
export interface Join extends Identity {
  alias: string
  reason: 'same GitHub id' | 'same GitHub login' | 'same name' | 'same name without spaces'
}

export interface Corrections {
  /** By folded email. An empty name keeps the signature's own. */
  aliases: Map<string, Identity>
  /** The folded emails that take part in no guess. */
  splits: Set<string>
}

/** A signature without what tools added to its names and emails. */
interface PlainSignature extends Signature {
  /** The folded email as git has it, if that is longer and no mailmap changes it. An alias or a split may name it. */
  longEmail?: string
}

/**
 * A signature after its mailmap and alias. Entries form a union-find forest with a tree for each person, whose
 * root is the entry with the best email to show.
 */
interface Entry extends Identity {
  signature: PlainSignature
  /** The folded email. */
  address: string
  /** Entries with the same key are one person without any guess. */
  key: string
  bot: boolean
  /** What `fullNameOf` makes of its name. */
  fullName: string | undefined
  /** Where its name and its email come from. The person shows those of the highest rank. */
  nameRank: number
  emailRank: number
  parent: Entry | undefined
  /** These two are set on roots only. */
  bestNamed: Entry | undefined
  person: Person | undefined
}

const rank = { shared: 0, noreply: 1, commit: 2, fullName: 3, mailmap: 4, alias: 5 }

type Clue = (entry: Entry) => string | undefined

const cluesAmong = (entries: Entry[]): [Join['reason'], Clue][] => [
  ['same GitHub id', ({ address }) => gitHubAccountOf(address).id],
  ['same GitHub login', ({ address }) => gitHubAccountOf(address).login],
  ['same name', ({ fullName }) => fullName],
  ['same name without spaces', fullNameBehind(entries)],
]

/** Gives an entry's own full name, or else the only one among the entries that its name or GitHub login spells. */
function fullNameBehind(entries: Entry[]): Clue {
  const byHandle = new Map<string, string | undefined>()
  for (const { fullName, bot } of entries) {
    const handle = fullName?.replaceAll(' ', '')
    if (!handle || handle.length < shortestHandle || bot) continue
    byHandle.set(handle, !byHandle.has(handle) || byHandle.get(handle) === fullName ? fullName : undefined)
  }
  return ({ fullName, name, address }) =>
    fullName ?? byHandle.get(squashed(name)) ?? byHandle.get(squashed(gitHubAccountOf(address).login ?? ''))
}

export function joinPeople(
  given: Signature[],
  { aliases, splits }: Corrections,
): { people: Person[]; joins: Join[] } {
  const signatures = given.map(plainSignature)
  const remapped = remappedEmails(signatures)
  const entries = entriesOf(signatures, aliases, sharedEmails(signatures, remapped))

  joinBy(entries, ({ key }) => key)
  // Forks may map one signature in different ways, and it is still one person.
  joinBy(entries, ({ signature: { written } }) => {
    const email = folded(written.email)
    return remapped.has(email) && !isPlaceholder(email) ? `${email}<${folded(written.name)}` : undefined
  })

  const unsplit = entries.filter(
    ({ address, signature: { longEmail = address } }) => !splits.has(address) && !splits.has(longEmail),
  )
  const guesses = cluesAmong(unsplit).flatMap(([reason, clueOf]) =>
    joinBy(unsplit, (entry) => {
      const clue = clueOf(entry)
      return clue && entry.bot ? `${clue}>bot` : clue
    }).map((entry) => ({ entry, reason })),
  )
  const joins = guesses.map(({ entry, reason }) => {
    const { name, email } = personOf(entry)
    return { alias: entry.address, name, email, reason }
  })
  return { people: entries.map(personOf), joins }
}

/**
 * For each signature, every text by which a rule above can tie it to another signature or to a correction. A text too
 * many only costs time. A new rule must add its own, or `KnownPeople` would miss it.
 */
export function linksOf(signatures: Signature[], { aliases }: Corrections): string[][] {
  return signatures.map(plainSignature).map((signature) => {
    const { written, mapped, longEmail } = signature
    const { name, address } = withAlias(signature, aliases)
    const { id, login } = gitHubAccountOf(address)
    const handles = [name, login ?? ''].map(squashed).filter(({ length }) => length >= shortestHandle)
    const emails = [folded(written.email), folded(mapped.email), address, longEmail]
    return [...new Set([...emails, id, login, fullNameOf(name), ...handles])].filter(
      (link) => link !== undefined,
    )
  })
}

/** The links of the signatures that one set of corrections may treat otherwise than the other. */
export function linksOfCorrections(a: Corrections, b: Corrections): string[] {
  const onlyIn = (one: Corrections, other: Corrections) => [
    ...[...one.splits].filter((email) => !other.splits.has(email)),
    ...[...one.aliases].flatMap(([alias, { name, email }]) => {
      const known = other.aliases.get(alias)
      return known?.name === name && known.email === email ? [] : [alias, folded(plainEmail(email))]
    }),
  ]
  return [...onlyIn(a, b), ...onlyIn(b, a)]
}

function plainSignature(signature: Signature): PlainSignature {
  const [written, mapped] = [plainIdentity(signature.written), plainIdentity(signature.mapped)]
  if (written === signature.written && mapped === signature.mapped) return signature
  const longEmail = mapped.email === written.email ? folded(signature.written.email) : undefined
  return { ...signature, written, mapped, longEmail }
}

const isRemapped = ({ written, mapped }: Signature) =>
  written.name !== mapped.name || written.email !== mapped.email

/** Each written email that a mailmap changes, with one of its changed signatures, the same in any order. */
function remappedEmails(signatures: Signature[]): Map<string, Signature> {
  const names = ({ written, mapped }: Signature) => `${written.name}<${mapped.name}`
  const remapped = new Map<string, Signature>()
  for (const signature of signatures.filter(isRemapped)) {
    const email = folded(signature.written.email)
    const other = remapped.get(email)
    if (!other || names(signature) < names(other)) remapped.set(email, signature)
  }
  return remapped
}

/** The emails that several people use, going by a mailmap that maps one email to names with no word in common. */
function sharedEmails(signatures: Signature[], remapped: Map<string, Signature>): Set<string> {
  const shared = new Set<string>()
  for (const signature of signatures) {
    const email = folded(signature.written.email)
    const other = remapped.get(email)
    if (!other || other.written.name === signature.written.name) continue
    // A mailmap that gives both the same email says that they are one person.
    if (
      isRemapped(signature) &&
      signature.mapped.email === other.mapped.email &&
      signature.mapped.email !== signature.written.email
    )
      continue
    // A nickname that no mailmap knows is no sign of a second person.
    if (!isRemapped(signature) && !fullNameOf(signature.mapped.name)) continue
    const words = wordsOf(other.mapped.name)
    if (!wordsOf(signature.mapped.name).some((word) => words.includes(word))) shared.add(email)
  }
  return shared
}

function withAlias({ mapped, longEmail }: PlainSignature, aliases: Map<string, Identity>) {
  const alias = aliases.get(folded(mapped.email)) ?? (longEmail ? aliases.get(longEmail) : undefined)
  const email = plainEmail(alias?.email || mapped.email)
  return { alias, name: alias?.name || withoutRelay(mapped.name), email, address: folded(email) }
}

function entriesOf(
  signatures: PlainSignature[],
  aliases: Map<string, Identity>,
  shared: Set<string>,
): Entry[] {
  const aliased = new Set([...aliases.values()].map(({ email }) => folded(plainEmail(email))))
  return signatures.map((signature) => {
    const { written, mapped } = signature
    const { alias, name, email, address } = withAlias(signature, aliases)
    const bot = isBot({ name, email })

    let [key, emailRank] = [
      address,
      isNoreply(address) || isFromSubversion(address) ? rank.noreply : rank.commit,
    ]
    if (aliased.has(address)) emailRank = rank.alias
    else {
      if (isPlaceholder(address) || shared.has(address) || withoutRelay(mapped.name) !== mapped.name) {
        key += `<${wordsOf(name).join(' ') || name}`
        emailRank = rank.shared
      } else if (mapped.email !== written.email) emailRank = rank.mailmap
      // A bot that commits under its owner's email must not turn the owner into a bot.
      if (bot) key += '>bot'
    }
    const fullName = fullNameOf(name)
    const asWritten = fullName && !bot ? rank.fullName : rank.commit
    const nameRank = alias?.name ? rank.alias : mapped.name === written.name ? asWritten : rank.mailmap
    return {
      signature,
      name,
      email,
      address,
      key,
      bot,
      fullName,
      nameRank,
      emailRank,
      parent: undefined,
      bestNamed: undefined,
      person: undefined,
    }
  })
}

/**
 * Joins the entries that give the same text. For each two people that become one, it returns the entry that
 * linked them, on the side whose email is no longer shown.
 */
function joinBy(entries: Entry[], textOf: Clue): Entry[] {
  const best = new Map<string, { entry: Entry }>()
  const groups = entries.map((entry) => {
    const text = textOf(entry)
    if (text === undefined) return undefined
    const group = best.get(text)
    if (!group) return best.set(text, { entry }).get(text)
    if (byEmailRank(entry, group.entry) < 0) group.entry = entry
    return group
  })
  const pairs: [Entry, Entry][] = []
  entries.forEach((entry, index) => {
    const other = groups[index]?.entry
    if (other && rootOf(other) !== rootOf(entry)) pairs.push([entry, other])
  })
  // Sorting makes the result the same for any order of the signatures.
  return pairs.sort(([a], [b]) => byEmailRank(a, b)).flatMap(([a, b]) => union(a, b) ?? [])
}

/** Makes one person of two entries. If they were apart, it returns the one whose root is a root no longer. */
function union(a: Entry, b: Entry): Entry | undefined {
  if (rootOf(a) === rootOf(b)) return undefined
  const [winner, loser] = byEmailRank(rootOf(a), rootOf(b)) < 0 ? [a, b] : [b, a]
  const [root, child] = [rootOf(winner), rootOf(loser)]
  const [named, otherNamed] = [root.bestNamed ?? root, child.bestNamed ?? child]
  root.bestNamed = byNameRank(named, otherNamed) < 0 ? named : otherNamed
  child.parent = root
  return loser
}

function rootOf(entry: Entry): Entry {
  let root = entry
  while (root.parent) {
    root.parent = root.parent.parent ?? root.parent
    root = root.parent
  }
  return root
}

function personOf(entry: Entry): Person {
  const root = rootOf(entry)
  const { name, bot } = root.bestNamed ?? root
  return (root.person ??= { key: root.key, name, email: root.email, bot })
}

const compareText = (a: string, b: string) => (a < b ? -1 : Number(a > b))
const byUse = (a: Entry, b: Entry) =>
  b.signature.weight - a.signature.weight ||
  b.signature.firstSeen - a.signature.firstSeen ||
  compareText(a.email, b.email) ||
  compareText(a.name, b.name) ||
  compareText(a.key, b.key)
const byNameRank = (a: Entry, b: Entry) => b.nameRank - a.nameRank || byUse(a, b)
const byEmailRank = (a: Entry, b: Entry) => b.emailRank - a.emailRank || byUse(a, b)
