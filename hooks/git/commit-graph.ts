// A commit-graph with changed-path filters lets blame skip the commits that did not touch its file.
import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { removeAbandonedClones, withTemporaryGitDir } from './remote.ts'
import type { Repository } from './repository.ts'
import { GitError } from './run.ts'

/** Runs `work` with a graph of the commits that `tips` reach. It is in a temporary folder, not in the repository. */
export async function withCommitGraph<T>(
  repo: Repository,
  tips: string[],
  work: (repo: Repository) => Promise<T>,
): Promise<T> {
  await removeAbandonedClones()
  return withTemporaryGitDir(async (gitDir) => {
    const objects = join(gitDir, 'objects')
    await mkdir(join(objects, 'info'), { recursive: true })
    const indexed = repo.writingObjectsTo(objects)
    await indexed
      .lines(['commit-graph', 'write', '--stdin-commits', '--changed-paths'], tips)
      .catch((error: unknown) => {
        // Git lacks a tree, or the disk is full. Blame works without the graph.
        if (!(error instanceof GitError)) throw error
      })
    return work(indexed)
  })
}
