import type { QueryContext } from '../context.ts'
import { scopeOf } from '../scope/commits.ts'
import { sql } from '../../storage/warehouse/sql.ts'

/**
 * People whom the model keeps apart and who may be one, each with the one who has the most commits. Their names have
 * the same words in any order, or they share a one-word name and the user before the "@".
 */
export async function suggestAliases(context: QueryContext) {
  const { commits, people } = await scopeOf(context, { acrossRepos: true })
  const counted = sql`
    SELECT lower(author_email) AS person, author, author_email, bot, commits
    FROM (SELECT ${people.personOf(sql`author`)} AS key, uniqExact(id) AS commits FROM ${commits} GROUP BY key) AS c
    JOIN ${people.persons} AS p ON p.person = c.key WHERE author_email != ''`
  return context.select(sql`
    WITH arraySort(arrayFilter(word -> word != '', splitByRegexp(${'[^\\pL\\pN]+'},
           lowerUTF8(replaceRegexpAll(normalizeUTF8NFD(author), ${'\\pM'}, ''))))) AS words,
         extract(person, ${'^(?:\\d+\\+)?([^@+]*)'}) AS user
    SELECT person AS alias, commits, main_name AS name, main_email AS email,
           if(length(words) > 1, 'same name', 'same name and user') AS reason
    FROM (SELECT *, first_value(author) OVER alike AS main_name, first_value(author_email) OVER alike AS main_email
          FROM (${counted})
          WHERE NOT bot AND notEmpty(words) AND user NOT IN ('root', 'admin', 'user', 'you', 'unknown')
          WINDOW alike AS (PARTITION BY words, if(length(words) > 1, '', user) ORDER BY commits DESC, person))
    WHERE person != lower(main_email)
    ORDER BY commits DESC, alias`)
}
