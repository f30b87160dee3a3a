// Chooses the hook's folder and its settings. This runs before root becomes the repositories' owner.
import { createReadStream, existsSync, statSync } from 'node:fs'
import { chown, mkdir, open, readFile, symlink } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import type { Address, HookFolder, HookSettings } from '../../hooks/spool/hook-folder.ts'
import type { User } from '../../hooks/hosts/owner.ts'
import { call, connect, type Connection, readLine } from '../../runtime/client.ts'
import { dataFolder } from '../../runtime/data-folder.ts'
import { HttpError, UsageError } from '../../runtime/errors.ts'
import { writeDurably } from '../../runtime/files.ts'
import { type Settings, variableName } from '../../runtime/settings.ts'
import { TokenFile, type TokenInfo } from '../../runtime/tokens.ts'
import { eventId } from '../../schemas/ids.ts'
import { tokenAdmin } from '../token.ts'
import { defaultFolder, type Hooks } from './targets.ts'

export interface FolderOptions {
  excludeRepo?: string[]
  excludeRef?: string[]
  /** False forgets the patterns of earlier installs. */
  exclude: boolean
  spoolOnly?: boolean
}

/** Who needs the folder: the user that the worker runs as, if that is another, and a group that pushes. */
export interface Users {
  user: User | undefined
  pushers: number | undefined
}

/** The data folder is private, so for other users root puts the hook's folder here, and links to it. */
const commonPlace = '/var/lib/revtap-hook'

export function chooseFolder(hooks: Hooks, settings: Settings, { user, pushers }: Users): HookFolder {
  const usual = defaultFolder(hooks, settings)
  const others = [...(user ? [user] : []), ...(pushers === undefined ? [] : [hooks.memberOf(pushers)])]
  const willBePrivate = !settings.hookDir && !existsSync(settings.dataDir)
  const owner = statSync(usual.path, { throwIfNoEntry: false })?.uid
  const isAnothers = owner !== undefined && owner !== (user?.uid ?? process.getuid?.())
  const isEmpty = !existsSync(join(usual.path, 'settings.json'))
  const reached = others.every((other) => !willBePrivate && hooks.mayUse(other, dirname(usual.path)))
  if (reached && (!isAnothers || isEmpty)) return usual
  if (settings.hookDir || owner !== undefined || process.getuid?.() !== 0) {
    const cause = reached ? "serves another user's repositories" : 'is out of reach of those who push'
    throw new UsageError(`the hook's folder ${usual.path} ${cause}: give another with --hook-dir`)
  }
  return new hooks.HookFolder(
    existsSync(commonPlace) ? `${commonPlace}-${eventId(settings.dataDir).slice(0, 8)}` : commonPlace,
  )
}

/** What an earlier install set stands, unless it is given anew: a rerun must not send what was left out. */
export function extractionSettings(
  settings: Settings,
  options: FolderOptions,
  was: HookSettings | undefined,
) {
  const kept = <Name extends 'commitRefs' | 'lineStats' | 'sendMailmap'>(name: Name) =>
    was && !process.env[variableName(name)] ? was[name] : settings[name]
  const added = (earlier: string[] = [], given: string[] = []) => [
    ...new Set([...(options.exclude ? earlier : []), ...given]),
  ]
  return {
    commitRefs: kept('commitRefs'),
    lineStats: kept('lineStats'),
    sendMailmap: kept('sendMailmap'),
    excludeRepos: added(was?.excludeRepos, options.excludeRepo),
    excludeRefs: added(was?.excludeRefs, options.excludeRef),
  }
}

/** Does what needs this user's rights, and returns what finishes the folder as its owner. */
export async function prepareFolder(
  hooks: Hooks,
  settings: Settings,
  folder: HookFolder,
  { user, pushers, bundle, ...options }: Users & FolderOptions & { bundle: URL },
): Promise<() => Promise<void>> {
  const data = dataFolder(settings)
  const was = await folder.settingsFile.read()
  if (!settings.hookDir) await mkdir(settings.dataDir, { recursive: true, mode: 0o700 })

  async function addressOf(given: string | undefined, addressFile: string): Promise<Address> {
    if (!given && (!user || hooks.mayUse(user, settings.dataDir))) return { addressFile }
    const url = given ?? (await readLine(addressFile))
    if (!url) throw new UsageError('start `revtap serve` first, or set REVTAP_URL and REVTAP_TOKEN')
    return { url }
  }
  // On a git server that has no data folder, a later install needs no variables.
  const keepsServer = was && !settings.url && 'url' in was.collector && !existsSync(data.tokens)
  const remote = settings.url ? await connect(settings, 'collector') : undefined
  const server = keepsServer
    ? { ...was, token: await ingestToken(settings, await folder.connection(), was.token) }
    : {
        collector: await addressOf(settings.url, data.collectorAddress),
        api: await addressOf(settings.apiUrl ?? settings.url, data.apiAddress),
        token: await ingestToken(settings, remote, was?.token),
        caFile: settings.caFile,
        proxy: remote?.proxy,
      }

  if (!was) {
    await mkdir(folder.path, { recursive: true })
    if (user) await chown(folder.path, user.uid, user.groups[0]!)
    if (!existsSync(data.hook)) await symlink(folder.path, data.hook)
  }
  // A Node below root's home is out of the worker's reach, so the folder gets a copy.
  const spoolOnly = options.spoolOnly ?? was?.node === null
  const hidden =
    !spoolOnly && user && !hooks.mayUse(user, process.execPath) ? await open(process.execPath) : undefined
  const node = spoolOnly ? null : hidden ? join(folder.path, 'node') : process.execPath
  const program = await readFile(bundle)
  return async () => {
    if (hidden) await writeDurably(node!, await buffer(createReadStream('', { fd: hidden })), 0o755)
    const extraction = extractionSettings(settings, options, was)
    await folder.setUp({ ...server, ...extraction, node, pushers: pushers ?? was?.pushers }, program)
  }
}

/** The hook never stores an admin token. It keeps an ingest token that it was given or has, or else gets a new one. */
async function ingestToken(settings: Settings, remote: Connection | undefined, current: string | undefined) {
  const roleOf = async (token: string) => {
    if (!remote) return (await new TokenFile(dataFolder(settings).tokens).find(token))?.role
    try {
      return (await call<TokenInfo>({ ...remote, token }, 'GET', '/v1/tokens/self')).role
    } catch (error) {
      if (error instanceof HttpError && error.status === 401) return undefined
      throw error
    }
  }
  if (settings.token) {
    const role = await roleOf(settings.token)
    if (role === 'ingest') return settings.token
    if (!role) throw new Error('REVTAP_TOKEN is unknown to the collector, or was revoked')
    if (role === 'read')
      throw new UsageError('REVTAP_TOKEN is a read token, and the hook needs an ingest or admin token')
  }
  if (current && (await roleOf(current)) === 'ingest') return current
  return (await tokenAdmin({ ...settings, url: remote?.url })).create('ingest')
}
