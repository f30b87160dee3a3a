// Makes the zod schemas that check a question's options, from their definitions in the catalog.
import * as z from 'zod'
import { listOf, plainMessage, quoted, wholeNumber, wholeNumberText } from '../runtime/http/route-schemas.ts'
import { limits, type OptionDefinition, type OptionDefinitions, type Values } from './options.ts'
import { parsePeriod, parseTime, zoneNamed } from './time.ts'

const flagTexts = new Map<unknown, boolean>([
  ['', true],
  ['true', true],
  ['1', true],
  ['false', false],
  ['0', false],
])

/** One value of an option: as JSON, or as the text that a user typed. */
function valueSchema(option: OptionDefinition, isTyped: boolean): z.ZodType {
  const { type, choices = [], minimum = 0, maximum = 1e9 } = option
  switch (type) {
    case 'flag':
      return isTyped ? z.preprocess((text) => flagTexts.get(text) ?? text, z.boolean()) : z.boolean()
    case 'number':
      return (isTyped ? wholeNumberText : wholeNumber)(minimum, maximum)
    case 'choice':
      return z.enum(choices)
    case 'time':
      // In JSON, milliseconds since 1970 are a number.
      return z.preprocess((given) => (Number.isInteger(given) ? String(given) : given), z.string().max(100))
    case 'text':
      return z.string().min(1).max(limits.textLength)
    case 'file':
      return z.string().max(limits.fileLength)
  }
}

/** Several choices may be given as one text, with commas between them. */
function splitChoices(given: unknown): unknown {
  const texts = [given ?? []].flat()
  if (texts.length === 0 || !texts.every((text) => typeof text === 'string')) return given
  return texts
    .join()
    .split(',', limits.repeats + 1)
    .map((choice) => choice.trim())
}

/**
 * In a URL every value is text. In JSON a value has its own type, and a list holds the words that were typed for
 * the option, which is how the command line and the page send them.
 */
function optionSchema(option: OptionDefinition, source: 'url' | 'json'): z.ZodType {
  const [single, typed] = [valueSchema(option, source === 'url'), valueSchema(option, true)]
  const words = listOf(z.string(), limits.repeats)
  const description =
    option.type === 'file' ? `${option.description} (its text, not its name)` : option.description
  const described = z.toJSONSchema(option.repeats ? listOf(single, limits.repeats) : single, { io: 'input' })

  const schema = z.unknown().transform((given, context) => {
    const parse = <T>(schema: z.ZodType<T>, input: unknown) => {
      const { data, error } = schema.safeParse(input, { error: plainMessage })
      if (error) context.addIssue(error.issues[0]!.message)
      return data
    }
    const isFlag = typeof given === 'boolean' ? given : flagTexts.get([given].flat().join())
    if (option.alone && isFlag !== undefined)
      return isFlag && [given ?? []].flat().length > 0 ? option.alone : undefined
    const input = option.repeats && option.choices ? splitChoices(given) : given
    const values = Array.isArray(input)
      ? (parse(words, input) ?? []).flatMap((text) => parse(typed, text) ?? [])
      : [input ?? []].flat().map((value) => parse(single, value))
    if (values.length === 0 && option.argument) context.addIssue(`is missing (${option.description})`)
    if (option.repeats && values.join('').length > limits.repeatedLength) {
      context.addIssue(
        `must have at most ${limits.repeatedLength.toLocaleString('en')} characters in all its values`,
      )
    }
    if (option.repeats) return values.length > 0 ? values : [option.default ?? []].flat()
    if (values.length > 1) context.addIssue('can be given only once')
    return values[0] ?? option.default
  })
  const fallback = option.repeats ? [option.default ?? []].flat() : option.default
  const field = option.argument
    ? schema
    : fallback === undefined
      ? schema.optional()
      : schema.prefault(fallback)
  return field.meta({ ...described, $schema: undefined, description })
}

/** Most options are common to many questions, and making each one's schema again would slow the server's start. */
const made = { url: new Map<OptionDefinition, z.ZodType>(), json: new Map<OptionDefinition, z.ZodType>() }

function sharedSchema(option: OptionDefinition, source: 'url' | 'json'): z.ZodType {
  if (!made[source].has(option)) made[source].set(option, optionSchema(option, source))
  return made[source].get(option)!
}

/** Reads the times once the zone is known. --period becomes --since and --until. */
function withTimes(
  definitions: OptionDefinitions,
  given: Record<string, unknown>,
  context: z.RefinementCtx,
): Record<string, unknown> {
  const { tz, period, since, until } = given as Record<string, string | undefined>
  const refuse = (name: string, fault: string) =>
    context.addIssue({ code: 'custom', path: [name], message: `${quoted(String(given[name]))} ${fault}` })
  const zone = tz === undefined ? undefined : zoneNamed(tz)
  if (tz !== undefined && !zone)
    refuse('tz', 'is not a time zone: write a name such as Europe/Berlin, or UTC')

  const [read, now] = [{ ...given, ...(zone && { tz: zone }) } as typeof given, new Date()]
  for (const [name, { type, asTyped }] of Object.entries(definitions)) {
    if (type !== 'time' || given[name] === undefined) continue
    const time = parseTime(given[name] as string, now, 'back', zone)
    if (typeof time === 'string') refuse(name, time)
    else if (!asTyped) read[name] = time
  }
  if (period === undefined) return read
  const ends = (since ?? until) ? 'cannot be used with --since or --until' : parsePeriod(period, zone)
  if (typeof ends !== 'string') return { ...read, ...ends }
  refuse('period', ends)
  return read
}

/** The options of one question. A name may have "_" in place of "-". */
export function optionsSchema<Definitions extends OptionDefinitions>(
  definitions: Definitions,
  source: 'url' | 'json',
) {
  const names = Object.keys(definitions)
  const shape = Object.fromEntries(names.map((name) => [name, sharedSchema(definitions[name]!, source)]))
  const options = z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `can have no option ${quoted(issue.keys[0]!)}: this question has ${names.join(', ')}`
        : undefined,
  })
  const spelled = ([key, value]: [string, unknown]) => [key.replaceAll('_', '-'), value] as const
  return z.preprocess(
    (given) =>
      typeof given === 'object' && !Array.isArray(given)
        ? Object.fromEntries(Object.entries(given ?? {}).map(spelled))
        : given,
    options.transform((given, context) => withTimes(definitions, given, context)),
  ) as unknown as z.ZodType<Values<Definitions>>
}
