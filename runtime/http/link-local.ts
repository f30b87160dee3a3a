// Cloud machines hand out their credentials at link-local addresses, so no watch and no follow may be aimed at one.
import { lookup } from 'node:dns'
import { BlockList, isIP, type LookupFunction } from 'node:net'
import { UsageError } from '../errors.ts'

const linkLocal = new BlockList()
linkLocal.addSubnet('169.254.0.0', 16)
linkLocal.addSubnet('fe80::', 10, 'ipv6')
linkLocal.addAddress('fd00:ec2::254', 'ipv6') // AWS's for IPv6

export class LinkLocal extends UsageError {}

const hostOf = (url: URL) => url.hostname.replace(/[[\]]/g, '')

const isLinkLocal = (address: string) =>
  isIP(address) !== 0 && linkLocal.check(address.replace(/%.*/, ''), isIP(address) === 6 ? 'ipv6' : 'ipv4')

/** Refuses a URL that spells such an address. It looks up no name. */
export function refuseLinkLocal(url: URL, what: string): void {
  if (isLinkLocal(hostOf(url))) throw new LinkLocal(`the ${what} must not have a link-local address`)
}

/** Checks the very addresses that the connection then uses, so a name cannot change in between. */
export const checkedLookup =
  (what: string, resolve: LookupFunction = lookup): LookupFunction =>
  (host, options, done) =>
    resolve(host, options, (error, found, family) => {
      const addresses = error ? [] : typeof found === 'string' ? [found] : found.map(({ address }) => address)
      const isRefused = addresses.some(isLinkLocal)
      done(isRefused ? new LinkLocal(`the ${what}'s name has a link-local address`) : error, found, family)
    })

/** For a program that makes its own connection, as git does. A name that is not found is left for it to report. */
export function refuseLinkLocalName(url: URL, what: string, resolve?: LookupFunction): Promise<void> {
  return new Promise((done, fail) =>
    checkedLookup(what, resolve)(hostOf(url), { all: true }, (error) =>
      error instanceof LinkLocal ? fail(error) : done(),
    ),
  )
}
