// Shares out a stream of commit ids among jobs. A git process needs thousands of commits to make up for its cold
// caches, yet all jobs should end together. So this reads ahead, and gives out large shares while much is left.
import { EventEmitter, once } from 'node:events'
import { allOf } from '../../runtime/all-of.ts'

const mostAhead = 100_000

interface Sharing {
  jobs: number
  least: number
  most: number
}

/** Calls `work` until every id is done. After a failure, the other jobs end with their current share. */
export async function shareOut(
  ids: AsyncIterable<string[]>,
  { jobs, least, most }: Sharing,
  work: (share: string[]) => Promise<void>,
) {
  const waiting: string[] = []
  const changes = new EventEmitter().setMaxListeners(0)
  let state: 'reading' | 'read' | 'failed' = 'reading'
  const become = (next: typeof state) => {
    if (state !== 'failed') state = next
    changes.emit('change')
  }

  async function read() {
    for await (const some of ids) {
      for (const id of some) waiting.push(id)
      become('reading')
      while (waiting.length > mostAhead && state !== 'failed') await once(changes, 'change')
      if (state === 'failed') return
    }
    become('read')
  }
  async function job() {
    while (state === 'reading' || (state === 'read' && waiting.length > 0)) {
      if (waiting.length === 0) {
        await once(changes, 'change')
        continue
      }
      const share = waiting.splice(0, Math.min(Math.max(least, Math.ceil(waiting.length / (jobs + 1))), most))
      changes.emit('change')
      await work(share)
    }
  }
  const tasks = [read(), ...Array.from({ length: jobs }, job)]
  for (const task of tasks) task.catch(() => become('failed'))
  await allOf(tasks)
}
