// The server's answers name its erasures. The worker fetches their records, and erases the copies that it keeps.
import { join } from 'node:path'
import { call } from '../../runtime/client.ts'
import { versionedFile } from '../../runtime/files.ts'
import { withLock } from '../../runtime/lock.ts'
import { frameBatches, unframeBatches } from '../../schemas/batch.ts'
import { eraseBatch } from '../../schemas/erasure/batches.ts'
import { Eraser } from '../../schemas/erasure/eraser.ts'
import type { Erasure } from '../../schemas/erasure/record.ts'
import type { HookFolder } from '../spool/hook-folder.ts'
import { historySuffix } from '../spool/spool.ts'

export interface ErasureNotice {
  erasures?: string[]
}

/** `done` lists the erasures that every kept file has been through. */
const fileOf = ({ path }: HookFolder) =>
  versionedFile<{ erasures: Erasure[]; done: string[] }>(join(path, 'erasures.json'), 1)

export const eraserOf = async (folder: HookFolder) =>
  new Eraser((await fileOf(folder).read())?.erasures ?? [])

/** Gives the very same bytes if they hold no erased value. */
export function eraseBody(eraser: Eraser, body: Buffer): Buffer {
  if (eraser.isEmpty) return body
  try {
    const erased = frameBatches([...unframeBatches(body)].flatMap((batch) => eraseBatch(eraser, batch)))
    return erased.equals(body) ? body : erased
  } catch {
    return eraser.blank(body) ?? Buffer.alloc(0) // It is damaged, and the collector will refuse it.
  }
}

export async function eraseIfAsked(
  folder: HookFolder,
  { erasures: ids = [] }: ErasureNotice,
  signal?: AbortSignal,
) {
  const [file, { spool }] = [fileOf(folder), folder]
  const read = async () => (await file.read()) ?? { erasures: [], done: [] }
  const isDone = ({ done }: { done: string[] }) => ids.every((id) => done.includes(id))
  if (ids.length === 0 || isDone(await read())) return

  await withLock(join(folder.path, 'erasures.lock'), async () => {
    const known = await read()
    if (isDone(known)) return
    const { rows } = await call<{ rows: Erasure[] }>(
      await folder.connection(),
      'GET',
      '/v1/erasures/records',
      { signal },
    )
    // A server that was restored may have forgotten some.
    const erasures = [
      ...new Map([...known.erasures, ...rows].map((erasure) => [erasure.id, erasure])).values(),
    ]
    await file.write({ erasures, done: known.done })

    const eraser = new Eraser(erasures)
    for (const name of (await spool.names('sent')).filter((name) => !name.endsWith(historySuffix))) {
      const body = await spool.read('sent', name)
      const erased = body && eraseBody(eraser, body)
      if (erased && erased !== body)
        await (erased.length > 0 ? spool.write('sent', name, erased) : spool.remove('sent', name))
    }
    for (const letter of await spool.deadLetters()) {
      const bytes = eraser.blank(Buffer.from(letter.base64, 'base64'))
      const erased = bytes && {
        ...letter,
        base64: bytes.toString('base64'),
        reason: eraser.text(letter.reason),
      }
      await (erased ? spool.deadLetter(letter.name).write(erased) : spool.remove('dead', letter.name))
    }
    await file.write({ erasures, done: erasures.map(({ id }) => id) })
  })
}
