// Adds a section to a git config file, and takes it out again. `git config` would not restore every byte.
import { readFile, realpath, rm, stat } from 'node:fs/promises'
import { unlessMissing, writeDurably } from '../../runtime/files.ts'
import type { Edit } from './launcher.ts'

const ours = /\n# Added by revtap(, with this file)?\.\n(\[.*\]\n)(?:\t.* # revtap\n)+(?=([^]*))/

/** Whoever has since added a key to the section keeps its header. */
const without = (text: string) =>
  text.replace(ours, (_, __, header: string, rest: string) => (/^\s*(\[|$)/.test(rest) ? '' : `\n${header}`))

// One character for each byte, since a config file need not be UTF-8.
const read = (file: string) => unlessMissing(readFile(file, 'latin1'))

export async function planConfigEdit(
  file: string,
  header: string,
  keys: Record<string, string>,
): Promise<Edit[]> {
  const text = await read(file)
  const lines = Object.entries(keys).map(([key, value]) => `\t${key} = ${JSON.stringify(value)} # revtap\n`)
  const section = Buffer.from(`${header}\n${lines.join('')}`).toString('latin1')
  if (text?.includes(section)) return []
  const made = text === undefined || ours.exec(text)?.[1] ? ', with this file' : ''
  const changed = `${without(text ?? '')}\n# Added by revtap${made}.\n${section}`
  return [{ text: `add ${header} to ${file}`, apply: () => replace(file, changed) }]
}

export async function planConfigRemoval(file: string): Promise<Edit[]> {
  const text = (await read(file)) ?? ''
  const [found, made] = ours.exec(text) ?? []
  if (!found) return []
  const apply = () => (made && !without(text) ? rm(file) : replace(file, without(text)))
  return [{ text: `take revtap's section out of ${file}`, apply }]
}

async function replace(file: string, text: string): Promise<void> {
  const was = await unlessMissing(stat(file))
  await writeDurably(was ? await realpath(file) : file, Buffer.from(text, 'latin1'), was?.mode ?? 0o644, was)
}
