// The client for ClickHouse. It reaches the embedded engine and a server in the same way.
import { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import {
  type ClickHouseClient,
  ClickHouseLogLevel,
  type ClickHouseSettings,
  createClient,
} from '@clickhouse/client'
import { readLine } from '../../runtime/client.ts'
import { dataFolder } from '../../runtime/data-folder.ts'
import { errorMessage } from '../../runtime/errors.ts'
import type { Settings } from '../../runtime/settings.ts'
import { engineAddressFile } from './engine.ts'
import { explain } from './failures.ts'
import { hasLostWrite, lostWrite } from './lost-writes.ts'
import { migrate } from './migrate.ts'
import { identifier, Sql, sql } from './sql.ts'

/** Values reach ClickHouse only through the `sql` tag. A plain string is for a statement that takes none. */
type Statement = Sql | string

const textOf = (statement: Statement) => (statement instanceof Sql ? statement.text : statement)

export interface SelectOptions {
  settings?: ClickHouseSettings
  /** Cancels the query. */
  signal?: AbortSignal
  /** Hears of each piece of the result as it arrives, and may throw to refuse it. */
  onBytes?: (bytes: number) => void
}

// These are set on every request, since a server's profile or a later release may have other defaults that change what SQL means.
const sessionSettings: ClickHouseSettings = {
  async_insert: 0,
  join_use_nulls: 0,
  http_write_exception_in_output_format: 0,
  session_timezone: 'UTC',
  date_time_output_format: 'iso',
  output_format_json_quote_64bit_integers: 0,
  output_format_json_escape_forward_slashes: 0,
}

// Values are part of a statement's text, so it may be long. An INSERT with data does not get these settings,
// because ClickHouse would then buffer that much of the data.
const longStatements: ClickHouseSettings = {
  max_query_size: '1000000000',
  max_ast_elements: '5000000',
  max_expanded_ast_elements: '5000000',
}

const reading: ClickHouseSettings = {
  readonly: '2',
  cancel_http_readonly_queries_on_client_close: 1,
  ...longStatements,
}

/**
 * ClickHouse keeps that much of a result in its memory before it sends any, so that an error until then comes as an
 * error, and not as the tail of a success. `wait_end_of_query` would use its disk, which may be full.
 */
export const holdBack = (bytes: number): ClickHouseSettings => ({ http_response_buffer_size: String(bytes) })

/** A warehouse that cannot be reached throws a 503 `HttpError`. A refused statement throws `ClickHouseError`. */
export class Warehouse {
  private current?: { url: string; client: ClickHouseClient; migrated?: Promise<void> }

  /** Each instance has connections of its own. An `unlimited` one is not held to the limits on a question. */
  constructor(
    private readonly settings: Settings,
    private readonly options: { unlimited?: boolean } = {},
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
    return (JSON.parse(await this.selectText(query, 'JSON', options)) as { data: Row[] }).data
  }

  /** The same, for a caller that parses one of ClickHouse's output formats itself. */
  selectText(query: Statement, format: string, { settings, signal, onBytes }: SelectOptions = {}) {
    return this.withClient(async (client) => {
      const { stream } = await client.exec({
        query: textOf(query),
        abort_signal: signal,
        clickhouse_settings: {
          ...reading,
          ...this.limits,
          ...holdBack(256e6),
          default_format: format as 'JSON',
          ...settings,
        },
      })
      const chunks: Buffer[] = []
      for await (const chunk of stream as AsyncIterable<Buffer>) {
        onBytes?.(chunk.length)
        chunks.push(chunk)
      }
      return Buffer.concat(chunks).toString()
    })
  }

  /** Streams a query that may take any time, on a connection of its own. A failure half way cuts the stream short. */
  stream(
    query: Statement,
    signal: AbortSignal,
    settings: ClickHouseSettings,
  ): Promise<Readable & { format?: string }> {
    return this.withClient(async (_, url) => {
      signal.throwIfAborted()
      const client = this.connect(url, databaseOf(url), 86_400)
      signal.addEventListener('abort', () => void client.close())
      const { stream, response_headers } = await client.exec({
        query: textOf(query),
        abort_signal: signal,
        clickhouse_settings: { ...reading, ...settings },
      })
      stream.on('error', () => {}) // Its reader sees an error too, but there may be no reader yet.
      // A sort has spilled to disk by now, and would lack rows if the embedded engine had passed over a write.
      await this.confirmWrites(url)
      return Object.assign(stream, { format: response_headers['x-clickhouse-format'] as string | undefined })
    })
  }

  /** Runs a statement that returns nothing. `data` is the input of an INSERT that ends in a FORMAT clause. */
  async command(statement: Statement, data?: Buffer[]): Promise<void> {
    await this.withClient(async (client, url) => {
      const { stream } = await client.exec({
        query: textOf(statement),
        ...(data
          ? { values: Readable.from(data, { objectMode: false }) }
          : { clickhouse_settings: longStatements }),
      })
      await text(stream)
      await this.confirmWrites(url)
    })
  }

  /** Inserts rows, and returns once they are on disk. */
  insert(table: string, rows: object[]): Promise<void> {
    const lines = rows.map((row) => Buffer.from(`${JSON.stringify(row)}\n`))
    return this.command(sql`INSERT INTO ${identifier(table)} FORMAT JSONEachRow`, lines)
  }

  /** Deletes or updates rows, and returns once that is done. */
  mutate(table: string, change: Sql): Promise<void> {
    return this.command(sql`ALTER TABLE ${identifier(table)} ${change} SETTINGS mutations_sync = 2`)
  }

  async check(): Promise<void> {
    await this.select('SELECT 1', { signal: AbortSignal.timeout(5000) })
  }

  async close(): Promise<void> {
    await this.current?.client.close()
  }

  private async confirmWrites(url: string): Promise<void> {
    if (!this.settings.clickhouseUrl && (await hasLostWrite(url))) throw new Error(lostWrite)
  }

  private async withClient<T>(work: (client: ClickHouseClient, url: string) => Promise<T>): Promise<T> {
    try {
      const { client, url } = await this.connection()
      return await work(client, url)
    } catch (error) {
      throw await explain(error, this.settings)
    }
  }

  /** The embedded engine has a new address after each start, and whatever is found there is migrated first. */
  private async connection() {
    const url =
      this.settings.clickhouseUrl ?? (await readLine(engineAddressFile(dataFolder(this.settings).warehouse)))
    if (!url)
      throw new Error('no `warehouse` role runs on this data folder, and REVTAP_CLICKHOUSE_URL is not set')
    if (this.current?.url !== url) {
      void this.current?.client.close()
      this.current = { url, client: this.connect(url, databaseOf(url)) }
    }
    const current = this.current
    current.migrated ??= this.prepare(url, current.client).catch((error: unknown) => {
      current.migrated = undefined
      throw new Error(errorMessage(error), { cause: error }) // The caller's statement is not to blame.
    })
    await current.migrated
    return current
  }

  private async prepare(url: string, client: ClickHouseClient): Promise<void> {
    const outside = this.connect(url, 'system')
    try {
      // A user who was given the database may lack the right to create it, so it is looked for first.
      const database = identifier(databaseOf(url))
      const found = await outside.query({ query: sql`EXISTS DATABASE ${database}`.text })
      if ((await found.json<{ result: number }>()).data[0]?.result !== 1) {
        await outside.command({ query: sql`CREATE DATABASE IF NOT EXISTS ${database}`.text })
      }
    } finally {
      await outside.close()
    }
    await migrate(client, () => this.confirmWrites(url))
  }

  private connect(
    url: string,
    database: string,
    seconds = this.options.unlimited ? 86_400 : Math.max(this.settings.querySeconds + 10, 120),
  ): ClickHouseClient {
    const { origin, username, password } = new URL(url)
    return createClient({
      url: origin,
      username: decodeURIComponent(username) || 'default',
      password: decodeURIComponent(password),
      database,
      application: 'revtap',
      max_open_connections: 256, // Tokens' shares bound the queries, so none need wait for another's connection.
      request_timeout: seconds * 1000,
      log: { level: ClickHouseLogLevel.OFF }, // Errors are thrown anyway, and this log would go to stdout.
      clickhouse_settings: sessionSettings,
    })
  }
}

const databaseOf = (url: string) => decodeURIComponent(new URL(url).pathname.replaceAll('/', '')) || 'revtap'
