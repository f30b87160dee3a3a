// Keeps the histories and models of the repositories that are being pushed to, so that a push reads only its own rows.
//
// Invariant: a kept history lacks only rows of later landings, and each landing is counted under the days of its commits
// and pushes. So it is whole again once it has read the days whose counts have risen.
//
// Example: on 10 May, a push merges a commit from 3 May. The counts for both days rise, and so the rows of both are
// read. Those that the history has are passed over.
import { isDeepStrictEqual } from 'node:util'
import { LRUCache } from 'lru-cache'
import pMap from 'p-map'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { type Draft, type Listing, readListings } from './chunks.ts'
import { Drafter } from './drafter.ts'
import { type RepoFacts, readRepoFacts } from './facts.ts'
import { load, newLoaded } from './load.ts'
import { type Progress, wholeServer } from './state.ts'

/** A smaller history is read whole about as quickly. */
const fewestCommits = 500
const mostCommits = 1_000_000

interface Kept {
  drafter: Drafter
  repo: RepoFacts
  generations: number[]
  published: Draft
}

/** An erasure starts a generation of the whole server. What it erased may be in memory, and in no row of the model yet. */
const generationsOf = (progress: Progress, key: string) =>
  [key, wholeServer].map((one) => progress.generationOf(one))

export class Histories {
  private readonly kept = new LRUCache<string, Kept>({
    maxSize: mostCommits,
    sizeCalculation: ({ published }) => Math.min(published.commits, mostCommits),
    ttl: 3_600_000,
    ttlAutopurge: true,
  })

  constructor(private readonly warehouse: Warehouse) {}

  /** Reads the facts, sparing those that a kept history makes needless. It first drops any that can no longer be trusted. */
  readFacts(keys: string[], progress: Progress): Promise<RepoFacts[]> {
    const earlier = new Map<string, RepoFacts>()
    for (const key of keys) {
      const [kept, state] = [this.kept.get(key), progress.stateOf(key)]
      if (!kept) continue
      const { published, generations, repo } = kept
      const then = [published.version, published.chunks, generations, published.watermarks.slice(2)]
      const now = [
        state.version,
        state.chunks,
        generationsOf(progress, key),
        progress.watermarksOf(state).slice(2),
      ]
      if (isDeepStrictEqual(then, now)) earlier.set(key, repo)
      else this.kept.delete(key)
    }
    return readRepoFacts(this.warehouse, keys, earlier)
  }

  /** Gives a drafter with each repository's history as the warehouse has it now, and the published chunks. */
  async take(repos: RepoFacts[], progress: Progress) {
    const [drafters, listings] = [new Map<string, Drafter>(), [] as Listing[]]
    const catchUp = async (repo: RepoFacts) => {
      const [{ key, landedIn, defaultRef }, kept] = [repo, this.kept.get(repo.key)]
      this.kept.delete(key)
      if (landedIn === undefined || kept?.repo.defaultRef !== defaultRef) return
      const { loaded } = kept.drafter
      if (landedIn.length > 0) await load(this.warehouse, [repo], new Map([[key, loaded]]), landedIn)
      if (loaded.wasReplaced) return
      drafters.set(key, kept.drafter)
      listings.push(kept.published)
    }
    await pMap(repos, catchUp, { concurrency: 4 })

    const rest = repos.filter(({ key }) => !drafters.has(key))
    if (rest.length === 0) return { drafters, listings }
    // Room is made first, so that two of the largest histories are never in memory together.
    const needed = rest.reduce((sum, { commits }) => sum + commits, 0)
    while (this.kept.size > 0 && this.kept.calculatedSize + needed > 1.2 * mostCommits) this.kept.pop()
    const loaded = new Map(rest.map(({ key, commits }) => [key, newLoaded(commits)]))
    const sound = [...loaded.keys()].filter((key) => progress.hasSoundChunks(key))
    const [read] = await Promise.all([
      readListings(this.warehouse, sound),
      load(this.warehouse, rest, loaded),
    ])
    for (const [key, one] of loaded) drafters.set(key, new Drafter(this.warehouse, one))
    return { drafters, listings: [...listings, ...read] }
  }

  /** Call once the draft is published. */
  keep(drafter: Drafter, repo: RepoFacts, published: Draft, progress: Progress): void {
    if (published.commits < fewestCommits) return
    this.kept.set(repo.key, { drafter, repo, published, generations: generationsOf(progress, repo.key) })
  }
}
