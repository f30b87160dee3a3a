import { finishAll } from '../../runtime/tasks/finish-all.ts'
import type { Event } from '../../schemas/events.ts'
import { blobsForLineCounts, blobsForRenames, findMissingBlobs } from './blobs.ts'
import { type DiffDepth, readDiffs } from './diffs.ts'
import { readObjects } from './objects.ts'
import { maxCommitBytes, parseCommit } from './parse-commit.ts'
import { type ObjectJob, pooled } from './pool.ts'
import type { Repository } from './repository.ts'
import { GitError } from './run.ts'
import { distribute } from './distribute.ts'

interface Extraction {
  repo: Repository
  key: string
  /** Also counts lines, which reads every changed blob. */
  lineStats?: boolean
  /** Reads no blob, and so finds no edited renames. */
  exactRenamesOnly?: boolean
  /** How many blocks of commits are read at once. */
  jobs: number
  /** Limits how many blocks are read at once over all repositories, which share the cores. */
  limit?: (work: () => Promise<void>) => Promise<void>
  /** Shares git processes with other small repositories, which then wait for one another's `emit`. */
  sharesProcesses?: boolean
  emit: (event: Event<'commit'>) => void | Promise<void>
  /** Hears of each commit that gets exact renames alone, because git lacks a blob that it would compare. */
  onRenamesUnknown?: (id: string) => void
}

/** Emits a `commit` event for each id, in no fixed order. Each job holds one chunk of git's output at a time. */
export async function extractCommits(ids: AsyncIterable<string[]>, extraction: Extraction): Promise<void> {
  const sizes = extraction.lineStats
    ? { minBlock: 200, maxBlock: 2000 }
    : { minBlock: 1500, maxBlock: 25_000 }
  await distribute(ids, { jobs: extraction.jobs, ...sizes }, (block) => extractBlock(block, extraction))
}

/**
 * Nearly every repository has all its blobs, so this asks git for everything in one pass, and falls back if it fails.
 */
async function extractBlock(ids: string[], extraction: Extraction): Promise<void> {
  const { lineStats, exactRenamesOnly, sharesProcesses } = extraction
  if (exactRenamesOnly) return emitBlock(ids, 'exactRenames', extraction)
  if (!sharesProcesses && extraction.repo.isPartial()) return emitWithMissingBlobs(ids, extraction)
  let emitted = 0
  const counting: Extraction = { ...extraction, emit: (event) => (emitted++, extraction.emit(event)) }
  try {
    if (sharesProcesses && !lineStats) await emitPooled({ ...counting, ids: [...ids] })
    else await emitBlock(ids, lineStats ? 'lineCounts' : 'editedRenames', counting)
  } catch (error) {
    if (!(error instanceof GitError)) throw error
    await emitWithMissingBlobs(ids.slice(emitted), extraction)
  }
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
    'editedRenames',
    { repo, key: jobs[0]!.key, emit },
  )
  return jobs.map(() => {})
})

/**
 * Reads each commit as deeply as its own blobs allow. One pass reads no blob, and only the commits that gain from
 * blobs which git has are read again. A temporary clone first fetches those.
 */
async function emitWithMissingBlobs(ids: string[], extraction: Extraction): Promise<void> {
  const { repo, lineStats, emit, onRenamesUnknown } = extraction
  const isDone = (event: Event<'commit'>) => blobsForRenames(event.changes).length === 0
  let held: Event<'commit'>[] = []
  await emitBlock(ids, 'exactRenames', {
    ...extraction,
    emit: (event) => (!lineStats && isDone(event) ? emit(event) : void held.push(event)),
  })

  async function readAgain(depth: DiffDepth, blobsFor: typeof blobsForRenames) {
    const needs = held.map(({ changes }) => blobsFor(changes))
    await repo.fetchBlobs?.(needs.flat())
    const missing = await findMissingBlobs(repo, needs.flat())
    const isReadable = needs.map((blobs) => !blobs.some((blob) => missing.has(blob)))
    const readable = held.filter((_, index) => isReadable[index]).map(({ id }) => id)
    held = held.filter((_, index) => !isReadable[index])
    await emitBlock(readable, depth, extraction)
  }
  if (lineStats) {
    await readAgain('lineCounts', blobsForLineCounts)
    for (const event of held.filter(isDone)) await emit(event)
    held = held.filter((event) => !isDone(event))
  }
  await readAgain('editedRenames', blobsForRenames)
  for (const event of held) {
    onRenamesUnknown?.(event.id)
    await emit(event)
  }
}

/** Leaves out a shallow clone's boundary commits, which git would show as adding every file. */
const withoutBoundary = (repo: Repository, ids: string[]) => ids.filter((id) => !repo.boundary.has(id))

type BlockOptions = Pick<Extraction, 'repo' | 'key' | 'emit' | 'limit'>

/** Emits the commits in order. */
function emitBlock(ids: string[], depth: DiffDepth, options: BlockOptions): Promise<void> {
  const work = () => readCommits(ids, depth, options)
  return options.limit && ids.length > 0 ? options.limit(work) : work()
}

async function readCommits(
  ids: string[],
  depth: DiffDepth,
  { repo, key, emit }: BlockOptions,
): Promise<void> {
  const diffs = new ChunkReader(readDiffs(repo, withoutBoundary(repo, ids), depth))
  const objects = new ChunkReader(readObjects(repo, ids, maxCommitBytes))
  try {
    for (const id of ids) {
      const shallow = repo.boundary.has(id)
      if (objects.isEmpty || (diffs.isEmpty && !shallow))
        await finishAll([objects.fill(), shallow || diffs.fill()])
      const { parents, author, committer, ...ownFields } = parseCommit(objects.take())
      const waiting = emit({
        type: 'commit',
        part: 0,
        parts: 1,
        sender: 'unlimited',
        repo_key: key,
        id,
        detail: shallow ? 'shallow' : depth === 'lineCounts' ? 'line_counts' : 'plain',
        parents,
        author_name: author.name,
        author_email: author.email,
        author_time: author.time,
        author_offset: author.offset,
        committer_name: committer.name,
        committer_email: committer.email,
        committer_time: committer.time,
        committer_offset: committer.offset,
        ...ownFields,
        changes: shallow ? [] : diffs.take().changes,
      })
      if (waiting) await waiting
    }
  } finally {
    await Promise.all([objects.chunks.return(undefined), diffs.chunks.return(undefined)])
  }
}

/** Reads items one by one from a stream of chunks. Awaiting each item would cost as much as parsing it. */
class ChunkReader<T> {
  private chunk: T[] = []
  private taken = 0

  constructor(readonly chunks: AsyncGenerator<T[]>) {}

  get isEmpty(): boolean {
    return this.taken === this.chunk.length
  }

  async fill(): Promise<void> {
    while (this.isEmpty) {
      const next = await this.chunks.next()
      if (next.done) throw new Error('git printed fewer commits than it was asked for')
      ;[this.chunk, this.taken] = [next.value, 0]
    }
  }

  take(): T {
    return this.chunk[this.taken++]!
  }
}
