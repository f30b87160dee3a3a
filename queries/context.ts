import type { Progress } from '../model/store/state.ts'
import type { Caller } from '../runtime/http/http-server.ts'
import type { OptionDefinitions, SharedValues, Values } from './options.ts'
import { isOneOfIds, type Sql, sql } from '../storage/warehouse/sql.ts'

export interface Repo {
  name: string
  key: string
  defaultRef: string | null
  /** When its refs were last read, or 0. */
  stamp: number
  /** A ref with an older stamp is gone. */
  refsStamp: number
  hooked: boolean
  hookedAt: number | null
}

/** What the code of an answer is given each time that its question is asked. */
export interface QueryContext<Options = SharedValues> {
  options: Options
  caller: Caller
  /** Those that the token covers and `--repo` names. No query may read another's facts. */
  repos: Repo[]
  /** For a watch: only the commits or ref updates with these ids count, as of these models. */
  only?: { ids: string[]; progress: Progress }
  /** Runs a query on the way to the answer. */
  select<Row>(query: Sql): Promise<Row[]>
  /** The same, but it may give the rows that another question has read, if they are as new as this one's arrival. */
  selectShared<Row>(query: Sql): Promise<Row[]>
  /** Runs the query that gives the answer's rows, to which `--limit` is added. */
  rows<Row = Record<string, unknown>>(query: Sql): Promise<Rows<Row>>
  /** How many rows to fetch for `--limit`: one more than is shown tells that some were cut. */
  wanted: number
  /** Gives a cheaper query with as many rows as the answer, for `format=count`. */
  countsAs(rows: Sql): void
  /** Says that the histories are so short that starting threads would take longer than reading them. */
  useOneThread(): void
  notice(text: string): void
  /** Runs a check beside the main query, unless the answer is to be brief. The answer waits for it, and fails if it does. */
  meanwhile(check: Check): void
  /** Runs a check only if the answer has no rows, so that it can say why. */
  ifEmpty(explain: Check): void
}

/** For code that reads these options of its own, beside the shared ones. */
export type ContextWith<Options extends OptionDefinitions> = QueryContext<SharedValues & Values<Options>>

/** A query that may give notices about the answer. */
export type Check = () => Promise<string | string[] | undefined>

export interface Rows<Row = Record<string, unknown>> {
  rows: Row[]
  columns: string[]
}

/** A condition on `id` that keeps the commits or ref updates that a watch asks about. Otherwise it keeps all. */
export const isAskedAbout = ({ only }: QueryContext) => (only ? isOneOfIds(sql`id`, only.ids) : sql`true`)

/** A few names, for a notice. */
export const listed = (names: string[], most = 5) =>
  names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '')
