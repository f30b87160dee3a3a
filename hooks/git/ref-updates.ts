import type { Event } from '../../schemas/events.ts'
import { eventId } from '../../schemas/ids.ts'
import type { RefChange, RefUpdate } from '../../schemas/records.ts'
import { readDiffs } from './diffs.ts'
import { peel } from './objects.ts'
import { splitNamespace } from './refs.ts'
import type { Repository } from './repository.ts'
import { eachOf } from './run.ts'
import { areAncestors } from './walk.ts'

/** One line of a post-receive hook's input. `ref` is the name that git stores, with any namespace. */
export interface Move {
  ref: string
  old: string
  new: string
}

/** What all the ref updates of one push, or of one sync, share. */
export type PushContext = Pick<RefUpdate, 'repo_key' | 'time' | 'source' | 'push_id' | 'pusher'> & {
  id: string
}

export async function* refUpdateEvents(repo: Repository, context: PushContext, moves: Move[]) {
  const peeled = await peel(
    repo,
    moves.flatMap((move) => [move.old, move.new]),
  )
  const commitOf = (rev: string) => peeled.get(rev)!.commit

  // Git takes any change to a tag as forced.
  const advancing = moves.filter(
    (move) =>
      commitOf(move.old) && commitOf(move.new) && !splitNamespace(move.ref).ref.startsWith('refs/tags/'),
  )
  const forward = await areAncestors(
    repo,
    advancing.map((move) => [commitOf(move.old)!, commitOf(move.new)!]),
  )
  const fastForwards = new Set(advancing.filter((_, index) => forward[index]))

  function event(move: Move, changes: RefChange[]): Event<'ref_update'> {
    const deleted = move.new === repo.zero
    const moved = fastForwards.has(move) ? 'update' : 'force'
    return {
      type: 'ref_update',
      ...context,
      ...splitNamespace(move.ref),
      id: eventId('ref_update', context.repo_key, context.id, move.ref),
      action: deleted ? 'delete' : move.old === repo.zero ? 'create' : moved,
      rev_type: peeled.get(deleted ? move.old : move.new)!.type,
      old_rev: move.old,
      new_rev: move.new,
      changes,
    }
  }

  // Creates and updates get separate git processes. Once diff-tree has read a line "COMMIT BASE", it takes BASE
  // for that commit's parent from then on.
  const creates = new Map<string, Move[]>()
  const updates = new Map<string, Move[]>()
  const ask = (asked: Map<string, Move[]>, line: string, move: Move) => {
    if (!asked.get(line)?.push(move)) asked.set(line, [move])
  }
  for (const move of moves) {
    const [from, to] = [commitOf(move.old), commitOf(move.new)]
    if (to && from) ask(updates, `${to} ${from}`, move)
    else if (to && move.old === repo.zero && !repo.boundary.has(to)) ask(creates, to, move)
    else yield event(move, [])
  }
  for (const asked of [creates, updates]) {
    const waiting = asked.values()
    for await (const diff of eachOf(readDiffs(repo, [...asked.keys()]))) {
      const changes = diff.changes.map(({ path, new_blob }) => ({ path, blob: new_blob }))
      for (const move of waiting.next().value!) yield event(move, changes)
    }
  }
}
