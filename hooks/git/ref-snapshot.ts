// The events that say where a repository's refs stand, and which is the default branch.
import { maxBlockBytes } from '../../schemas/batch.ts'
import type { Event } from '../../schemas/events.ts'
import { eventId } from '../../schemas/ids.ts'
import type { Ref } from '../../schemas/records.ts'
import { peel, readObjects } from './objects.ts'
import { creatorTime } from './parse-commit.ts'
import { isTag, type Refs } from './refs.ts'
import type { Repository } from './repository.ts'
import { eachOf } from './run.ts'

/** The default branch at one moment. */
export interface Branch {
  ref: string | null
  /** Its tip or, if HEAD names no existing branch, the tips of all branches. */
  tips: string[]
}

const isBranch = (ref: string) => ref.startsWith('refs/heads/')

export function branchOf({ revs, head }: Refs): Branch {
  const branches = head ? [head] : [...revs.keys()].filter(isBranch)
  const tips = [...new Set(branches.flatMap((ref) => revs.get(ref) ?? []))]
  return { ref: head, tips }
}

export const sameBranch = (a: Branch, b: Branch | null) => a.ref === b?.ref && a.tips.join() === b.tips.join()

export interface RefSnapshot {
  repo: Repository
  key: string
  /** Take it before reading the refs. */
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
