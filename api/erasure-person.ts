// Gathers what identifies a person: the emails given, their saved aliases, and every name that is used with those.
import { joinPeople } from '../model/people/join.ts'
import { folded, type Identity } from '../model/people/mailmap.ts'
import { readSignatures } from '../model/store/people.ts'
import { Progress, type Select } from '../model/store/state.ts'
import { readMembers } from '../queries/scope/teams.ts'
import type { NeedleKind } from '../schemas/erasure/record.ts'
import { sql } from '../storage/warehouse/sql.ts'
import type { Warehouse } from '../storage/warehouse/warehouse.ts'

/** Everyone is read and sifted here, since ClickHouse would keep the text of a query that names the person. */
export async function findPerson(warehouse: Warehouse, given: string[], logins: string[]) {
  const select: Select = (query) => warehouse.select(query)
  const [{ signatures, choices }, committers, saved, members] = await Promise.all([
    Progress.read(select).then(({ states }) => readSignatures(select, [...states.values()])),
    select<Identity>(sql`SELECT DISTINCT committer_name AS name, committer_email AS email FROM commit_rows`),
    select<{ alias: string; value: string }>(
      sql`SELECT name AS alias, value FROM facts FINAL WHERE kind = 'alias' AND value IS NOT NULL`,
    ),
    readMembers(select),
  ])
  const aliases = saved.map(({ alias, value }) => ({ alias, ...(JSON.parse(value) as Identity) }))

  // An alias leads straight to a person, and that person has the other aliases.
  const emails = new Set(given.map(folded))
  for (const { alias, email } of aliases) if (emails.has(alias)) emails.add(folded(email))
  for (const { alias, email } of aliases) if (emails.has(folded(email))) emails.add(alias)

  const isTheirs = ({ email }: Identity) => emails.has(folded(email))
  const identities = [
    ...signatures.flatMap(({ written, mapped }) => [written, mapped]),
    ...committers,
    ...aliases,
    ...members,
  ]
  const names = new Set(identities.filter(isTheirs).flatMap(({ name }) => name.trim() || []))

  const { people } = joinPeople(signatures, choices)
  const persons = new Set(
    signatures.flatMap(({ written, mapped }, at) =>
      [written, mapped].some(isTheirs) ? people[at]!.key : [],
    ),
  )
  const joined = signatures
    .filter((_, at) => persons.has(people[at]!.key))
    .flatMap(({ written, mapped }) => [written, mapped])
  const guesses = new Set(
    joined.filter((identity) => identity.email && !isTheirs(identity)).map(({ email }) => folded(email)),
  )

  const spellings = (text: string) =>
    [text.normalize('NFC'), text.normalize('NFD')].flatMap((one) => [
      text,
      one,
      one.toUpperCase(),
      one.toLowerCase(),
    ])
  const each = (kind: NeedleKind, texts: string[]) =>
    texts.flatMap(spellings).map((text): [NeedleKind, string] => [kind, text])
  return {
    values: [
      ...each('email', [...emails]),
      ...[...names].flatMap((name) => each(/\S\s+\S/.test(name) ? 'name' : 'word', [name])),
      ...each('login', logins),
    ],
    notices: [
      `Emails: ${[...emails].join(', ')}. Names: ${[...names].join(', ') || 'none is stored'}.`,
      ...(guesses.size > 0
        ? [
            `These count as the same person, and are erased only if you give them too: ${[...guesses].join(', ')}.`,
          ]
        : []),
    ],
  }
}
