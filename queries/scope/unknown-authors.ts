import { sql } from '../../storage/warehouse/sql.ts'
import { listed } from '../context.ts'
import type { FilteredContext } from './filters.ts'
import type { People } from './people.ts'

/** Explains an answer that is empty because --author names nobody, as a first name alone does. */
export async function sayUnknownAuthors({ options, select }: FilteredContext, people: People) {
  const given = options.author ?? []
  if (given.length === 0 || people.repos.length === 0) return undefined
  const namesOf = async (patterns: string[]) => {
    const rows = await select<{ name: string }>(sql`
      SELECT DISTINCT name FROM ${people.rows} WHERE ${people.isOneOf(sql`signature`, patterns)} ORDER BY name`)
    return rows.map(({ name }) => name)
  }
  if ((await namesOf(given)).length > 0) return undefined
  const patterns = given.map((text) => `*${text.replace(/^\*+|\*+$/g, '')}*`)
  const alike = await namesOf(patterns)
  return alike.length === 0
    ? 'Nobody here has that name or email.'
    : `--author takes a whole name or email. Write ${listed(patterns)} for all who have it as a part: ${listed(alike)}.`
}
