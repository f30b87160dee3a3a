// Posts one signed message to a watch's receiver. No error from here holds the URL, which is often a secret.
import type { IncomingMessage } from 'node:http'
import { unescape } from 'node:querystring'
import { Webhook } from 'standardwebhooks'
import { errorCode, UsageError } from '../runtime/errors.ts'
import { exchange } from '../runtime/http/exchange.ts'
import { checkedLookup, refuseLinkLocal } from '../runtime/http/link-local.ts'
import { proxyFor } from '../runtime/http/proxy.ts'
import type { Eraser } from '../schemas/erasure/eraser.ts'
import { slackMessage } from './slack.ts'
import type { Watch } from './watch.ts'

const timeout = 15_000

/** It makes no connection and looks up no name. */
export function checkUrl(text: string): URL {
  const url = URL.parse(text)
  if (!url || !/^https?:$/.test(url.protocol))
    throw new UsageError("the receiver's URL must start with http:// or https://")
  refuseLinkLocal(url, 'receiver')
  if (/%(?![\da-f]{2})/i.test(`${url.username}:${url.password}`))
    throw new UsageError("a % in the receiver's user or password must be written as %25")
  return url
}

export interface Failure {
  error: string
  /** A stranger's text, which only `reasonOf` may pass on. */
  said?: string
  /** How many milliseconds the receiver asked to be left alone. */
  retryAfter?: number
  /** The receiver wants no more messages. */
  isGone?: boolean
}

const [mostRead, longestReason] = [4096, 200]

/** What a receiver said, as one short line. Many repeat the URL that they were asked for, so its parts are left out. */
export function reasonOf({ url }: Pick<Watch, 'url'>, { said = '' }: Failure, eraser: Eraser): string {
  if (!url) return ''
  const { username, password, pathname, search } = new URL(url)
  const parts = [username, ...`${pathname}${search}`.split(/[/?&=]/)].filter(({ length }) => length >= 8)
  const login = Buffer.from(unescape(`${username}:${password}`)).toString('base64')
  const secrets = [...parts, password, username && login].flatMap((part) =>
    part ? [part, unescape(part)] : [],
  )
  const line = secrets
    .reduce((text, secret) => text.replaceAll(secret, '…'), eraser.text(said))
    .replace(/[\s\p{Cc}\p{Cf}]+/gu, ' ')
  return [...line.trim()].slice(0, longestReason).join('')
}

/** The header has seconds or a date. A date goes by the receiver's own clock, if it tells that. */
export function retryAfterOf({ 'retry-after': value = '', date = '' }: IncomingMessage['headers']): number {
  const wait = /^\d+(\.\d+)?$/.test(value)
    ? Number(value) * 1000
    : Date.parse(value) - (Date.parse(date) || Date.now())
  return wait > 0 ? wait : 0
}

async function refusalOf(answer: IncomingMessage): Promise<Failure> {
  let body = Buffer.alloc(0)
  try {
    for await (const chunk of answer) if ((body = Buffer.concat([body, chunk])).length >= mostRead) break
  } catch {
    // The status stands, however the body ends.
  }
  return {
    error: `the receiver answered ${answer.statusCode}`,
    said: body.toString(),
    retryAfter: retryAfterOf(answer.headers),
    isGone: answer.statusCode === 410,
  }
}

/** Returns why the message was not delivered, or nothing if it was. A redirect is a failure. */
export async function post(
  watch: Watch,
  id: string,
  rows: Record<string, unknown>[],
  signal: AbortSignal,
): Promise<Failure | undefined> {
  if (!watch.url) return { error: 'its URL or its secret was erased: remove the watch, and add it again' }
  const body = JSON.stringify(
    watch.format === 'slack' ? slackMessage(watch, rows) : { watch: watch.name, rows },
  )
  const now = new Date()
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': new Webhook(watch.secret).sign(id, now, body),
  }
  const deadline = AbortSignal.timeout(timeout)
  try {
    const url = checkUrl(watch.url)
    const options = {
      method: 'POST',
      headers,
      timeout: 0,
      signal: AbortSignal.any([signal, deadline]),
      lookup: checkedLookup('receiver'),
    }
    const answer = await exchange({ proxy: proxyFor(url) }, url, options, Buffer.from(body))
    if (answer.statusCode! < 200 || answer.statusCode! >= 300) return await refusalOf(answer)
    answer.on('error', () => {}).resume()
    return undefined
  } catch (error) {
    if (error instanceof UsageError) return { error: error.message }
    if (deadline.aborted) return { error: `no answer in ${timeout / 1000} s` }
    return { error: `the receiver cannot be reached: ${errorCode(error) ?? 'unknown cause'}` }
  }
}
