// Posts one signed message to a watch's receiver. No error from here holds the URL, which is often a secret.
import { lookup } from 'node:dns'
import { BlockList, isIP, type LookupFunction } from 'node:net'
import { Webhook } from 'standardwebhooks'
import { errorCode, UsageError } from '../runtime/errors.ts'
import { exchange } from '../runtime/exchange.ts'
import { proxyFor } from '../runtime/proxy.ts'
import { slackMessage } from './slack.ts'
import type { Watch } from './watch.ts'

const timeout = 10_000

/** Cloud machines hand out their credentials at such addresses. The last is AWS's for IPv6. */
const linkLocal = new BlockList()
linkLocal.addSubnet('169.254.0.0', 16)
linkLocal.addSubnet('fe80::', 10, 'ipv6')
linkLocal.addAddress('fd00:ec2::254', 'ipv6')

export const isLinkLocal = (address: string) =>
  isIP(address) !== 0 && linkLocal.check(address.replace(/%.*/, ''), isIP(address) === 6 ? 'ipv6' : 'ipv4')

class Refused extends UsageError {}

/** It makes no connection and looks up no name. */
export function checkUrl(text: string): URL {
  const url = URL.parse(text)
  if (!url || !/^https?:$/.test(url.protocol))
    throw new Refused("the receiver's URL must start with http:// or https://")
  if (isLinkLocal(url.hostname.replace(/[[\]]/g, '')))
    throw new Refused('the receiver must not have a link-local address')
  return url
}

/** Checks the very addresses that the connection then uses, so a name cannot change in between. */
export const checkedLookup =
  (resolve: LookupFunction = lookup): LookupFunction =>
  (host, options, done) =>
    resolve(host, options, (error, found, family) => {
      const addresses = error ? [] : typeof found === 'string' ? [found] : found.map(({ address }) => address)
      done(
        addresses.some(isLinkLocal) ? new Refused("the receiver's name has a link-local address") : error,
        found,
        family,
      )
    })

/** Returns why the message was not delivered, or nothing if it was. A redirect is a failure. */
export async function post(
  watch: Watch,
  id: string,
  rows: Record<string, unknown>[],
  signal: AbortSignal,
): Promise<string | undefined> {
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
      lookup: checkedLookup(),
    }
    const answer = await exchange({ proxy: proxyFor(url) }, url, options, Buffer.from(body))
    answer.on('error', () => {}).resume()
    const status = answer.statusCode!
    return status >= 200 && status < 300 ? undefined : `the receiver answered ${status}`
  } catch (error) {
    if (error instanceof Refused) return error.message
    return deadline.aborted
      ? `no answer in ${timeout / 1000} s`
      : `the receiver cannot be reached: ${errorCode(error) ?? 'unknown cause'}`
  }
}
