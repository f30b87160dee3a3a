// The server's answers name its erasures. The worker fetches their records, erases the copies that it keeps, and hands
// the records back to a server that was restored from an older backup.
import { readFile, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { call } from '../../runtime/http/client.ts'
import { HttpError } from '../../runtime/errors.ts'
import { unlessMissing } from '../../runtime/disk/files.ts'
import { withLock } from '../../runtime/disk/lock.ts'
import { type Batch, frameBatches, unframeBatches } from '../../schemas/batch.ts'
import { eraseBatch } from '../../schemas/erasure/batches.ts'
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import type { SignedErasure } from '../../schemas/erasure/record.ts'
import { Seams } from '../../schemas/erasure/seams.ts'
import { syncedPath } from '../record/sync.ts'
import type { KeptErasures } from '../spool/erasures-file.ts'
import type { HookFolder } from '../spool/hook-folder.ts'
import { historySuffix } from '../spool/spool.ts'

export interface ErasureNotice {
  erasures?: string[]
  /** The records of other erasures, sent along because the request held values that they erase. */
  applied?: SignedErasure[]
}

const recordsPath = '/v1/erasures/records'

/** Gives the very same bytes if they hold no erased value. `visit` sees each erased batch. */
export function eraseBody(eraser: Eraser, body: Buffer, visit = (batch: Batch) => batch): Buffer {
  if (eraser.isEmpty) return body
  try {
    const erased = frameBatches(
      [...unframeBatches(body)].flatMap((batch) => eraseBatch(eraser, batch).map(visit)),
    )
    return erased.equals(body) ? body : erased
  } catch {
    return eraser.blank(body) ?? Buffer.alloc(0) // It is damaged, and the collector will refuse it.
  }
}

export async function eraseIfAsked(
  folder: HookFolder,
  { erasures: ids = [], applied = [] }: ErasureNotice,
  signal?: AbortSignal,
) {
  const isDone = ({ erasures, done }: KeptErasures) =>
    applied.length === 0 &&
    ids.every(
      (id) => done.includes(id) && erasures.some((kept) => kept.id === id && kept.signature !== undefined),
    )
  if (ids.length + applied.length === 0 || isDone(await folder.erasures.read())) return

  await withLock(join(folder.path, 'erasures.lock'), async () => {
    const known = await folder.erasures.read()
    if (isDone(known)) return
    const { rows } = await call<{ rows: SignedErasure[] }>(await folder.connection(), 'GET', recordsPath, {
      signal,
    })
    // Records that a restored server has lost are kept. So is each one's first signature, since a server restored from
    // an older backup can check no later one.
    const all = [
      ...known.erasures,
      ...rows,
      ...applied,
      ...known.erasures.filter(({ signature }) => signature),
    ]
    const erasures = [...new Map(all.map((erasure) => [erasure.id, erasure])).values()]
    await folder.erasures.write({ erasures, done: known.done })
    await eraseCopies(folder, await folder.erasures.eraser())
    await folder.erasures.write({ erasures, done: erasures.map(({ id }) => id) })
  })
}

async function eraseCopies(folder: HookFolder, eraser: Eraser): Promise<void> {
  const { spool } = folder
  async function eraseSent(name: string, visit: (batch: Batch) => Batch) {
    const body = await spool.read('sent', name)
    const gitDir = name.endsWith(historySuffix) && (await spool.requested('sent', name))
    const erased = gitDir ? Buffer.from(await folder.hide(gitDir)) : body && eraseBody(eraser, body, visit)
    if (body && erased && !erased.equals(body))
      await (erased.length > 0 ? spool.write('sent', name, erased) : spool.remove('sent', name))
  }
  const seams = new Seams(eraser)
  for (const name of await spool.names('sent')) await eraseSent(name, seams.noteIn(name))
  for (const name of seams.places) await eraseSent(name, seams.mend)
  for (const letter of await spool.deadLetters()) {
    const bytes = eraser.blank(Buffer.from(letter.base64, 'base64'))
    const erased = bytes && {
      ...letter,
      base64: bytes.toString('base64'),
      reason: eraser.text(letter.reason),
    }
    await (erased ? spool.deadLetter(letter.name).write(erased) : spool.remove('dead', letter.name))
  }
  await folder.erasePaths()
  await rm(syncedPath(folder), { force: true })
  // It is written in place, since a worker has it open.
  const logFile = join(folder.path, 'worker.log')
  const log = (await unlessMissing(readFile(logFile, 'utf8'))) ?? ''
  const erasedLog = eraser.text(log)
  if (erasedLog !== log) await writeFile(logFile, erasedLog)
}

/** Gives a restored server the records that its answer does not name. */
export async function handBack(
  folder: HookFolder,
  { erasures: ids = [] }: ErasureNotice,
  signal?: AbortSignal,
) {
  const { erasures } = await folder.erasures.read()
  for (const erasure of erasures.filter(({ id }) => !ids.includes(id))) {
    const body = { ...erasure, signature: erasure.signature ?? null }
    await call(await folder.connection(), 'POST', recordsPath, { body, signal }).catch((error: unknown) => {
      if (!(error instanceof HttpError && error.status === 403)) throw error
      folder.onWarning(
        `${error.message}: if it is missing from \`revtap erase list\`, erase that ${erasure.kind} again`,
      )
    })
  }
}
