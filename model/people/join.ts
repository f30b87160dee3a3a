// Works out which signatures are one person. docs/questions.md gives the rules.
import { isBot } from './bots.ts'
import { fullNameOf, gitHubAccountOf, isNoreply, isPlaceholder, wordsOf } from './clues.ts'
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
  reason: 'same GitHub id' | 'same GitHub login' | 'same name'
}

export interface Corrections {
  /** By folded email. An empty name keeps the signature's own. */
  aliases: Map<string, Identity>
  /** The folded emails that take part in no guess. */
  splits: Set<string>
}

/** A signature after its mailmap and alias. It is also a node of a union-find forest. */
interface Entry extends Identity {
  signature: Signature
  /** The folded email. */
  address: string
  /** Entries with the same key are one person without any guess. */
  key: string
  bot: boolean
  /** How good a source it is for the name and the email to show. */
  nameRank: number
  emailRank: number
  parent?: Entry
}

export function joinPeople(
  signatures: Signature[],
  { aliases, splits }: Corrections,
): { people: Person[]; joins: Join[] } {
  const shared = emailsSharedByMailmaps(signatures)
  const entries = signatures.map((signature) => entryOf(signature, aliases, shared))

  const joinByKey = joiner()
  const joinByWritten = joiner()
  for (const entry of entries) joinByKey(entry.key, entry)
  const remapped = new Set(signatures.filter(isRemapped).map(({ written }) => folded(written.email)))
  for (const entry of entries) {
    const { name, email } = entry.signature.written
    const address = folded(email)
    if (remapped.has(address) && !isPlaceholder(address)) joinByWritten(`${address}<${folded(name)}`, entry)
  }

  const guesses = guess(entries.filter(({ address }) => !splits.has(address)))
  const personOf = describePeople(entries)
  const joins = guesses.map(({ entry, reason }) => {
    const { name, email } = personOf(entry)
    return { alias: entry.address, name, email, reason }
  })
  return { people: entries.map(personOf), joins }
}

const isRemapped = ({ written, mapped }: Signature) =>
  written.name !== mapped.name || written.email !== mapped.email

function entryOf(signature: Signature, aliases: Map<string, Identity>, shared: Set<string>): Entry {
  const { written, mapped } = signature
  const alias = aliases.get(folded(mapped.email))
  const name = alias?.name || mapped.name
  const email = alias?.email || mapped.email
  const address = folded(email)
  const bot = isBot({ name, email })
  const isShared = isPlaceholder(address) || shared.has(address)
  const source = isRemapped(signature) ? 2 : 0
  return {
    signature,
    name,
    email,
    address,
    // A bot that commits under its owner's email must not turn the owner into a bot.
    key: (isShared ? `${address}<${wordsOf(name).join(' ') || name}` : address) + (bot ? '>bot' : ''),
    bot,
    nameRank: alias?.name ? 4 : written.name === mapped.name ? 0 : 2,
    emailRank: alias ? 4 : isShared ? -1 : source + Number(!isNoreply(address)),
    parent: undefined,
  }
}

/** The emails that a mailmap gives to different people, by the name that each commit has. */
function emailsSharedByMailmaps(signatures: Signature[]): Set<string> {
  const firsts = new Map<string, Signature>()
  const order = ({ written, mapped }: Signature) => `${written.name}<${mapped.name}`
  for (const signature of signatures.filter(isRemapped)) {
    const email = folded(signature.written.email)
    const first = firsts.get(email)
    if (!first || order(signature) < order(first)) firsts.set(email, signature)
  }
  const shared = new Set<string>()
  for (const signature of signatures) {
    const email = folded(signature.written.email)
    const first = firsts.get(email)
    if (!first || first.written.name === signature.written.name) continue
    const words = wordsOf(first.mapped.name)
    const isNamed = isRemapped(signature) || fullNameOf(signature.mapped.name)
    if (isNamed && !wordsOf(signature.mapped.name).some((word) => words.includes(word))) shared.add(email)
  }
  return shared
}

/** Joins the entries that share a clue, and returns one entry for each join that changed something. */
function guess(entries: Entry[]): { entry: Entry; reason: Join['reason'] }[] {
  const clues: [Join['reason'], (entry: Entry) => string | undefined][] = [
    ['same GitHub id', ({ address }) => gitHubAccountOf(address).id],
    ['same GitHub login', ({ address }) => gitHubAccountOf(address).login],
    ['same name', ({ name }) => fullNameOf(name)],
  ]
  const sorted = entries.toSorted(byEmailRank)
  return clues.flatMap(([reason, clueOf]) => {
    const join = joiner()
    return sorted
      .filter((entry) => {
        const clue = clueOf(entry)
        return clue !== undefined && join(entry.bot ? `${clue}>bot` : clue, entry)
      })
      .map((entry) => ({ entry, reason }))
  })
}

function describePeople(entries: Entry[]): (entry: Entry) => Person {
  const best = new Map<Entry, { name: Entry; email: Entry }>()
  for (const entry of entries) {
    const found = best.get(rootOf(entry))
    if (!found) best.set(rootOf(entry), { name: entry, email: entry })
    else {
      if (byNameRank(entry, found.name) < 0) found.name = entry
      if (byEmailRank(entry, found.email) < 0) found.email = entry
    }
  }
  const people = new Map<Entry, Person>()
  for (const [root, { name, email }] of best)
    people.set(root, { key: email.key, name: name.name, email: email.email, bot: name.bot || email.bot })
  return (entry) => people.get(rootOf(entry))!
}

const compareText = (a: string, b: string) => (a < b ? -1 : Number(a > b))
const byUse = (a: Entry, b: Entry) =>
  b.signature.weight - a.signature.weight ||
  b.signature.firstSeen - a.signature.firstSeen ||
  compareText(a.email, b.email) ||
  compareText(a.name, b.name)
const byNameRank = (a: Entry, b: Entry) => b.nameRank - a.nameRank || byUse(a, b)
const byEmailRank = (a: Entry, b: Entry) => b.emailRank - a.emailRank || byUse(a, b)

function rootOf(entry: Entry): Entry {
  let root = entry
  while (root.parent) {
    root.parent = root.parent.parent ?? root.parent
    root = root.parent
  }
  return root
}

/** Returns a function that joins an entry to the first one with the same text, and says if they were apart. */
function joiner(): (text: string, entry: Entry) => boolean {
  const firsts = new Map<string, Entry>()
  return (text, entry) => {
    const first = firsts.get(text)
    if (!first) firsts.set(text, entry)
    if (!first || rootOf(first) === rootOf(entry)) return false
    rootOf(entry).parent = rootOf(first)
    return true
  }
}
