// Keeps the collector's knowledge of erasures recent, so that an erased value does not reach the log again.
import { setTimeout } from 'node:timers/promises'
import * as z from 'zod'
import type { Caller } from '../runtime/caller.ts'
import type { App } from '../runtime/http-server.ts'
import { rowsOf } from '../runtime/route-schemas.ts'
import { Eraser } from '../schemas/erasure/eraser.ts'
import { type Erasure, erasureSchema } from '../schemas/erasure/record.ts'
import { keepErasures, readKeptErasures } from '../storage/archive/erasures.ts'
import { FolderStore } from '../storage/archive/folder-store.ts'
import { readErasures } from '../storage/warehouse/erasures.ts'
import type { Warehouse } from '../storage/warehouse/warehouse.ts'

export class KnownErasures {
  eraser = new Eraser([])

  /** Starts from the data folder's copy, which also serves while the warehouse is down. */
  async follow(dataDir: string, warehouse: Warehouse, signal: AbortSignal): Promise<void> {
    const copy = new FolderStore(dataDir)
    this.eraser = new Eraser(await readKeptErasures(copy))
    const refresh = async () => {
      const known = new Set(this.eraser.erasures.map(({ id }) => id))
      const stored = await readErasures(warehouse, AbortSignal.timeout(5000))
      const added = stored.map(({ erasure }) => erasure).filter(({ id }) => !known.has(id))
      if (added.length === 0) return
      this.eraser = new Eraser([...this.eraser.erasures, ...added])
      await keepErasures(copy, added)
    }
    void (async () => {
      for (; !signal.aborted; await setTimeout(1000, undefined, { ref: false }))
        await refresh().catch(() => {})
    })()
  }

  /** A reader could test a guess against a record, and so learn who a pseudonym is. Only senders get them. */
  visibleTo({ id, role, repos }: Caller): Erasure[] {
    if (role === 'read') return []
    return this.eraser.erasures.filter(
      ({ kind, tokens }) => kind !== 'repo' || repos === null || tokens.includes(id),
    )
  }

  /** For answers to a sender, which then knows when to fetch the records. */
  idsFor(caller: Caller): string[] | undefined {
    const ids = this.visibleTo(caller).map(({ id }) => id)
    return ids.length > 0 ? ids : undefined
  }
}

export const erasureIds = z
  .array(z.string())
  .optional()
  .describe('The ids of the erasures, if there are any.')

export function erasureRecordsRoute(app: App, known: KnownErasures): void {
  app.get(
    '/v1/erasures/records',
    {
      config: { access: ['ingest'] },
      schema: {
        summary: 'Get the records by which a hook erases the copies that it keeps',
        response: { 200: rowsOf(erasureSchema.shape) },
      },
    },
    async ({ caller }) => ({
      rows: known.visibleTo(caller).map((erasure) => ({ ...erasure, by: '', rows: 0, tokens: [] })),
    }),
  )
}
