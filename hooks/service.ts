// The worker's life: one per folder, either started by a launcher until the spool is quiet, or run as a service.
import { closeSync } from 'node:fs'
import { type Lock, tryLock } from '../runtime/lock.ts'
import { pause } from '../runtime/retry.ts'
import { runWorker, type WorkerOptions } from './worker.ts'

type Options = Omit<WorkerOptions, 'idleMilliseconds'> & {
  /** Ends once the spool is quiet, and at once if another worker runs. */
  untilIdle?: boolean
  /** The descriptor on which the launcher took the lock. */
  lockFd?: number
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

  // Draining needs no lock to be right. These keep launchers from starting workers, and tell `hook status`.
  const locks = [folder.workerLock, folder.serviceLock].map(async (path) => {
    for (; !signal.aborted; await pause(1000, signal)) {
      const lock = await tryLock(path)
      if (lock) return lock
    }
  })
  logger.info(`serving the spool in ${folder.path}`)
  const working = runWorker({ ...options, signal, idleMilliseconds: Infinity }).finally(() => ended.abort())
  await Promise.all([working, ...locks]).finally(() => ended.abort())
  for (const lock of locks) await (await lock)?.release()
}
