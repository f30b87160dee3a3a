// Turns a plan into events, and advances the ledger once those are in the spool. It does for many pushes at once what
// hooks/record/ does for one, since a first round has years of them. Doing it again gives the same events.
import { availableParallelism } from 'node:os'
import pMap from 'p-map'
import type { EventWriter } from '../hooks/client/event-writer.ts'
import { extractCommits } from '../hooks/git/commits.ts'
import { peel } from '../hooks/git/objects.ts'
import { refUpdateEvents, refUpdateId } from '../hooks/git/ref-updates.ts'
import { isTag, tipsOf } from '../hooks/git/refs.ts'
import type { Repository } from '../hooks/git/repository.ts'
import { idsPerBlock, type Range, walk } from '../hooks/git/walk.ts'
import { arrivalEvent, type Ledger, movesSince, nameEvent } from '../hooks/ledger/ledger.ts'
import { finishRecording, spoolWriter } from '../hooks/record/record.ts'
import { type Live, type Recording, takeSnapshot } from '../hooks/record/recording.ts'
import type { Event } from '../schemas/events.ts'
import { pushId } from '../schemas/ids.ts'
import { type Graph, replay } from './arrivals.ts'
import type { Plan, Step } from './chain.ts'
import { nextStamp } from '../runtime/stamp.ts'

export interface Source {
  /** The repository's name on the forge now. */
  name: string
  /** The history behind the mirror's refs has yet to be sent. */
  awaitsHistory: boolean
  covers(ref: string): boolean
  mergeBases?(old: string, next: string): Promise<string[] | undefined>
}

/** Call it with the ledger's lock. */
export async function recordPlan(recording: Recording, plan: Plan, source: Source): Promise<void> {
  const { name } = source
  const { folder, repo, ledger } = recording
  const live = await takeSnapshot(recording)
  const steps = plan.steps.filter(({ ref }) => !repo.excludes(ref))
  const next: Ledger = {
    ...ledger,
    ...(name !== ledger.name && { name, named: nextStamp(ledger.named) }),
    gitDir: repo.gitDir,
    hookFolder: folder.path,
    refs: Object.fromEntries(live.refs.revs),
    latest: steps.reduce((latest, { arrived }) => Math.max(latest, arrived), ledger.latest),
  }
  const writer = spoolWriter(recording)
  if (name !== ledger.name) await writer.write(nameEvent(next))
  const moved = movesSince(ledger, repo, live.refs).map(({ ref }) => ref)
  await finishRecording({ ...recording, ledger: next }, live, writer, moved, [
    () => writeCommits(recording, live, steps, source, writer),
    () => writeSteps(recording, live, { ...plan, steps }, source, writer),
  ])
}

const allTips = (refs: Iterable<[string, string]>) => tipsOf(refs, ['refs/'])
const revsOf = (steps: Step[], { zero }: Repository) =>
  [...new Set(steps.flatMap((step) => [step.old, step.new]))].filter((rev) => rev !== zero)

function writeCommits(
  { repo, ledger, settings }: Recording,
  live: Live,
  steps: Step[],
  { awaitsHistory }: Source,
  writer: EventWriter,
) {
  // The mirror may hold a commit that a past push dropped. It stays out, as it does if the mirror lacks it.
  const pushed = steps.filter(({ isPast }) => !isPast)
  const range = {
    tips: [...allTips(live.refs.revs), ...revsOf(pushed, repo)],
    known: allTips(awaitsHistory ? live.refs.revs : Object.entries(ledger.refs)),
  }
  return extractCommits(walk(repo, range), {
    repo,
    key: ledger.key,
    lineStats: settings.lineStats,
    jobs: availableParallelism(),
    emit: writer.write,
  })
}

async function writeSteps(
  { repo, ledger: { key } }: Recording,
  live: Live,
  plan: Plan,
  source: Source,
  writer: EventWriter,
) {
  const { steps, before } = plan
  if (steps.length === 0) return
  const standing = before ? [] : standingRevs(live, steps, source)
  const revs = [...revsOf(steps, repo), ...standing]
  const [peeled, graph] = await Promise.all([
    peel(repo, revs),
    readGraph(repo, { tips: revs, known: allTips(Object.entries(before ?? {})) }),
  ])
  const commitOf = (rev: string) => peeled.get(rev)?.commit ?? undefined

  // Git cannot judge a move from or to a commit that it lacks, so the forge is asked.
  const bases = new Map<Step, string[] | undefined>()
  const isUpdate = (step: Step) => step.old !== repo.zero && step.new !== repo.zero && !isTag(step.ref)
  const isUnclear = (step: Step) =>
    commitOf(step.new) ? !commitOf(step.old) : step.push?.isForced === undefined
  await pMap(
    steps.filter((step) => isUpdate(step) && isUnclear(step) && !step.stored),
    async (step) => bases.set(step, await source.mergeBases?.(step.old, step.new)),
    { concurrency: 4 },
  )
  const kept = new Map(
    steps.filter((step) => isUpdate(step) && !commitOf(step.old)).map((step) => [step, bases.get(step)]),
  )
  const pushOf = ({ push, arrived }: Step) => (push ? pushId(arrived, key, push.id) : null)

  const brought = replay(steps, {
    graph,
    commitOf,
    kept,
    standing: standing.flatMap((rev) => commitOf(rev) ?? []),
  })
  for (const [step, commits] of brought) {
    for (let at = 0; at < commits.length && !step.stored; at += idsPerBlock)
      await writer.write(arrivalEvent(key, commits.slice(at, at + idsPerBlock), step.arrived, pushOf(step)))
  }

  const moves = steps
    .filter(({ stored }) => !stored)
    .map((step) => ({
      ...{ ref: step.ref, old: step.old, new: step.new },
      // The mirror has every ancestor of a commit that it has.
      isForced:
        Boolean(commitOf(step.new)) || (step.push?.isForced ?? bases.get(step)?.includes(step.old) === false),
      own: {
        ...{
          id: step.id,
          time: step.time,
          pusher: step.pusher,
          push_id: pushOf(step),
          quiet: step.isPast || step.isRest,
        },
        ...(step.push && ({ source: 'forge', via: step.push.via } as const)),
      },
    }))
  const sync = { repo_key: key, source: 'sync', id: '', time: 0, pusher: null, push_id: null } as const
  for await (const event of refUpdateEvents(repo, sync, moves)) {
    // A branch that is forced back to a merge's commit was not merged.
    await writer.write(event.action === 'force' && event.via === 'merge' ? { ...event, via: 'push' } : event)
  }
  await writer.writeAll(
    plan.withdrawn.map(({ ref, id, time }): Event => ({
      ...sync,
      type: 'ref_update',
      id: refUpdateId(key, id, ref),
      time,
      ref: '',
      action: 'delete',
      old_rev: repo.zero,
      new_rev: repo.zero,
      changes: [],
      quiet: true,
      withdrawn: true,
    })),
  )
}

/** Where refs stood when the log began: those that it never shows, and the others as their first entry found them. */
function standingRevs({ refs, repo }: Live, steps: Step[], { covers }: Source): string[] {
  const standing = new Map([...refs.revs].filter(([ref]) => covers(ref)))
  for (const { ref, old } of steps.toReversed()) standing.set(ref, old)
  return [...new Set(standing.values())].filter((rev) => rev !== repo.zero)
}

async function readGraph(repo: Repository, { tips, known }: Range): Promise<Graph> {
  const graph: Graph = new Map()
  const input = [...tips, ...known.map((id) => `^${id}`)]
  for (const line of await repo.lines(
    ['rev-list', '--timestamp', '--parents', '--ignore-missing', '--stdin'],
    input,
  )) {
    const [seconds, id, ...parents] = line.split(' ')
    graph.set(id!, { time: Number(seconds) * 1000, parents })
  }
  return graph
}
