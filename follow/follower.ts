// The rounds of one follow. A round lists the repositories, checks those that may have changed, and tells the server.
//
// Invariant: a repository counts as current only as of a listing that showed no change to it, or a check whose events
// the collector has. So whatever fails, its time stands still, and the server finds it stale.
//
// Rounds may overlap, and one repository is checked by one of them at a time. A slow one therefore holds up no other.
import { setMaxListeners } from 'node:events'
import { realpathSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import pLimit from 'p-limit'
import { Forks } from '../hooks/backfill/forks.ts'
import { defaultJobs } from '../hooks/backfill/run.ts'
import { ApiClient } from '../hooks/client/api-client.ts'
import { Uploader } from '../hooks/client/uploader.ts'
import { Gate } from '../hooks/exclusions/gate.ts'
import type { Repository } from '../hooks/git/repository.ts'
import { sendQueuedCauses } from '../hooks/worker/causes.ts'
import { contactServer } from '../hooks/worker/contact.ts'
import { sendHistory } from '../hooks/worker/history.ts'
import { sendSpooled } from '../hooks/worker/sender.ts'
import { errorMessage, HttpError } from '../runtime/errors.ts'
import type { Settings } from '../runtime/settings.ts'
import { share } from '../runtime/tasks/share.ts'
import { mostRepos } from '../schemas/follows.ts'
import { eventId } from '../schemas/ids.ts'
import { nameFault } from '../schemas/repo-key.ts'
import { remoteOf, writeTrusted } from './access.ts'
import { type CheckParts, checkRepository, spoolSetting } from './check.ts'
import type { Follow, FollowFolder, RepoState, State } from './folder.ts'
import { ForgeClient } from './forges/client.ts'
import { type ForgeRepo, type Hint, isOwnedBy } from './forges/forge.ts'
import { kinds } from './forges/kinds.ts'
import { LeftOut } from './identity.ts'
import { Mirror } from './mirror.ts'
import { forgeIdOf, roundOf, tellServer } from './report.ts'
import { noteExclusions, patternsFor } from './selection.ts'
import { type Connect, Sender } from './sender.ts'

export interface FollowerParts {
  settings: Settings
  connect: Connect
  logger: Record<'info' | 'warn' | 'error', (message: string) => void>
  signal: AbortSignal
}

const [hour, day] = [3_600_000, 86_400_000]
const unlisted = 'the forge no longer lists it: it was deleted, or the token has lost its right to it'

export class Follower {
  private readonly sender
  private readonly client
  private readonly forge
  private readonly mirrors
  /** The repositories of the last listing, and what the checks since then share. */
  private listed = new Map<string, ForgeRepo>()
  private shared?: Omit<CheckParts, 'run'> & { run: Omit<CheckParts['run'], 'uploader'> }
  /** The check or the clean-up that each repository is waiting for last. */
  private readonly busy = new Map<string, Promise<void>>()
  private readonly hints = new Map<string, NonNullable<Hint['move']>[]>()
  private readonly limits = { begun: pLimit(12), unfinished: pLimit(48), git: pLimit(defaultJobs) }
  private uploader?: Uploader
  private savedAt = 0

  static async open(folder: FollowFolder, follow: Follow, parts: FollowerParts): Promise<Follower> {
    const state = (await folder.state.read()) ?? { repos: {} }
    // Another token has a quota of its own.
    if (state.settings !== folder.version())
      Object.assign(state, { settings: folder.version(), waitsUntil: undefined })
    const { excludeRefs, lineStats, causes } = follow
    const readUnder = eventId(JSON.stringify([excludeRefs, lineStats, causes, parts.settings.commitRefs]))
    for (const repo of state.readUnder === readUnder ? [] : Object.values(state.repos)) delete repo.read
    const follower = new Follower(
      folder,
      follow,
      { ...state, readUnder },
      await writeTrusted(parts.settings, folder.path),
      parts,
    )
    await follower.sender.open(follow, parts.settings)
    return follower
  }

  private constructor(
    private readonly folder: FollowFolder,
    private readonly follow: Follow,
    private readonly state: State,
    private readonly caFile: string | undefined,
    private readonly parts: FollowerParts,
  ) {
    const { signal, logger } = parts
    setMaxListeners(0, signal)
    // Git gives a repository's real path, and the ledger goes by that.
    const path = realpathSync(folder.path)
    this.mirrors = join(path, 'mirrors')
    this.sender = new Sender(join(path, 'sender'), parts.connect)
    this.sender.onWarning = (message) => logger.warn(message)
    const onLimit = (until: number) => {
      if ((state.waitsUntil ?? 0) < Date.now())
        logger.info(`${follow.name}: the forge's rate limit lasts until ${new Date(until).toISOString()}`)
      state.waitsUntil = until
      this.save().catch(() => {})
    }
    this.client = new ForgeClient({ caFile, signal, waitsUntil: state.waitsUntil, onLimit })
    this.forge = kinds[follow.kind].open(follow, this.client)
  }

  /** A `thorough` round also waits for the checks that are under way, and trusts no listing that may lag. */
  async round(thorough = false): Promise<void> {
    const { state, forge } = this
    try {
      await this.list()
      const checks = [...this.listed.values()]
        // A fork shares its origin's commits only if that goes first.
        .sort((a, b) => Number(a.isFork ?? 0) - Number(b.isFork ?? 0))
        .flatMap((repo) => {
          const known = state.repos[repo.id]!
          if (known.excludedBy || known.left === 'erased' || (this.busy.has(repo.id) && !thorough)) return []
          if (!this.isQuiet(repo, known) || (thorough && (forge.markerLags || this.busy.has(repo.id))))
            return this.inLane(() => this.check(repo.id))
          known.good = state.good
          return []
        })
      await Promise.all(checks)
      await this.sendQueued()
    } catch (error) {
      this.fail(state, this.follow.name, error)
    }
    await this.report()
    await this.blame().catch(
      (error: unknown) => this.parts.signal.aborted || this.parts.logger.warn(errorMessage(error)),
    )
  }

  /** Checks the repository that a webhook names. One that is not known may be new, and takes a listing. */
  async hear({ repo: id = '', move }: Hint): Promise<void> {
    if (move) this.hints.set(id, [...(this.hints.get(id) ?? []).slice(-50), move])
    if (!this.listed.has(id)) return this.roundSoon()
    await this.check(id)
  }

  private readonly roundSoon = share(() => this.round(), 'fresh')

  /** Saves the state and tells the server. A failure is only logged, since the server notices the silence. */
  readonly report = share(async () => {
    const { connect, signal, logger } = this.parts
    try {
      await this.save()
      await tellServer(await connect('api'), this.follow, roundOf(this.follow, this.state), signal)
    } catch (error) {
      if (!signal.aborted)
        logger.warn(`${this.follow.name}: its round was not reported: ${errorMessage(error)}`)
    }
  }, 'fresh')

  private readonly save = share(() => {
    this.savedAt = performance.now()
    return this.folder.state.write(this.state)
  }, 'fresh')

  private readonly list = share(async () => {
    const { follow, forge, state, sender, client } = this
    const { connect, signal } = this.parts
    const started = Date.now()
    // An erasure must delete its mirror even while the forge is away.
    await contactServer(sender, signal)
    const eraser = await sender.erasures.eraser()
    for (const [id, { key }] of Object.entries(state.repos))
      if (key && eraser.hasRepo(key)) await this.leave(id, 'erased')

    const listed = new Map<string, ForgeRepo>()
    for await (const page of forge.list()) for (const repo of page) listed.set(repo.id, repo)
    if (listed.size > mostRepos) throw new Error(`it has more than the limit of ${mostRepos} repositories`)
    for (const [id, known] of Object.entries(state.repos))
      if (!listed.has(id) && !known.left && !known.excludedBy) await this.findMissing(id, known, listed)
    for (const { id, name, isPrivate } of listed.values()) {
      const known = (state.repos[id] ??= { name, since: started })
      if (known.left !== 'erased') Object.assign(known, { name, isPrivate })
    }
    await noteExclusions(follow, forge, [...listed.values()], state.repos)
    for (const [id, known] of Object.entries(state.repos)) {
      const isFork = known.parent && patternsFor(follow, known.name).length === 0
      if (known.excludedBy && known.left !== 'erased') await this.leave(id, isFork ? 'fork' : 'excluded')
      else if (listed.has(id) && ['excluded', 'fork', 'deleted', 'moved'].includes(known.left ?? ''))
        state.repos[id] = { ...known, left: undefined, since: started, good: undefined }
    }

    const [collector, api] = [await connect('collector'), await connect('api')]
    const apiClient = new ApiClient(api, signal)
    const run = { collector, api, apiClient, signal, gate: new Gate(sender), forks: new Forks(apiClient) }
    const how = {
      mode: 'missing',
      lineStats: follow.lineStats,
      jobs: defaultJobs,
      limit: this.limits.git,
    } as const
    const forgeIds = share(() => apiClient.catchUp().then(() => apiClient.forgeIds()), Infinity)
    this.shared = {
      follow,
      forge,
      client,
      sender,
      signal,
      forgeIds,
      send: this.send,
      run: { ...run, ...how },
    }
    this.listed = listed
    this.uploader = undefined
    this.succeed(state, follow.name, started)
  }, 'fresh')

  /** A forge answers 404 alike for what is gone and for what the token may not see, so a deletion needs proof. */
  private async findMissing(id: string, known: RepoState, listed: Map<string, ForgeRepo>): Promise<void> {
    const { follow, forge, sender } = this
    const found = await forge.find?.(id)
    if (found && isOwnedBy(follow.owner, found.name)) return void listed.set(id, found)
    const all = [...listed.values()]
    if (found || !forge.find) {
      if (found && known.key) await spoolSetting(sender, known.key, 'name', found.name)
      await this.leave(id, 'moved')
    } else if (!known.key && !known.cause) await this.leave(id, 'moved')
    else if (await forge.seesAll?.(all, known)) {
      if (known.key) await spoolSetting(sender, known.key, 'deleted', 'true')
      await this.leave(id, 'deleted')
    } else this.fail(known, known.name, unlisted)
  }

  /** Whether the listing vouches that nothing was pushed. No forge promises that, so each is read once a day anyway. */
  private isQuiet({ marker, name, pushed }: ForgeRepo, { read, cause, left }: RepoState): boolean {
    const now = this.client.now()
    if (!read || cause || left || pushed === undefined || read.marker !== `${marker} ${name}`) return false
    return (
      read.time > pushed + this.forge.markerWindow &&
      now > (read.againUntil ?? 0) &&
      Math.abs(now - read.time) < day
    )
  }

  /** A check gives up its place after a few seconds, and goes on beside the next. */
  private inLane(check: () => Promise<void>): Promise<void> {
    const { begun, unfinished } = this.limits
    return unfinished(async () => {
      let checked: Promise<void> | undefined
      await begun(() => Promise.race([(checked = check()), setTimeout(3000, undefined, { ref: false })]))
      await checked
    })
  }

  private inTurn(id: string, work: () => Promise<void>): Promise<void> {
    const turn = (this.busy.get(id) ?? Promise.resolve()).then(work).finally(() => {
      if (this.busy.get(id) === turn) this.busy.delete(id)
    })
    this.busy.set(id, turn)
    return turn
  }

  private readonly check = share((id: string) => this.inTurn(id, () => this.checkNow(id)), 'fresh')

  private async checkNow(id: string): Promise<void> {
    const { follow, client, sender } = this
    const { signal } = this.parts
    const [repo, known] = [this.listed.get(id), this.state.repos[id]!]
    if (!repo || known.excludedBy || known.left === 'erased' || signal.aborted) return
    const [started, time] = [Date.now(), client.now()]
    try {
      if (nameFault(repo.name)) throw new Error(`its name is not valid: ${nameFault(repo.name)}`)
      const mirror = await this.mirrorFor(repo)
      const { run, ...shared } = this.shared!
      const unexplained = await checkRepository(
        { ...shared, run: { ...run, uploader: this.uploaderFor(known) } },
        {
          ...{ repo, mirror, forgeId: forgeIdOf(follow, id), hints: this.hints.get(id) ?? [] },
          isOverdue: known.cause !== undefined,
          onKey: (key) => (known.key = key),
        },
      )
      await this.send()
      known.left = undefined
      known.read = {
        marker: `${repo.marker} ${repo.name}`,
        time,
        againUntil: unexplained && unexplained + hour,
      }
      this.succeed(known, repo.name, started)
      await mirror.tidy().catch((error: unknown) => sender.onWarning(`${repo.name}: ${errorMessage(error)}`))
    } catch (error) {
      const isUncovered = error instanceof HttpError && error.status === 403 && !known.key
      if (error instanceof LeftOut || isUncovered)
        await this.drop(id, error instanceof LeftOut ? error.reason : 'uncovered').catch((cause) =>
          this.fail(known, repo.name, cause),
        )
      else {
        known.left = undefined
        // Git does not say for how long the forge refuses it.
        if (/returned error: 429/.test(errorMessage(error))) client.wait()
        this.fail(known, repo.name, error)
      }
    }
    if (performance.now() - this.savedAt > 2000) await this.save().catch(() => {})
  }

  /** Histories share their requests. One that has failed goes alone, since a refused request fails all in it. */
  private uploaderFor({ cause }: RepoState): Uploader {
    const fresh = () => new Uploader(this.shared!.run.collector, 100, this.parts.signal)
    return cause ? fresh() : (this.uploader = this.uploader?.failed === false ? this.uploader : fresh())
  }

  private async mirrorFor({ id, url }: ForgeRepo): Promise<Mirror> {
    const { follow, forge, client, sender } = this
    const { settings, signal } = this.parts
    return new Mirror(this.mirrorOf(id), {
      ...(await sender.settings()),
      blobs: follow.lineStats || follow.causes,
      silenceSeconds: settings.cloneSeconds,
      signal,
      // GitLab counts a fetch against the same limit as a request.
      remote: () => client.ready().then(async () => remoteOf(url, await forge.login(), this.caFile)),
    })
  }

  private mirrorOf(id: string): string {
    return join(this.mirrors, `${eventId(id).slice(0, 16)}.git`)
  }

  /** Stops following a repository. Its mirror goes once a check that is under way has ended. */
  private async leave(id: string, reason: NonNullable<RepoState['left']>): Promise<void> {
    if (this.state.repos[id]!.left === reason) return
    if (!this.busy.has(id)) return this.inTurn(id, () => this.drop(id, reason))
    this.inTurn(id, () => this.drop(id, reason)).catch(() => {})
  }

  private async drop(id: string, left: NonNullable<RepoState['left']>): Promise<void> {
    const { sender, state } = this
    const [gitDir, { name, since, key, excludedBy, parent, left: before }] = [
      this.mirrorOf(id),
      state.repos[id]!,
    ]
    if (before === left) return
    // This keeps the sender from sending what it still has of an excluded repository, as it would after a restore.
    if (key && excludedBy) await sender.excluded.set(gitDir, { gitDir, key, roots: [], tips: [], gone: true })
    await rm(gitDir, { recursive: true, force: true, maxRetries: 3 })
    await sender.unregister(gitDir)
    if (key && left === 'erased') await sender.keys.delete(key)
    state.repos[id] =
      left === 'erased' ? { name: '', since, left } : { name, since, left, excludedBy, parent }
  }

  private readonly send = share(() => sendSpooled(this.sender, this.parts.signal), 'fresh')

  /** Sends what an outage left in the spool, and the histories that a restored server has lost. */
  private readonly sendQueued = share(async () => {
    await this.send()
    for (const { name } of await this.sender.spool.histories())
      await sendHistory(this.sender, name, this.parts.signal, this.withBlobs)
  }, 'fresh')

  /** A mirror lacks the blobs of commits that it shared. One that is gone or fails does without, and holds up no other. */
  private readonly withBlobs = async (opened: Repository) => {
    const repo = [...this.listed.values()].find(({ id }) => this.mirrorOf(id) === opened.gitDir)
    return repo && !this.state.repos[repo.id]?.cause ? (await this.mirrorFor(repo)).open() : opened
  }

  private readonly blame = share(async () => {
    for (const gitDir of new Set((await this.sender.spool.requests('causes')).map(({ gitDir }) => gitDir)))
      await sendQueuedCauses(this.sender, gitDir, this.parts.signal)
  }, 'fresh')

  private succeed(subject: State | RepoState, name: string, time: number): void {
    if (subject.cause) this.parts.logger.info(`${name}: it is followed again`)
    Object.assign(subject, { good: time, cause: undefined })
  }

  /** A failure is logged once, however long it lasts. */
  private fail(subject: State | RepoState, name: string, error: unknown): void {
    const cause = errorMessage(error).replace(/\s+/g, ' ')
    if (this.parts.signal.aborted || subject.cause === cause) return
    this.parts.logger.error(`${name}: ${cause}`)
    subject.cause = cause
  }
}
