// Reads the default branch's `.mailmap`. No other file's content is ever sent.
import type { Event } from '../../schemas/events.ts'
import { settingEvent } from '../../schemas/settings.ts'
import { readObjects } from './objects.ts'
import { type ObjectJob, pooled } from './pool.ts'
import type { Repository } from './repository.ts'
import { eachOf, GitError } from './run.ts'
import type { RefSnapshot } from './ref-snapshot.ts'

/** The text must fit in one event. */
const maxBytes = 800_000

interface Mailmap {
  blob: string | null | undefined
  events: Event<'setting'>[]
  /** Why it is not applied, for the caller to tell the user. */
  warning?: string
}

/** Gives no event while the file is still the blob `known`. One that is too large counts as absent. */
export async function readMailmap(
  { repo, key, stamp, refs }: RefSnapshot,
  known: string | null | undefined,
): Promise<Mailmap> {
  const tip = refs.head && refs.revs.get(refs.head)
  const blob = tip ? await mailmapOf({ repo, ids: [`${tip}^{tree}`] }) : null
  if (blob === known) return { blob, events: [] }
  const events = (value: string | null) => [
    settingEvent({ repo_key: key, kind: 'mailmap', value, time: stamp }),
  ]
  if (!blob) return { blob, events: events(null) }

  await repo.fetchBlobs?.([blob])
  try {
    const text = await readIfSmall(repo, blob)
    if (text !== undefined) return { blob, events: events(text) }
    return {
      blob,
      events: events(null),
      warning: `its .mailmap is over ${maxBytes / 1000} kB, and is not applied`,
    }
  } catch (error) {
    if (!(error instanceof GitError)) throw error
    return { blob: known, events: [], warning: 'its .mailmap was not sent, as git lacks the blob' }
  }
}

/** Asks git for the size first, so that a huge blob is never read. */
async function readIfSmall(repo: Repository, blob: string): Promise<string | undefined> {
  if ((await sizeOf({ repo, ids: [blob] })) > maxBytes) return undefined
  let text = ''
  for await (const content of eachOf(readObjects(repo, [blob]))) text = content.toString()
  return Buffer.byteLength(text) > maxBytes ? undefined : text // each byte that is not UTF-8 has become three
}

/** Gives NaN for a blob that git lacks. */
const sizeOf = pooled(async (repo, jobs: ObjectJob[]) => {
  const blobs = jobs.flatMap(({ ids }) => ids)
  return (await repo.lines(['cat-file', '--batch-check=%(objectsize)', '--buffer'], blobs)).map(Number)
})

const mailmapOf = pooled(async (repo, jobs: ObjectJob[]) => {
  const blobs: (string | null)[] = []
  for await (const tree of eachOf(
    readObjects(
      repo,
      jobs.flatMap(({ ids }) => ids),
    ),
  ))
    blobs.push(mailmapIn(tree, repo.zero.length / 2))
  return blobs
})

/** A tree's entry is "MODE NAME", a NUL, and the id's bytes. A symbolic link named .mailmap is ignored. */
function mailmapIn(tree: Buffer, idBytes: number): string | null {
  for (let start = 0, end; (end = tree.indexOf(0, start)) >= 0; start = end + 1 + idBytes) {
    if (/^100\d+ \.mailmap$/.test(tree.toString('latin1', start, end)))
      return tree.toString('hex', end + 1, end + 1 + idBytes)
  }
  return null
}
