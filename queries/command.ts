// A question with its options, as the line that a user would type into a shell. The page uses this too.
import { join, split } from 'shlex'

/** `true` is a flag, and a list repeats its option. Anything else that is not a text or a number is left out. */
export type CommandOptions = Record<string, string | number | boolean | string[] | undefined>

export function commandOf(name: string, options: CommandOptions): string {
  const words = Object.entries(options).flatMap(([option, given = false]) =>
    [given].flat().flatMap((value) => {
      if (typeof value === 'boolean') return value ? [`--${option}`] : []
      // A value that begins with a dash is tied to its option, so every such word is an option.
      return String(value).startsWith('-') ? [`--${option}=${value}`] : [`--${option}`, String(value)]
    }),
  )
  return join(['revtap', 'query', name, ...words])
}

/** Reads a line that `commandOf` wrote. The options are as a URL has them. */
export function parseCommand(line: string): { name: string; params: URLSearchParams } {
  const [, , name = '', ...words] = split(line)
  const options = words.flatMap((word, at): [string, string][] => {
    const [, option, tied] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? []
    const next = words[at + 1]
    return option ? [[option, tied ?? (next === undefined || next.startsWith('--') ? 'true' : next)]] : []
  })
  return { name, params: new URLSearchParams(options) }
}
