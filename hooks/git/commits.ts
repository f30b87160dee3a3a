import { allOf } from '../../runtime/all-of.ts'
import type { Event } from '../../schemas/events.ts'
import { readDiffs } from './diffs.ts'
import { peel, readObjects } from './objects.ts'
import { parseCommit } from './parse-commit.ts'
import { type ObjectJob, pooled } from './pool.ts'
import type { Repository } from './repository.ts'
import { eachOf, GitError } from './run.ts'
import { shareOut } from './shares.ts'

interface Extraction {
  repo: Repository
  key: string
  /** Also counts lines, and finds inexact renames. That reads every blob. */
  lineStats?: boolean
  /** How many blocks of commits are read at once. */
  jobs: number
  /** Runs a block's work when its turn comes, where repositories share the cores. */
  inTurn?: (work: () => Promise<void>) => Promise<void>
  /** It is one of many small repositories, which may wait for one another's `emit`. */
  amongMany?: boolean
  emit: (event: Event<'commit'>) => void | Promise<void>
}

/** Emits a `commit` event for each id, in no fixed order. Each job holds one chunk of git's output at a time. */
export async function extractCommits(ids: AsyncIterable<string[]>, extraction: Extraction): Promise<void> {
  const { jobs, lineStats, amongMany, inTurn = (work) => work() } = extraction
  const sizes = lineStats ? { least: 200, most: 2000 } : { least: 1500, most: 25_000 }
  await shareOut(ids, { jobs, ...sizes }, (block) =>
    amongMany && !lineStats
      ? emitPooled({ ...extraction, ids: block })
      : inTurn(() => (lineStats ? emitCounted(block, extraction) : emitBlock(block, extraction))),
  )
}

/** Each job's ids are taken off its list as they are emitted, so a second try goes on with the rest. */
const emitPooled = pooled(async (repo, jobs: (Extraction & ObjectJob)[]) => {
  let at = 0
  const emit: Extraction['emit'] = (event) => {
    while (jobs[at]!.ids.length === 0) at++
    const job = jobs[at]!
    const waiting = job.emit(Object.assign(event, { repo_key: job.key }))
    job.ids.shift()
    return waiting
  }
  await emitBlock(
    jobs.flatMap(({ ids }) => ids),
    { ...jobs[0]!, repo, emit },
  )
  return jobs.map(() => {})
})

/** Git gives up at the first blob that it lacks. The commits that need such a blob then go without counts. */
async function emitCounted(ids: string[], extraction: Extraction): Promise<void> {
  const { repo, emit } = extraction
  const left = new Set(ids)
  try {
    return await emitBlock(ids, { ...extraction, emit: (event) => (left.delete(event.id), emit(event)) })
  } catch (error) {
    if (!(error instanceof GitError)) throw error
  }
  const needs = new Map<string, string[]>()
  for await (const { commit, changes } of eachOf(readDiffs(repo, withChanges(repo, [...left])))) {
    const sides = changes.flatMap(
      (change) =>
        [
          [change.old_mode, change.old_blob],
          [change.new_mode, change.new_blob],
        ] as const,
    )
    needs.set(
      commit,
      sides.filter(([mode]) => mode !== 0 && mode !== submoduleMode).map(([, blob]) => blob),
    )
  }
  const blobs = await peel(repo, [...needs.values()].flat())
  const countable = (id: string) => needs.get(id)?.every((blob) => blobs.get(blob)!.type)
  await emitBlock([...left].filter(countable), extraction)
  await emitBlock(
    [...left].filter((id) => !countable(id)),
    { ...extraction, lineStats: false },
  )
}

const submoduleMode = 160000

/** Git would show a shallow boundary as adding every file. */
const withChanges = (repo: Repository, ids: string[]) => ids.filter((id) => !repo.boundary.has(id))

async function emitBlock(ids: string[], { repo, key, lineStats, emit }: Extraction): Promise<void> {
  const diffs = new Items(readDiffs(repo, withChanges(repo, ids), lineStats))
  const objects = new Items(readObjects(repo, ids))
  try {
    for (const id of ids) {
      const shallow = repo.boundary.has(id)
      if (objects.ranOut || (diffs.ranOut && !shallow)) await allOf([objects.fill(), shallow || diffs.fill()])
      const { parents, author, committer, message } = parseCommit(objects.take())
      const waiting = emit({
        type: 'commit',
        part: 0,
        parts: 1,
        sender: 'unlimited',
        repo_key: key,
        id,
        detail: shallow ? 'shallow' : lineStats ? 'line_counts' : 'plain',
        parents,
        author_name: author.name,
        author_email: author.email,
        author_time: author.time,
        author_offset: author.offset,
        committer_name: committer.name,
        committer_email: committer.email,
        committer_time: committer.time,
        committer_offset: committer.offset,
        message,
        changes: shallow ? [] : diffs.take().changes,
      })
      if (waiting) await waiting
    }
  } finally {
    await Promise.all([objects.chunks.return(undefined), diffs.chunks.return(undefined)])
  }
}

/** Takes items one by one from chunks of them. A promise for each would cost as much as parsing it. */
class Items<T> {
  private chunk: T[] = []
  private taken = 0

  constructor(readonly chunks: AsyncGenerator<T[]>) {}

  get ranOut(): boolean {
    return this.taken === this.chunk.length
  }

  async fill(): Promise<void> {
    while (this.ranOut) {
      const next = await this.chunks.next()
      if (next.done) throw new Error('git printed fewer commits than it was asked for')
      ;[this.chunk, this.taken] = [next.value, 0]
    }
  }

  take(): T {
    return this.chunk[this.taken++]!
  }
}
