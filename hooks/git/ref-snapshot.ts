// The events that describe a repository's current state: its refs, and which commits are on its default branch.
//
// No event says that a commit has left the branch, because git cannot list such commits reliably: its walk goes wrong
// when commit dates are skewed, and the commits may have been pruned. Instead, each commit gets a stamp, the time at
// which it was seen on the branch. A fast-forward stamps only the commits that it adds. Any other move stamps the whole
// branch again, and once that full list has landed, commits with older stamps no longer count as on the branch.
import { maxBlockBytes } from '../../schemas/batch.ts'
import type { Event } from '../../schemas/events.ts'
import { eventId } from '../../schemas/ids.ts'
import type { Ref } from '../../schemas/records.ts'
import { peel, readObjects } from './objects.ts'
import { creatorTime } from './parse-commit.ts'
import { isTag, type Refs } from './refs.ts'
import type { Repository } from './repository.ts'
import { eachOf } from './run.ts'
import { reachesAll, walk } from './walk.ts'

/** The default branch at one moment. */
export interface Branch {
  ref: string | null
  /** Its tip or, if HEAD names no existing branch, the tips of all branches. */
  tips: string[]
  /** A digest of the shallow boundary. Deepening a clone adds commits without moving its tips. */
  boundary: string
}

const isBranch = (ref: string) => ref.startsWith('refs/heads/')

export function branchOf(repo: Repository, { revs, head }: Refs): Branch {
  const branches = head ? [head] : [...revs.keys()].filter(isBranch)
  const tips = [...new Set(branches.flatMap((ref) => revs.get(ref) ?? []))]
  return { ref: head, tips, boundary: eventId([...repo.boundary].sort().join()) }
}

export const sameBranch = (a: Branch, b: Branch | null) => JSON.stringify(a) === JSON.stringify(b)

/** A stamp later than all of `earlier`, even where the clock went back. Take it before reading the refs. */
export const nextStamp = (...earlier: number[]) => Math.max(Date.now(), ...earlier.map((stamp) => stamp + 1))

export interface RefSnapshot {
  repo: Repository
  key: string
  stamp: number
  refs: Refs
}

/** The events that give the current ids of the `moved` refs, or of all refs if that is left out. */
export async function* refStateEvents({ repo, key, stamp, refs }: RefSnapshot, moved?: string[]) {
  const named = new Set(moved ?? refs.revs.keys())
  for (const [alias, target] of refs.aliases) if (named.has(target)) named.add(alias)
  const revOf = (ref: string) => refs.revs.get(refs.aliases.get(ref) ?? ref) ?? null
  // Git lets a branch point only at a commit.
  const peeled = await peel(
    repo,
    [...named].flatMap((ref) => (!isBranch(ref) && revOf(ref)) || []),
  )
  // A tag that names a tree or a blob directly has no date.
  const tagged = [...named].flatMap((ref) => (isTag(ref) && revOf(ref)) || [])
  const dates = await readCreatorTimes(
    repo,
    tagged.filter((rev) => peeled.get(rev)!.type === 'tag' || peeled.get(rev)!.type === 'commit'),
  )

  const parts: Ref[][] = [[]]
  let bytes = 0
  for (const ref of named) {
    const size = Buffer.byteLength(ref) + 2 * repo.zero.length
    if ((bytes += size) > maxBlockBytes) {
      parts.push([])
      bytes = size
    }
    const rev = revOf(ref)
    const commit = rev && !isBranch(ref) ? peeled.get(rev)!.commit : rev
    parts.at(-1)!.push({ ref, rev, commit, created: rev && isTag(ref) ? (dates.get(rev) ?? null) : null })
  }
  for (const [part, some] of parts.entries()) {
    yield {
      type: 'ref_state',
      repo_key: key,
      id: eventId('ref_state', key, stamp, part),
      stamp,
      default_ref: refs.head,
      refs: some,
      ...(!moved && { list_part: part, list_parts: parts.length }),
    } satisfies Event
  }
}

/** The date is in the first lines of an object, and a message or a signature may be huge. */
const maxHeaderBytes = 2 ** 16

async function readCreatorTimes(repo: Repository, ids: string[]): Promise<Map<string, number | null>> {
  const times: (number | null)[] = []
  if (ids.length > 0)
    for await (const object of eachOf(readObjects(repo, ids, maxHeaderBytes))) times.push(creatorTime(object))
  return new Map(ids.map((id, index) => [id, times[index]!]))
}

/** Stamps the commits that a fast-forward from `previous` added, or else the whole default branch. */
export async function* stampEvents({ repo, key, stamp, refs }: RefSnapshot, previous: Branch | null) {
  const { tips, boundary } = branchOf(repo, refs)
  const forward = previous?.boundary === boundary && (await reachesAll(repo, tips, previous.tips))
  let part = 0
  const event = (commits: string[]): Event<'membership'> => ({
    type: 'membership',
    repo_key: key,
    id: eventId('stamp', key, stamp, part),
    commits,
    stamp,
    list_part: forward ? null : part,
  })
  for await (const commits of walk(repo, { tips, known: forward ? previous.tips : [] })) {
    yield event(commits)
    part++
  }
  if (!forward) yield { ...event([]), list_parts: part + 1 }
}
