// Builds SQL from fragments and values. A value only ever becomes a literal, so users' text stays text.
// ClickHouse's own placeholders are not used: each holds at most 128 KB, which a few thousand names exceed.

export class Sql {
  constructor(readonly text: string) {}
}

type Value = Sql | string | number | boolean | Date | readonly Value[]

const escaped = (char: string) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`

function literal(value: Value): string {
  if (value instanceof Sql) return value.text
  if (value instanceof Date) return `fromUnixTimestamp64Milli(toInt64(${value.getTime()}), 'UTC')`
  if (typeof value === 'string') return `'${value.replace(/['\\\0\n\r]/g, escaped)}'`
  return typeof value === 'object' ? `[${value.map(literal).join(', ')}]` : String(value)
}

export const sql = (fragments: TemplateStringsArray, ...values: Value[]) =>
  new Sql(fragments.reduce((text, fragment, index) => text + literal(values[index - 1]!) + fragment))

/** The name of a database or a table. */
export const identifier = (name: string) => new Sql(`"${name.replace(/["\\\0\n\r]/g, escaped)}"`)

export const joined = (parts: Sql[], separator = sql`, `) =>
  new Sql(parts.map(({ text }) => text).join(separator.text))

/** True where all the conditions are. Anything that is not SQL stands for no condition. */
export function allOf(...conditions: unknown[]): Sql {
  const given = conditions.filter((condition) => condition instanceof Sql)
  return given.length === 0 ? sql`true` : sql`(${joined(given, sql`) AND (`)})`
}

class Filtered extends Sql {
  constructor(
    readonly rows: Sql,
    readonly conditions: unknown[],
  ) {
    super(sql`(SELECT * FROM ${rows} WHERE ${allOf(...conditions)})`.text)
  }
}

/** The rows that meet all the conditions. Filters in a row become one subquery, as each takes a millisecond to plan. */
export const where = (rows: Sql, ...conditions: unknown[]): Sql =>
  rows instanceof Filtered
    ? new Filtered(rows.rows, [...rows.conditions, ...conditions])
    : new Filtered(rows, conditions)

export const anyOf = (conditions: Sql[]) =>
  conditions.length === 0 ? sql`false` : sql`((${joined(conditions, sql`) OR (`)}))`

export const isIn = (expression: Sql, values: readonly string[]) =>
  values.length === 0 ? sql`false` : sql`${expression} IN ${values}`

/** Past so many characters, a constant takes longer to plan than a subquery. */
const longestConstant = 400_000

/**
 * Whether a UInt64 is one of these, which are in decimal. ClickHouse parses one long text far faster than a long list. A
 * subquery is the last resort, since it keeps the filters of the queries around it from the table's indexes.
 */
export function isAmong(number: Sql, numbers: Iterable<string>): Sql {
  const text = [...numbers].join(' ')
  if (text === '') return sql`false`
  const all = sql`CAST(splitByChar(' ', ${text}) AS Array(UInt64))`
  return sql`${number} IN ${text.length <= longestConstant ? all : sql`(SELECT arrayJoin(${all}))`}`
}

/** Whether some bytes are one of these ids, which are in hex. The list may be of any length. */
export const isOneOfIds = (bytes: Sql, ids: (string | null)[]) =>
  sql`${bytes} IN (SELECT unhex(arrayJoin(splitByChar(' ', ${ids.join(' ')}))))`

/** What `pairs` gives for an expression, or else `otherwise`. */
export function mapped(expression: Sql, pairs: (readonly [string, Value])[], otherwise: Value): Sql {
  if (pairs.length === 0) return sql`${otherwise}`
  const [from, to] = [pairs.map(([from]) => from), pairs.map(([, to]) => to)]
  // ClickHouse types a list of numbers by their size, and refuses a default of another type.
  if (typeof otherwise === 'number')
    return sql`transform(${expression}, ${from}, CAST(${to} AS Array(Int64)), toInt64(${otherwise}))`
  return sql`transform(${expression}, ${from}, ${to}, ${otherwise})`
}

export const percent = (part: Sql, whole: Sql) => sql`round(100 * ${part} / nullIf(${whole}, 0), 2)`

const structure = (types: Record<string, string>) =>
  Object.entries(types)
    .map(([name, type]) => `${identifier(name).text} ${type}`)
    .join(', ')

/** The type of a tuple with these names and types. */
export const tupleType = (types: Record<string, string>) => `Tuple(${structure(types)})`

/** The rows that are sent with an INSERT, as a table with these names and types. */
export const inputOf = (types: Record<string, string>) => sql`input(${structure(types)})`

/**
 * A table of these rows, each an array or an object of JSON values. ClickHouse's own `format()` would need the right
 * to make temporary tables.
 */
export function inlineTable(types: Record<string, string>, rows: readonly object[]): Sql {
  const columns = Object.keys(types).map((name, index) => sql`parsed.${index + 1} AS ${identifier(name)}`)
  const lines = rows.map((row) => JSON.stringify(row)).join('\n')
  return sql`(
    SELECT ${joined(columns)}
    FROM (SELECT JSONExtract(line, ${tupleType(types)}) AS parsed
          FROM (SELECT arrayJoin(splitByChar('\n', materialize(${lines}))) AS line) WHERE line != ''))`
}
