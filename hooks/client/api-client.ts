// The questions that backfill asks the server. Those of several repositories are batched, since a request
// costs more than reading a small repository does.
import { hash, randomBytes } from 'node:crypto'
import pMemoize from 'p-memoize'
import pRetry from 'p-retry'
import { call, type Connection, isTransient } from '../../runtime/http/client.ts'
import { coalesce } from '../../runtime/tasks/coalesce.ts'
import { HttpError } from '../../runtime/errors.ts'
import { backoffOptions } from '../../runtime/tasks/retry.ts'
import type { Detail } from '../../schemas/events.ts'
import {
  type Home,
  idsPerRequest,
  type Lookup,
  lookupsPerRequest,
  type Missing,
  type SharedHistory,
} from '../../schemas/stored.ts'
import { askInHalves } from './halves.ts'

/** The newest of a block are enough to find its tips, and so many fit any proxy's limit on a body. */
const idsAboutTips = 2000

interface Unblamed {
  unblamed: string[]
  mark: string | null
}

/** Asks about stored repositories. */
export class ApiClient {
  private outage?: Error

  constructor(
    private readonly api: Connection,
    private readonly signal?: AbortSignal,
    /** An `impatient` client waits ten seconds, and after one transient failure asks no more. */
    private readonly options: { impatient?: boolean } = {},
  ) {}

  private async post<T>(path: string, body?: object): Promise<T> {
    const request = { body, signal: this.signal }
    if (!this.options.impatient)
      return retryTransient(() => call<T>(this.api, 'POST', path, request), this.signal)
    if (this.outage) throw this.outage
    return call<T>(this.api, 'POST', path, { ...request, timeout: 10_000 }).catch((error: unknown) => {
      if (isTransient(error)) this.outage = error as Error
      throw error
    })
  }

  private ask<Item, Answer>(path: string, items: Item[], bodyOf: (some: Item[]) => object) {
    return askInHalves(items, bodyOf, (body) => this.post<Answer>(path, body))
  }

  /** Finds a repository by its key if that is given, else by its name. */
  async lookUp(name: string, key?: string): Promise<Lookup> {
    const found = await this.lookUpBatched({ name, key })
    if ('error' in found) throw new HttpError(403, found.error)
    return found
  }

  private readonly lookUpBatched = coalesce(
    async (asked: { name: string; key?: string }[]) => {
      const answers: { rows: (Lookup | { error: string })[] }[] = await this.ask(
        '/v1/repos/lookup',
        asked,
        (repos) => ({ repos }),
      )
      return answers.flatMap(({ rows }) => rows)
    },
    // The names go to ClickHouse as one parameter, which holds 128 KiB.
    lookupsPerRequest,
    ({ name, key = name }) => Math.ceil(Buffer.byteLength(key) / 200),
  )

  /** Whether a repository is stored under the key. It asks by a salted hash, so a server that lacks it learns no name. */
  async hasKey(key: string): Promise<boolean> {
    await this.catchUp()
    const salt = randomBytes(16).toString('hex')
    return (
      await this.post<{ stored: boolean }>('/v1/repos/has', { salt, digest: hash('sha256', salt + key) })
    ).stored
  }

  /** Whether any stored repository has exclusions. It is asked once, however many sources a run has. */
  readonly hasAnyExclusions = pMemoize(async () => (await this.withExclusions([])).any)

  /** The name of a stored repository that has exclusions, and holds one of these commits. */
  async holderWithExclusions(commits: string[]): Promise<string | undefined> {
    return (await this.withExclusions(commits)).holder ?? undefined
  }

  private withExclusions(commits: string[]) {
    return this.post<{ any: boolean; holder: string | null }>('/v1/repos/with-exclusions', { commits })
  }

  async missing(key: string, detail: Detail, ids: string[]): Promise<Missing> {
    const answers: Missing[] =
      ids.length === 0
        ? []
        : await this.ask('/v1/repos/missing', ids, (commits) => ({ key, detail, commits }))
    return {
      missing: answers.flatMap(({ missing }) => missing),
      held: answers.reduce((sum, { held }) => sum + held, 0),
    }
  }

  /** Which of these commits are stored with no word of their signature. */
  async unknownSignatures(key: string, ids: string[]): Promise<string[]> {
    const path = '/v1/repos/unknown-signatures'
    const answers: { commits: string[] }[] = await this.ask(path, ids, (commits) => ({ key, commits }))
    return answers.flatMap(({ commits }) => commits)
  }

  /** Which of these fixes have no stored result of blame or an `ignored` cause, and the mark of the last search for causes. */
  async unblamed(key: string, ids: string[], ignored: string[] = []): Promise<Unblamed> {
    const answers: Unblamed[] = await this.ask('/v1/repos/unblamed', ids, (fixes) => ({
      key,
      fixes,
      ...(ignored.length > 0 && { ignored: ignored.slice(0, idsPerRequest) }),
    }))
    return { unblamed: answers.flatMap(({ unblamed }) => unblamed), mark: answers[0]!.mark }
  }

  /** Finds which of the commits other repositories store. Only repositories that hold a probe are searched. */
  readonly homes = coalesce(
    async (asked: { detail: Detail; probes: string[]; commits: string[] }[]) => {
      const { detail } = asked[0]! // It is the same for all repositories of a run.
      const probes = asked.flatMap(({ probes }) => probes)
      const ids = asked.flatMap(({ commits }) => commits)
      const answers: { rows: Home[] }[] = await this.ask('/v1/repos/homes', ids, (commits) => ({
        detail,
        probes,
        commits,
      }))
      const rows = answers.flatMap(({ rows }) => rows)
      return asked.map(({ commits }) => {
        const own = new Set(rows.length > 0 ? commits : [])
        const homes = rows.map((home) => ({ ...home, commits: home.commits.filter((id) => own.has(id)) }))
        return homes.filter((home) => home.commits.length > 0)
      })
    },
    idsPerRequest,
    ({ commits }) => commits.length,
  )

  /** The forge's id of each repository that was ever followed, by its key. */
  async forgeIds(): Promise<Map<string, string>> {
    const { rows } = await this.post<{ rows: { key: string; id: string }[] }>('/v1/repos/forge-ids')
    return new Map(rows.map(({ key, id }) => [key, id]))
  }

  /** When each of a repository's refs last moved, and where to. */
  async lastUpdates(key: string): Promise<Map<string, { time: number; rev: string }>> {
    const { rows } = await this.post<{ rows: { ref: string; time: number; rev: string }[] }>(
      '/v1/repos/last-updates',
      { key },
    )
    return new Map(rows.map(({ ref, ...last }) => [ref, last]))
  }

  /** Says that these repositories have just been found current, which `repo list` shows. */
  async noteChecked(keys: string[]): Promise<void> {
    for (let at = 0; at < keys.length; at += 1000)
      await this.post('/v1/repos/checked', { keys: keys.slice(at, at + 1000) })
  }

  /** Whether a home stores all that is behind its commits. */
  async behind({ key, detail, commits }: Home): Promise<SharedHistory> {
    return this.post('/v1/repos/behind', { key, detail, commits: commits.slice(0, idsAboutTips) })
  }

  /** Waits until the answers cover all that the collector has accepted so far. */
  async catchUp(): Promise<void> {
    await this.post('/v1/status/wait?for=facts')
  }
}

/** Retries transient failures for about a minute, which outlasts a server's restart. */
export const retryTransient = <T>(request: () => Promise<T>, signal?: AbortSignal): Promise<T> =>
  pRetry(request, {
    ...backoffOptions,
    maxRetryTime: 60_000,
    signal,
    shouldRetry: ({ error }) => isTransient(error),
  })
