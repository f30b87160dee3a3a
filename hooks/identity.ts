// Decides under which key a repository's rows are stored. Two repositories never share a name.
import pMap from 'p-map'
import { call, type Connection } from '../runtime/client.ts'
import { errorMessage } from '../runtime/errors.ts'
import type { Detail } from '../schemas/events.ts'
import { nameFault } from '../schemas/repo-key.ts'
import type { Lookup, Missing } from '../schemas/stored.ts'
import { Repository } from './git/repository.ts'
import { walk } from './git/walk.ts'
import { type Ledger, readLedger } from './ledger.ts'
import type { OnFailure, Source } from './sources.ts'

export interface Opened extends Source {
  repo: Repository
  ledger: Ledger | undefined
}

/** Opens the sources, and leaves out those that cannot be opened or would get one name. */
export async function openSources(sources: Source[], onFailure: OnFailure): Promise<Opened[]> {
  const byName = new Map<string, Opened[]>()
  const open = async (source: Source) => {
    const repo = await Repository.open(source.path)
    const ledger = await readLedger(repo.gitDir)
    const name = source.named ? source.name : (ledger?.name ?? source.name)
    if (nameFault(name)) throw new Error(`its name is not valid (${nameFault(name)}): give one with --name`)
    return { ...source, name, repo, ledger }
  }
  const opened = await pMap(
    sources,
    (source) => open(source).catch((error: unknown) => onFailure(source.path, errorMessage(error))),
    {
      concurrency: 4,
    },
  )
  for (const source of opened) {
    if (!source) continue
    const group = source.ledger ? `key ${source.ledger.key}` : `name ${source.name}`
    const others = byName.get(group) ?? []
    // A work tree and its linked work trees are one repository.
    if (!others.some((other) => other.repo.gitDir === source.repo.gitDir))
      byName.set(group, [...others, source])
  }
  return [...byName.values()].flatMap((group) => {
    if (group.length === 1) return group
    for (const { path, name } of group) {
      onFailure(
        path,
        `${group.length} repositories would be named ${JSON.stringify(name)}: give each its own with --name`,
      )
    }
    return []
  })
}

/** Asks what is stored for a source, and refuses one that is not the repository stored under its name. */
export async function identify(api: Connection, source: Opened, tips: string[]): Promise<Lookup> {
  const { repo, ledger, name } = source
  const lookup = await call<Lookup>(api, 'GET', '/v1/repos/lookup', { query: { name, key: ledger?.key } })
  const { key, stored } = lookup
  if (ledger) {
    const current = stored?.name ?? ledger.name
    if (source.named && name !== current)
      throw new Error(`its hook already reports it as ${JSON.stringify(current)}`)
    if (stored?.hooked) return lookup
  }
  if (!stored?.holdsCommits) return lookup
  for await (const commits of walk(repo, { tips, known: [] })) {
    if ((await askMissing(api, key, 'shallow', commits)).held > 0) return lookup
  }
  throw new Error(
    `it has no commit in common with what is stored as ${JSON.stringify(name)}: give it another name with --name`,
  )
}

export const askMissing = (api: Connection, key: string, detail: Detail, commits: string[]) =>
  call<Missing>(api, 'POST', '/v1/repos/missing', { body: { key, detail, commits } })

/** Waits until the API's answers cover all that the collector has accepted so far. */
export async function catchUp(api: Connection): Promise<void> {
  await call(api, 'POST', '/v1/status/wait')
}
