// The follows of this data folder, as both the command line and the server's routes read and change them.
import { mkdir, rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import { dataFolder } from '../runtime/disk/data-folder.ts'
import { withLock } from '../runtime/disk/lock.ts'
import { HttpError } from '../runtime/errors.ts'
import { readLine } from '../runtime/http/client.ts'
import type { Settings } from '../runtime/settings.ts'
import { isStale } from '../schemas/follows.ts'
import { type AddOptions, plainUrl, settingsFor } from './add.ts'
import { type Follow, FollowFolder, reasons, type State } from './folder.ts'
import { kinds } from './forges/kinds.ts'
import { causeOf, waitOf } from './report.ts'

interface LocalFollow {
  folder: FollowFolder
  follow: Follow
}

export async function readAll(settings: Settings): Promise<LocalFollow[]> {
  const read = async (folder: FollowFolder) => {
    const follow = await folder.settings.read()
    return follow ? [{ folder, follow }] : []
  }
  return (await Promise.all(FollowFolder.all(settings).map(read))).flat()
}

export const stateOf = async (folder: FollowFolder): Promise<State> =>
  (await folder.state.read()) ?? { repos: {} }
const timeText = (time: number | undefined) => (time ? new Date(time).toISOString() : null)

export const isCalled = ({ name, url }: Pick<Follow, 'name' | 'url'>, given: string) =>
  name.toLowerCase() === given.toLowerCase() || (given.includes('://') && url === plainUrl(given))

export const unknown = (name: string) =>
  new HttpError(404, `no follow is named ${JSON.stringify(name)}: see \`revtap follow list\``)

export async function findFollow(settings: Settings, name: string): Promise<LocalFollow> {
  const found = (await readAll(settings)).find(({ follow }) => isCalled(follow, name))
  if (!found) throw unknown(name)
  return found
}

/**
 * Tries the settings, has `tell` pass them to the server, and only then saves them. Returns the follow, whether it is
 * new, and the address for its webhook if its kind has one.
 */
export async function putFollow(
  settings: Settings,
  options: AddOptions,
  tell: (follow: Follow) => Promise<unknown>,
) {
  const all = (await readAll(settings)).map(({ follow }) => follow)
  const follow = await settingsFor(options, all, settings)
  await tell(follow)
  const folder = FollowFolder.named(settings, follow.name)
  await mkdir(dirname(folder.path), { recursive: true, mode: 0o700 })
  await folder.create()
  await folder.settings.write(follow)

  const server = (await readLine(dataFolder(settings).collectorAddress))?.split('#')[0]
  const base = server ? (settings.publicUrl ?? server).replace(/\/+$/, '') : 'http://HOST:PORT'
  return {
    follow,
    isNew: !all.some(({ id }) => id === follow.id),
    hasServer: Boolean(server),
    webhook: kinds[follow.kind].webhook && `${base}/webhooks/${encodeURIComponent(follow.name)}`,
  }
}

/** Whatever runs the follow stops once its settings are gone, and then lets go of the lock. */
export async function deleteFolder(folder: FollowFolder): Promise<void> {
  await rm(folder.settingsPath)
  await withLock(folder.lock, () => rm(folder.path, { recursive: true, force: true, maxRetries: 5 }))
}

export async function healthOf({ folder, follow }: LocalFollow) {
  const state = await stateOf(folder)
  const repos = Object.values(state.repos)
  const followed = repos.filter(({ left }) => !left)
  const isOld = (good: number | undefined, since: number) =>
    isStale({ good: good ?? null, since, cause: null }, follow.every)
  const ofRepos = repos.flatMap((repo) => {
    const cause = causeOf(repo, state)
    return cause ? `${repo.name}: ${cause}` : []
  })
  return {
    repositories: followed.length,
    left_out: repos.length - followed.length,
    last_good_round: timeText(state.good),
    stale: isOld(state.good, follow.added) || followed.some(({ good, since }) => isOld(good, since)),
    failing: [state.cause ?? waitOf(state) ?? [], ofRepos].flat(),
  }
}

export async function listRepositories(settings: Settings, name: string) {
  const state = await stateOf((await findFollow(settings, name)).folder)
  return Object.values(state.repos)
    .map((repo) => ({
      repo: repo.name,
      checked: timeText(repo.good),
      failing: causeOf(repo, state) ?? null,
      left_out: repo.left ? reasons[repo.left] : null,
    }))
    .sort((a, b) => a.repo.localeCompare(b.repo))
}
