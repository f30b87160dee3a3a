// The client for ClickHouse. It reaches the embedded engine and a server in the same way.
import { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import type { ClickHouseClient, ClickHouseSettings } from '@clickhouse/client'
import { coalesce } from '../../runtime/tasks/coalesce.ts'
import { dataFolder } from '../../runtime/disk/data-folder.ts'
import { errorMessage, HttpError, UsageError } from '../../runtime/errors.ts'
import type { Settings } from '../../runtime/settings.ts'
import {
  addressOf,
  askResults,
  connect,
  findWarehouse,
  lookAt,
  withoutDatabase,
} from './client/connection.ts'
import { keepingDefinition } from './embedded/definitions.ts'
import { explain } from './client/failures.ts'
import { type Format, formats, whole } from './client/formats.ts'
import { noteWrite, unchangedSince } from './embedded/last-write.ts'
import { hasLostWrite, lostWrite } from './embedded/lost-writes.ts'
import { migrate } from './migrate.ts'
import type { Profile } from './client/profile.ts'
import { errorType } from './client/refusals.ts'
import { identifier, Sql, sql } from './sql.ts'

/** Values reach ClickHouse only through the `sql` tag. A plain string is for a statement that takes none. */
type Statement = Sql | string

/** ClickHouse hangs up on a statement that is too long, so that a proxy could only report an outage. */
function textOf(statement: Statement, profile: Profile): string {
  const text = statement instanceof Sql ? statement.text : statement
  const longest = profile.limit('max_query_size', Number(longStatements.max_query_size))
  if (Buffer.byteLength(text) < longest) return text
  const limit = `the ${longest} bytes that the profile of this server's ClickHouse user allows`
  throw new HttpError(422, `the query is longer than ${limit}: narrow it, or see \`revtap doctor\``)
}

export interface SelectOptions {
  settings?: ClickHouseSettings
  /** Cancels the query. */
  signal?: AbortSignal
  /** Hears of each piece of the result as it arrives, and may throw to refuse it. */
  onBytes?: (bytes: number) => void
}

// Values are part of a statement's text, so it may be long. An INSERT with data gets only the room that its text needs,
// because ClickHouse would buffer that much of the data.
const longStatements: ClickHouseSettings = {
  max_query_size: '1000000000',
  max_ast_elements: '5000000',
  max_expanded_ast_elements: '5000000',
}

export const reading: ClickHouseSettings = {
  readonly: '2',
  cancel_http_readonly_queries_on_client_close: 1,
  ...longStatements,
}

/**
 * ClickHouse keeps that much of a result in its memory before it sends any, so that an error until then comes as an
 * error, and not as the tail of a success. `wait_end_of_query` would use its disk, which may be full.
 */
export const holdBack = (bytes: number): ClickHouseSettings => ({ http_response_buffer_size: String(bytes) })

/** To hand a small statement from thread to thread takes longer than to run it. */
const oneThread: ClickHouseSettings = { max_threads: 1, max_insert_threads: '1' }
const smallInsertBytes = 100_000

export interface WarehouseOptions {
  /** It is not held to the limits on a question. */
  unlimited?: boolean
  /** Nearly all that it selects is small. */
  readsLittle?: boolean
}

interface Connection {
  url: string
  client: ClickHouseClient
  profile: Profile
}

/** A warehouse that cannot be reached throws a 503 `HttpError`. A refused statement throws `ClickHouseError`. */
export class Warehouse {
  private current?: { url: string; client: ClickHouseClient; profile?: Promise<Profile> }

  /** Each instance has connections of its own. */
  constructor(
    private readonly settings: Settings,
    private readonly options: WarehouseOptions = {},
  ) {}

  get limits(): ClickHouseSettings {
    if (this.options.unlimited) return {}
    return {
      max_execution_time: this.settings.querySeconds,
      max_memory_usage: String(this.settings.queryMemoryBytes),
    }
  }

  /** Runs a query within the limits on time and memory, and returns its rows. */
  async select<Row>(query: Statement, options: SelectOptions = {}): Promise<Row[]> {
    return (JSON.parse(await this.selectText(query, options)) as { data: Row[] }).data
  }

  /** The same, but it returns the text of `formats.json`. */
  selectText(query: Statement, { settings, signal, onBytes }: SelectOptions = {}) {
    return this.withClient(async ({ client, profile }) => {
      const { stream } = await client.exec({
        query: textOf(query, profile),
        abort_signal: signal,
        clickhouse_settings: profile.fit({
          ...reading,
          ...this.limits,
          ...holdBack(256e6),
          ...(this.options.readsLittle && oneThread),
          output_format_parallel_formatting: 0, // Its threads take a third of a small query's time.
          ...formats.json.settings,
          ...settings,
        }),
      })
      const chunks: Buffer[] = []
      for await (const chunk of whole(stream, formats.json)) {
        onBytes?.(chunk.length)
        chunks.push(chunk)
      }
      return Buffer.concat(chunks).toString()
    })
  }

  /** Streams a query that may take any time, on a connection of its own. The stream fails unless the answer is whole. */
  stream(query: Statement, format: Format, { settings, signal }: SelectOptions & { signal: AbortSignal }) {
    return this.withClient(async ({ url, profile }) => {
      signal.throwIfAborted()
      const client = connect(url, 86_400)
      signal.addEventListener('abort', () => void client.close())
      const { stream, response_headers } = await client.exec({
        query: textOf(query, profile),
        abort_signal: signal,
        clickhouse_settings: profile.fit({ ...reading, ...format.settings, ...settings }),
      })
      stream.on('error', () => {}) // Its reader sees an error too, but there may be no reader yet.
      if (response_headers['x-clickhouse-format'] !== format.settings.default_format)
        throw new UsageError('give one SELECT, with no FORMAT clause (see --format)')
      // A sort has spilled to disk by now, and would lack rows if the embedded engine had passed over a write.
      await this.confirmWrites(url)
      return Readable.from(whole(stream, format), { objectMode: false })
    })
  }

  /** Runs a statement that returns nothing. `data` is the input of an INSERT that ends in a FORMAT clause. */
  command(statement: Statement, data?: Buffer[]): Promise<void> {
    return this.withClient((connection) => this.run(connection, statement, data))
  }

  /** Inserts rows, and returns once they are on disk. */
  insert(table: string, rows: object[]): Promise<void> {
    return this.insertSelect(table, sql``, rows)
  }

  /** Inserts what a SELECT makes of rows that it reads through `inputOf`. They travel as data, which no query log keeps. */
  insertSelect(table: string, select: Sql, rows: object[]): Promise<void> {
    const lines = rows.map((row) => Buffer.from(`${JSON.stringify(row)}\n`))
    return this.command(sql`INSERT INTO ${identifier(table)} ${select} FORMAT JSONEachRow`, lines)
  }

  /** Deletes or updates rows, and returns once that is done. */
  mutate(table: string, change: Sql): Promise<void> {
    return this.command(
      sql`ALTER TABLE ${identifier(table)} ${change} SETTINGS mutations_sync = 2, allow_nondeterministic_mutations = 1`,
    )
  }

  /**
   * A time, by `performance.now()`, after which any read that began is still current. A server may have writers on
   * other machines, so there it is the present.
   */
  unchangedSince(): number {
    return this.settings.clickhouseUrl
      ? performance.now()
      : unchangedSince(dataFolder(this.settings).warehouse)
  }

  async check(): Promise<void> {
    await this.select('SELECT 1', { signal: AbortSignal.timeout(5000) })
  }

  async close(): Promise<void> {
    await this.current?.client.close()
  }

  private async run(connection: Connection, statement: Statement, data?: Buffer[]) {
    const query = textOf(statement, connection.profile)
    const send = () => this.send(connection, query, data)
    if (this.settings.clickhouseUrl) return send()
    const folder = dataFolder(this.settings).warehouse
    await keepingDefinition(folder, query, send).finally(() => noteWrite(folder))
  }

  private async send({ url, client, profile }: Connection, query: string, data?: Buffer[]) {
    const isSmall = data && data.reduce((sum, { length }) => sum + length, 0) < smallInsertBytes
    const inserting = {
      max_query_size: String(Buffer.byteLength(query) + 2 ** 18),
      ...(isSmall && oneThread),
    }
    const { stream } = await client.exec({
      query,
      ...(data && { values: Readable.from(data, { objectMode: false }) }),
      clickhouse_settings: profile.fit(data ? inserting : longStatements),
    })
    // Once ClickHouse has sent headers, it can only tell of a failure in the body.
    const failure = await text(stream)
    if (failure) throw new Error(failure.slice(0, 1000))
    await this.confirmWrites(url)
  }

  private async confirmWrites(url: string): Promise<void> {
    if (!this.settings.clickhouseUrl && (await this.hasLostWrite(url))) throw new Error(lostWrite)
  }

  /** Statements that end during one check share the next. */
  private readonly hasLostWrite = coalesce(async (urls: string[]) => {
    const answers = new Map([...new Set(urls)].map((url) => [url, hasLostWrite(url)]))
    return Promise.all(urls.map((url) => answers.get(url)!))
  })

  private async withClient<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    try {
      return await work(await this.connection())
    } catch (error) {
      // An admin has changed the profile, so the next statement reads it again.
      if (errorType(error) === 'SETTING_CONSTRAINT_VIOLATION') delete this.current?.profile
      // A read that fails may have met damage, which the upkeep and the next question must look for.
      if (errorType(error) && !this.settings.clickhouseUrl) noteWrite(dataFolder(this.settings).warehouse)
      throw await explain(error, this.settings)
    }
  }

  /** The embedded engine has a new address after each start, and whatever is found there is migrated first. */
  private async connection(): Promise<Connection> {
    const url = await findWarehouse(this.settings)
    if (this.current?.url !== url) {
      void this.current?.client.close()
      const seconds = this.options.unlimited ? 86_400 : Math.max(this.settings.querySeconds + 10, 120)
      this.current = { url, client: connect(url, seconds) }
    }
    const current = this.current
    current.profile ??= this.prepare(url, current.client).catch((error: unknown) => {
      delete current.profile
      throw new Error(errorMessage(error), { cause: error }) // The caller's statement is not to blame.
    })
    return { ...current, profile: await current.profile }
  }

  private async prepare(url: string, client: ClickHouseClient): Promise<Profile> {
    const { profile, hasDatabase } = await lookAt(url)
    if (!hasDatabase) {
      const database = identifier(addressOf(url).database)
      await withoutDatabase(url, (outside) =>
        outside.command({ query: sql`CREATE DATABASE IF NOT EXISTS ${database}`.text }),
      )
    }
    await migrate({
      command: (statement) => this.run({ url, client, profile }, statement),
      ask: (query) => askResults(client, query, profile.fit()),
    })
    return profile
  }
}
