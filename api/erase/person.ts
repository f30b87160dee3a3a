// Gathers what identifies a person: the emails given, their saved aliases, and every name that is used with those.
// An email that many share, such as root@localhost, gives no names. It counts only beside a name that is known otherwise.
import { isAgent } from '../../model/people/agents.ts'
import { fullNameOf, shortestHandle, squashed, wordsOf } from '../../model/people/clues.ts'
import { parseCoAuthor } from '../../model/people/co-authors.ts'
import { joinPeople } from '../../model/people/join.ts'
import { folded, type Identity } from '../../model/people/mailmap.ts'
import { readSignatures } from '../../model/store/people.ts'
import { Progress, type Select } from '../../model/store/state.ts'
import { readMembers } from '../../queries/scope/teams.ts'
import { UsageError } from '../../runtime/errors.ts'
import { groupBy } from '../../runtime/group.ts'
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import type { NeedleKind, Subject } from '../../schemas/erasure/record.ts'
import { isListOfNames, readTrailer, type Span, trailerKey } from '../../schemas/erasure/signatures.ts'
import { plainEmail, plainIdentity } from '../../schemas/identity-forms.ts'
import { isPlaceholder } from '../../schemas/placeholder-email.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'

/** `given` are emails, or signatures such as "Ann Lee <root@localhost>". */
export async function findPerson(
  warehouse: Warehouse,
  known: Eraser,
  given: string[],
  logins: string[],
): Promise<Subject> {
  const select: Select = (query) => warehouse.select(query)
  const [{ authors, committers, members, aliases }, trailers] = await Promise.all([
    readEveryone(select),
    readTrailers(select),
  ])
  const identities = [...authors, ...committers, ...members, ...aliases]
  const isShared = sharingTest(authors, identities, known)
  const signed = given.flatMap((text) => (text.includes('<') && parseCoAuthor(text)) || []).map(plainIdentity)
  const all = new Set(
    [...given.filter((text) => !text.includes('<')).map(plainEmail), ...signed.map(({ email }) => email)].map(
      folded,
    ),
  )

  // An alias leads straight to a person, and that person has the other aliases.
  for (const { alias, email } of aliases) if (all.has(alias) && !isShared(alias)) all.add(folded(email))
  for (const { alias, email } of aliases)
    if (all.has(folded(email)) && !isShared(folded(email))) all.add(alias)

  // A row of the teams counts for an author by its full name, even if no commit has its email.
  const fullNames = new Set(
    authors.flatMap(
      ({ name, email }) => (all.has(folded(email)) && !isShared(folded(email)) && fullNameOf(name)) || [],
    ),
  )
  const inCommits = new Set([...authors, ...committers].map(({ email }) => folded(email)))
  for (const { name, email } of members)
    if (email && fullNames.has(fullNameOf(name) ?? '') && !inCommits.has(folded(email)))
      all.add(folded(email))

  const emails = new Set([...all].filter((email) => !isShared(email)))
  // Trailers are typed by hand, so they give a name only to an email that has none from anywhere else.
  const stored = new Set(identities.map(({ email }) => folded(email)))
  const mentioned = trailers.filter(({ email }) => !stored.has(folded(email)))
  const named = [
    ...signed,
    ...[...identities, ...mentioned.filter(({ name }) => fullNameOf(name))].filter(({ email }) =>
      emails.has(folded(email)),
    ),
  ]
  // An agent may sign with its user's email, and its name is still not theirs.
  const names = new Set(named.flatMap(({ name, email }) => (!isAgent({ name, email }) && name.trim()) || []))
  const handles = [...names].filter(fullNameOf).flatMap(handlesOf)
  if (emails.size + names.size === 0) {
    throw new UsageError(
      `many people may use ${given[0]}, so give the name too, as "NAME <${given[0]}>", or another of the person's emails`,
    )
  }

  const foldedNames = new Set([...names, ...handles].map(folded))
  const isTheirs = ({ name, email }: Identity) =>
    isShared(folded(email)) ? foldedNames.has(folded(name.trim())) : emails.has(folded(email))
  const emailsOf = (some: Identity[]) => some.flatMap(({ email }) => folded(email) || [])
  const shared = new Set([...all, ...emailsOf(identities.filter(isTheirs))].filter(isShared))
  const persons = new Set(authors.filter(isTheirs).map(({ person }) => person))
  const guesses = new Set(
    authors
      .filter((author) => persons.has(author.person) && author.email && !isTheirs(author))
      .map(({ name, email }) => (isShared(folded(email)) ? `"${name} <${email}>"` : folded(email))),
  )

  // The model has no person for someone who only commits or is only in trailers, so here the name is the only clue.
  const authored = new Set(authors.map(({ email }) => folded(email)))
  const clueOf = (name: string) => fullNameOf(name) ?? folded(name.trim())
  const clues = new Set([...names, ...handles].map(clueOf))
  const namesakes = new Set(
    emailsOf(
      [...committers, ...trailers].filter((one) => clues.has(clueOf(one.name)) && !isTheirs(one)),
    ).filter((email) => !authored.has(email) && !known.whole(email, ['email'])),
  )

  const list = (texts: Set<string>) => [...texts].join(', ')
  return {
    values: [
      ...spelled('email', emails),
      ...[...names].flatMap((name) => spelled(/\S\s+\S/.test(name) ? 'name' : 'word', [name])),
      ...spelled('word', handles),
      ...spelled('shared', shared),
      ...spelled('login', logins),
    ],
    notices: [
      `Emails: ${list(emails) || 'none of their own'}. Names: ${list(names) || 'none is stored'}.`,
      shared.size > 0 &&
        `Others may use these too, so they are erased only beside those names: ${list(shared)}.`,
      persons.size > 1 && `These count as ${persons.size} people now, and will count as one.`,
      guesses.size > 0 &&
        `These count as the same person, and are erased only if you give them too: ${list(guesses)}.`,
      namesakes.size > 0 &&
        `These stand beside the same name in trailers or as committers, and are erased only if you give them too: ${list(namesakes)}.`,
    ].filter((notice) => notice !== false),
  }
}

/** The ways to write a full name without its spaces, which the model takes for the same person. */
function handlesOf(name: string): string[] {
  if (squashed(name).length < shortestHandle) return []
  const spellings = [name.split(/\s+/), wordsOf(name)]
  return spellings.flatMap((words) => ['', '.', '-', '_'].map((mark) => words.join(mark)))
}

/** An author or co-author, as a commit or its .mailmap spells them, with the key of the person whom the model sees. */
type Author = Identity & { person: string; bot: boolean }

/** Everyone is read and sifted here, since ClickHouse would keep the text of a query that names the person. */
async function readEveryone(select: Select) {
  const [{ signatures, choices }, committers, members] = await Promise.all([
    Progress.read(select).then(({ states }) => readSignatures(select, [...states.values()])),
    select<Identity>(sql`SELECT DISTINCT committer_name AS name, committer_email AS email FROM commit_rows`),
    readMembers(select),
  ])
  const { people } = joinPeople(signatures, choices)
  const authors = signatures.flatMap(({ written, mapped }, at) =>
    [written, mapped].map((identity): Author => ({
      ...plainIdentity(identity),
      person: people[at]!.key,
      bot: people[at]!.bot,
    })),
  )
  const aliases = [...choices.aliases].map(([alias, identity]) => ({
    alias: plainEmail(alias),
    ...plainIdentity(identity),
  }))
  return { authors, committers: committers.map(plainIdentity), members: members.map(plainIdentity), aliases }
}

/** Each name with an email that a trailer has, read as the eraser reads it. A line that lists several people gives none. */
async function readTrailers(select: Select): Promise<Identity[]> {
  const rows = await select<{ line: string }>(sql`
    SELECT DISTINCT arrayJoin(extractAll(message, ${`(?im)${trailerKey.source}[^\\n]{1,300}`})) AS line
    FROM commit_rows`)
  return rows.flatMap(({ line }) =>
    readTrailer(line, 0).flatMap((signature) => {
      const textOf = (span?: Span) => (span ? line.slice(span.start, span.end) : '')
      const [name, email] = [textOf(signature.name), textOf(signature.email).replace(' at ', '@')]
      return email.includes('@') && !isListOfNames(name) ? plainIdentity({ name, email }) : []
    }),
  )
}

/**
 * An email is shared if the model sees several people behind it. One that looks like a placeholder is shared too, unless
 * it has a real domain and only one name, as admin@annlee.dev may.
 */
function sharingTest(authors: Author[], identities: Identity[], known: Eraser) {
  const people = groupBy(
    authors.filter(({ bot }) => !bot),
    ({ email }) => folded(email),
  )
  const users = groupBy(identities, ({ email }) => folded(email))
  const areSeveral = (texts: string[] = []) => new Set(texts).size > 1
  const decide = (email: string) =>
    known.whole(email, ['shared']) !== undefined ||
    areSeveral(people.get(email)?.map(({ person }) => person)) ||
    (isPlaceholder(email) &&
      (isPlaceholder(email.replace(/^[^@]*/, 'somebody')) ||
        areSeveral(users.get(email)?.map(({ name }) => folded(name)))))
  const shared = new Set([...users.keys()].filter(decide))
  return (email: string) => (users.has(email) ? shared.has(email) : decide(email))
}

function spelled(kind: NeedleKind, texts: Iterable<string>): [NeedleKind, string][] {
  const spellings = (text: string) =>
    [text.normalize('NFC'), text.normalize('NFD')].flatMap((one) => [
      text,
      one,
      one.toUpperCase(),
      one.toLowerCase(),
    ])
  return [...texts].flatMap(spellings).map((text) => [kind, text])
}
