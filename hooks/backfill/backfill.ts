// Sends one repository's history. It keeps no state: it asks the API what is stored, and sends the rest.
import { type Connection, isPassing } from '../../runtime/client.ts'
import { retry } from '../../runtime/retry.ts'
import { settingEvent } from '../../schemas/settings.ts'
import { EventWriter } from '../event-writer.ts'
import { extractCommits } from '../git/commits.ts'
import { readRefs, tipsOf } from '../git/refs.ts'
import { branchOf, readMailmap, refStateEvents, stampEvents } from '../git/standing.ts'
import { countCommits, walk } from '../git/walk.ts'
import type { ExtractionSettings } from '../hook-folder.ts'
import { askMissing, identify, type Opened } from '../identity.ts'
import { introductionEvents } from '../ledger.ts'
import { sendBody } from '../sender.ts'
import { type Mark, maxMarkedTips, parseMark } from './mark.ts'
import type { Progress } from './progress.ts'
import { planStatement, refsDigest } from './statement.ts'

export interface Backfill {
  collector: Connection
  api: Connection
  settings: ExtractionSettings
  jobs: number
  /** `full` also sends what is stored. A repair trusts no mark, restates the refs, and sends these commits again. */
  mode: 'missing' | 'full' | { repair: Set<string> }
  progress?: Progress
  signal?: AbortSignal
}

/** Returns how many commits it sent, once the collector has acknowledged them all. */
export async function backfillRepository(run: Backfill, source: Opened): Promise<number> {
  const { api, settings, mode, progress, signal } = run
  const { repo } = source
  const tips = tipsOf((await readRefs(repo)).revs, settings.commitRefs)
  const lookup = await patiently(run, () => identify(api, source, tips))
  const { key, stored } = lookup
  const mark = mode === 'missing' ? parseMark(stored?.mark) : undefined
  const vouched = mark?.tips ?? []
  progress?.begin(source.name, () => countCommits(repo, { tips, known: vouched }))

  const writer = new EventWriter((body) => patiently(run, () => sendBody(run.collector, body, signal)))
  const statement = await planStatement(source, lookup, mark, mode !== 'missing')
  const branch = statement && branchOf(repo, statement.refs)
  if (statement) {
    const { ledger, stamp } = statement
    if (ledger) await writer.writeAll(introductionEvents(repo, ledger, settings.commitRefs, stamp))
    else if (!stored)
      await writer.write(settingEvent({ repo_key: key, kind: 'name', value: source.name, time: stamp }))
    if (settings.sendMailmap) await writer.writeAll((await readMailmap(statement, undefined)).events)
    await writer.writeAll(refStateEvents(statement))
    // The stamp must be stored before any commit that carries it, for a run after a crash to notice.
    if (stored) await writer.flush()
  }

  // The walk that stamps the default branch also lists its commits, which saves git a second one.
  async function* reachable() {
    for await (const event of statement ? stampEvents(statement, statement.previous) : []) {
      await writer.write(event)
      yield event.commits
    }
    yield* walk(repo, { tips, known: [...vouched, ...(branch?.tips ?? [])] })
  }

  async function* missing() {
    for await (const commits of reachable()) {
      const wanted = mode === 'full' || !stored?.holdsCommits ? commits : await notStored(commits)
      progress?.advance(commits.length - wanted.length)
      yield wanted
    }
  }

  async function notStored(commits: string[]): Promise<string[]> {
    const lacking = async (detail: 'shallow' | 'plain', some: string[]) =>
      some.length === 0 ? [] : (await patiently(run, () => askMissing(api, key, detail, some))).missing
    const wanted = new Set([
      ...(await lacking(
        'plain',
        commits.filter((id) => !repo.boundary.has(id)),
      )),
      ...(await lacking(
        'shallow',
        commits.filter((id) => repo.boundary.has(id)),
      )),
    ])
    return commits.filter((id) => wanted.has(id) || (typeof mode === 'object' && mode.repair.has(id)))
  }

  let sent = 0
  await extractCommits(missing(), {
    repo,
    key,
    jobs: run.jobs,
    emit(event) {
      signal?.throwIfAborted()
      sent++
      progress?.advance(1)
      return writer.write(event)
    },
  })
  await writer.flush()

  if (sent === 0 && !statement && mark) return 0
  const complete = repo.boundary.size === 0 ? [...new Set([...(branch?.tips ?? []), ...tips])] : vouched
  const next: Mark = { tips: complete.slice(0, maxMarkedTips), stated: mark?.stated }
  if (branch && branch.tips.length <= maxMarkedTips) {
    next.stated = { stamp: statement.stamp, refsDigest: refsDigest(statement.refs), branch }
  }
  await writer.write(
    settingEvent({ repo_key: key, kind: 'backfilled', value: JSON.stringify(next), time: Date.now() }),
  )
  await writer.flush()
  return sent
}

/** Rides out a server's restart, for about a minute. */
function patiently<T>({ signal }: Pick<Backfill, 'signal'>, request: () => Promise<T>): Promise<T> {
  return retry(request, {
    signal,
    onFailure(error, failures) {
      if (!isPassing(error) || failures > 20) throw error
    },
  })
}
