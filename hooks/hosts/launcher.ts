// Puts the launcher among a host's hooks, and takes it out again.
//
// A `post-receive` that was there moves to a folder beside its own, with links to its former neighbours. So it
// keeps its file name and its depth, on which hooks that dispatch by `$0` or are relative symlinks depend.
import { existsSync } from 'node:fs'
import { lstat, mkdir, readdir, readFile, rename, rm, rmdir, symlink, writeFile } from 'node:fs/promises'
import { basename, dirname, join, relative } from 'node:path'
import { unlessMissing, writeDurably } from '../../runtime/files.ts'
import template from './launcher.sh?raw'
import { fillScript, quoted } from './script.ts'

/** One change to the machine, which `--dry-run` only describes. */
export interface Edit {
  text: string
  apply(): Promise<void>
}

/** Where a launcher goes. Under any name but `post-receive`, the host runs it beside other hooks. */
export interface Slot {
  file: string
  /** The repository, where the slot is inside one. */
  gitDir?: string
  /** Shell words for further hooks that the launcher keeps the host from running. */
  masks?: string[]
}

const hookName = 'post-receive'
const asideOf = (file: string) => join(`${dirname(file)}.before-revtap`, basename(file))
const entryAt = (path: string) => unlessMissing(lstat(path))

export const isLauncher = async (path: string) =>
  (await unlessMissing(readFile(path, 'latin1')))?.startsWith('#!/bin/sh\n# revtap launcher') ?? false

export function launcherScript({ file, gitDir, masks = [] }: Slot, hookFolder: string): string {
  // Relative to the repository, where the hook runs, so that it still holds after a move.
  const aside = gitDir ? `./${relative(gitDir, asideOf(file))}` : asideOf(file)
  const former = quoted(basename(file) === hookName ? aside : '')
  return fillScript(template, { FOLDER: quoted(hookFolder), OTHERS: [former, ...masks].join(' ') })
}

/** What it takes to have a current launcher in the slot. */
export async function planInstall(slot: Slot, hookFolder: string): Promise<Edit[]> {
  const { file } = slot
  const script = launcherScript(slot, hookFolder)
  const write = { text: `write the launcher ${file}`, apply: () => writeScript(file, script) }
  const entry = await entryAt(file)
  if (!entry) return [write]
  if (await isLauncher(file)) {
    const current = (entry.mode & 0o111) === 0o111 && (await readFile(file, 'utf8')) === script
    // A link is the host's way to share a launcher.
    return current || entry.isSymbolicLink() ? [] : [write]
  }
  if (basename(file) !== hookName) throw new Error(`${file} is not revtap's: give it another name`)
  const aside = asideOf(file)
  if (await entryAt(aside)) {
    throw new Error(
      `${file} replaced revtap's launcher, and ${aside} holds an older hook: remove one of them`,
    )
  }
  return [
    { text: `move ${file} to ${aside}, where the launcher runs it`, apply: () => moveAside(file) },
    write,
  ]
}

/** What it takes to have the slot as it was. */
export async function planRemoval(file: string): Promise<Edit[]> {
  const [entry, aside] = [await entryAt(file), asideOf(file)]
  if (!entry || !(await isLauncher(file))) return []
  if (await entryAt(aside)) return [{ text: `move ${aside} back to ${file}`, apply: () => moveBack(file) }]
  return entry.isSymbolicLink()
    ? []
    : [{ text: `remove the launcher ${file}`, apply: () => removeScript(file) }]
}

/** Marks a folder that was made for a launcher, and goes with it. Hosts pass over names that start with a dot. */
const madeMark = '.made-by-revtap'

async function writeScript(file: string, script: string): Promise<void> {
  const firstMade = await mkdir(dirname(file), { recursive: true })
  for (let folder = dirname(file); firstMade && folder.startsWith(firstMade); folder = dirname(folder)) {
    await writeFile(join(folder, madeMark), '')
  }
  await writeDurably(file, script, 0o755)
}

async function removeScript(file: string): Promise<void> {
  await rm(file)
  for (let folder = dirname(file); existsSync(join(folder, madeMark)); folder = dirname(folder)) {
    await rm(join(folder, madeMark))
    await rmdir(folder).catch(() => {}) // something else has moved in
  }
}

async function moveAside(file: string): Promise<void> {
  const [hooks, before] = [dirname(file), dirname(asideOf(file))]
  await mkdir(before, { recursive: true })
  for (const name of await readdir(hooks)) {
    if (name === hookName || name.endsWith('.sample')) continue
    await rm(join(before, name), { force: true })
    await symlink(join('..', basename(hooks), name), join(before, name))
  }
  await rename(file, asideOf(file))
}

async function moveBack(file: string): Promise<void> {
  const before = dirname(asideOf(file))
  await rename(asideOf(file), file)
  // Only the links go. Whatever the other hook has written beside itself stays.
  for (const entry of await readdir(before, { withFileTypes: true })) {
    if (entry.isSymbolicLink()) await rm(join(before, entry.name))
  }
  await rmdir(before).catch(() => {})
}
