// A backfill's completion mark is its last event, sent once all the others were acknowledged. A stored commit does
// not prove that its ancestors are stored. Only a mark proves that, for the history behind its tips.
import * as z from 'zod'
import { eventId } from '../../schemas/ids.ts'
import type { Refs } from '../git/refs.ts'
import type { Repository } from '../git/repository.ts'

/** How many ids each of a mark's lists may have, so that it fits in one event. Tips left out are only read again. */
export const maxMarkedIds = ({ zero }: Repository) => (zero.length === 40 ? 4000 : 2500)

const ids = z.array(z.string().regex(/^[0-9a-f]{40,64}$/))

const markSchema = z.object({
  /** For each level of detail, the tips whose whole history is stored at that level or a higher one. */
  tips: z.object({ plain: ids, line_counts: ids }),
  /** Where edited renames were looked for. A mark of 0.1.0 lacks this, and so do its plain rows. */
  renames: z
    .object({
      /** All commits behind these are stored with their edited renames, apart from `pending`. */
      tips: ids,
      /** The commits whose blobs git lacked. */
      pending: ids,
      /** For a shallow clone, the digest of its boundary. The tips are ignored once the boundary has moved. */
      boundary: z.string().optional(),
    })
    .optional(),
  /** The `refsDigest` of the refs that were read, and the highest detail at which their whole history is stored. */
  covers: z.object({ refs: z.string(), detail: z.enum(['plain', 'line_counts']) }).optional(),
  /** How many tags git had no date for, when a backfill last sent the refs. */
  undatedTags: z.number().optional(),
  /** The refs and the default branch, if a backfill, and not the hook, sent them. */
  stated: z
    .object({
      stamp: z.number(),
      refs: z.string(),
      branch: z.object({ ref: z.string().nullable(), tips: ids, boundary: z.string() }),
    })
    .optional(),
})

export type Mark = z.infer<typeof markSchema>

/** The last event of a search for the causes of fixes. */
const causesMarkSchema = z.object({
  /** Blame has run on each fix behind these. */
  tips: ids,
  /** The `refsDigest` of the refs that were read. */
  refs: z.string(),
  /** The fixes that were committed before this time were left out. */
  since: z.number(),
  /** Some fixes have no result, because git lacked an object. */
  unknown: z.boolean(),
})

export type CausesMark = z.infer<typeof causesMarkSchema>

/** The server keeps whatever text a sender gave it. Text that is not a valid mark counts as no mark. */
const parserOf =
  <T>(schema: z.ZodType<T>) =>
  (text: string | null | undefined): T | undefined => {
    try {
      return text ? schema.parse(JSON.parse(text)) : undefined
    } catch {
      return undefined
    }
  }

export const parseMark = parserOf(markSchema)
export const parseCausesMark = parserOf(causesMarkSchema)

export const refsDigest = ({ revs, aliases, head }: Refs) =>
  eventId(head, [...revs].sort().join(), [...aliases].join())
