// A backfill's completion mark: its last event, sent once all else was acknowledged. A stored commit says
// nothing about its ancestors. Only a mark vouches that the whole history behind its tips is stored.
import * as z from 'zod'
import { eventId } from '../../schemas/ids.ts'
import type { Refs } from '../git/refs.ts'
import type { Repository } from '../git/repository.ts'

/** How many ids each of a mark's lists may have, so that it fits in one event. Tips left out are only read again. */
export const maxMarkedIds = ({ zero }: Repository) => (zero.length === 40 ? 4000 : 2500)

const ids = z.array(z.string().regex(/^[0-9a-f]{40,64}$/))

const markSchema = z.object({
  /** For each level of detail, tips behind which all is stored at that level or a higher one. */
  tips: z.object({ plain: ids, line_counts: ids }),
  /** Where edited renames were looked for. A mark of 0.1.0 lacks this, and so do its plain rows. */
  renames: z
    .object({
      /** All commits behind these are stored with their edited renames, apart from `pending`. */
      tips: ids,
      /** The commits whose blobs git lacked. */
      pending: ids,
      /** For a shallow clone, the digest of its boundary. The tips vouch for nothing once that has moved. */
      boundary: z.string().optional(),
    })
    .optional(),
  /** The `refsDigest` of the refs that were read, and the highest detail at which all that they reach is stored. */
  covers: z.object({ refs: z.string(), detail: z.enum(['plain', 'line_counts']) }).optional(),
  /** How the repository stood, where this backfill was the one to state that. */
  stated: z
    .object({
      stamp: z.number(),
      refs: z.string(),
      branch: z.object({ ref: z.string().nullable(), tips: ids, boundary: z.string() }),
    })
    .optional(),
})

export type Mark = z.infer<typeof markSchema>

/** The server keeps whatever text a sender gave it. Anything but a mark vouches for nothing. */
export function parseMark(text: string | null | undefined): Mark | undefined {
  try {
    return text ? markSchema.parse(JSON.parse(text)) : undefined
  } catch {
    return undefined
  }
}

export const refsDigest = ({ revs, aliases, head }: Refs) =>
  eventId(head, [...revs].sort().join(), [...aliases].join())
