// How git and the API client reach a forge: through which proxy, trusting which certificates, and with which login.
import { readFile } from 'node:fs/promises'
import type { LookupFunction } from 'node:net'
import { join } from 'node:path'
import { rootCertificates } from 'node:tls'
import type { Remote } from '../hooks/git/remote.ts'
import { unlessMissing, writeDurably } from '../runtime/disk/files.ts'
import { refuseLinkLocal, refuseLinkLocalName } from '../runtime/http/link-local.ts'
import { isLoopback, proxyFor } from '../runtime/http/proxy.ts'
import type { Settings } from '../runtime/settings.ts'

/**
 * Writes one file of all the certificates that Node or git is told to trust, so that both reach the same forges. It has
 * the public ones too, since REVTAP_CA_FILE may be meant only for revtap's own server.
 */
export async function writeTrusted({ caFile }: Settings, folder: string): Promise<string | undefined> {
  const { NODE_EXTRA_CA_CERTS, GIT_SSL_CAINFO } = process.env
  if (!caFile && !NODE_EXTRA_CA_CERTS && !GIT_SSL_CAINFO) return undefined
  const given = caFile ? [readFile(caFile, 'utf8')] : []
  for (const file of [NODE_EXTRA_CA_CERTS, GIT_SSL_CAINFO])
    if (file) given.push(unlessMissing(readFile(file, 'utf8')).then(String))
  const path = join(folder, 'trusted.pem')
  await writeDurably(path, [...rootCertificates, ...(await Promise.all(given)), ''].join('\n'))
  return path
}

/** Refuses a link-local address, whether the URL spells it or its name has it. */
export async function checkForge(url: URL, resolve?: LookupFunction): Promise<void> {
  refuseLinkLocal(url, 'forge')
  if (!isLoopback(url)) await refuseLinkLocalName(url, 'forge', resolve)
}

/** The login is in git's environment alone, and holds only for the URL's own origin. */
export async function remoteOf(
  url: string,
  login: string | undefined,
  caFile: string | undefined,
  resolve?: LookupFunction,
): Promise<Remote> {
  if (!/^https?:/i.test(url)) return { url }
  const address = new URL(url)
  const proxy = isLoopback(address) ? '' : proxyFor(address)
  // Behind a proxy the name is left to that, since a look-up here may take seconds to fail.
  if (proxy) refuseLinkLocal(address, 'forge')
  else await checkForge(address, resolve)
  const settings = Object.entries({
    ...(proxy !== undefined && { 'http.proxy': proxy }),
    ...(login && {
      [`http.${address.origin}/.extraHeader`]: `Authorization: Basic ${Buffer.from(login).toString('base64')}`,
      // Git would send that header to wherever a redirect leads.
      [`http.${url}.followRedirects`]: 'false',
      'credential.helper': '',
    }),
  })
  const first = Number(process.env.GIT_CONFIG_COUNT) || 0
  const env: Record<string, string> = { GIT_CONFIG_COUNT: String(first + settings.length) }
  for (const [index, [key, value]] of settings.entries()) {
    env[`GIT_CONFIG_KEY_${first + index}`] = key
    env[`GIT_CONFIG_VALUE_${first + index}`] = value
  }
  return { url, env: { ...env, ...(caFile && { GIT_SSL_CAINFO: caFile }) } }
}
