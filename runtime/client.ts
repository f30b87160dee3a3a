// How commands and the hook talk to a revtap server.
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import type { IncomingMessage, RequestOptions } from 'node:http'
import { text } from 'node:stream/consumers'
import { promisify } from 'node:util'
import { gzip } from 'node:zlib'
import { dataFolder } from './data-folder.ts'
import { errorMessage, HttpError, UsageError } from './errors.ts'
import { unlessMissing } from './files.ts'
import type { Settings } from './settings.ts'

/** Where a server is, and how to be let in. */
export interface Connection {
  url: string
  token: string
  caFile?: string
  /** An HTTP proxy's URL. */
  proxy?: string
}

export interface Request {
  query?: Record<string, string | number | boolean | string[] | undefined>
  /** Sent as JSON, unless it is a Buffer. */
  body?: unknown
  mediaType?: string
  headers?: Record<string, string>
  /** How long the server may stay silent, in milliseconds. */
  timeout?: number
  signal?: AbortSignal
}

const isLoopback = (url: URL) => /^(localhost|127\.[\d.]+|\[::1\])$/.test(url.hostname)

/** The server could not be reached, or stopped answering. */
export class Unreachable extends Error {}

/** Whether the same request may well succeed in a moment. */
export const isPassing = (error: unknown) =>
  error instanceof Unreachable || (error instanceof HttpError && error.status >= 500)

/** Sends one request, and returns the JSON answer. A refusal is thrown as an `HttpError`. */
export async function call<T>(connection: Connection, method: string, path: string, request: Request = {}) {
  const url = new URL(connection.url.replace(/\/+$/, '') + path)
  for (const [name, value] of Object.entries(request.query ?? {})) {
    for (const item of [value ?? []].flat()) url.searchParams.append(name, String(item))
  }
  const headers: Record<string, string> = { ...request.headers, authorization: `Bearer ${connection.token}` }
  let body: Buffer | undefined
  if (request.body !== undefined) {
    headers['content-type'] = request.mediaType ?? 'application/json'
    body = Buffer.isBuffer(request.body) ? request.body : Buffer.from(JSON.stringify(request.body))
    if (request.mediaType && !isLoopback(url)) {
      headers['content-encoding'] = 'gzip'
      body = await promisify(gzip)(body, { level: 1 })
    }
  }

  const { timeout = 120_000, signal } = request
  const { status, answer } = await exchange(
    connection,
    url,
    { method, headers, timeout, signal },
    body,
  ).catch((error: unknown) => {
    signal?.throwIfAborted()
    throw new Unreachable(`cannot reach revtap at ${url.origin}: ${errorMessage(error)}`)
  })
  let parsed: unknown
  try {
    parsed = JSON.parse(answer)
  } catch {
    // Whatever answered, a proxy perhaps, was not revtap: its status says nothing about the request.
    throw new Unreachable(`${url.origin} answered ${status}, but not as revtap does`)
  }
  if (status >= 200 && status < 300) return parsed as T
  const { error, ...details } = parsed as { error?: unknown }
  throw new HttpError(status, typeof error === 'string' ? error : `${url.origin} answered ${status}`, details)
}

async function exchange(connection: Connection, url: URL, options: RequestOptions, body?: Buffer) {
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http')
  const ca = connection.caFile && readFileSync(connection.caFile)
  const agent = connection.proxy ? await proxyAgent(connection.proxy) : undefined
  const outgoing = request(url, { ...options, ...(ca && { ca }), agent })
  outgoing.on('timeout', () => outgoing.destroy(new Error(`no answer in ${options.timeout! / 1000} s`)))
  outgoing.on('error', () => {}) // after the answer has begun, errors surface while reading it
  outgoing.end(body)
  const [incoming] = (await once(outgoing, 'response')) as [IncomingMessage]
  return { status: incoming.statusCode!, answer: await text(incoming) }
}

async function proxyAgent(proxy: string) {
  const { HttpsProxyAgent } = await import('https-proxy-agent')
  return new HttpsProxyAgent(proxy)
}

export const readLine = async (path: string) => (await unlessMissing(readFile(path, 'utf8')))?.trim()

/** Finds the server that runs `role`: from the settings, or else from what it left in the data folder. */
export async function connect(settings: Settings, role: 'collector' | 'api'): Promise<Connection> {
  const folder = dataFolder(settings)
  const given = role === 'api' ? (settings.apiUrl ?? settings.url) : settings.url
  const url = given ?? (await readLine(role === 'api' ? folder.apiAddress : folder.collectorAddress))
  if (!url) {
    throw new Unreachable(
      `no ${role} has run on ${settings.dataDir}: start \`revtap serve\`, or set REVTAP_URL and REVTAP_TOKEN`,
    )
  }
  // The data folder's admin token goes only to a server on this machine or to the one that the folder names.
  const nearby = !given || isLoopback(new URL(url))
  const token = settings.token ?? (nearby ? await readLine(folder.adminToken) : undefined)
  if (!token) throw new UsageError('REVTAP_TOKEN is not set: make one with `revtap token create`')
  const { getProxyForUrl } = await import('proxy-from-env')
  const proxy = isLoopback(new URL(url)) ? '' : getProxyForUrl(url)
  return { url, token, caFile: settings.caFile, proxy: proxy || undefined }
}
