// Reads what someone pasted into a search. It comes from a log, a stack trace, a chat or a forge's page, so it has more
// around it than the name itself.
//
// Example: `"src/cart.ts:12:4"` is the path src/cart.ts, and `Author: Lee, Ann <ann@example.com>` is that email, or
// else someone whose name has "lee" and "ann" in it.
import { plainLetters, wordsOf } from '../model/people/clues.ts'
import { type Sql, sql } from '../storage/warehouse/sql.ts'

export function readPasted(given: string) {
  const text = given.trim().replace(/^["'`“‘](.+)["'`”’]$/s, '$1')
  const [, before, email] = /^(?:[\w-]+: )?([^<>]*)<(?:mailto:)?([^<>]*)>[^<>]*$/.exec(text) ?? []
  const name = before ?? text.replace(/^(mailto:|@)(?=.)/, '')
  return {
    text,
    /** A path or a repository, without a line number or what ends a clone's URL. */
    path:
      text
        .replace(/(:\d{1,9}){1,2}:?$|#L\d[\w-]*$|\.git\/?$|\/$/, '')
        .replace(/^\.\//, '')
        .replace(/(?<=[\w:])\\(?=\w)/g, '/') || text,
    /** A tag, without the "v" that some projects put before a version and others do not. */
    version: text.replace(/^refs\/tags\/|^https?:\/\/\S*?\/tags?\//, '').replace(/^v(?=\d)/i, ''),
    /** The start of an id. */
    digits: /^(?:commit |https?:\/\/\S*\/commits?\/)?([0-9a-f]{4,64})$/i.exec(text)?.[1]!.toLowerCase(),
    name: name.trim(),
    email: email?.trim(),
    /** The words of a name, which may stand in any order. An email or a path has none. */
    words: /^[\p{L}\p{M}\s,.'"’-]+$/u.test(name) ? wordsOf(name).slice(0, 10) : [],
  }
}

export type Pasted = ReturnType<typeof readPasted>

/** The letters that have no accent to take off. A search may be laxer about them than the joining of people is. */
const spellings = Object.entries({ ...plainLetters, ð: 'd', þ: 'th', ħ: 'h' })

/** A text with no capitals and no accents. */
export const plainText = (text: string) =>
  spellings.reduce(
    (plain, [letter, spelled]) => plain.replaceAll(letter, spelled),
    text
      .normalize('NFKD')
      .toLowerCase()
      .replace(/[\u0300-\u036f]/g, ''),
  )

/** The same for a stored text. Most are ASCII, which takes far less work. */
export function plainStored(text: Sql): Sql {
  const plain = spellings.reduce(
    (plain, [letter, spelled]) => sql`replaceAll(${plain}, ${letter}, ${spelled})`,
    sql`replaceRegexpAll(lowerUTF8(normalizeUTF8NFKD(toValidUTF8(${text}))), ${'[\\x{300}-\\x{36f}]'}, '')`,
  )
  return sql`if(length(${text}) = lengthUTF8(${text}), lower(${text}), ${plain})`
}
