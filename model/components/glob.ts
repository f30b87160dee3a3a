// Globs become RE2 patterns, which ClickHouse matches in linear time whatever a user types.
import { UsageError } from '../../runtime/errors.ts'
import { escapePattern, hasValidRanges } from '../../runtime/auth/repo-glob.ts'
import { anyOf, type Sql, sql } from '../../storage/warehouse/sql.ts'

const wildcards = new Map([
  ['**/', '(?:.*/)?'],
  ['**', '.*'],
  ['*', '[^/]*'],
  ['?', '[^/]'],
])

/** As in git, a backslash makes a wildcard stand for itself. Before any other character it is a backslash. */
const escaped = /\\([*?[{\\])/g

export const unescaped = (glob: string) => glob.replace(escaped, '$1')

function translate(glob: string): string {
  return glob.replace(
    /\\[*?[{\\]|\*\*\/?|[*?]|\{([^{},]*,[^{}]*)\}|\[([!^]?)(\w[\w-]*)\]|[^*?{[\\]+|[^]/gu,
    (token, ...groups) => {
      const [choices, negated, members] = groups as (string | undefined)[]
      if (choices) return `(?:${choices.split(',').map(translate).join('|')})`
      if (members && hasValidRanges(members)) return `[${negated && '^/'}${members}]`
      return wildcards.get(token) ?? escapePattern(unescaped(token))
    },
  )
}

/** A text in NFC, which is how texts are compared that may have an accent as a character of its own. */
export const composed = (text: Sql) => sql`normalizeUTF8NFC(toValidUTF8(${text}))`

/** A stored text and a typed one, in the same form. Plain ASCII has only one, and needs no work on each row. */
export const inOneForm = (stored: Sql, typed: string): [Sql, string] =>
  /[^ -~]/.test(typed) ? [composed(stored), typed.normalize('NFC')] : [stored, typed]

/** A glob starts at the root, unless it is like `*.md`. One that matches a folder matches all that is in it. */
export function pathMatches(stored: Sql, typed: string): Sql {
  const [path, glob] = inOneForm(stored, typed)
  const trimmed = glob.replace(/^\.?\//, '').replace(/\/$/, '')
  if (!trimmed || glob.length > 4096) throw new UsageError('a path or glob must have 1 to 4,096 characters')
  const named = sql`startsWith(concat(${path}, '/'), ${`${unescaped(trimmed)}/`})`
  const wild = trimmed.replace(escaped, '')
  if (!/[*?[{]/.test(wild)) return named
  const start = /^\*[^/]*$/.test(glob) ? '(?:^|/)' : '^'
  const matched = sql`match(${path}, ${`(?s)${start}${translate(trimmed)}(?:/|$)`})`
  return /[[{]/.test(wild) ? anyOf([named, matched]) : matched
}

/** Whether a name or email is one of these, in any letter case. `*` stands for anything, unless they are `literal`. */
export function textMatches(text: Sql, patterns: string[], { literal = false } = {}): Sql {
  const choices = patterns.map((pattern) =>
    (literal ? [pattern] : pattern.split(/\*+/)).map(escapePattern).join('.*'),
  )
  const [stored, pattern] = inOneForm(text, `(?is)^(?:${choices.join('|')})$`)
  return sql`match(${stored}, ${pattern})`
}
