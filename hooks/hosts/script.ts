import { existsSync } from 'node:fs'
import { isAbsolute, join } from 'node:path'

/** Quotes text as one word for the shell. */
export const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`

/** The folder on PATH that holds a program. */
export const folderOfProgram = (name: string) =>
  process.env.PATH?.split(':').find((folder) => isAbsolute(folder) && existsSync(join(folder, name)))

/** Fills each @NAME@ of a script with shell words. @TOOLS@ is where to look when a host gives hooks a bare PATH. */
export function fillScript(script: string, words: Record<string, string>): string {
  const tools = new Set([folderOfProgram('git'), folderOfProgram('flock'), '/usr/bin', '/bin'])
  const all: typeof words = { ...words, TOOLS: quoted([...tools].filter(Boolean).join(':')) }
  return script.replace(/@([A-Z]+)@/g, (_, name: string) => all[name]!)
}
