// Turns what `follow add` was given into a follow's settings, and tries them before they are saved.
import { createPrivateKey, randomBytes } from 'node:crypto'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { basename, extname, join } from 'node:path'
import type { Listed } from '../hooks/backfill/list.ts'
import { changeRules } from '../hooks/exclusions/policy-change.ts'
import { isUrl, listRemoteLines, parseRemote, remoteName } from '../hooks/git/remote.ts'
import { UsageError } from '../runtime/errors.ts'
import { isLoopback } from '../runtime/http/proxy.ts'
import type { Settings } from '../runtime/settings.ts'
import { nextStamp } from '../runtime/stamp.ts'
import type { ForgeKind } from '../schemas/follows.ts'
import { nameFault } from '../schemas/repo-key.ts'
import { remoteOf, writeTrusted } from './access.ts'
import type { Follow } from './folder.ts'
import { ForgeClient, Refused } from './forges/client.ts'
import type { Place } from './forges/forge.ts'
import { kinds } from './forges/kinds.ts'
import { patternsFor } from './selection.ts'

export interface AddOptions {
  url?: string
  list?: { file: string; listed: Listed[] }
  name?: string
  kind?: ForgeKind
  /** The text of the token's file, or false to forget the token. */
  token?: string | false
  appId?: string
  every?: number
  lineStats?: boolean
  causes?: boolean
  excludeRepo?: string[]
  excludeRef?: string[]
  includeRepo?: string[]
  includeRef?: string[]
  /** False lifts all earlier exclusions. */
  exclude?: boolean
}

const knownHosts: Partial<Record<string, ForgeKind>> = {
  'github.com': 'github',
  'gitlab.com': 'gitlab',
  'gitea.com': 'gitea',
  'codeberg.org': 'gitea',
}

/** An address as people copy it from a browser, in the one form that a follow keeps. */
export function plainUrl(given: string): string {
  const text = given.trim()
  if (parseRemote(text).url !== text)
    throw new UsageError('the URL must hold no password: give that with --token-file')
  const url = URL.parse(isUrl(text) ? text : `https://${text}`)
  if (!url || !/^https?:$/.test(url.protocol)) {
    if (isUrl(text) && !text.startsWith('-')) return text
    throw new UsageError(`${JSON.stringify(given)} is not a URL`)
  }
  const path = url.pathname
    .replace(/\/-\/.*|\/+$/g, '')
    .replace(/^\/(?:orgs\/([^/]+).*|groups\/(.+))/, '/$1$2')
  return (
    url.origin.replace('//www.github.com', '//github.com') +
    (url.pathname.endsWith('.git') ? url.pathname : path)
  )
}

/** What is not given stays as it is in the `earlier` settings, so that a new token lifts no exclusion. */
export async function settingsFor(options: AddOptions, all: Follow[], settings: Settings): Promise<Follow> {
  const url = options.list ? '' : plainUrl(options.url!)
  const listName = options.list && (options.name ?? basename(options.list.file, extname(options.list.file)))
  const earlier = all.find(
    (other) => other.url.toLowerCase() === url.toLowerCase() && (!listName || other.name === listName),
  )
  const kind = options.kind ?? earlier?.kind ?? kindOf(url)
  if (earlier && (kind !== earlier.kind || (options.name ?? earlier.name) !== earlier.name))
    throw new UsageError(
      `it is followed as "${earlier.name}", of the kind ${earlier.kind}: remove that first`,
    )

  const token =
    options.token === undefined ? earlier?.token : options.token === false ? undefined : options.token.trim()
  const appId = options.appId ?? (token?.includes('PRIVATE KEY') ? earlier?.appId : undefined)
  const places = kind === 'git' ? [listOf(url, options)] : placesOf(url, kind, options)
  checkToken({ ...places[0]!, token, appId }, kind)
  const rules = changeRules(
    { excludeRepos: [], excludeRefs: [], ...earlier, sendMailmap: true },
    {
      excludeRepos: options.excludeRepo ?? [],
      excludeRefs: options.excludeRef ?? [],
      includeRepos: options.includeRepo ?? [],
      includeRefs: options.includeRef ?? [],
      liftAll: options.exclude === false,
    },
  )
  const unknown = [
    ...(options.includeRepo ?? []).filter((pattern) => !earlier?.excludeRepos.includes(pattern)),
    ...(options.includeRef ?? []).filter((pattern) => !earlier?.excludeRefs.includes(pattern)),
  ]
  if (unknown.length > 0) throw new UsageError(`no exclusion has the pattern ${JSON.stringify(unknown[0])}`)

  const follow = await firstThatAnswers(
    settings,
    places.map((place) => ({
      ...{ ...place, url, kind, token, appId },
      id: earlier?.id ?? randomBytes(16).toString('hex'),
      name: earlier?.name ?? options.name ?? listName ?? (place.owner || place.repos![0]!.name),
      added: earlier?.added ?? Date.now(),
      changed: nextStamp(earlier?.changed ?? 0),
      secret: earlier?.secret ?? randomBytes(32).toString('hex'),
      every: options.every ?? earlier?.every ?? 300_000,
      lineStats: options.lineStats ?? earlier?.lineStats ?? settings.lineStats,
      causes: options.causes ?? earlier?.causes ?? settings.causes,
      excludeRepos: rules.excludeRepos,
      excludeRefs: rules.excludeRefs,
    })),
  )
  const fault = nameFault(follow.name) ?? (encodeURIComponent(follow.name).length > 80 && 'it is too long')
  if (fault) throw new UsageError(`the follow's name is not valid (${fault}): give one with --name`)
  const namesake = all.find(
    (other) => other !== earlier && other.name.toLowerCase() === follow.name.toLowerCase(),
  )
  if (namesake)
    throw new UsageError(
      `"${follow.name}" is the follow of ${namesake.url || 'a list'}: give this one another name with --name`,
    )
  return follow
}

function kindOf(url: string): ForgeKind {
  if (!/^https?:/.test(url) || url.endsWith('.git')) return 'git'
  const { hostname } = new URL(url)
  const kind = knownHosts[hostname] ?? (hostname.endsWith('.ghe.com') ? 'github' : undefined)
  if (!kind) throw new UsageError(`say what ${hostname} is with --kind github, gitlab, gitea or git`)
  return kind
}

function listOf(url: string, { list }: AddOptions): Place {
  const repos = (list?.listed ?? [{ source: url }]).map(({ source, name }) => {
    if (!isUrl(source)) throw new UsageError(`${JSON.stringify(source)} is not a URL`)
    const url = plainUrl(source)
    return { url, name: name ?? remoteName({ url }) }
  })
  const unique = [...new Map(repos.map((repo) => [repo.url, repo])).values()]
  const names = new Set<string>()
  for (const { url, name } of unique) {
    if (nameFault(name) || names.has(name))
      throw new UsageError(`${url} needs a name of its own: give it in a list`)
    names.add(name)
  }
  return { base: '', owner: '', repos: unique }
}

/** A GitLab may be served under a path, and its groups have paths too, so there each split of the URL is possible. */
function placesOf(url: string, kind: ForgeKind, { list }: AddOptions): Place[] {
  if (list) throw new UsageError('--from-list is for the kind git')
  const { origin = '', pathname = '' } = /^https?:/.test(url) ? new URL(url) : {}
  const parts = pathname.split('/').filter(Boolean)
  if (parts.length === 0 || (kind === 'github' && parts.length > 1))
    throw new UsageError(
      'give the address of an organisation, a group or a user. For one repository, use --kind git',
    )
  return (kind === 'gitlab' ? [...parts.keys()] : [parts.length - 1]).map((split) => ({
    base: [origin, ...parts.slice(0, split)].join('/'),
    owner: decodeURI(parts.slice(split).join('/')),
  }))
}

function checkToken({ token, appId, base, repos }: Place, kind: ForgeKind): void {
  if (appId) {
    if (kind !== 'github') throw new UsageError('--app-id is for the kind github')
    try {
      createPrivateKey(token ?? '')
    } catch {
      throw new UsageError("with --app-id, --token-file must name the App's private key, as GitHub gave it")
    }
  } else if (token?.includes('PRIVATE KEY'))
    throw new UsageError("the token's file holds a private key: give its App with --app-id")
  else if (token !== undefined && !/^[!-~]+$/.test(token))
    throw new UsageError("the token's file must hold the token and nothing else")
  if (token === undefined) return

  const urls = (repos?.map(({ url }) => url) ?? [base]).map((url) =>
    /^https?:/.test(url) ? new URL(url) : undefined,
  )
  if (urls.some((url) => !url || url.origin !== urls[0]!.origin))
    throw new UsageError(
      'a token is for one origin, so every URL must have the same http:// or https:// host',
    )
  if (urls[0]!.protocol === 'http:' && !isLoopback(urls[0]!))
    throw new UsageError('a token goes over plain HTTP only to loopback: give an https:// URL')
}

/** Reads the first page of the listing, so that a wrong address or token is found now. A rate limit proves both right. */
async function firstThatAnswers(settings: Settings, follows: Follow[]): Promise<Follow> {
  const folder = await mkdtemp(join(tmpdir(), 'revtap-follow-'))
  const limited = new Error('a rate limit')
  const onLimit = () => {
    throw limited
  }
  let first: unknown
  try {
    const caFile = await writeTrusted(settings, folder)
    for (const follow of follows) {
      const signal = AbortSignal.timeout(60_000)
      const forge = kinds[follow.kind].open(follow, new ForgeClient({ caFile, signal, onLimit }))
      try {
        await forge.list().next()
        if (follow.kind === 'git' && follow.url && patternsFor(follow, follow.repos![0]!.name).length === 0) {
          const options = { commitRefs: [], excludeRefs: [], silenceSeconds: settings.cloneSeconds }
          await listRemoteLines(await remoteOf(follow.url, await forge.login(), caFile), options)
        }
        return follow
      } catch (error) {
        if (error === limited) return follow
        if (!(error instanceof Refused) || error.status === 401) throw error
        first ??= error
      }
    }
    const { status, message } = first as Refused
    const advice = ': check the address and --kind, and give a token that may read it'
    throw new Error(message + (status === 404 ? advice : ''))
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}
