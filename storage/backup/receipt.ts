// A copy erases as an erasure does, and a later release may find more than the one that carried the erasure out. So a
// copy gives a receipt too. The same rewrites give the same one, so a copy that is cut short and run again loses none.
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import type { Rewrite } from '../../schemas/erasure/rewrite.ts'
import { BadFile } from '../archive/file.ts'
import type { ObjectStore } from '../archive/object-store.ts'
import type { ArchiveObject } from '../erase/files.ts'
import { keepReceipt, rewriteOf } from '../proof/receipt.ts'

export function startReceipt(store: ObjectStore, eraser: Eraser, onNotice: (line: string) => void) {
  const rewrites: Rewrite[] = []
  return {
    async note(this: void, old: ArchiveObject, erased: ArchiveObject | undefined): Promise<void> {
      try {
        const rewrite = erased && erased !== old && (await rewriteOf(old, erased))
        if (rewrite) rewrites.push(rewrite)
      } catch (error) {
        // No digest covers a file with a bad block.
        if (!(error instanceof BadFile)) throw error
      }
    },

    async finish(): Promise<void> {
      const latest = eraser.erasures.toSorted((a, b) => a.time - b.time).at(-1)
      if (!latest || rewrites.length === 0) return
      // These rewrites came after those of every erasure that they go by, so they must be undone first.
      const receipt = await keepReceipt(store, { id: latest.id, time: latest.time + 1 }, rewrites)
      onNotice(
        `Erased values were taken out of the files in ${store.location}.\nreceipt: ${receipt}\n` +
          'Keep it with your digests, for `revtap archive verify --allow-erasure`.',
      )
    },
  }
}
