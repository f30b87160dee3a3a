// Sends one repository's history. It keeps no state: it asks the API what is stored, and sends the rest.
import { isDeepStrictEqual } from 'node:util'
import type { Connection } from '../../runtime/client.ts'
import type { Event } from '../../schemas/events.ts'
import { settingEvent } from '../../schemas/settings.ts'
import type { Lookup } from '../../schemas/stored.ts'
import { extractCommits } from '../git/commits.ts'
import { hasEditedRename } from '../git/diffs.ts'
import { readMailmap } from '../git/mailmap.ts'
import { tipsOf } from '../git/refs.ts'
import { branchOf, refStateEvents, stampEvents } from '../git/ref-snapshot.ts'
import { countCommits, walk } from '../git/walk.ts'
import type { ExtractionSettings } from '../spool/hook-folder.ts'
import { checkIdentity, type Opened } from '../ledger/identity.ts'
import { introductionEvents } from '../ledger/ledger.ts'
import { Forks, membershipEvents, type Reader } from './forks.ts'
import { type Mark, maxMarkedIds, parseMark, refsDigest } from '../client/mark.ts'
import type { Task } from './progress.ts'
import { ApiClient } from '../client/api-client.ts'
import { Uploader } from '../client/uploader.ts'
import { type Plan, plan } from './plan.ts'

export interface Backfill {
  collector: Connection
  api: Connection
  settings: ExtractionSettings
  jobs: number
  /** `full` also sends what is stored. A repair trusts no mark, restates the refs, and sends these commits again. */
  mode: 'missing' | 'full' | { repair: Set<string> }
  signal?: AbortSignal
}

/** What the repositories of one run share. */
export interface Run extends Backfill {
  stored: ApiClient
  uploader: Uploader
  forks: Forks
  limit?: (work: () => Promise<void>) => Promise<void>
  sharesProcesses?: boolean
}

export interface Outcome {
  sent: number
  /** Commits that another repository stores, so that only their ids were sent. */
  shared: number
  /** Commits that were sent without the line counts asked for. */
  uncounted: number
  /** Commits that were stored already, and were sent again for their edited renames. */
  filledIn: number
  /** Commits that have exact renames alone, because git lacks a blob. */
  renamesUnknown: number
  warning?: string
}

export const emptyOutcome = (): Outcome => ({
  sent: 0,
  shared: 0,
  uncounted: 0,
  filledIn: 0,
  renamesUnknown: 0,
})

/** Backfills one repository by itself, and returns once the collector has acknowledged it all. */
export async function backfillRepository(options: Backfill, source: Opened): Promise<Outcome> {
  const stored = new ApiClient(options.api, options.signal)
  const run = {
    ...options,
    stored,
    uploader: new Uploader(options.collector, 0, options.signal),
    forks: new Forks(stored),
  }
  await stored.catchUp()
  const lookup = await stored.lookUp(source.name, source.ledger?.key)
  return (await readHistory(run, source, lookup)).acknowledged
}

/** Resolves when git is done with. `acknowledged` resolves when the collector has it all, and then the mark. */
export async function readHistory(run: Run, opened: Opened, lookup: Lookup, task?: Task) {
  const source = { ...opened, repo: opened.repo.without(run.settings.excludeRefs) }
  const read: Promise<History> = Promise.resolve().then(async () => {
    const mark = run.mode === 'missing' ? parseMark(lookup.stored?.mark) : undefined
    const planned = await plan(source, lookup, mark, run.mode !== 'missing')
    return new History(run, lookup, planned, mark, reader, task).send(source)
  })
  const acknowledged = read.then(async (history) => {
    await run.uploader.acknowledged()
    return history.mark()
  })
  const reader = run.forks.begin(acknowledged)
  acknowledged.catch(() => {}) // the caller hears of it, from one promise or the other
  await read
  return { acknowledged }
}

class History {
  private readonly outcome = emptyOutcome()
  /** Stored commits that are being read again. Each is sent only if it has an edited rename. */
  private readonly rereading = new Set<string>()
  /** Commits whose edited renames a later backfill must look for. */
  private readonly pending = new Set<string>()
  private readonly detail
  private readonly branch
  private readonly tips

  constructor(
    private readonly run: Run,
    private readonly lookup: Lookup,
    private readonly plan: Plan,
    private readonly lastMark: Mark | undefined,
    private readonly reader: Reader,
    private readonly task?: Task,
  ) {
    this.detail = run.settings.lineStats ? ('line_counts' as const) : ('plain' as const)
    this.branch = branchOf(plan.repo, plan.refs)
    this.tips = [...new Set([...this.branch.tips, ...tipsOf(plan.refs.revs, run.settings.commitRefs)])]
  }

  async send(source: Opened): Promise<this> {
    const { run, plan, outcome, task } = this
    await checkIdentity(run.stored, source, this.lookup, this.tips)
    const { vouched, pending } = this.lastProgress()
    task?.begin(() => countCommits(plan.repo, { tips: this.tips, known: vouched }))

    if (plan.statement) await this.state(source)
    await extractCommits(this.toExtract(this.reachable(vouched, pending)), {
      ...run,
      ...plan,
      lineStats: run.settings.lineStats,
      onRenamesUnknown: (id) => this.pending.add(id),
      emit: (event) => {
        run.signal?.throwIfAborted()
        task?.advance(1)
        if (this.rereading.delete(event.id)) {
          if (!hasEditedRename(event.changes)) return
          outcome.filledIn++
        } else {
          outcome.sent++
          if (event.detail !== this.detail && event.detail !== 'shallow') outcome.uncounted++
        }
        return run.uploader.write(event)
      },
    })
    outcome.renamesUnknown = this.pending.size
    return this
  }

  /** By the last mark, the tips behind which nothing is left to do, and the commits that are exceptions to that. */
  private lastProgress(): { vouched: string[]; pending: string[] } {
    const counted = this.lastMark?.tips.line_counts ?? []
    const renames = this.detail === 'plain' ? this.lastMark?.renames : undefined
    if (!renames || (renames.boundary ?? this.branch.boundary) !== this.branch.boundary)
      return { vouched: counted, pending: [] }
    return { vouched: [...counted, ...renames.tips], pending: renames.pending }
  }

  private async state({ name }: Opened): Promise<void> {
    const {
      run: { uploader, settings },
      plan,
      lookup,
    } = this
    const { repo, key, stamp, statement } = plan
    if (statement?.ledger)
      await uploader.writeAll(introductionEvents(repo, statement.ledger, settings.commitRefs, stamp))
    else if (!lookup.stored)
      await uploader.write(settingEvent({ repo_key: key, kind: 'name', value: name, time: stamp }))
    if (settings.sendMailmap) {
      const { events, warning } = await readMailmap(plan, lookup.stored ? undefined : null)
      this.outcome.warning = warning
      await uploader.writeAll(events)
    }
    await uploader.writeAll(refStateEvents(plan))
    // The stamp must be stored before any commit that carries it, for a run after a crash to notice.
    if (lookup.stored) await uploader.acknowledged()
  }

  /** Lists the commits that no mark vouches for, and stamps the default branch on the way. */
  private async *reachable(vouched: string[], pending: string[]) {
    const { plan, branch, tips } = this
    // On a first backfill, the walk for the stamps lists the default branch, which saves git a second walk.
    const listsBranch = plan.statement && !plan.statement.previous && vouched.length === 0
    for await (const event of plan.statement ? stampEvents(plan, plan.statement.previous) : []) {
      if (listsBranch) yield { commits: event.commits, stamps: event }
      else await this.run.uploader.write(event)
    }
    const left = new Set(pending)
    for await (const commits of walk(plan.repo, { tips, known: listsBranch ? branch.tips : vouched })) {
      for (const id of left.size > 0 ? commits : []) left.delete(id)
      yield { commits }
    }
    // A pending commit may since have been dropped, or its branch excluded.
    for await (const commits of left.size > 0 ? walk(plan.repo, { tips, known: [] }) : [])
      yield { commits: commits.filter((id) => left.has(id)) }
  }

  private async *toExtract(blocks: AsyncIterable<{ commits: string[]; stamps?: Event<'membership'> }>) {
    const { run, plan } = this
    for await (const { commits, stamps } of blocks) {
      run.signal?.throwIfAborted()
      const missing = run.mode === 'full' ? commits : await this.notStored(commits)
      const homes = run.mode === 'full' ? [] : await run.forks.findHomes(this.reader, this.detail, missing)
      await run.uploader.writeAll(membershipEvents(plan.key, homes, stamps))
      const shared = new Set(homes.flatMap((home) => home.commits))
      this.outcome.shared += shared.size
      const wanted = new Set(missing.filter((id) => !shared.has(id)))
      if (typeof run.mode === 'object') for (const id of commits) if (run.mode.repair.has(id)) wanted.add(id)

      // Rows with line counts always have their edited renames. Plain ones have them only if a mark says so.
      const stored = this.detail === 'plain' && missing.length < commits.length
      const unknown = [
        ...(stored ? commits.filter((id) => !shared.has(id)) : []),
        ...(await run.forks.withUnknownRenames(homes)),
      ].filter((id) => !wanted.has(id))
      for (const id of unknown) this.rereading.add(id)
      this.task?.advance(commits.length - wanted.size - unknown.length)
      yield [...wanted, ...unknown]
    }
  }

  private async notStored(commits: string[]): Promise<string[]> {
    if (!this.lookup.stored?.holdsCommits) return commits
    const { repo, key } = this.plan
    const whole = await this.run.stored.missing(
      key,
      this.detail,
      commits.filter((id) => !repo.boundary.has(id)),
    )
    const shallow = await this.run.stored.missing(
      key,
      'shallow',
      commits.filter((id) => repo.boundary.has(id)),
    )
    return [...shallow.missing, ...whole.missing]
  }

  /** Sends the completion mark. Call once all else is acknowledged. */
  async mark(): Promise<Outcome> {
    const { plan, branch, outcome, lastMark } = this
    const refs = refsDigest(plan.refs)
    const mark: Mark = { tips: { plain: [], line_counts: [], ...lastMark?.tips }, stated: lastMark?.stated }
    const [maxIds, isShallow] = [maxMarkedIds(plan.repo), plan.repo.boundary.size > 0]
    const tips = this.tips.slice(0, maxIds)
    if (this.pending.size <= maxIds)
      mark.renames = {
        tips,
        pending: [...this.pending].sort(),
        ...(isShallow && { boundary: branch.boundary }),
      }
    if (!isShallow) {
      const sameRefs = lastMark?.covers?.refs === refs
      const counted =
        (this.detail === 'line_counts' && outcome.uncounted === 0) ||
        (sameRefs && lastMark.covers?.detail === 'line_counts')
      mark.tips.plain = tips
      if (counted) mark.tips.line_counts = mark.tips.plain
      mark.covers = { refs, detail: counted ? 'line_counts' : 'plain' }
    }
    if (plan.statement && branch.tips.length <= maxIds) mark.stated = { stamp: plan.stamp, refs, branch }
    if (!isDeepStrictEqual(JSON.parse(JSON.stringify(mark)), lastMark)) {
      const value = JSON.stringify(mark)
      await this.run.uploader.write(
        settingEvent({ repo_key: plan.key, kind: 'backfilled', value, time: plan.stamp }),
      )
      await this.run.uploader.acknowledged()
    }
    return outcome
  }
}
