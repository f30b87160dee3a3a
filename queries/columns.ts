// The columns of an answer, and the rows that each count stands for.

/** `percent` runs from 0 to 100, `list` is an array of text, `table` an array of objects, and `command` a line of command.ts. */
export type ColumnType =
  'text' | 'commit' | 'command' | 'time' | 'number' | 'percent' | 'flag' | 'list' | 'table'

/** A `number` is whole, and a `fraction` need not be. A table is given by its own columns, which may be maps. */
export type PlainColumn =
  Exclude<ColumnType, 'table'> | 'fraction' | { [name: string]: PlainColumn | 'texts' | 'measures' }

/** A count is a whole number, and is given by its links. */
export type Column = PlainColumn | Link[]

/**
 * The question that lists exactly what a count stands for. It is asked with the options that gave the count, narrowed
 * to the row's repository, path, component, person, team or period. So in `isolation --by component --since 2w`, a
 * link to `commits` with `min-components: 2` asks `commits --since 2w --repo shop --in cart --min-components 2`.
 */
export interface Link {
  question: string
  /** Further options, where null takes one away. `{name}` is that column of the row, and `{rev_end}` the end of --rev. */
  with?: Record<string, string | number | string[] | null>
  /** The row alone says what was counted, so of the options that gave it only the rule of components is kept. */
  afresh?: true
  /** The link holds only if all these options were given. */
  given?: string[]
  /** The link holds only for a row with these values. */
  where?: Record<string, string>
}

/** The page follows the first of the links that holds. */
export const countOf = (...links: Link[]) => links

/** For a link that takes all these options away. */
export const without = (options: object) =>
  Object.fromEntries(Object.keys(options).map((name) => [name, null]))

export const plainOf = (column: Column): PlainColumn => (Array.isArray(column) ? 'number' : column)

/** The type that an answer in JSON states. */
export function typeOf(column: Column): ColumnType {
  const plain = plainOf(column)
  return typeof plain === 'object' ? 'table' : plain === 'fraction' ? 'number' : plain
}

export const isFigure = (column: Column) => ['number', 'percent'].includes(typeOf(column))

/** With the columns that --compare adds. */
export const withCompared = (columns: Record<string, Column>): Record<string, Column> =>
  Object.fromEntries(
    Object.entries(columns).flatMap(([name, column]): [string, Column][] => {
      const added = isFigure(column) ? [`${name}_before`, `${name}_change`] : []
      return [[name, column], ...added.map((name): [string, Column] => [name, plainOf(column)])]
    }),
  )

export const person = { author: 'text', author_email: 'text', bot: 'flag' } as const
export const pushed = { on_default_branch: 'flag', pusher: 'text', pushed_at: 'time' } as const
export const lineCounts = { lines_added: 'number', lines_deleted: 'number' } as const

/** Whose push put a commit on the default branch, and when. */
export const mergedBy = { landed_by: 'text', landed_at: 'time' } as const

export const commitsAndAuthors = (options?: Link['with']) => ({
  commits: countOf({ question: 'commits', with: options }),
  authors: countOf({ question: 'authors', with: { ...options, 'min-commits': 1 } }),
})
