// The people who could be asked for a review: those of a repository's model, and those whom only trailers name.
import { textMatches } from '../../model/components/glob.ts'
import { mailmapOf } from '../../model/people/mailmap.ts'
import { readChoices, selectSignatures } from '../../model/store/people.ts'
import { inKeys } from '../../model/store/state.ts'
import { groupBy } from '../../runtime/group.ts'
import { pseudonymDomain } from '../../schemas/erasure/record.ts'
import { readSaved, valueIn } from '../../storage/warehouse/saved.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import type { Scope } from '../scope/commits.ts'
import { type FilteredContext, givenFilters } from '../scope/filters.ts'
import { type ModelledRepo, selectFromChunks } from '../scope/models.ts'
import { inRepos } from '../scope/repos.ts'
import type { Change } from './change.ts'
import { secondsOfCommit } from './past.ts'
import { identify } from './trailers.ts'

export interface Person {
  name: string
  email: string
  bot: boolean
  /** Every name and email that they go by. */
  names: Set<string>
  emails: Set<string>
  /** The filters on people let them pass. */
  isWanted: boolean
  /** The time of their newest commit, in seconds. */
  lastSeen: number
}

type PersonRow = Pick<Person, 'name' | 'email' | 'bot'> & { id: string; who: string; wanted: number }

/** Reads who is who in the repositories of these changes. */
export async function readPeople(context: FilteredContext, scope: Scope, changes: Change[]) {
  const repos = changes.map(({ repo }) => repo)
  const [signatures, rows, times, choices, saved] = await Promise.all([
    selectSignatures((query) => selectFromChunks(context, query), repos),
    context.select<PersonRow>(sql`
      SELECT toString(signature) AS id, toString(person) AS who, name, email, bot, ${scope.isWanted(sql`signature`)} AS wanted
      FROM ${scope.people.rows}`),
    context.select<{ signature: string; last: number }>(sql`
      SELECT toString(author) AS signature, max(${secondsOfCommit}) AS last FROM ${scope.byAnyone}
      WHERE ${inRepos(repos)} GROUP BY author`),
    readChoices(context.selectShared),
    readSaved(context.selectShared, ['mailmap'], inKeys(repos.map(({ key }) => key))),
  ])
  const rowOf = new Map(rows.map((row) => [row.id, row]))
  const lastOf = new Map(times.map(({ signature, last }) => [signature, last]))
  const signaturesOf = groupBy(
    signatures.filter(({ id }) => rowOf.has(id)),
    ({ repo }) => repo,
  )
  // --author and --team choose among those who commit.
  const isOpen = !givenFilters(context).some(({ keeps }) => keeps.chosen)

  /** The people of one repository, by their signatures' ids and by these texts of trailers. */
  return (repo: ModelledRepo, texts: string[]) => {
    const people = new Map<string, Person>()
    function add(
      key: string,
      { name, email, bot }: Omit<PersonRow, 'id' | 'who' | 'wanted'>,
      isWanted: boolean,
    ) {
      if (!people.has(key))
        people.set(key, {
          name,
          email,
          bot,
          names: new Set([name]),
          emails: new Set([email]),
          isWanted,
          lastSeen: -Infinity,
        })
      return people.get(key)!
    }
    const own = signaturesOf.get(repo.key) ?? []
    const bySignature = new Map<string, Person>()
    for (const { id, written, mapped } of own) {
      const row = rowOf.get(id)!
      const person = add(row.who, row, Boolean(row.wanted))
      person.names.add(written.name).add(mapped.name)
      person.emails.add(written.email).add(mapped.email)
      person.lastSeen = Math.max(person.lastSeen, lastOf.get(id) ?? -Infinity)
      bySignature.set(id, person)
    }
    const byText = new Map<string, Person>()
    for (const [text, named] of identify(
      texts,
      own,
      mailmapOf(valueIn(saved.mailmap, repo.key) ?? ''),
      choices,
    ))
      byText.set(
        text,
        'signature' in named
          ? bySignature.get(own[named.signature]!.id)!
          : add(`:${named.key}`, named, isOpen),
      )
    return { people: [...people.values()], bySignature, byText }
  }
}

/** Nobody can ask a pseudonym for a review, and showing the person's other email would undo the erasure. */
export const isErased = ({ emails }: Person) => [...emails].some((email) => email.endsWith(pseudonymDomain))

/** Those who go by one of these names or emails, where `*` stands for anything. */
export async function whoMatches({ select }: FilteredContext, people: Person[], patterns: string[]) {
  if (patterns.length === 0) return []
  const lines = people.map(({ names, emails }) => [...names, ...emails].join('\0')).join('\n')
  const rows = await select<{ at: number }>(sql`
    SELECT at FROM (SELECT splitByChar('\n', materialize(${lines})) AS lines) ARRAY JOIN lines AS line, arrayEnumerate(lines) AS at
    WHERE arrayExists(text -> ${textMatches(sql`text`, patterns)}, splitByChar(${'\0'}, line))`)
  return rows.flatMap(({ at }) => people[at - 1] ?? [])
}
