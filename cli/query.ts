import { type Command, Option } from 'commander'
import { type Answer, type Question, questions } from '../queries/catalog.ts'
import type { OptionDefinition } from '../queries/options.ts'
import { UsageError } from '../runtime/errors.ts'
import { callApi, readText } from './api.ts'
import { type Format, formatOption } from './options.ts'
import { notice, printable, printRows } from './output.ts'

export function queryCommand(program: Command): void {
  const query = program
    .command('query')
    .description('ask a named question, or list them')
    .usage('[question] [options]')
    .addOption(formatOption())
    .allowExcessArguments()
    .action(({ format }: { format: Format }) => {
      const [unknown] = query.args
      if (unknown) throw new UsageError(`there is no question "${unknown}": \`revtap query\` lists them`)
      printRows(
        Object.entries(questions).map(([name, { summary }]) => ({ name, summary })),
        format,
      )
    })
  for (const [name, question] of Object.entries(questions)) addQuestion(query, name, question)
}

function addQuestion(query: Command, name: string, question: Question): void {
  const command = query.command(name).description(question.summary).allowExcessArguments(false)
  const readers = Object.entries(question.options).map(([name, definition]) => {
    if (definition.argument) {
      command.argument(`<${name}>`, definition.description)
      return () => [name, command.args[0]] as const
    }
    const option = toOption(name, definition)
    command.addOption(option)
    return () => {
      const given = command.getOptionValue(option.attributeName()) as string[] | true | undefined
      return [name, definition.type === 'file' && Array.isArray(given) ? given.map(readText) : given] as const
    }
  })

  command.action(async () => {
    const body = Object.fromEntries<unknown>(readers.map((read) => read()))
    const { rows, columns, notices } = await callApi<Answer>(command, 'POST', `/v1/queries/${name}`, { body })
    const { format } = query.opts<{ format: Format }>()
    if (format === 'table' && columns.some(({ type }) => type === 'table'))
      rows.forEach((row) => printRecord(row, columns))
    else
      printRows(
        rows,
        format,
        columns.map(({ name }) => name),
      )
    for (const text of notices) notice(printable(text))
  })
}

/** Every value is passed on as it was typed, for the server to check. */
function toOption(name: string, definition: OptionDefinition): Option {
  const { type, choices, repeats, description } = definition
  if (type === 'flag') return new Option(`--${name}`, description)
  const value =
    definition.value ?? { number: 'n', time: 'time', choice: 'choice', file: 'file', text: 'text' }[type]
  const notes = [
    choices?.join(', '),
    repeats && 'repeatable',
    definition.default && `default: ${definition.default}`,
  ].filter(Boolean)
  const help = notes.length > 0 ? `${description} (${notes.join('; ')})` : description
  return new Option(`--${name} <${value}>`, help).argParser((text, earlier: string[] = []) => [
    ...earlier,
    text,
  ])
}

/** A row that holds tables is too wide for a line: its fields go one below another, and its tables after them. */
function printRecord(row: Record<string, unknown>, columns: Answer['columns']): void {
  const fields = columns.filter(({ name, type }) => type !== 'table' && name !== 'message')
  printRows(
    fields.map(({ name }) => ({ field: name, value: row[name] })),
    'table',
  )
  const message = String(row.message)
    .trimEnd()
    .split('\n')
    .map((line) => `    ${printable(line)}\n`)
  process.stdout.write(`\n${message.join('')}\n`)
  for (const { name } of columns.filter(({ type }) => type === 'table')) {
    const inner = row[name] as object[]
    printRows(inner, 'table')
    if (inner.length > 0) process.stdout.write('\n')
  }
}
