// Decides which stale models to build next, so that no repository holds up the others.
//
// A repository is filling while a backfill is still sending its commits. To build after each batch would take time that
// grows with the square of the history. So it is held back until it is full, or nothing has landed for a while.
import { backoff } from '../../runtime/tasks/retry.ts'
import type { RepoFacts } from './facts.ts'
import type { Progress, State } from './state.ts'

/** Where landings never pause, a repository is built all the same after this many times its patience. */
const overdue = 16
/** So many new commits come with a backfill. Fewer are sent in one request. */
const manyCommits = 1000
/**
 * After this many milliseconds with no landing, a backfill may have stopped. It grows with the cost of a build, and a
 * long backfill lands only about once a second.
 */
const patience = (commits: number) => (commits > manyCommits ? 2000 : 600) + commits / 100

/** `hook install` sends the refs ahead of the history, and a model of those alone has nothing to show. */
const isFirst = ({ version, commits, awaited }: State) => version < 0 || (commits === 0 && awaited > 0)

/** Since when a repository waits, when its facts last changed, and how many commits it was last seen to have. */
interface Wait {
  since: number
  changed: number
  commits: number
}

export class Schedule {
  private nextDue = Infinity
  private readonly failures = new Map<string, { count: number; retryAt: number }>()
  private readonly builtAt = new Map<string, number>()
  /** The generation in which each model was last built. */
  private readonly builtIn = new Map<string, number>()
  private readonly waiting = new Map<string, Wait & { watermarks: string }>()

  /** The model that has waited longest comes first, and then those built last, which are being pushed to. */
  private inTurn(keys: string[]): string[] {
    const sorted = keys.toSorted((a, b) => (this.builtAt.get(b) ?? 0) - (this.builtAt.get(a) ?? 0))
    return [...sorted.splice(-1), ...sorted]
  }

  /** The first `count` to look at, so that a round costs the same however many are stale. Those that failed come last. */
  shortlist(stale: string[], count: number): string[] {
    const isResting = (key: string) => Number((this.failures.get(key)?.retryAt ?? 0) > performance.now())
    return this.inTurn(stale)
      .sort((a, b) => isResting(a) - isResting(b))
      .slice(0, count)
  }

  /** Those that need not wait, in their turn. */
  order(progress: Progress, stale: string[]): string[] {
    this.nextDue = Infinity
    const held = new Set(this.heldFirsts(progress, stale))
    return this.inTurn(
      stale.filter((key) => !held.has(key) && !this.holdUntil(this.failures.get(key)?.retryAt ?? 0)),
    )
  }

  /** Takes repositories up to `commits` commits. One that has failed is built by itself. */
  choose(progress: Progress, repos: RepoFacts[], commits: number): RepoFacts[] {
    const batch: RepoFacts[] = []
    for (const repo of repos.filter((repo) => !this.isFilling(progress, repo))) {
      const alone = this.failures.has(repo.key)
      if (alone && batch.length === 0) return [repo]
      if (alone || (batch.length > 0 && repo.commits > commits)) continue
      batch.push(repo)
      commits -= repo.commits
    }
    return batch
  }

  /** In how many milliseconds the first of those that were last held back is due. */
  dueIn(): number {
    return Math.max(this.nextDue - performance.now(), 0)
  }

  built(progress: Progress, keys: string[]): void {
    for (const key of keys) {
      this.failures.delete(key)
      this.waiting.delete(key)
      this.builtAt.set(key, performance.now())
      this.builtIn.set(key, progress.generationOf(key))
    }
  }

  /** `milliseconds` is how long to leave them alone, if not the usual backoff. */
  failed(keys: string[], milliseconds?: number): void {
    for (const key of keys) {
      const count = (this.failures.get(key)?.count ?? 0) + 1
      this.failures.set(key, { count, retryAt: performance.now() + (milliseconds ?? backoff(count)) })
    }
  }

  private isFilling(progress: Progress, { key, hooked, awaited, commits }: RepoFacts): boolean {
    const state = progress.stateOf(key)
    // Those that the published model lacked too are not on their way, as after `hook install --no-backfill`.
    const awaitsMore = awaited > 0 && awaited !== state.awaited
    // Only a hook lists commits before it sends them. Elsewhere a backfill goes on until its mark starts a generation.
    const awaitsMark =
      !hooked &&
      commits > state.commits + manyCommits &&
      progress.generationOf(key) === (this.builtIn.get(key) ?? 0)
    return (
      (awaitsMore || awaitsMark) && this.isPatient(Object.assign(this.waitOf(progress, key), { commits }))
    )
  }

  /**
   * A first model waits for its backfill's completion mark, which starts a generation. And each batch has a fixed cost,
   * so the first models of a fleet wait for one another.
   */
  private heldFirsts(progress: Progress, stale: string[]): string[] {
    const firsts = stale.filter((key) => isFirst(progress.stateOf(key)))
    let [since, changed, commits] = [Infinity, -Infinity, 0]
    for (const key of firsts) {
      const wait = this.waitOf(progress, key)
      since = Math.min(since, wait.since)
      if (progress.generationOf(key) > 0) continue
      changed = Math.max(changed, wait.changed)
      commits = Math.max(commits, wait.commits)
    }
    return this.isPatient({ since, changed, commits }) ? firsts : []
  }

  private isPatient({ since, changed, commits }: Wait): boolean {
    return this.holdUntil(Math.min(changed + patience(commits), since + overdue * patience(commits)))
  }

  /** Says whether `time` is still to come, and if so notes that something is due then. */
  private holdUntil(time: number): boolean {
    if (time <= performance.now()) return false
    this.nextDue = Math.min(this.nextDue, time)
    return true
  }

  private waitOf(progress: Progress, key: string) {
    const [now, watermarks] = [performance.now(), progress.watermarksOf(progress.stateOf(key)).join()]
    const last = this.waiting.get(key) ?? { since: now, changed: now, commits: 0, watermarks }
    const current = last.watermarks === watermarks ? last : { ...last, changed: now, watermarks }
    this.waiting.set(key, current)
    return current
  }
}
