// Keeps what was worked out from a repository's rows. An entry is found only under the exact state of
// the rows that it was made from, so it can never be stale, in whatever order events land.
import { LRUCache } from 'lru-cache'
import type { StoredRepo } from './repos.ts'

export interface Derived {
  /** The state of the rows that were really read, which may have moved on since the question began. */
  stored: number
  detail: number
  bytes: number
}

/** A query reads about this many commits at most, unless one repository has more. */
const commitsPerBatch = 200_000

export class Cache {
  private readonly entries

  constructor(maxBytes = 150_000_000) {
    this.entries = new LRUCache<string, Derived & { state: string }>({
      maxSize: maxBytes,
      sizeCalculation: ({ bytes }) => bytes + 1000,
    })
  }

  /** One value for each repository, in order. `derive` does the same for those that are not cached. */
  async get<T extends Derived>(
    name: string,
    repos: StoredRepo[],
    derive: (batch: StoredRepo[]) => Promise<T[]>,
  ): Promise<T[]> {
    const stateOf = (repo: StoredRepo, rows: Omit<Derived, 'bytes'>) =>
      `${rows.stored} ${rows.detail} ${repo.tips.join()}`
    const found = new Map<StoredRepo, Derived>()
    for (const repo of repos) {
      const entry = this.entries.get(`${name} ${repo.key}`)
      if (entry?.state === stateOf(repo, repo)) found.set(repo, entry)
    }
    for (const batch of batchesOf(repos.filter((repo) => !found.has(repo)))) {
      for (const [index, value] of (await derive(batch)).entries()) {
        const repo = batch[index]!
        found.set(repo, value)
        this.entries.set(`${name} ${repo.key}`, { ...value, state: stateOf(repo, value) })
      }
    }
    return repos.map((repo) => found.get(repo) as T)
  }
}

function batchesOf(repos: StoredRepo[]): StoredRepo[][] {
  const batches: StoredRepo[][] = []
  let commits = Infinity
  for (const repo of repos) {
    commits += repo.stored
    if (commits > commitsPerBatch) {
      batches.push([])
      commits = repo.stored
    }
    batches.at(-1)!.push(repo)
  }
  return batches
}
