// Reads a repository that is given by URL. It never prompts, and a password in the URL goes nowhere but to its host.
import { lstat, mkdtemp, readdir, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { unescape } from 'node:querystring'
import { tryLock, withLock } from '../../runtime/lock.ts'
import { refExcluder } from './exclusions.ts'
import { nameText } from './names.ts'
import type { Refs } from './refs.ts'
import { Repository } from './repository.ts'
import { type GitCall, gitLines } from './run.ts'

export interface Remote {
  /** Without credentials, so it is safe to show. */
  url: string
  credentials?: { username: string; password: string }
}

export const isUrl = (text: string) =>
  /^([a-z][a-z\d+.-]*:\/\/|[\w.-]+@[\w.-]+:|[\w-]+(\.[\w-]+)+:)/i.test(text)

export function parseRemote(given: string): Remote {
  // People paste passwords unescaped, so one runs to the last "@", unless what follows the colon is a port.
  const [, scheme, username = '', password = '', rest] =
    /^([a-z+]+:\/\/)([^/:]*):(?!\d+\/)(.*)@(.*)$/is.exec(given) ??
    /^(https?:\/\/)([^/]*)()@(.*)$/is.exec(given) ??
    []
  if (!scheme) return { url: given }
  if (!/^http/i.test(scheme)) return { url: `${scheme}${username}@${rest}` }
  return { url: scheme + rest, credentials: { username: unescape(username), password: unescape(password) } }
}

/** The host's name for the repository: the URL's path. A local one is named after its folder. */
export function remoteName({ url }: Remote): string {
  const path = url.replace(/^[a-z\d+.-]+:\/\/[^/]*|^[^/:]+:/i, '').replace(/^\/+|\/?(\.git)?\/*$/g, '')
  return unescape(/^file:/i.test(url) ? path.split('/').at(-1)! : path)
}

export interface FetchOptions {
  /** Further refs to fetch, besides branches and tags, as prefixes. */
  commitRefs: string[]
  excludeRefs: string[]
  silenceSeconds: number
  signal?: AbortSignal
}

/** Credentials pass through the environment, as process arguments are public, and bypass any helper that stores them. */
function overNetwork(
  { url, credentials }: Remote,
  network: FetchOptions,
): { flags: string[]; call: GitCall } {
  if (!credentials) return { flags: [], call: { network } }
  const helper = `!f() { printf 'username=%s\\npassword=%s\\n' "$URL_USERNAME" "$URL_PASSWORD"; }; f`
  return {
    flags: ['-c', 'credential.helper=', '-c', `credential.${new URL(url).origin}.helper=${helper}`],
    call: { network, env: { URL_USERNAME: credentials.username, URL_PASSWORD: credentials.password } },
  }
}

/** The refs that a clone would have. */
export async function listRemote(remote: Remote, fetchOptions: FetchOptions): Promise<Refs> {
  const { flags, call } = overNetwork(remote, fetchOptions)
  const prefixes = ['refs/heads/', 'refs/tags/', ...fetchOptions.commitRefs]
  const excluded = refExcluder(fetchOptions.excludeRefs)
  const refs: Refs = { revs: new Map(), aliases: new Map(), head: null }
  for (const line of await gitLines([...flags, 'ls-remote', '--symref', '--', remote.url], call)) {
    const [value, ref] = nameText(line).split('\t') as [string, string]
    if (value.startsWith('ref: ')) refs.head = ref === 'HEAD' ? value.slice(5) : refs.head
    else if (prefixes.some((prefix) => ref.startsWith(prefix)) && !ref.endsWith('^{}') && !excluded(ref))
      refs.revs.set(ref, value)
  }
  return { ...refs, head: refs.head && refs.revs.has(refs.head) ? refs.head : null }
}

const clonePrefix = 'revtap-clone-'

/** Clones bare into a temporary folder, runs `work` on it, and deletes it. */
export async function withClone<T>(
  remote: Remote,
  options: FetchOptions & { blobs: boolean; mailmap: boolean },
  work: (repo: Repository) => Promise<T>,
): Promise<T> {
  const { flags, call } = overNetwork(remote, options)
  const folder = await mkdtemp(join(tmpdir(), clonePrefix))
  const gitDir = join(folder, 'repo.git')
  const clone = [
    ...['clone', '--bare', '--progress', '--template=', ...(options.blobs ? [] : ['--filter=blob:none'])],
    ...options.commitRefs.map((prefix) => `--config=remote.origin.fetch=+${prefix}*:${prefix}*`),
  ]
  try {
    return await withLock(join(folder, 'lock'), async () => {
      await gitLines([...flags, ...clone, '--origin=origin', '--', remote.url, gitDir], call)
      if (options.mailmap && !options.blobs) {
        // Asking for the one blob that is wanted makes git fetch it.
        await gitLines([...flags, `--git-dir=${gitDir}`, 'cat-file', '--batch-check'], {
          ...call,
          input: ['HEAD:.mailmap'],
        })
      }
      return work(await Repository.open(gitDir))
    })
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 })
  }
}

/** Deletes the clones of backfills that were killed. */
export async function removeAbandonedClones(): Promise<void> {
  for (const name of (await readdir(tmpdir())).filter((name) => name.startsWith(clonePrefix))) {
    const folder = join(tmpdir(), name)
    // A clone that has begun has its lock, so a free lock beside one means that its owner is gone.
    const begun = await lstat(join(folder, 'repo.git')).catch(() => undefined)
    if (!begun || (await lstat(folder)).uid !== process.getuid?.()) continue
    const lock = await tryLock(join(folder, 'lock')).catch(() => undefined)
    if (lock) await rm(folder, { recursive: true, force: true }).finally(() => lock.release())
  }
}
