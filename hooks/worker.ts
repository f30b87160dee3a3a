// The one process that serves all repositories. Reading git and sending are separate loops: during an outage
// a commit must still be read before it can be pruned.
import { EventEmitter, once } from 'node:events'
import { existsSync, watch } from 'node:fs'
import { join } from 'node:path'
import { errorMessage } from '../runtime/errors.ts'
import type { Logger } from '../runtime/logger.ts'
import { backoff } from '../runtime/retry.ts'
import { drainRepository } from './drain.ts'
import type { HookFolder } from './hook-folder.ts'
import { sendSpooled } from './sender.ts'

const repositoriesAtOnce = 4

export interface WorkerOptions {
  folder: HookFolder
  logger: Logger
  /** Ends after the spool has been empty for this long. */
  idleMilliseconds: number
  signal: AbortSignal
}

/** Drains the spool until stopped, idle, or the spool is gone. Call with the worker's lock. */
export async function runWorker({ folder, logger, idleMilliseconds, signal }: WorkerOptions): Promise<void> {
  const { spool } = folder
  const running = new Map<string, Promise<void>>()
  const failing = new Map<string, { failures: number; message: string; retryAt: number }>()
  const bell = new EventEmitter()
  let rung = false
  const ring = () => {
    rung = true
    bell.emit('ring')
  }

  /** Starts the job unless it is running or backing off. A failure is logged once, however long it lasts. */
  function start(job: string, work: () => Promise<void>): void {
    const failed = failing.get(job)
    if (running.has(job) || (failed && performance.now() < failed.retryAt)) return
    const succeeded = () => {
      if (failing.delete(job)) logger.info(`${job}: working again`)
    }
    const report = (error: unknown) => {
      const [message, failures] = [errorMessage(error), (failed?.failures ?? 0) + 1]
      if (message !== failed?.message && !signal.aborted) logger.error(`${job}: ${message}`)
      failing.set(job, { failures, message, retryAt: performance.now() + backoff(failures) })
    }
    const finished = () => {
      running.delete(job)
      ring()
    }
    running.set(job, work().then(succeeded, report).finally(finished))
  }

  const watcher = watch(join(spool.path, 'pushes'), ring).on('error', ring)
  signal.addEventListener('abort', ring)
  try {
    for (let busyAt = performance.now(); performance.now() - busyAt < idleMilliseconds;) {
      if (signal.aborted || !existsSync(join(spool.path, 'pushes'))) break
      rung = false
      const gitDirs = new Set((await spool.entries()).map((entry) => entry.gitDir))
      for (const gitDir of gitDirs) {
        if (running.size - Number(running.has('sending')) >= repositoriesAtOnce) break
        start(gitDir, () => drainRepository(folder, gitDir))
      }
      const unsent = (await spool.names('events')).length
      if (unsent > 0) start('sending', () => sendSpooled(folder, signal))
      if (gitDirs.size + unsent + running.size > 0) busyAt = performance.now()
      // The timer covers backoffs, other processes' events, and file systems that report no changes.
      if (!rung) await once(bell, 'ring', { signal: AbortSignal.timeout(250) }).catch(() => {})
    }
  } finally {
    watcher.close()
    signal.removeEventListener('abort', ring)
    await Promise.all(running.values())
  }
}
