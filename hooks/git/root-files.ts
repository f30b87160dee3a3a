// Reads the default branch's `.mailmap`, and the patterns of its `.gitattributes` that give files a kind. No other
// content is ever sent. One setting, `sendMailmap`, allows both.
import { linguistLines, mostPatterns } from '../../model/components/attributes.ts'
import type { Event } from '../../schemas/events.ts'
import { settingEvent } from '../../schemas/settings.ts'
import { findMissingBlobs } from './blobs.ts'
import { readObjects } from './objects.ts'
import { type ObjectJob, pooled } from './pool.ts'
import type { Repository } from './repository.ts'
import { eachOf, GitError } from './run.ts'
import type { RefSnapshot } from './ref-snapshot.ts'

/** The text must fit in one event. */
const maxBytes = 800_000

/** The file behind each kind of setting. */
export const rootFiles = { mailmap: '.mailmap', attributes: '.gitattributes' }

type Kind = keyof typeof rootFiles
const kinds = Object.keys(rootFiles) as Kind[]

/** The blob of each file. It is null where there is no such file, and undefined where that is not known. */
export type RootBlobs = Partial<Record<Kind, string | null>>

export const noRootFiles: RootBlobs = { mailmap: null, attributes: null }

/**
 * Gives no event for a file that is still the blob in `known`. One that is too large counts as absent, and `warning`
 * says why a file is not applied.
 */
export async function readRootFiles({ repo, key, stamp, refs }: RefSnapshot, known: RootBlobs) {
  const tip = refs.head && refs.revs.get(refs.head)
  const blobs = { ...noRootFiles, ...(tip && (await blobsOf({ repo, ids: [`${tip}^{tree}`] }))) }
  const changed = kinds.filter((kind) => blobs[kind] !== known[kind])
  const wanted = changed.flatMap((kind) => blobs[kind] ?? [])
  if (wanted.length > 0) await repo.fetchBlobs?.(wanted)

  const events: Event<'setting'>[] = []
  const warnings: string[] = []
  for (const kind of changed) {
    try {
      const { value = null, excess } = blobs[kind] ? await settingIn(repo, kind, blobs[kind]) : {}
      if (excess) warnings.push(`its ${rootFiles[kind]} ${excess}, and is not applied`)
      events.push(settingEvent({ repo_key: key, kind, value, time: stamp }))
    } catch (error) {
      if (!(error instanceof GitError)) throw error
      blobs[kind] = known[kind]
      warnings.push(`its ${rootFiles[kind]} was not sent, as git lacks the blob`)
    }
  }
  return { blobs, events, warning: warnings.join('; ') || undefined }
}

async function settingIn(
  repo: Repository,
  kind: Kind,
  blob: string,
): Promise<{ value?: string; excess?: string }> {
  const tooLarge = { excess: `is over ${maxBytes / 1000} kB` }
  const text = await readIfSmall(repo, blob)
  if (text === undefined) return tooLarge
  if (kind === 'mailmap') return { value: text }
  const lines = linguistLines(text)
  if (lines.length > mostPatterns)
    return { excess: `has over ${mostPatterns.toLocaleString('en')} linguist- patterns` }
  const value = lines.join('\n')
  return Buffer.byteLength(value) > maxBytes ? tooLarge : { value: value || undefined }
}

/** Asks git for the size first, so that a huge blob is never read. */
async function readIfSmall(repo: Repository, blob: string): Promise<string | undefined> {
  if (repo.isPartial() && (await findMissingBlobs(repo, [blob])).size > 0)
    throw new GitError(`object ${blob} is missing`)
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

const blobsOf = pooled(async (repo, jobs: ObjectJob[]) => {
  const trees = jobs.flatMap(({ ids }) => ids)
  const blobs: RootBlobs[] = []
  for await (const tree of eachOf(readObjects(repo, trees))) blobs.push(blobsIn(tree, repo.zero.length / 2))
  return blobs
})

/** A tree's entry is "MODE NAME", a NUL, and the id's bytes. As in git, a symbolic link is ignored. */
function blobsIn(tree: Buffer, idBytes: number): RootBlobs {
  const blobs: RootBlobs = {}
  for (let start = 0, end; (end = tree.indexOf(0, start)) >= 0; start = end + 1 + idBytes) {
    const [, name] = /^100\d+ (.*)$/.exec(tree.toString('latin1', start, end)) ?? []
    const kind = kinds.find((kind) => rootFiles[kind] === name)
    if (kind) blobs[kind] = tree.toString('hex', end + 1, end + 1 + idBytes)
  }
  return blobs
}
