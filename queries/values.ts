// Checks the options of a request, whether they came in a URL or as JSON.
import { UsageError } from '../runtime/errors.ts'
import type { OptionDefinition, OptionDefinitions } from './options.ts'
import { parseTime } from './time.ts'

export function readValues(definitions: OptionDefinitions, given: unknown): Record<string, unknown> {
  if (typeof given !== 'object' || given === null || Array.isArray(given)) {
    throw new UsageError('the options must be a JSON object')
  }
  const texts = new Map<string, string[]>()
  for (const [key, value] of Object.entries(given)) {
    const name = key.replaceAll('_', '-')
    if (!Object.hasOwn(definitions, name)) {
      throw new UsageError(
        `this question has no option "${key}": it has ${Object.keys(definitions).join(', ')}`,
      )
    }
    const items: unknown[] = [value ?? []].flat()
    if (items.some((item) => typeof item === 'object')) throw new UsageError(`--${name} must be text`)
    texts.set(name, items.map(String))
  }
  return Object.fromEntries(
    Object.entries(definitions).map(([name, option]) => [
      name,
      readOption(name, option, texts.get(name) ?? []),
    ]),
  )
}

function readOption(name: string, option: OptionDefinition, texts: string[]): unknown {
  const items = option.repeats && option.choices ? texts.flatMap((text) => text.split(/ *, */)) : texts
  const values = items.map((text) => readValue(name, option, text))
  if (option.repeats) return values
  if (values.length > 1) throw new UsageError(`--${name} can be given only once`)
  if (values.length === 0 && option.argument) throw new UsageError(`give the ${name}: ${option.description}`)
  return values[0] ?? option.default
}

function readValue(name: string, option: OptionDefinition, text: string): unknown {
  const { type, choices = [], minimum = 0, maximum = 1e9 } = option
  const refuse = (wanted: string) => new UsageError(`--${name} must be ${wanted}, not "${text}"`)
  switch (type) {
    case 'flag':
      if (!/^(|true|false|1|0)$/.test(text)) throw refuse('true or false')
      return text !== 'false' && text !== '0'
    case 'number':
      if (/^\d+$/.test(text) && Number(text) >= minimum && Number(text) <= maximum) return Number(text)
      throw refuse(`a whole number from ${minimum} to ${maximum}`)
    case 'choice':
      if (!choices.includes(text)) throw refuse(`one of ${choices.join(', ')}`)
      return text
    case 'time':
      return parseTime(name, text)
    case 'text':
      if (text === '') throw new UsageError(`--${name} must not be empty`)
      return text
    case 'file':
      return text
  }
}

/** The lines of a file that users type, without blank ones and comments. */
export const linesOf = (text: string) =>
  text
    .split(/\r\n?|\n/)
    .map((line, index) => ({ line: line.replace(/(^|\s)#.*/s, '').trim(), number: index + 1 }))
    .filter(({ line }) => line)
