// The default branch's `.mailmap`. No other file's content is ever sent.
import { settingEvent } from '../../schemas/settings.ts'
import { readObjects } from './objects.ts'
import { type ObjectJob, pooled } from './pool.ts'
import { eachOf, GitError } from './run.ts'
import type { RefSnapshot } from './ref-snapshot.ts'

const maxBytes = 800_000

/** Gives no event while it is still the blob `known`. */
export async function readMailmap({ repo, key, stamp, refs }: RefSnapshot, known: string | null | undefined) {
  const tip = refs.head && refs.revs.get(refs.head)
  const blob = tip ? await mailmapOf({ repo, ids: [`${tip}^{tree}`] }) : null
  if (blob === known) return { blob, events: [] }
  let value: string | null = null
  try {
    for await (const content of blob ? eachOf(readObjects(repo, [blob])) : []) value = content.toString()
  } catch (error) {
    if (error instanceof GitError) return { blob: known, events: [] } // a blobless clone
    throw error
  }
  if (Buffer.byteLength(value ?? '') > maxBytes) value = null
  return { blob, events: [settingEvent({ repo_key: key, kind: 'mailmap', value, time: stamp })] }
}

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

/** A tree's entry is "MODE NAME", a NUL, and the id's bytes. A link of that name is no mailmap. */
function mailmapIn(tree: Buffer, idBytes: number): string | null {
  for (let start = 0, end; (end = tree.indexOf(0, start)) >= 0; start = end + 1 + idBytes) {
    if (/^100\d+ \.mailmap$/.test(tree.toString('latin1', start, end)))
      return tree.toString('hex', end + 1, end + 1 + idBytes)
  }
  return null
}
