// Turns one spool entry into events, and advances the ledger once those are durable. Call with the ledger's lock.
import { existsSync } from 'node:fs'
import { rm, writeFile } from 'node:fs/promises'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import { allOf } from '../../runtime/all-of.ts'
import { eventId, pushId } from '../../schemas/ids.ts'
import { EventWriter } from '../client/event-writer.ts'
import { extractCommits } from '../git/commits.ts'
import { readMailmap } from '../git/mailmap.ts'
import { type Move, refUpdateEvents } from '../git/ref-updates.ts'
import { readRefs, type Refs, tipsOf } from '../git/refs.ts'
import type { Repository } from '../git/repository.ts'
import { branchOf, nextStamp, refStateEvents, sameBranch, stampEvents } from '../git/ref-snapshot.ts'
import { walk, walkIfShort } from '../git/walk.ts'
import type { ExtractionSettings, HookFolder } from '../spool/hook-folder.ts'
import {
  arrivalEvent,
  introductionEvents,
  type Ledger,
  ledgerFolder,
  nameEvent,
  writeLedger,
} from '../ledger/ledger.ts'
import type { Entry } from '../spool/spool.ts'

export interface Recording {
  folder: HookFolder
  settings: ExtractionSettings
  repo: Repository
  ledger: Ledger
}

/** The ref that a move changed: git reports a push to a symbolic ref under the alias. */
export const targetOf = (move: Move, refs: Refs) => refs.aliases.get(move.ref) ?? move.ref

/** Whether the move starts from where the ledger has its ref. */
export const follows = ({ ledger, repo }: Recording, refs: Refs, move: Move) =>
  (ledger.refs[targetOf(move, refs)] ?? repo.zero) === move.old

/** The refs as they are now, with the stamp that was taken just before. */
export async function readLive({ repo, ledger }: Recording) {
  const stamp = nextStamp(ledger.stamp)
  return { repo, key: ledger.key, stamp, refs: await readRefs(repo) }
}
type Live = Awaited<ReturnType<typeof readLive>>

/** The same for two entries that say the same. */
export const pushDigest = ({ pusher, moves }: Entry) => eventId(pusher, JSON.stringify(moves))

/** `ledger` is the recording's, with the repository's name and place as they are now. */
export async function recordEntry(
  recording: Recording,
  live: Live,
  entry: Entry,
  ledger: Ledger,
): Promise<void> {
  const { folder, settings, repo } = recording
  const { key } = ledger
  const following = entry.moves.filter((move) => follows(recording, live.refs, move))
  // Every push is recorded, even one spooled too late to move the ledger. What a sync found may be old news.
  const moves = entry.source === 'hook' ? entry.moves : following
  const push_id = entry.source === 'hook' ? pushId(entry.time, key, entry.name) : null
  const writer = new EventWriter(folder.spool.addEvents)
  if (ledger.name !== recording.ledger.name) await writer.write(nameEvent(ledger))

  async function* arriving() {
    for await (const commits of arrivals(recording, moves, entry.time)) {
      await writer.write(arrivalEvent(key, commits, entry.time, push_id))
      yield commits
    }
  }
  const { time, source, pusher } = entry
  const context = { id: entry.name, repo_key: key, time, source, pusher, push_id }

  const refs = { ...ledger.refs }
  for (const move of following) {
    if (move.new === repo.zero) delete refs[targetOf(move, live.refs)]
    else refs[targetOf(move, live.refs)] = move.new
  }
  const moved = moves.map((move) => targetOf(move, live.refs))
  const latest = Math.max(ledger.latest, time)
  const last = { lastEntry: entry.name, lastPush: { digest: pushDigest(entry), time }, latest }
  await conclude({ ...recording, ledger: { ...ledger, refs, ...last } }, live, writer, moved, [
    () =>
      extractCommits(arriving(), {
        repo,
        key,
        lineStats: settings.lineStats,
        jobs: availableParallelism(),
        emit: writer.write,
      }),
    () => writer.writeAll(refUpdateEvents(repo, context, moves)),
  ])
}

/** Git takes about 10 µs to subtract each tip. */
const manyRefs = 500

/**
 * Lists, in blocks, the commits that a push brought: its new tips minus the ledger's. Subtracting live refs, or a
 * snapshot of them, would lose commits when pushes overlap. The list may include commits that came earlier. That is
 * harmless, because a commit belongs to the earliest push that claims it.
 */
async function* arrivals({ repo, settings, ledger }: Recording, moves: Move[], time: number) {
  const tipsIn = (revs: [string, string | undefined][]) =>
    tipsOf(
      revs.filter((pair): pair is [string, string] => (pair[1] ?? repo.zero) !== repo.zero),
      settings.commitRefs,
    )
  const tips = tipsIn(moves.map((move) => [move.ref, move.new]))

  // Most pushes are a few commits ahead of their own refs or the default branch. After the clock went back,
  // this push's claim could be the earliest.
  if (time > ledger.latest && Object.keys(ledger.refs).length > manyRefs) {
    const near = [...moves.map(({ ref }) => ref), ledger.branch?.ref ?? '']
    const few = await walkIfShort(
      repo,
      { tips, known: tipsIn(near.map((ref) => [ref, ledger.refs[ref]])) },
      50,
    )
    if (few) return yield* few.length > 0 ? [few] : []
  }
  yield* walk(repo, { tips, known: tipsOf(Object.entries(ledger.refs), settings.commitRefs) })
}

/** Writes a ledger, new or taken over, once the events that say all that it knows are spooled. */
export async function recordStart(recording: Recording, live: Live): Promise<void> {
  const { folder, settings, repo } = recording
  const asOf = Math.max(recording.ledger.started, recording.ledger.stamp)
  const latest = Math.max(recording.ledger.latest, asOf)
  const ledger = { ...recording.ledger, hookFolder: folder.path, latest, branch: null, mailmap: undefined }
  const writer = new EventWriter(folder.spool.addEvents)
  await conclude({ ...recording, ledger }, live, writer, undefined, [
    () => writer.writeAll(introductionEvents(repo, ledger, settings.commitRefs, asOf)),
  ])
  await folder.register(repo.gitDir)
}

/** Runs the tasks, adds how the repository stands now, and saves the ledger. */
async function conclude(
  { settings, repo, ledger }: Recording,
  live: Live,
  writer: EventWriter,
  moved: string[] | undefined,
  tasks: (() => Promise<void>)[],
): Promise<void> {
  // A try that was cut short may have spooled stamps that the ledger knows nothing of.
  const unfinished = join(ledgerFolder(repo.gitDir), 'unfinished')
  const previous = existsSync(unfinished) ? null : ledger.branch
  await writeFile(unfinished, '')

  const branch = branchOf(repo, live.refs)
  let { mailmap } = ledger
  const sendMailmap = async () => {
    const { blob, events } = await readMailmap(live, mailmap)
    mailmap = blob
    await writer.writeAll(events)
  }
  await allOf([
    ...tasks.map((task) => task()),
    writer.writeAll(refStateEvents(live, moved)),
    writer.writeAll(stampEvents(live, previous)),
    settings.sendMailmap && !sameBranch(branch, previous) && sendMailmap(),
  ])
  await writer.flush()
  await writeLedger(repo.gitDir, { ...ledger, stamp: live.stamp, branch, mailmap })
  await rm(unfinished)
}
