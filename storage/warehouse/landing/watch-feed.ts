// Tells the watches of ref updates and audit entries as they land. A replay does not, and a backfill has none.
import type { Batch } from '../../../schemas/batch.ts'
import { decodeBlock } from '../../../schemas/codec.ts'
import { sql } from '../sql.ts'
import type { Warehouse } from '../warehouse.ts'

/** The kind of item for a commit that has reached the default branch, as the table stores it. */
export const merged = 'landed'

export interface FeedItem {
  /** Empty for an audit entry. */
  repo_key: string
  /** A ref update, a commit that one first `brought` or `merged` to the default branch, or an audit entry. */
  kind: 'update' | 'brought' | typeof merged | 'audit'
  /** An id in hex. A commit can be merged more than once, so there the time follows it. */
  item: string
  /** When the ref moved, and when the collector heard of that. */
  time: number
  received: number
}

/** Says whether the watches have anything new. */
export async function feedWatches(
  warehouse: Warehouse,
  landed: (Batch & { received: number })[],
): Promise<boolean> {
  const batches = landed.filter(({ type }) => type === 'ref_update' || type === 'audit')
  if (batches.length === 0) return false
  const watches = await warehouse.select(sql`SELECT 1 FROM watches FINAL WHERE question != '' LIMIT 1`)
  if (watches.length === 0) return false
  const items = batches.flatMap(({ type, block, received }) =>
    [...decodeBlock(type as 'ref_update' | 'audit', block)]
      .filter((event) => event.type === 'audit' || !event.quiet)
      .map((event): FeedItem => ({
        repo_key: event.type === 'audit' ? '' : event.repo_key,
        kind: event.type === 'audit' ? 'audit' : 'update',
        item: event.id,
        time: event.time,
        received,
      })),
  )
  if (items.length > 0) await warehouse.insert('watch_feed', items)
  return items.length > 0
}
