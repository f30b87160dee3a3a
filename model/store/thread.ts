// Runs the builders' threads, and starts one again if it dies. Large histories have a thread of their own, so that a
// push to a small one never waits for them. It starts when the first thread first meets one.
import { once } from 'node:events'
import { isDeepStrictEqual } from 'node:util'
import { Worker } from 'node:worker_threads'
import { errorMessage } from '../../runtime/errors.ts'
import type { Logger } from '../../runtime/logger.ts'
import { builtFile } from '../../runtime/package.ts'
import { startJob } from '../../runtime/tasks/job.ts'
import type { Settings } from '../../runtime/settings.ts'
import { hearPublications, notePublication } from './publications.ts'
import { everything, type Share } from './share.ts'

/** The first thread has the role's share, and the second the keys of large histories that may be out of date. */
export type Task = { share: Share } | { large: string[] }

export interface ThreadInput {
  settings: Settings
  task: Task
  /** The repositories that were being built when a thread died, and for how many milliseconds each is to wait. */
  suspects: [key: string, milliseconds: number][]
}

/** Those repositories have signatures that are not yet joined. */
type Unjoined = { unjoined: string[] }

export type ToThread = Task | Unjoined | { landed: string[] | undefined }
export type FromThread =
  { large: string[] } | Unjoined | { building: string[] } | { published: true } | { warning: string }

/** A history too large for the heap ends the thread each time. Meanwhile the other repositories get their turn. */
const suspectMilliseconds = 600_000

export function startBuilder(settings: Settings, logger: Logger) {
  const stopping = new AbortController()
  /** The keys that were handed to the second thread, once that is wanted. */
  let large: Set<string> | undefined
  let share = everything
  let paused: Promise<unknown> | undefined
  hearPublications(true)

  function startThread(taskOf: () => Task | undefined) {
    const retryAt = new Map<string, number>()
    let worker: Worker | undefined

    async function run() {
      await paused
      const task = taskOf()
      if (!task || stopping.signal.aborted) return Infinity
      let building: string[] = []
      const suspects = [...retryAt].map(([key, time]): [string, number] => [key, time - performance.now()])
      worker = new Worker(builtFile('model.js'), {
        workerData: { settings, task, suspects } satisfies ThreadInput,
        resourceLimits: { maxYoungGenerationSizeMb: 16 },
      })
      worker.on('message', (message: FromThread) => {
        if ('unjoined' in message) first.tell(message)
        else if ('large' in message) handOver(message.large)
        else if ('building' in message) building = message.building
        else if ('published' in message) notePublication()
        else logger.warn(message.warning)
      })
      await once(worker, 'exit').catch((error: unknown) => {
        logger.error(
          { repos: building.slice(0, 5) },
          `the model's builder will be started again: ${errorMessage(error)}`,
        )
        const isTooLarge =
          building.length === 1 && (error as NodeJS.ErrnoException).code === 'ERR_WORKER_OUT_OF_MEMORY'
        for (const key of building)
          retryAt.set(key, performance.now() + (isTooLarge ? suspectMilliseconds : 0))
      })
    }

    const job = startJob(run, {
      interval: 1000,
      signal: stopping.signal,
      onFailure: (cause) => logger.error(`the model's builder did not start: ${cause}`),
    })
    return {
      job,
      tell: (message: ToThread) => worker?.postMessage(message),
      end: async () => worker?.terminate(),
    }
  }

  const first = startThread(() => ({ share }))
  const second = startThread(() => large && { large: [...large] })
  const endBoth = () => Promise.all([first.end(), second.end()])

  function handOver(keys: string[]): void {
    if (!large) second.job.wake()
    large ??= new Set()
    for (const key of keys) large.add(key)
    second.tell({ large: keys })
  }

  return {
    setShare(next: Share): void {
      if (isDeepStrictEqual(next, share)) return
      share = next
      hearPublications(isDeepStrictEqual(share, everything))
      first.tell({ share })
      large = undefined
      void second.end()
    },
    /** Says that facts have landed, and whose if that is known. Without this the builder finds them at its next poll. */
    wake: (keys?: string[]) => first.tell({ landed: keys }),
    /** Runs `work` with no build in flight, which could otherwise publish rows that `work` has deleted. */
    async without(work: () => Promise<void>): Promise<void> {
      const done = endBoth().then(work)
      paused = done.catch(() => {})
      await done.finally(() => [first, second].forEach(({ job }) => job.wake()))
    },
    /** They may end at any step, since nothing counts until it is published. */
    async stop(): Promise<void> {
      stopping.abort()
      hearPublications(false)
      await endBoth()
      await Promise.all([first.job.ended, second.job.ended])
    },
  }
}
