// Who reviewed a commit, by its `Reviewed-by` and `Acked-by` trailers.
//
// Invariant: a trailer never changes who the model's people are. It names one of them, or someone who made no commit.
//
// Example: Ann Lee commits as ann@x. A trailer of "Ann Lee <lee@y>" is hers by her name, and she is still shown as
// ann@x. A mistyped "Ann Lee <bo@x>" is Bo's by the email, and does not make the two one person.
import { parseCoAuthor } from '../../model/people/co-authors.ts'
import { type Corrections, joinPeople, type Signature } from '../../model/people/join.ts'
import { folded, type Identity } from '../../model/people/mailmap.ts'
import { isPlaceholder } from '../../schemas/placeholder-email.ts'
import { isOneOfIds, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { factRows } from '../scope/facts.ts'
import type { Past } from './past.ts'

/** The text after each such trailer of `message`. A quoted one, which is indented, is about another commit. */
const reviewTrailers = sql`extractAll(message, ${'(?i)\\n(?:reviewed|acked)(?:-and-tested)?-by:[ \\t]*([^\\r\\n]{1,300})'})`

/** Older reviews would add little to a score, and reading their messages would take most of the time. */
const reviewYears = 3

/** By the id of each of these commits that has any, the texts of its trailers. */
export async function readTrailers(
  { select, notice }: QueryContext,
  pasts: Past[],
): Promise<Map<string, string[]>> {
  notice(`A review counts for ${reviewYears} years.`)
  const commits = pasts.flatMap(({ commits }) => commits.filter(({ age }) => age <= reviewYears * 365))
  if (commits.length === 0) return new Map()
  const earliest = commits.reduce((least, { committed }) => Math.min(least, committed), Infinity)
  const rows = await select<{ commit: string; texts: string[] }>(sql`
    SELECT lower(hex(id)) AS commit, ${reviewTrailers} AS texts
    FROM ${factRows(pasts.map(({ repo }) => repo))} AND sort_time >= ${new Date(earliest * 1000)}
      AND ${isOneOfIds(
        sql`id`,
        commits.map(({ id }) => id),
      )} AND notEmpty(texts)`)
  return new Map(rows.map(({ commit, texts }) => [commit, texts]))
}

/** What a trailer's text stands for. `signature` is the index of one that the same person commits under. */
export type Named = { signature: number } | { key: string; name: string; email: string; bot: boolean }

/** A text with no email names somebody only if it is the full name of someone who has one. */
export function identify(
  texts: string[],
  signatures: Signature[],
  mailmap: (identity: Identity) => Identity,
  choices: Corrections,
): Map<string, Named> {
  const keyOf = ({ name, email }: Identity) =>
    isPlaceholder(folded(email)) ? `${folded(email)}<${folded(name)}` : folded(email)
  const all = [...signatures]
  const indexOf = new Map(signatures.map(({ mapped }, index) => [keyOf(mapped), index]))
  const indexes = texts.map((text) => {
    const written = parseCoAuthor(text) ?? { name: text.trim(), email: '' }
    const mapped = mailmap(written)
    if (!indexOf.has(keyOf(mapped)))
      indexOf.set(keyOf(mapped), all.push({ written, mapped, weight: 0, firstSeen: 0 }) - 1)
    return indexOf.get(keyOf(mapped))!
  })
  const people = all.length > signatures.length ? joinPeople(all, choices).people : []
  const signatureOf = new Map(people.slice(0, signatures.length).map((person, index) => [person, index]))
  return new Map(
    indexes.flatMap((index, at): [string, Named][] => {
      const person = people[index]
      const signature = index < signatures.length ? index : signatureOf.get(person!)
      if (signature !== undefined) return [[texts[at]!, { signature }]]
      return person!.email.includes('@') ? [[texts[at]!, person!]] : []
    }),
  )
}
