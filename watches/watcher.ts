// Turns what lands into messages, and has them delivered. A message is stored before its items are marked as done, and
// sent only after that. So a crash repeats a message under the same id, and never loses one.
import pMap from 'p-map'
import type { Progress, Select } from '../model/store/state.ts'
import { waitForModel } from '../model/store/wait.ts'
import type { Repo } from '../queries/context.ts'
import { findRepos } from '../queries/scope/repos.ts'
import { type Job, startJob } from '../runtime/tasks/job.ts'
import { dataFolder } from '../runtime/disk/data-folder.ts'
import type { Logger } from '../runtime/logger.ts'
import type { Settings } from '../runtime/settings.ts'
import type { Eraser } from '../schemas/erasure/eraser.ts'
import { requireHistory } from '../storage/warehouse/health/completeness.ts'
import { sql } from '../storage/warehouse/sql.ts'
import { whileUnchanged } from '../storage/warehouse/unchanged.ts'
import type { Warehouse } from '../storage/warehouse/warehouse.ts'
import type { FeedItem } from '../storage/warehouse/landing/watch-feed.ts'
import { auditRowsFor, storeAuditMessages, watchesAudit } from './audit.ts'
import { Erasures } from './erasure-guard.ts'
import { markDone, readAuditItems, readCommits, readUpdates } from './feed.ts'
import {
  type ActiveWatch,
  type Asking,
  kindFor,
  type Message,
  messagesFor,
  rowsFor,
  storedRows,
} from './messages.ts'
import { Outbox } from './outbox.ts'
import { optionsOf, readWatches, syncCopy } from './watch.ts'

interface WatcherParts {
  warehouse: Warehouse
  settings: Settings
  logger: Logger
  signal: AbortSignal
  isLeader: () => boolean
}

/** Changes whenever there may be something to do. The first part changes with the watches. */
const watchesPulse = sql`SELECT toString(groupBitXor(cityHash64(name, changed, options, url = ''))) AS watches FROM watches FINAL`
const pulse = sql`
  SELECT (${watchesPulse}) AS watches, (SELECT toString(sum(changed)) FROM watch_holds FINAL) AS holds,
         (SELECT (count(), max(received)) FROM watch_feed FINAL WHERE NOT done) AS feed, (SELECT sum(clock + 1) FROM model_state FINAL) AS models`

type Pulse = { watches: string; holds?: string }

export class Watcher {
  private readonly select: Select
  private seen = { watches: '', all: '' }
  private seenHolds?: string
  private watches: ActiveWatch[] = []
  /** Wake it when ref updates have landed. */
  readonly job: Job
  /** The version of each repository's model that its commits were last read from. */
  private readonly versions = new Map<string, number>()
  private leading?: { outbox: Outbox; end: AbortController }
  private readonly erasures: Erasures
  private readonly readPulse = {
    all: whileUnchanged(() => this.select<Pulse>(pulse)),
    watches: whileUnchanged(() => this.select<Pulse>(watchesPulse)),
  }

  /** Runs until `signal` aborts. */
  constructor(private readonly parts: WatcherParts) {
    this.erasures = new Erasures(parts.warehouse)
    this.select = (query) => parts.warehouse.select(query)
    const round = async () => {
      await this.round().finally(() => this.leading?.outbox.send())
      return this.watches.length > 0 ? 250 : 5000
    }
    const onFailure = (cause: string) => {
      if (this.watches.length > 0) parts.logger.warn(`the watches will try again: ${cause}`)
    }
    this.job = startJob(round, { interval: 1000, signal: parts.signal, onFailure })
    void this.job.ended.then(() => this.leading?.end.abort())
  }

  private readonly syncCopy = () => syncCopy(this.parts.warehouse, dataFolder(this.parts.settings).watches)

  readonly onErased = (eraser: Eraser) => {
    this.erasures.noteApplied(eraser)
    return this.syncCopy()
  }

  private async round(): Promise<void> {
    const { warehouse, isLeader } = this.parts
    const [pulsed] = await this.readPulse[this.watches.length > 0 ? 'all' : 'watches'](warehouse)
    const { holds, ...now } = pulsed!
    if (now.watches !== this.seen.watches) {
      await this.syncCopy()
      this.watches = (await readWatches(warehouse)).map((watch) => ({ ...watch, values: optionsOf(watch) }))
      this.seen = { watches: now.watches, all: '' }
    }
    if (!isLeader() || this.watches.length === 0) {
      this.leading?.end.abort()
      this.leading = undefined
      return
    }
    if (!this.leading) {
      const end = new AbortController()
      const outbox = new Outbox(
        warehouse,
        this.erasures,
        (watch, message) => this.rowsOf(watch, message),
        end.signal,
      )
      await Promise.all([outbox.load(), this.erasures.version()])
      this.leading = { outbox, end }
      this.seen.all = ''
    }
    const { outbox } = this.leading
    outbox.watches = new Map(this.watches.map((watch) => [watch.id, watch]))
    if (holds !== this.seenHolds) await outbox.loadHolds()
    this.seenHolds = holds
    if (JSON.stringify(now) === this.seen.all) return

    await requireHistory(warehouse) // A hidden repository must not show during a refill.
    const version = await this.erasures.version()
    if (version === undefined) return
    const [updates, entries] = await Promise.all([readUpdates(warehouse), readAuditItems(warehouse)])
    // A watch that was added a moment ago must see these too.
    if ((await this.select<Pulse>(pulse))[0]!.watches !== now.watches) return this.job.wake()
    outbox.add(await storeAuditMessages(warehouse, this.watches, entries))
    const updated = [...updates].flatMap(([key, fresh]) => (fresh.length > 0 ? key : []))
    const { repos, progress } = await this.readModels(updated)
    await pMap(updates, ([key, fresh]) => this.serve(outbox, repos.get(key), key, fresh, progress, version), {
      concurrency: 4,
    })
    this.seen.all = JSON.stringify(now)
  }

  /** A hidden repository is left out. The commits of a model that is slow to build are seen in a later round. */
  private async readModels(awaited: string[]) {
    if (awaited.length > 0) await waitForModel(this.select, AbortSignal.timeout(3000), awaited)
    const [{ progress }, repos] = await Promise.all([
      waitForModel(this.select, AbortSignal.abort()),
      findRepos(this.select, { repos: null }, []),
    ])
    return { progress, repos: new Map(repos.map((repo) => [repo.key, repo])) }
  }

  private async serve(
    outbox: Outbox,
    repo: Repo | undefined,
    key: string,
    updates: FeedItem[],
    progress: Progress,
    version: string,
  ) {
    const { warehouse } = this.parts
    const state = progress.stateOf(key)
    if (updates.length === 0 && this.versions.get(key) === state.version) return
    const items = [...updates, ...(await readCommits(warehouse, state))]
    const watches = this.watches.filter((watch) => repo && kindFor(watch, repo))
    const asking: Asking = { ...this.parts, repo: repo!, progress, answered: new Map() }
    const messages = (
      await pMap(watches, (watch) => messagesFor(watch, items, asking), { concurrency: 4 })
    ).flat()
    if (items.length > 0) await this.requireNoErasure(version)
    if (messages.length > 0) await warehouse.insert('watch_outbox', messages)
    if (items.length > 0) await markDone(warehouse, items)
    this.versions.set(key, state.version)
    outbox.add(messages)
    outbox.send()
  }

  private async requireNoErasure(version: string | undefined): Promise<void> {
    if (!(await this.erasures.noneSince(version))) throw new Error('an erasure is being carried out')
  }

  private async auditRowsOf(watch: ActiveWatch, { ids }: Message) {
    const version = await this.erasures.version()
    await requireHistory(this.parts.warehouse)
    const rows = await auditRowsFor(this.parts.warehouse, watch, ids)
    await this.requireNoErasure(version)
    return rows
  }

  private async rowsOf(watch: ActiveWatch, message: Message) {
    if (watchesAudit(watch)) return this.auditRowsOf(watch, message)
    if (message.rows) return storedRows(this.parts.warehouse, message)
    const version = await this.erasures.version()
    await requireHistory(this.parts.warehouse)
    const { repos, progress } = await this.readModels([message.repo_key])
    const repo = repos.get(message.repo_key)
    const rows =
      repo && (await rowsFor(watch, message.ids, { ...this.parts, repo, progress, answered: new Map() }))
    await this.requireNoErasure(version)
    return rows ?? []
  }
}
