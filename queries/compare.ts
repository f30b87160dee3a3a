// --compare: asks a question twice, and puts the earlier figures beside the present ones.
//
// Invariant: each figure is what the question gives for that period, whatever --limit and the filters on rows say.
// Where one period has no row, its counts are 0, and the question itself says what else is true there.
//
// Example: a and b first changed together this month, so last month has no row for them. Their `shared` was 0, and
// `coupling` tells how many commits each had.
import { UsageError } from '../runtime/errors.ts'
import { identifier, joined, type Sql, sql } from '../storage/warehouse/sql.ts'
import { isFigure, plainOf } from './columns.ts'
import type { QueryContext, Rows } from './context.ts'
import type { SharedValues } from './options.ts'
import type { Absent, Question } from './question.ts'
import { periodBefore, timeIn } from './time.ts'

type Row = Rows['rows'][number]
type Answerer = (context: QueryContext) => Promise<Sql>

/** The options that leave rows out by their figures. */
const rowFilters = { 'min-shared': undefined, 'min-commits': undefined, 'cross-team': undefined }
type Context = QueryContext<
  SharedValues & { by?: string | string[] } & { [Name in keyof typeof rowFilters]?: unknown }
>

/** The columns that say what a row is about. A component's row may name its owner, and is about the component alone. */
const thingKeys = ['repo', 'repo_a', 'repo_b', 'a', 'b', 'path', 'component']
const personKeys = ['author', 'author_email', 'team']

/** The rows of the two periods, each by its key. */
type Sides = [present: Map<string, Row>, before: Map<string, Row>]

export async function compare(
  given: Context,
  { columns, absent }: Question & { absent?: Absent },
  answerer: Answerer,
): Promise<Rows> {
  const byChange = given.options.order === 'change'
  const { present: context, earlier, sayNotices } = contextsOf(given)
  const [now, first] = await Promise.all([context, earlier].map(async (one) => one.rows(await answerer(one))))
  sayNotices()

  const keyNames = [given.options.by].flat().includes('component') ? thingKeys : [...thingKeys, ...personKeys]
  const keys = new Keys(now!.columns.filter((name) => keyNames.includes(name)))
  const figures = now!.columns.filter((name) => isFigure(columns[name]!))
  // A row that a filter removed from the present is not gone.
  const isFiltered = Object.keys(rowFilters).some((name) => given.options[name as keyof typeof rowFilters])
  const isCut = ({ rows }: Rows) => rows.length === given.wanted
  const whole = (one: QueryContext) => answerer(unlimited(one))

  let sides: Sides = [keys.index(now!.rows), keys.index(first!.rows)]
  if (byChange && (isCut(now!) || isCut(first!))) {
    const queries = await Promise.all([whole(context), whole(earlier)])
    sides = await mostGrown(context, queries, keys, figures[0]!, isFiltered)
  } else if (isCut(first!)) await findFurtherDown(earlier, whole, keys, sides)

  const [present, before] = sides
  let shown = [
    ...present.keys(),
    ...(isFiltered ? [] : [...before.keys()].filter((key) => !present.has(key))),
  ]
  if (byChange) {
    const count = (side: Map<string, Row>, key: string) => Number(side.get(key)?.[figures[0]!] ?? 0)
    const growth = (key: string) => count(present, key) - count(before, key)
    shown = shown.sort((a, b) => growth(b) - growth(a) || Buffer.compare(Buffer.from(a), Buffer.from(b)))
  }
  shown = shown.slice(0, given.wanted)

  async function fill(one: QueryContext, side: Map<string, Row>, other: Map<string, Row>) {
    const lacking = shown.filter((key) => !side.has(key))
    const rows = lacking.map((key) => other.get(key)!)
    const known = rows.length > 0 && absent ? await absent(unlimited(one), rows) : []
    rows.forEach((row, at) => {
      // Lines that were never counted stay unknown, and no commits have no share and no median.
      const zeros = figures.map((name) => [
        name,
        plainOf(columns[name]!) !== 'number' || row[name] === null ? null : 0,
      ])
      side.set(lacking[at]!, { ...row, ...(Object.fromEntries(zeros) as Row), ...known[at] })
    })
  }
  await Promise.all([fill(context, present, before), fill(earlier, before, present)])

  const isCompared = (name: string) => `${name}_before` in columns && !keys.names.includes(name)
  const cells = (name: string, row: Row, old: Row): [string, unknown][] => {
    const [a, b] = [row[name], old[name]]
    const change = typeof a === 'number' && typeof b === 'number' ? Math.round(100 * (a - b)) / 100 : null
    const all: [string, unknown][] = [
      [name, a],
      [`${name}_before`, b],
      [`${name}_change`, change],
    ]
    return all.slice(0, figures.includes(name) ? 3 : isCompared(name) ? 2 : 1)
  }
  const merged = (row: Row, old: Row) =>
    Object.fromEntries(now!.columns.flatMap((name) => cells(name, row, old)))
  return {
    rows: shown.map((key) => merged(present.get(key)!, before.get(key)!)),
    columns: Object.keys(merged({}, {})),
  }
}

/** Makes one text of the columns that say what a row is about, here and in SQL. */
class Keys {
  constructor(readonly names: string[]) {}

  index = (rows: Row[]) =>
    new Map(rows.map((row) => [this.names.map((name) => (row[name] as string | null) ?? '').join('\0'), row]))

  get inSql(): Sql {
    const texts = this.names.map((name) => sql`ifNull(toString(${identifier(name)}), '')`)
    return sql`arrayStringConcat(CAST([${joined(texts)}] AS Array(String)), ${'\0'})`
  }
}

const unlimited = (context: QueryContext): QueryContext => ({
  ...context,
  options: { ...context.options, limit: 0 },
  wanted: 1e9,
  notice() {},
  meanwhile() {},
  ifEmpty() {},
})

/** The earlier rows were cut at --limit too, so those of the present keys may lie further down. */
async function findFurtherDown(earlier: QueryContext, whole: Answerer, keys: Keys, [present, before]: Sides) {
  const unmatched = [...present.keys()].filter((key) => !before.has(key))
  if (unmatched.length === 0) return
  const names = new Set(unmatched.map((key) => present.get(key)!.repo))
  // Who is one person, and who has left, can depend on all the repositories.
  const isNarrowable =
    keys.names.includes('repo') && !personKeys.some((name) => name in present.get(unmatched[0]!)!)
  const repos = isNarrowable ? earlier.repos.filter(({ name }) => names.has(name)) : earlier.repos
  const query = await whole({ ...earlier, repos })
  const found = await earlier.select<Row>(sql`SELECT * FROM (${query}) WHERE ${keys.inSql} IN ${unmatched}`)
  for (const [key, row] of keys.index(found)) before.set(key, row)
}

/** Both rows of each of the keys whose figure grew most. They may be anywhere in either answer. */
async function mostGrown(
  { select, wanted }: QueryContext,
  [now, before]: [Sql, Sql],
  keys: Keys,
  figure: string,
  needsPresent: boolean,
): Promise<Sides> {
  const rows = await select<Row>(sql`
    SELECT * FROM (
      SELECT *, sum(side * toInt64(${identifier(figure)})) OVER same_key AS growth, max(side) OVER same_key AS latest
      FROM (SELECT *, ${keys.inSql} AS row_key
            FROM (SELECT *, toInt8(1) AS side FROM (${now}) UNION ALL SELECT *, toInt8(-1) FROM (${before})))
      WINDOW same_key AS (PARTITION BY row_key))
    WHERE latest = 1 OR NOT ${needsPresent} ORDER BY growth DESC, row_key LIMIT ${2 * wanted}`)
  // The limit may fall between the two rows of the last key.
  const whole = new Set([...new Set(rows.map(({ row_key }) => row_key))].slice(0, wanted))
  const of = (side: number) => keys.index(rows.filter((row) => row.side === side && whole.has(row.row_key)))
  return [of(1), of(-1)]
}

/** The contexts of the two periods. `sayNotices` gives what the earlier one has to say beyond the present one. */
function contextsOf(given: Context) {
  const options = { ...given.options, ...(given.options.order === 'change' && { order: 'count' as const }) }
  const [said, saidBefore] = [new Set<string>(), [] as string[]]
  const labelled = (texts?: string | string[]) => [texts ?? []].flat().map((text) => `Before: ${text}`)
  const present: QueryContext = { ...given, options, notice: (text) => (said.add(text), given.notice(text)) }
  const earlier: QueryContext = {
    ...given,
    options: { ...options, ...rowFilters, ...earlierScope(given) },
    notice: (text) => void saidBefore.push(text),
    meanwhile: (check) => given.meanwhile(() => check().then(labelled)),
    ifEmpty() {},
  }
  const sayNotices = () => labelled(saidBefore.filter((text) => !said.has(text))).forEach(given.notice)
  return { present, earlier, sayNotices }
}

function earlierScope({ options, notice }: QueryContext): Partial<SharedValues> {
  const { compare, since, until = new Date(), tz = 'UTC' } = options
  if (compare !== 'previous') {
    notice(`"Before" is ${compare}.`)
    return { rev: compare }
  }
  if (!since)
    throw new UsageError(
      '--compare needs --since or --period for the period before, or another range such as v1.1..v1.2',
    )
  if (since >= until) throw new UsageError('--since must be before --until')
  const before = periodBefore({ since, until }, tz)
  notice(`"Before" is ${timeIn(before.since, tz)} to ${timeIn(since, tz)}${tz === 'UTC' ? '' : ` in ${tz}`}.`)
  if (until > new Date()) notice('The period is not over yet, and "before" is a whole one.')
  return before
}
