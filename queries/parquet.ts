// An answer as Parquet. ClickHouse writes the format, with the types that the catalog gives the columns.
import { identifier, inlineTable, joined, Sql, sql, tupleType } from '../storage/warehouse/sql.ts'
import type { PlainColumn } from './columns.ts'
import type { Rows } from './context.ts'

const types = {
  text: 'Nullable(String)',
  commit: 'Nullable(String)',
  command: 'Nullable(String)',
  time: "Nullable(DateTime64(3, 'UTC'))",
  number: 'Nullable(Int64)',
  fraction: 'Nullable(Float64)',
  percent: 'Nullable(Float64)',
  flag: 'Nullable(Bool)',
  list: 'Array(String)',
  texts: 'Map(String, String)',
  measures: 'Map(String, Float64)',
}

type Field = [name: string, column: PlainColumn | keyof typeof types]

const storedType = (column: Field[1]): string =>
  typeof column === 'object' ? `Array(${tupleType(storedTypes(Object.entries(column)))})` : types[column]

const storedTypes = (fields: Field[]) =>
  Object.fromEntries(fields.map(([name, column]) => [name, storedType(column)]))

/** The query that gives these columns of an answer, each with its type. */
export function typedQuery(found: Sql | Rows, fields: Field[]): Sql {
  if (found instanceof Sql) {
    const casts = fields.map(
      ([name, column]) => sql`CAST(a.${identifier(name)}, ${storedType(column)}) AS ${identifier(name)}`,
    )
    return sql`SELECT ${joined(casts)} FROM (${found}) AS a SETTINGS cast_string_to_date_time_mode = 'best_effort'`
  }
  return sql`
    SELECT * FROM ${inlineTable(storedTypes(fields), found.rows)} SETTINGS date_time_input_format = 'best_effort', max_threads = 1`
}
