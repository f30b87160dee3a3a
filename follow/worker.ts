// Runs the follows of a data folder: as the role `follow`, as `follow worker`, or for one round as `follow sync`.
// One process at a time runs a follow. The others leave it a request, or wait to take over.
import { randomUUID } from 'node:crypto'
import { existsSync, watch } from 'node:fs'
import { readdir, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import pTimeout from 'p-timeout'
import { readSmallFile } from '../runtime/disk/files.ts'
import { tryLock } from '../runtime/disk/lock.ts'
import { startJob } from '../runtime/tasks/job.ts'
import { share } from '../runtime/tasks/share.ts'
import { waitUntil } from '../runtime/tasks/wait.ts'
import { parseJson } from '../runtime/text/parse.ts'
import { FollowFolder } from './folder.ts'
import type { Follower, FollowerParts } from './follower.ts'
import type { Hint } from './forges/forge.ts'

/** Runs every follow, also those that are added later, until `signal` aborts. */
export async function runFollows(parts: FollowerParts): Promise<void> {
  const { settings, signal, logger } = parts
  const running = new Map<string, Promise<unknown>>()
  async function keepRunning(folder: FollowFolder) {
    const onFailure = (cause: string) => logger.warn(`${folder.path}: ${cause}`)
    const removed = new AbortController()
    const run = async () => {
      const hasRun = await withFollower(folder, parts, (follower, every, signal) =>
        serve(folder, follower, every, signal),
      )
      if (!folder.version()) removed.abort()
      return hasRun ? 0 : 2000
    }
    await startJob(run, { interval: 5000, signal: AbortSignal.any([signal, removed.signal]), onFailure })
      .ended
    running.delete(folder.path)
  }
  const look = async () => {
    for (const folder of FollowFolder.all(settings))
      if (!running.has(folder.path)) running.set(folder.path, keepRunning(folder))
  }
  await startJob(look, { interval: 1000, signal, onFailure: (cause) => logger.warn(cause) }).ended
  await Promise.all(running.values())
}

/** Does `work` unless another process runs the follow. Its signal also aborts when the settings change. */
async function withFollower(
  folder: FollowFolder,
  parts: FollowerParts,
  work: (follower: Follower, every: number, signal: AbortSignal) => Promise<void>,
): Promise<boolean> {
  const lock = folder.version() && (await tryLock(folder.lock))
  if (!lock) return false
  const [version, ended] = [folder.version(), new AbortController()]
  const watching = setInterval(
    () => folder.version() !== version && ended.abort(new Error('its settings changed')),
    250,
  )
  try {
    const signal = AbortSignal.any([parts.signal, ended.signal])
    const [follow, { Follower }] = [await folder.settings.read(), await import('./follower.ts')]
    if (follow) await work(await Follower.open(folder, follow, { ...parts, signal }), follow.every, signal)
    return !ended.signal.aborted
  } finally {
    clearInterval(watching)
    await lock.release()
  }
}

async function serve(
  folder: FollowFolder,
  follower: Follower,
  every: number,
  signal: AbortSignal,
): Promise<void> {
  const underWay = new Set<Promise<unknown>>()
  const start = (work: Promise<unknown>) => {
    const ended = work.catch(() => {}).finally(() => underWay.delete(ended))
    underWay.add(ended)
    return ended
  }
  async function round() {
    const started = performance.now()
    // A round that outlasts its turn goes on beside the next, and the server hears meanwhile how far it is.
    await pTimeout(start(follower.round()), {
      milliseconds: every,
      signal,
      fallback: () => void start(follower.report()),
    })
    return Math.max(every - (performance.now() - started), 0)
  }

  /** The requests for a round that have been taken, and whose files are still there. */
  let syncing = new Set<string>()
  async function takeRequests() {
    const names = await readdir(folder.requests)
    syncing = new Set(names.filter((name) => syncing.has(name)))
    for (const name of names) {
      const path = join(folder.requests, name)
      if (name.endsWith('.webhook')) {
        const hint = parseJson((await readSmallFile(path)) ?? '') as Hint | undefined
        await rm(path, { force: true })
        void start(follower.hear(hint ?? {}))
      } else if (name.endsWith('.sync') && !syncing.has(name)) {
        syncing.add(name)
        const answer = () => (signal.aborted ? undefined : rm(path, { force: true }))
        void start(follower.round(true).then(answer))
      }
    }
  }
  const rounds = startJob(round, { interval: every, signal })
  const requests = startJob(takeRequests, { interval: 1000, signal })
  const watcher = watch(folder.requests, requests.wake).on('error', requests.wake)
  await Promise.all([rounds.ended, requests.ended])
  watcher.close()
  await Promise.all(underWay)
}

/** Returns once a round that began after the call has ended, in this process or in the one that runs the follow. */
export async function syncNow(
  folder: FollowFolder,
  parts: FollowerParts,
  onWait: () => Promise<void>,
): Promise<void> {
  const request = join(folder.requests, `${randomUUID()}.sync`)
  let isAsked = false
  // The other process may end meanwhile. Trying its lock starts a program, so that is done only once a second.
  const runHere = share(async () => {
    if (await withFollower(folder, parts, (follower) => follower.round(true))) return true
    if (!isAsked) await writeFile(request, '')
    isAsked = true
    await onWait()
  }, 1000)
  async function hasSynced() {
    if (!folder.version()) throw new Error('it was removed meanwhile')
    return (isAsked && !existsSync(request)) || runHere()
  }
  await waitUntil(hasSynced, parts.signal).finally(() => rm(request, { force: true }))
  parts.signal.throwIfAborted()
}
