// Backfills many repositories at once. One that fails is tried again after the others, and stops none of them.
import { setMaxListeners } from 'node:events'
import pLimit from 'p-limit'
import pMap from 'p-map'
import { isTransient } from '../../runtime/http/client.ts'
import { HttpError } from '../../runtime/errors.ts'
import { pause } from '../../runtime/tasks/retry.ts'
import type { Lookup } from '../../schemas/stored.ts'
import { listRemote, type Remote, removeAbandonedClones, withClone } from '../git/remote.ts'
import { Excluded, RulesUnreadable } from '../exclusions/gate.ts'
import { NameTaken, type Opened } from '../ledger/identity.ts'
import { localGitDirOf } from '../exclusions/origins.ts'
import { refuseOtherName } from '../exclusions/other-name.ts'
import { type Backfill, emptyOutcome, type Outcome, readHistory, type Run } from './backfill.ts'
import { readCausesMark, sendCauses } from './causes.ts'
import { Forks } from './forks.ts'
import { hasSignatures, parseMark, refsDigest } from '../client/mark.ts'
import type { Progress, Task } from './progress.ts'
import { ApiClient } from '../client/api-client.ts'
import { Uploader } from '../client/uploader.ts'
import { hasRefsOf } from './plan.ts'

/** A repository given by URL. `path` is that URL, without credentials. */
export interface RemoteSource extends Pick<Opened, 'path' | 'name' | 'named'> {
  remote: Remote
  ledger?: undefined
}

export type FleetSource = Opened | RemoteSource

export interface Fleet extends Backfill {
  /** Also finds the cause of each fix. */
  causes: boolean
  /** The sources are not repositories that have exclusions, even if they share history with one. */
  separate: boolean
  cloneSeconds: number
  progress: Progress
  onDone(source: FleetSource, outcome: Outcome, seconds: number): void
}

const maxAttempts = 3

/** Returns the sources that failed, each with its cause. Throws if interrupted, or if the server stays unreachable. */
export async function backfillFleet(
  fleet: Fleet,
  sources: FleetSource[],
): Promise<Map<FleetSource, unknown>> {
  const outage = new AbortController()
  const signal = AbortSignal.any([outage.signal, ...(fleet.signal ? [fleet.signal] : [])])
  setMaxListeners(0, signal)
  const apiClient = new ApiClient(fleet.api, signal)
  const common = { ...fleet, signal, apiClient, forks: new Forks(apiClient), limit: pLimit(fleet.jobs) }
  // More repositories are read at once than there are jobs, since each spends time waiting for the server.
  // Small ones share git processes and requests, so many more of them can be.
  const limits = { small: pLimit(100), other: pLimit(fleet.jobs * 4) }
  const isLargeFleet = sources.length > fleet.jobs * 4
  const failures = new Map<FleetSource, unknown>()
  /** The stored repositories that were read. For a new one, the time of its refs says as much. */
  const checked: string[] = []

  async function attempt(source: FleetSource, uploader: () => Uploader): Promise<void> {
    if (signal.aborted) return
    const task = fleet.progress.task(source.name)
    try {
      const lookup = await apiClient.lookUp(source.name, source.ledger?.key)
      if (lookup.erased) throw new Excluded('a repository of this name was erased')
      let started = 0
      const sharesProcesses = isLargeFleet && 'repo' in source && source.repo.isSmall()
      const { acknowledged } = await limits[sharesProcesses ? 'small' : 'other'](() => {
        signal.throwIfAborted()
        started = performance.now()
        const run = { ...common, sharesProcesses, uploader: uploader() }
        return 'remote' in source
          ? readRemote(run, source, lookup, task)
          : readRepository(run, source, lookup, task)
      })
      fleet.onDone(source, await acknowledged, (performance.now() - started) / 1000)
      failures.delete(source)
      if (lookup.stored) checked.push(lookup.key)
    } catch (error) {
      if (isTransient(error)) outage.abort(error)
      failures.set(source, error)
    } finally {
      task.end()
    }
  }

  if (sources.some((source) => 'remote' in source)) await removeAbandonedClones()
  await apiClient.catchUp()
  const newUploader = (linger = 0) => new Uploader(fleet.collector, linger, signal)
  let shared: Uploader | undefined
  const sharedUploader = () =>
    (shared = shared && !shared.failed ? shared : newUploader(isLargeFleet ? 150 : 0))
  // Far more repositories are started than are being read, so that their look-ups and uploads can be batched.
  await pMap(sources, (source) => attempt(source, sharedUploader), { concurrency: 2000 })

  for (let round = 1; round < maxAttempts && !signal.aborted; round++) {
    const refused = (error: unknown) =>
      error instanceof NameTaken ||
      error instanceof Excluded ||
      error instanceof RulesUnreadable ||
      (error instanceof HttpError && error.status === 403)
    const again = [...failures].filter(([, error]) => !refused(error)).map(([source]) => source)
    if (again.length === 0) break
    await pause(round * 500, signal)
    await apiClient.catchUp()
    // On a retry each repository has its own uploader, so that one refused event does not fail the others.
    await pMap(again, (source) => attempt(source, newUploader), { concurrency: fleet.jobs * 4 })
  }
  signal.throwIfAborted()
  await apiClient.noteChecked(checked)
  return failures
}

/** Reads the history and then, if asked to, the causes of its fixes. */
async function readRepository(run: Run & Fleet, source: Opened, lookup: Lookup, task: Task) {
  if (!lookup.stored && !run.separate) await refuseOtherName(run.apiClient, source)
  const history = await readHistory(run, source, lookup, task)
  if (!run.causes) return history
  const outcome = { ...(await history.acknowledged), ...(await sendCauses(run, source, lookup, task)) }
  return { acknowledged: Promise.resolve(outcome) }
}

/** Clones and reads a URL, unless a finished backfill already covers its refs. */
async function readRemote(run: Run & Fleet, source: RemoteSource, lookup: Lookup, task: Task) {
  const { lineStats, causes } = run
  await run.gate.keeperOf(lookup, localGitDirOf(source.path)) // This refuses before anything is cloned.
  const { commitRefs, rules } = await run.gate.decideByName(source.name)
  const fetchOptions = {
    commitRefs,
    excludeRefs: rules.excludeRefs,
    silenceSeconds: run.cloneSeconds,
    signal: run.signal,
  }
  const mark = run.mode === 'missing' ? parseMark(lookup.stored?.mark) : undefined
  if (mark?.pending?.length === 0 && !mark.boundary && (!lineStats || mark.detail === 'line_counts')) {
    const refs = refsDigest(await listRemote(source.remote, fetchOptions))
    const blamed = causes ? await readCausesMark(run.apiClient, lookup.key) : undefined
    const hasCauses =
      !causes ||
      (blamed?.refs === refs && blamed.since === 0 && !blamed.unknown && blamed.ignoredRevs !== undefined)
    const hasRefs = lookup.stored?.hooked || lookup.stored?.followed || hasRefsOf(lookup, mark)
    if (refs === mark.refs && hasSignatures(mark) && hasRefs && hasCauses) {
      return { acknowledged: Promise.resolve(emptyOutcome()) }
    }
  }
  const { path, name, named } = source
  return withClone(source.remote, { ...fetchOptions, blobs: lineStats || causes }, (repo) =>
    readRepository(run, { path, name, named, repo, ledger: undefined }, lookup, task),
  )
}
