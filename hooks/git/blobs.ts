// Finds out which blobs a diff reads, and which of them a partial clone or a damaged repository lacks.
import type { Change } from '../../schemas/records.ts'
import type { Repository } from './repository.ts'

const [symlinkMode, submoduleMode] = [120000, 160000]

/** The blobs that git reads to count a commit's lines. */
export const blobsForLineCounts = (changes: Change[]) =>
  changes.flatMap(({ old_mode, old_blob, new_mode, new_blob }) => [
    ...(old_mode !== 0 && old_mode !== submoduleMode ? [old_blob] : []),
    ...(new_mode !== 0 && new_mode !== submoduleMode ? [new_blob] : []),
  ])

/** The blobs that git compares to find edited renames: the deleted and added files that exact renames leave. */
export function blobsForRenames(changes: Change[]): string[] {
  const added = changes.filter(
    ({ status, new_mode, renamed_from }) => status === 'A' && new_mode < symlinkMode && !renamed_from,
  )
  if (added.length === 0) return []
  const renamed = new Set(changes.map(({ renamed_from }) => renamed_from))
  const deleted = changes.filter(
    ({ status, old_mode, path }) => status === 'D' && old_mode < symlinkMode && !renamed.has(path),
  )
  if (deleted.length === 0) return []
  return [...deleted.map(({ old_blob }) => old_blob), ...added.map(({ new_blob }) => new_blob)]
}

/** Downloads nothing. `cat-file` cannot do this job: in a partial clone, git 2.39 aborts at a missing blob. */
export async function findMissingBlobs(repo: Repository, blobs: string[]): Promise<Set<string>> {
  const missing = new Set(blobs)
  if (missing.size === 0) return missing
  const listPresent = ['rev-list', '--objects', '--missing=allow-any', '--ignore-missing', '--stdin']
  for (const line of await repo.lines(listPresent, [...missing])) missing.delete(line.trim())
  return missing
}
