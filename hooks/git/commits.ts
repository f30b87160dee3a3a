import { allOf } from '../../runtime/all-of.ts'
import type { Event } from '../../schemas/events.ts'
import { readDiffs } from './diffs.ts'
import { readObjects } from './objects.ts'
import { parseCommit } from './parse-commit.ts'
import type { Repository } from './repository.ts'

/** Enough for the cost of starting git to vanish, and few enough for all cores to finish together. */
const commitsPerProcess = 2000

interface Extraction {
  repo: Repository
  key: string
  /** How many blocks of commits are read at once. */
  jobs: number
  emit: (event: Event<'commit'>) => void | Promise<void>
}

/** Emits a `commit` event for each id, in no fixed order. Each job holds one commit in memory at a time. */
export async function extractCommits(ids: AsyncIterable<string[]>, { repo, key, jobs, emit }: Extraction) {
  const blocks = (async function* () {
    for await (const some of ids) {
      for (let at = 0; at < some.length; at += commitsPerProcess) yield some.slice(at, at + commitsPerProcess)
    }
  })()
  const job = async () => {
    for await (const block of blocks)
      for await (const event of commitEvents(repo, key, block)) await emit(event)
  }
  // A job that fails closes the shared source, so the others end with their current block.
  await allOf(Array.from({ length: jobs }, job))
}

async function* commitEvents(repo: Repository, key: string, ids: string[]): AsyncGenerator<Event<'commit'>> {
  // Git would show a shallow boundary as adding every file.
  const diffs = readDiffs(
    repo,
    ids.filter((id) => !repo.boundary.has(id)),
  )
  const objects = readObjects(repo, ids)
  try {
    for (const id of ids) {
      const shallow = repo.boundary.has(id)
      const [object, diff] = await Promise.all([objects.next(), shallow ? undefined : diffs.next()])
      if (object.done || diff?.done) throw new Error(`git printed nothing for commit ${id}`)
      const { parents, author, committer, message } = parseCommit(object.value)
      yield {
        type: 'commit',
        part: 0,
        parts: 1,
        repo_key: key,
        id,
        detail: shallow ? 'shallow' : 'plain',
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
        changes: diff?.value.changes ?? [],
      }
    }
  } finally {
    await Promise.all([objects.return(undefined), diffs.return(undefined)])
  }
}
