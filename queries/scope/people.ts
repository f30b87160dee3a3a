// One person counts once: a repository's .mailmap is applied first, as git applies it, and then the aliases.
import { mapped, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { ofKind, type Saved } from './saved.ts'

export interface Identity {
  name: string
  email: string
}

const botPattern =
  '(?i)\\[bot\\]|(^|[ ._+-])(ro)?bot($|@)|^(dependabot|renovate|greenkeeper|github-actions|semantic-release|pre-commit-ci)\\b'

export const isBot = (name: Sql) => sql`match(${name}, ${botPattern})`

/** Git and ClickHouse's lower() both fold only ASCII letters. */
export const folded = (text: string) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase())

/** The proper identities, under `EMAIL` or `EMAIL<NAME`. An empty part is left as the commit has it. */
export function parseMailmap(text: string): Map<string, Identity> {
  const entries = new Map<string, Identity>()
  for (const line of text.split('\n')) {
    const [, name, email, oldName = '', oldEmail] =
      /^(?!#)([^<]*)<([^>]+)>(?:([^<]*)<([^>]*)>)?/.exec(line) ?? []
    if (name === undefined || email === undefined) continue
    const from = folded((oldEmail ?? email) + (oldName.trim() && `<${oldName.trim()}`))
    const earlier = oldName.trim() ? undefined : entries.get(from)
    entries.set(from, {
      name: name.trim() || (earlier?.name ?? ''),
      email: oldEmail === undefined ? (earlier?.email ?? '') : email,
    })
  }
  return entries
}

/** The columns `name`, `email`, `person` (what to count people by) and `is_bot`, for a row of `held`. */
export function peopleColumns(saved: Saved[]): Sql {
  const mailmap = ofKind(saved, 'mailmap').flatMap(({ repo_key, value }) =>
    [...parseMailmap(value)].map(([from, to]) => [`${repo_key}\n${from}`, to] as const),
  )
  const aliases = ofKind(saved, 'alias').map(
    ({ name, value }) => [name, JSON.parse(value) as Identity] as const,
  )

  const byEmail = sql`concat(repo_key, '\n', lower(author_email))`
  const mailmapped = replacing(mailmap, [sql`concat(${byEmail}, '<', lower(author_name))`, byEmail], {
    name: sql`author_name`,
    email: sql`author_email`,
  })
  const { name, email } = replacing(aliases, [sql`lower(mapped_email)`], {
    name: sql`mapped_name`,
    email: sql`mapped_email`,
  })
  return sql`
    ${mailmapped.name} AS mapped_name, ${mailmapped.email} AS mapped_email, ${name} AS name, ${email} AS email,
    if(email = '', name, lower(email)) AS person, toBool(${isBot(sql`name`)} OR ${isBot(sql`email`)}) AS is_bot`
}

/** Replaces an identity by that of the first of `keys` that has an entry. */
function replacing(entries: (readonly [string, Identity])[], keys: Sql[], was: Record<keyof Identity, Sql>) {
  if (entries.length === 0) return was
  const numbered = entries.map(([from], index) => [from, index + 1] as const)
  const entry = keys.reduceRight((otherwise, key) => mapped(key, numbered, otherwise), sql`toUInt32(0)`)
  const part = (field: keyof Identity) =>
    sql`coalesce(nullIf(${entries.map(([, to]) => to[field])}[${entry}], ''), CAST(${was[field]} AS String))`
  return { name: part('name'), email: part('email') }
}

/** The columns that name a person, in a query that groups commits by `person`. The latest name stands. */
export const personColumns = sql`
  argMax(name, (sort_time, name)) AS author, argMax(email, (sort_time, email)) AS author_email, max(is_bot) AS bot`
