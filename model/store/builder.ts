// Brings the stored models up to date with the facts, some repositories at a time.
//
// Invariant: a published model holds every fact that had landed at its watermarks. They are the counts of landings that
// it depends on, and it is current while they equal the counts in the warehouse. This holds since a landing is counted
// after its rows are stored, and the builder reads the counts before the rows. A landing that is repeated, or that comes
// during a build, only costs one more build.
//
// Example: `shop` has had 41 landings and is in generation 2. Its model has the watermark 41 and the version 50, and the
// model of its fork has the watermark 2 for it. A push lands, which makes 42, and `status --wait` now waits for that.
// The builder reads 42 and then the facts, while another push makes 43. It publishes version 51 with the watermark 42,
// which ends that wait, and then version 52 with 43. The fork is left alone, until a backfill with line counts replaces
// the rows of `shop` and starts generation 3.
import { errorMessage } from '../../runtime/errors.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { ChunkWriter, type Draft } from './chunks.ts'
import type { RepoFacts } from './facts.ts'
import { Histories } from './histories.ts'
import { Schedule } from './schedule.ts'
import { Progress, type Select, wholeServer } from './state.ts'

/** How many commits are in memory at a time, unless one repository has more. */
const batchCommits = 100_000
const batchRepos = 1000

interface Hooks {
  /** Hears which repositories are about to be built. */
  onBuilding?: (keys: string[]) => void
  /** Hears of published models whose people must be joined again. */
  onSignatures?: (keys: string[], progress: Progress) => void
  /** Hears that models were published whose people are current. */
  onPublished?: () => void
  /** Says no for a repository that another builder takes. */
  takes?: (repo: RepoFacts) => boolean
}

export class Builder {
  private readonly histories
  private readonly select: Select
  readonly schedule = new Schedule()

  constructor(
    private readonly warehouse: Warehouse,
    private readonly hooks: Hooks = {},
  ) {
    this.histories = new Histories(warehouse)
    this.select = (query) => warehouse.select(query)
  }

  /** Builds and publishes one batch of these models. Says whether more of them are stale, only some that must wait, or none. */
  async buildNext(all: string[]): Promise<'more' | 'later' | 'current'> {
    if (all.length === 0) return 'current'
    const listed = this.schedule.shortlist(all, batchRepos)
    const progress = await Progress.read(this.select, listed)
    const stale = progress.stale().filter((key) => key !== wholeServer)
    const keys = this.schedule.order(progress, stale)
    const facts = keys.length === 0 ? [] : await this.histories.readFacts(keys, progress)
    const repos = facts.filter(this.hooks.takes ?? (() => true))
    const batch = this.schedule.choose(progress, repos, batchCommits)
    const isLast =
      listed.length === all.length && stale.length === facts.length && batch.length === repos.length
    if (batch.length === 0) return isLast ? 'current' : 'later'

    const chosen = batch.map(({ key }) => key)
    this.hooks.onBuilding?.(chosen)
    try {
      await this.build(progress, batch)
    } catch (cause) {
      this.schedule.failed(chosen)
      throw new Error(`the model of ${chosen.slice(0, 5).join(', ')} was not built: ${errorMessage(cause)}`, {
        cause,
      })
    }
    this.schedule.built(progress, chosen)
    const unjoined = chosen.filter((key) => !progress.peopleOf(key).isCurrent)
    if (unjoined.length > 0) this.hooks.onSignatures?.(unjoined, progress)
    if (unjoined.length < chosen.length) this.hooks.onPublished?.()
    return isLast ? 'current' : 'more'
  }

  private async build(progress: Progress, repos: RepoFacts[]): Promise<void> {
    const writer = new ChunkWriter(this.warehouse)
    await progress.addHomes(
      this.select,
      repos.flatMap(({ homes }) => homes),
    )
    const { drafters, listings } = await this.histories.take(repos, progress)
    for (const listing of listings) writer.reuse(listing)

    const drafts: Draft[] = []
    for (const repo of repos) drafts.push(progress.stamp(await drafters.get(repo.key)!.draft(writer, repo)))
    await writer.publish(drafts)
    repos.forEach((repo, at) => {
      const [{ key }, published] = [repo, drafts[at]!]
      // A repository that has a hook, or had a model already, is being pushed to.
      if (repo.hooked || progress.stateOf(key).commits > 0)
        this.histories.keep(drafters.get(key)!, repo, published, progress)
      progress.states.set(key, published)
    })
  }
}
