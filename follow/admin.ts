// What the `follow` commands do. A follow belongs to the data folder that it was added in, so they send its token nowhere.
import { existsSync } from 'node:fs'
import { switchToUser, userFor } from '../hooks/hosts/owner.ts'
import { errorMessage, HttpError, UsageError } from '../runtime/errors.ts'
import { call, connect, isTransient } from '../runtime/http/client.ts'
import type { Settings } from '../runtime/settings.ts'
import { everyText } from '../schemas/follows.ts'
import type { AddOptions } from './add.ts'
import './follower.ts' // It is loaded now, while this may still be root.
import { deleteFolder, healthOf, isCalled, putFollow, readAll, stateOf, unknown } from './local.ts'
import { recordOf, tellServer, waitOf } from './report.ts'
import { syncNow } from './worker.ts'

export { listenForWebhooks } from './listen.ts'
export { listRepositories } from './local.ts'
export { runFollows } from './worker.ts'

interface Report {
  notice(text: string): void
  onFailure(subject: string, cause: unknown): void
}

/** Under sudo, the server's own user must be able to read and change all that a command writes. */
export async function actAsOwner({ dataDir }: Settings): Promise<void> {
  if (existsSync(dataDir)) switchToUser(await userFor([dataDir]))
}

export async function addFollow(settings: Settings, options: AddOptions, report: Report) {
  const api = await connect(settings, 'api')
  return putFollow(settings, options, (follow) =>
    tellServer(api, follow).catch((error: unknown) => {
      if (!isTransient(error)) throw error
      report.notice(`the server will hear of it with its first round: ${errorMessage(error)}`)
    }),
  )
}

interface Listed {
  id: string
  name: string
  url: string
  every: number
}

/** Those of other machines, which only an admin may list. */
async function askServer(settings: Settings): Promise<Listed[]> {
  return (await call<{ rows: Listed[] }>(await connect(settings, 'api'), 'GET', '/v1/follows')).rows
}

export async function listFollows(settings: Settings, report: Report): Promise<object[]> {
  const own = await Promise.all(
    (await readAll(settings)).map(async ({ folder, follow }) => ({
      ...{ id: follow.id, ...recordOf(follow), changed: undefined },
      ...(await healthOf({ folder, follow })),
      exclusions: [...follow.excludeRepos, ...follow.excludeRefs.map((pattern) => `ref ${pattern}`)],
    })),
  )
  const others = await askServer(settings).catch((error: unknown) => {
    if (!(error instanceof HttpError && error.status === 403))
      report.notice(`the follows of other machines are not listed: ${errorMessage(error)}`)
    return []
  })
  return [...own, ...others.filter((other) => !own.some(({ id }) => id === other.id))].map(
    ({ id, ...row }) => ({
      ...row,
      every: everyText(row.every),
    }),
  )
}

/** Returns once the collector has what a round found in each. It reports what fails. */
export async function syncFollows(settings: Settings, names: string[], signal: AbortSignal, report: Report) {
  const all = await readAll(settings)
  const missing = names.find((name) => !all.some(({ follow }) => isCalled(follow, name)))
  if (missing !== undefined) throw unknown(missing)
  if (all.length === 0)
    throw new UsageError(`nothing is followed in ${settings.dataDir}: run \`revtap follow add\``)
  await call(await connect(settings, 'api'), 'GET', '/healthz') // fails at once if the server is down

  const chosen = all.filter(
    ({ follow }) => names.length === 0 || names.some((name) => isCalled(follow, name)),
  )
  const said = new Set<string>()
  const sayOnce = (text: string) => void (said.has(text) || (said.add(text), report.notice(text)))
  // A failure is reported at the end, from the state.
  const logger = { info: sayOnce, warn: sayOnce, error() {} }
  await Promise.all(
    chosen.map(async ({ folder, follow }) => {
      await syncNow(
        folder,
        { settings, signal, logger, connect: (role) => connect(settings, role) },
        async () => {
          const wait = waitOf(await stateOf(folder))
          if (wait) sayOnce(`${follow.name}: ${wait}`)
        },
      )
      const { cause, repos } = await stateOf(folder)
      for (const failed of cause ? [{ name: follow.name, cause }] : Object.values(repos))
        if (failed.cause) report.onFailure(failed.name, failed.cause)
    }),
  )
}

/** Returns the follow's name, and whether its folder was on this machine. */
export async function removeFollow(
  settings: Settings,
  name: string,
): Promise<{ name: string; wasHere: boolean }> {
  const own = (await readAll(settings)).find(({ follow }) => isCalled(follow, name))
  const found = own ? [own.follow] : (await askServer(settings)).filter((follow) => isCalled(follow, name))
  if (found.length === 0) throw unknown(name)
  if (own) await deleteFolder(own.folder)
  try {
    for (const { id } of found) await call(await connect(settings, 'api'), 'DELETE', `/v1/follows/${id}`)
  } catch (cause) {
    const remedy =
      'its token and mirrors are deleted, and `status` fails until an admin runs this command again'
    if (!(cause instanceof HttpError && cause.status === 404))
      throw own ? new Error(`${errorMessage(cause)}\n${remedy}`, { cause }) : cause
  }
  return { name: found[0]!.name, wasHere: Boolean(own) }
}
