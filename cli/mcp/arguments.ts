// A question's options as the arguments of a tool. The API checks their values, so only their types are given here.
import * as z from 'zod'
import type { OptionDefinition, OptionDefinitions } from '../../queries/options.ts'

/** An answer takes room in the assistant's context, so it has fewer rows than elsewhere. */
const limit = z.int().min(1).max(200).default(20).describe('the most rows to give')

function argumentOf(option: OptionDefinition): z.ZodType {
  const { type, choices, repeats, argument, alone } = option
  const one =
    type === 'flag' ? z.boolean() : type === 'number' ? z.number() : choices ? z.enum(choices) : z.string()
  // Assistants often give a single value where a list is asked for. The API reads a list as typed words.
  const value = repeats ? z.preprocess((given) => [given].flat(), z.array(one)) : one
  const notes = [
    alone && `write "${alone}" for that`,
    option.default !== undefined && `default: ${option.default}`,
  ]
  const description = [option.description, ...notes.filter(Boolean)].join('; ')
  return (argument ? value : value.optional()).describe(description)
}

/** An option that names a local file is left out, so that no tool reads one. */
export const argumentsOf = (options: OptionDefinitions) =>
  z.strictObject(
    Object.fromEntries(
      Object.entries(options)
        .filter(([, { type }]) => type !== 'file')
        .map(([name, option]) => [name, name === 'limit' ? limit : argumentOf(option)]),
    ),
  )
