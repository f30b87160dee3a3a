import type { QueryContext } from '../context.ts'
import { scopeOf } from '../scope/commits.ts'
import { personColumns } from '../scope/people.ts'
import { sql } from '../../storage/warehouse/sql.ts'

/**
 * Emails that are likely someone else's too, each with the email that has the most commits: they have one
 * name of several words, or one name and the same user before the "@". A first name alone says too little.
 */
export async function suggestAliases(context: QueryContext) {
  const { commits } = await scopeOf(context)
  return context.select(sql`
    WITH arraySort(arrayFilter(word -> word != '', splitByRegexp(${'[^\\pL\\pN]+'},
           lowerUTF8(replaceRegexpAll(normalizeUTF8NFD(author), ${'\\pM'}, ''))))) AS words,
         extract(person, ${'^(?:\\d+\\+)?([^@+]*)'}) AS user
    SELECT person AS alias, commits, main_name AS name, main_email AS email,
           if(length(words) > 1, 'same name', 'same name and user') AS reason
    FROM (SELECT *, first_value(author) OVER alike AS main_name, first_value(author_email) OVER alike AS main_email
          FROM (SELECT person, ${personColumns}, uniqExact(id) AS commits FROM ${commits} WHERE email != '' GROUP BY person)
          WHERE NOT bot AND notEmpty(words) AND user NOT IN ('root', 'admin', 'user', 'you', 'unknown')
          WINDOW alike AS (PARTITION BY words, if(length(words) > 1, '', user) ORDER BY commits DESC, person))
    WHERE person != lower(main_email)
    ORDER BY commits DESC, alias`)
}
