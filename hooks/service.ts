// The worker's life: one per folder, either started by a launcher until the spool is quiet, or run as a service.
import { closeSync } from 'node:fs'
import { errorMessage } from '../runtime/errors.ts'
import { type Lock, tryLock } from '../runtime/lock.ts'
import { pause } from '../runtime/retry.ts'
import { Repository } from './git/repository.ts'
import { syncRepositories } from './sync.ts'
import { runWorker, type WorkerOptions } from './worker.ts'

type Options = Omit<WorkerOptions, 'idleMilliseconds'> & {
  /** Ends once the spool is quiet, and at once if another worker runs. */
  untilIdle?: boolean
  /** The descriptor on which the launcher took the lock. */
  lockFd?: number
  syncSeconds: number
}

export async function serveSpool(options: Options): Promise<void> {
  await options.folder.settings()
  await (options.untilIdle ? untilIdle(options) : asService(options))
}

async function untilIdle(options: Options): Promise<void> {
  const { folder, lockFd, signal } = options
  let lock: Lock | undefined = lockFd
    ? { release: async () => closeSync(lockFd) }
    : await tryLock(folder.workerLock)
  while (lock) {
    await runWorker({ ...options, idleMilliseconds: 15_000 })
    await lock.release()
    // A launcher that found the lock taken a moment ago has left its push to this worker.
    const left = !signal.aborted && (await folder.spool.names('pushes')).length > 0
    lock = left ? await tryLock(folder.workerLock) : undefined
  }
}

async function asService(options: Options): Promise<void> {
  const { folder, logger } = options
  const ended = new AbortController()
  const signal = AbortSignal.any([options.signal, ended.signal])

  // Draining needs no lock to be right. Holding it only keeps launchers from starting workers of their own.
  const holding = (async () => {
    while (!signal.aborted) {
      const lock = await tryLock(folder.workerLock)
      if (lock) return lock
      await pause(1000, signal)
    }
  })()
  const syncing = (async () => {
    for (; !signal.aborted; await pause(options.syncSeconds * 1000, signal)) {
      const report = (gitDir: string, error: unknown) => logger.error(`${gitDir}: ${errorMessage(error)}`)
      const repos: Repository[] = []
      for (const gitDir of await folder.repositories()) {
        await Repository.open(gitDir).then(
          (repo) => repos.push(repo),
          (error: unknown) => report(gitDir, error),
        )
      }
      await syncRepositories(folder, repos, (repo, error) => report(repo.gitDir, error))
    }
  })()

  logger.info(`serving the spool in ${folder.path}`)
  const working = runWorker({ ...options, signal, idleMilliseconds: Infinity })
  await Promise.all([working.finally(() => ended.abort()), syncing, holding]).finally(() => ended.abort())
  await (await holding)?.release()
}
