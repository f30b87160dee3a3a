import { mkdir, readdir, rm } from 'node:fs/promises'
import { basename, dirname } from 'node:path'
import { recordLocally } from '../../runtime/audit/pending.ts'
import { localTokens } from '../../runtime/http/token-admin.ts'
import { dataFolder } from '../../runtime/disk/data-folder.ts'
import { UsageError } from '../../runtime/errors.ts'
import { syncFolder, unlessMissing, writeDurably } from '../../runtime/disk/files.ts'
import type { Settings } from '../../runtime/settings.ts'
import { TokenFile } from '../../runtime/auth/tokens.ts'
import { FolderStore } from '../archive/folder-store.ts'
import { keepErasures } from '../archive/kept-erasures.ts'
import type { ObjectStore } from '../archive/object-store.ts'
import { findMissing } from '../archive/verify.ts'
import type { BackupStore } from './backup-store.ts'
import { copyArchive } from './copy.ts'
import { acceptGaps } from './gaps.ts'

interface RestoreOptions {
  settings: Settings
  source: BackupStore
  archive: ObjectStore
  onNotice: (line: string) => void
}

/** Puts the archive and the tokens in place. The next `serve` fills the warehouse from the archive. */
export async function restore({ settings, source, archive, onNotice }: RestoreOptions) {
  const folder = dataFolder(settings)
  const snapshot = await source.newestSnapshot(onNotice)
  if (!snapshot) throw new Error('no backup is there: give the place that was given to `revtap backup`')
  await requireEmptyFolder(settings)

  // While this file exists `serve` does not start, and another restore may go on where this one stopped.
  await mkdir(settings.dataDir, { recursive: true, mode: 0o700 })
  await writeDurably(folder.unfinishedRestore, '')
  const copied = await copyArchive(source.archive, archive, onNotice)
  // A server would take the archive for whole without a cold manifest, and would undo an erasure whose record is cold.
  const cold = copied.faults.filter(({ kind }) => kind === 'cold')
  for (const { where, detail } of cold) onNotice(`${where}: ${detail}`)
  if (cold.length > 0)
    throw new Error('all else was copied: restore the cold files in their bucket, and run this command again')
  // The collector goes by the data folder's copy until the warehouse is filled.
  await keepErasures(new FolderStore(settings.dataDir), copied.eraser.erasures)
  const missing = await findMissing(archive, snapshot.checkpoints)
  const { faults, acceptedGaps } = acceptGaps([...copied.faults, ...missing.faults], snapshot.acceptedGaps)

  // A backup with faults vouches for no time, so hooks send again all that they have kept.
  const tokens = new TokenFile(folder.tokens, settings.dataDir)
  await tokens.restore(snapshot.tokens, faults.length > 0 ? 0 : snapshot.wholeUntil)
  const whole = new Date(snapshot.wholeUntil).toISOString()
  await recordLocally(settings, 'restore', dirname(source.archive.location), `(whole until ${whole})`)
  const adminToken = await localTokens(settings).create('admin', null, 'made by a restore')
  await writeDurably(folder.adminToken, `${adminToken}\n`)
  await rm(folder.unfinishedRestore)
  await syncFolder(settings.dataDir)

  const suspended = (await tokens.list()).filter(({ status }) => status === 'suspended')
  return { ...copied, faults, acceptedGaps, wholeUntil: snapshot.wholeUntil, suspended: suspended.length }
}

async function requireEmptyFolder(settings: Settings): Promise<void> {
  const names = (await unlessMissing(readdir(settings.dataDir))) ?? []
  if (names.includes(basename(dataFolder(settings).unfinishedRestore))) return
  // The folders of the hook and the follows hold the pushes that the backup lacks, so they must stay.
  const found = names.filter((name) => !['hook', 'follow', 'lost+found'].includes(name))
  if (found.length === 0) return
  throw new UsageError(
    `a restore needs an empty data folder, and ${settings.dataDir} holds ${found.slice(0, 3).join(', ')}: ` +
      'stop `revtap serve` and move everything but hook/ and follow/ away, or give another folder with --data-dir',
  )
}
