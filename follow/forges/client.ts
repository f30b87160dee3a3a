// Asks a forge's API. It obeys rate limits, and sends the token to no other origin than the one that it was given.
import type { IncomingHttpHeaders } from 'node:http'
import { text } from 'node:stream/consumers'
import pLimit from 'p-limit'
import pRetry from 'p-retry'
import * as z from 'zod'
import { version } from '../../package.json'
import { errorMessage } from '../../runtime/errors.ts'
import { exchange } from '../../runtime/http/exchange.ts'
import { checkedLookup, refuseLinkLocal } from '../../runtime/http/link-local.ts'
import { proxyFor } from '../../runtime/http/proxy.ts'
import { pause } from '../../runtime/tasks/retry.ts'
import { parseJson } from '../../runtime/text/parse.ts'

/** The forge answered, and not with what was asked for. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message)
  }
}

/** Gives undefined where the forge answers with one of these statuses. */
export const unless = <T>(statuses: number[], answer: Promise<T>) =>
  answer.catch((error: unknown) => {
    if (!(error instanceof Refused && statuses.includes(error.status))) throw error
    return undefined
  })

export interface Answer<T = unknown> {
  status: number
  headers: IncomingHttpHeaders
  body: T
}

export interface Request {
  method?: 'POST'
  /** Is asked before each try, since a token may expire during a wait. `isRefused` says that the last got a 401. */
  headers: (isRefused: boolean) => Promise<Record<string, string>> | Record<string, string>
  /** Keeps the answer, and asks next time only whether it has changed. */
  cache?: boolean
}

interface ClientOptions {
  caFile?: string
  signal: AbortSignal
  /** No request is sent before this time. */
  waitsUntil?: number
  /** Hears of each rate limit. If it throws, the request fails in place of waiting. */
  onLimit: (until: number) => void
}

const timeout = 60_000

export class ForgeClient {
  private waitsUntil
  private skew = 0
  private readonly cached = new Map<string, Answer>()
  private readonly limit = pLimit(8)

  constructor(private readonly options: ClientOptions) {
    this.waitsUntil = options.waitsUntil ?? 0
  }

  /** The time by the forge's clock, with which its log is dated. */
  now(): number {
    return Date.now() + this.skew
  }

  /** Holds back all requests. A minute is what GitHub asks for where it names no time. */
  wait(milliseconds = 60_000): void {
    this.waitsUntil = Math.max(
      this.waitsUntil,
      Date.now() + Math.min(Math.max(milliseconds, 1000), 86_400_000),
    )
    this.options.onLimit(this.waitsUntil)
  }

  /** Resolves once no rate limit holds. */
  async ready(): Promise<void> {
    const { signal } = this.options
    while (Date.now() < this.waitsUntil && !signal.aborted) await pause(this.waitsUntil - Date.now(), signal)
    signal.throwIfAborted()
  }

  async get<T>(address: string, schema: z.ZodType<T>, request: Request): Promise<Answer<T>> {
    const url = new URL(address)
    refuseLinkLocal(url, 'forge')
    const cached = this.cached.get(address) as Answer<T> | undefined
    const answer = await this.follow(url, request, cached?.headers.etag)
    if (answer.status === 304 && cached)
      return { ...cached, headers: { ...cached.headers, ...answer.headers } }
    if (answer.status >= 300) throw refusalOf(url, answer)
    const { data, error } = schema.safeParse(answer.body)
    if (error)
      throw new Refused(
        answer.status,
        `${url.origin}${url.pathname} did not answer as this kind of forge does`,
      )
    if (request.cache && answer.headers.etag) this.cached.set(address, { ...answer, body: data })
    return { ...answer, body: data }
  }

  /** Reads a list by its `Link` or `X-Next-Page` headers. */
  async *pages<T>(first: string, item: z.ZodType<T>, request: Request): AsyncGenerator<T[]> {
    const seen = new Set<string>()
    for (let address: string | undefined = first; address;) {
      if (seen.has(address)) throw new Error(`the pages of ${new URL(first).pathname} lead in a circle`)
      seen.add(address)
      const { body, headers }: Answer<T[]> = await this.get(address, z.array(item), request)
      yield body
      address = nextPage(new URL(address), headers)
    }
  }

  private async follow(first: URL, request: Request, etag?: string): Promise<Answer> {
    for (let url = first, redirects = 0, isRefused = false; ;) {
      const answer = await pRetry(() => this.send(url, request, isRefused, etag), {
        retries: 2,
        minTimeout: 250,
        signal: this.options.signal,
      })
      const { status, headers } = answer
      if (this.noteLimit(answer)) continue
      if (status === 401 && !isRefused) isRefused = true
      else if ([301, 302, 307, 308].includes(status) && headers.location && redirects++ < 5) {
        url = new URL(headers.location, url)
        if (url.origin !== first.origin)
          throw new Refused(status, `${first.origin} redirects to ${url.origin}, where the token is not sent`)
      } else return answer
    }
  }

  private async send(url: URL, request: Request, isRefused: boolean, etag?: string): Promise<Answer> {
    const { caFile, signal } = this.options
    await this.ready()
    const headers = {
      accept: 'application/json',
      'user-agent': `revtap/${version}`,
      ...(etag && { 'if-none-match': etag }),
      ...(await request.headers(isRefused)),
    }
    const answer = await this.limit(async () => {
      await this.ready()
      const options = {
        method: request.method ?? 'GET',
        headers,
        timeout,
        signal,
        lookup: checkedLookup('forge'),
      }
      const incoming = await exchange({ caFile, proxy: proxyFor(url) }, url, options)
      return {
        status: incoming.statusCode!,
        headers: incoming.headers,
        body: parseJson(await text(incoming)),
      }
    }).catch((error: unknown) => {
      throw new Error(`cannot reach ${url.origin}: ${errorMessage(error)}`)
    })
    // The header has whole seconds, so a small difference says nothing.
    const skew = Date.parse(answer.headers.date ?? '') + 500 - Date.now()
    if (!Number.isNaN(skew)) this.skew = Math.abs(skew) > 5000 ? skew : 0
    if (answer.status >= 500) throw refusalOf(url, answer)
    return answer
  }

  /** Makes later requests wait if the quota is used up, and says whether this one has to be repeated. */
  private noteLimit({ status, headers, body }: Answer): boolean {
    const header = (name: string) => String(headers[`x-ratelimit-${name}`] ?? headers[`ratelimit-${name}`])
    const [isUsedUp, after] = [header('remaining') === '0', headers['retry-after']]
    const isLimited =
      status === 429 ||
      (status === 403 && (isUsedUp || after !== undefined || /rate limit/i.test(reasonIn(body))))
    if (!isLimited && !isUsedUp) return false
    const waits = [
      isLimited ? Number(after) * 1000 : NaN,
      isLimited ? Date.parse(after ?? '') - this.now() : NaN,
      isUsedUp ? Number(header('reset')) * 1000 - this.now() : NaN,
    ]
    this.wait(waits.find(Number.isFinite))
    return isLimited
  }
}

const reasonIn = (body: unknown) => z.object({ message: z.string() }).safeParse(body).data?.message ?? ''

function refusalOf(url: URL, { status, body }: Answer): Refused {
  const reason = reasonIn(body).slice(0, 200)
  const advice = status === 401 ? ': the token is missing, wrong or expired' : ''
  return new Refused(
    status,
    `${url.origin}${url.pathname} answered ${status}${reason && ` (${reason})`}${advice}`,
  )
}

/** A forge behind a proxy may link to another name of itself, so the origin is always the one that was asked. */
function nextPage(url: URL, headers: IncomingHttpHeaders): string | undefined {
  const page = headers['x-next-page']
  if (typeof page === 'string' && page) {
    url.searchParams.set('page', page)
    return url.href
  }
  const link = /<([^>]+)>;\s*rel="next"/.exec(String(headers.link))?.[1]
  const next = link ? URL.parse(link, url.href) : null
  return next ? url.origin + next.pathname + next.search : undefined
}

/** Reads the first of these lists that exists, as a name may be an organisation's or a user's. */
export async function* firstThatExists<T>(...lists: (() => AsyncGenerator<T>)[]): AsyncGenerator<T> {
  for (const list of lists) {
    const pages = list()
    const first = list === lists.at(-1) ? await pages.next() : await unless([404], pages.next())
    if (!first) continue
    if (!first.done) yield first.value
    yield* pages
    return
  }
}

export const idText = z.union([z.number(), z.string()]).transform(String)
export const timeOf = z.string().transform(Date.parse).pipe(z.number())
