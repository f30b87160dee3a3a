// The columns of an answer.

/** `percent` runs from 0 to 100, `list` is an array of text, and `table` an array of objects. */
export type ColumnType = 'text' | 'commit' | 'time' | 'number' | 'percent' | 'flag' | 'list' | 'table'

/** A `number` is whole, and a `fraction` need not be. A table is given by its own columns, which may be maps. */
export type Column =
  Exclude<ColumnType, 'table'> | 'fraction' | { [name: string]: Column | 'texts' | 'measures' }

/** The type that an answer in JSON states. */
export const typeOf = (column: Column): ColumnType =>
  typeof column === 'object' ? 'table' : column === 'fraction' ? 'number' : column

export const isFigure = (column: Column) => column === 'number' || column === 'percent'

/** With the columns that --compare adds. */
export const withCompared = (columns: Record<string, Column>): Record<string, Column> =>
  Object.fromEntries(
    Object.entries(columns).flatMap(([name, column]) =>
      (isFigure(column) ? [name, `${name}_before`, `${name}_change`] : [name]).map((name) => [name, column]),
    ),
  )
