// A backfill's completion mark: its last event, sent once all else was acknowledged. A stored commit says
// nothing about its ancestors. Only a mark vouches that the whole history behind its tips is stored.
import * as z from 'zod'

/** Keeps a mark within one event. Tips that it leaves out are only asked about again. */
export const maxMarkedTips = 5000

const ids = z.array(z.string().regex(/^[0-9a-f]{40,64}$/))

const markSchema = z.object({
  tips: ids,
  /** How the repository stood, where this backfill was the one to state that. */
  stated: z
    .object({
      stamp: z.number(),
      refsDigest: z.string(),
      branch: z.object({ ref: z.string().nullable(), tips: ids, boundary: z.string() }),
    })
    .optional(),
})

export type Mark = z.infer<typeof markSchema>

/** The server keeps whatever text a sender gave it. Anything but a mark vouches for nothing. */
export function parseMark(text: string | null | undefined): Mark | undefined {
  try {
    return markSchema.parse(JSON.parse(text ?? ''))
  } catch {
    return undefined
  }
}
