import { createHash } from 'node:crypto'
import { type Command, Option } from 'commander'
import { readAnswerText } from '../queries/answer-text.ts'
import { type Answer, type Question, questions } from '../queries/catalog.ts'
import type { OptionDefinition } from '../queries/options.ts'
import { UsageError } from '../runtime/errors.ts'
import { callApi, readBytes, readText } from './api.ts'
import { type Format, answerFormatOption } from './options.ts'
import { csvText, notice, printable, printRows } from './output.ts'
import { printParquet } from './parquet.ts'

export function queryCommand(program: Command): void {
  const query = program
    .command('query')
    .description('ask a named question, or list them')
    .usage('[question] [options]')
    .addOption(answerFormatOption())
    .allowExcessArguments()
    .action(({ format }: { format: Format | 'parquet' }) => {
      const [unknown] = query.args
      if (unknown) throw new UsageError(`there is no question "${unknown}": \`revtap query\` lists them`)
      if (format === 'parquet') throw new UsageError('name a question to have as Parquet')
      printRows(
        Object.entries(questions).map(([name, { summary }]) => ({ name, summary })),
        format,
      )
    })
  for (const [name, question] of Object.entries(questions)) addQuestion(query, name, question)
}

function addQuestion(query: Command, name: string, question: Question): void {
  const command = query.command(name).description(question.summary).allowExcessArguments(false)
  const readOptions = addQuestionOptions(command, question)
  command.action(async () => {
    const body = readOptions()
    const { format } = query.opts<{ format: Format | 'parquet' }>()
    // Over HTTP, Parquet has all rows by default. Here the notice is seen, so every format has the same limit.
    const limit = body.limit ?? question.options.limit?.default
    if (format === 'parquet') return printParquet(command, `/v1/queries/${name}`, { ...body, limit })
    await callApi(command, 'POST', `/v1/queries/${name}`, {
      body,
      save: (bytes) => printAnswer(bytes, format),
    })
  })
}

/** Returns a function that gives the options as a request has them, once the command line is parsed. */
export function addQuestionOptions(command: Command, question: Question) {
  const readers = Object.entries(question.options).map(([name, definition]) => {
    if (definition.orFile) {
      command.argument(`[${name}]`, definition.description).option('--file <file>', definition.orFile)
      return () => {
        const [id, { file }] = [command.args[0], command.opts<{ file?: string }>()]
        if ((id === undefined) === (file === undefined))
          throw new UsageError(`give either the ${name} or --file`)
        return [name, id ?? blobIds(readBytes(file!)).join()] as const
      }
    }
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
  return () => Object.fromEntries<unknown>(readers.map((read) => read()))
}

/** The ids that git gives this content, under each of its two hash functions. */
const blobIds = (content: Buffer) =>
  ['sha1', 'sha256'].map((name) =>
    createHash(name).update(`blob ${content.length}\0`).update(content).digest('hex'),
  )

/** Prints rows as they come. Only a table has to see them all first. */
async function printAnswer(bytes: AsyncIterable<Buffer>, format: Format): Promise<void> {
  const namesOf = (columns: Answer['columns']) => columns.map(({ name }) => name)
  const held: Answer['rows'] = []
  let count = 0
  const { columns, notices } = await readAnswerText(bytes, (texts, columns) => {
    const rows = () => texts.map((text) => JSON.parse(text) as Answer['rows'][number])
    if (format === 'table') held.push(...rows())
    else if (format === 'csv') process.stdout.write(csvText(rows(), namesOf(columns), count === 0))
    else if (format === 'jsonl') process.stdout.write(`${texts.map(printable).join('\n')}\n`)
    else process.stdout.write(`${count === 0 ? '[' : ','}\n${texts.map(printable).join(',\n')}`)
    count += texts.length
    if (held.length > 1e6)
      throw new Error('a table holds up to 1,000,000 rows: use --format csv, json or jsonl')
  })
  if (format === 'table' && columns.some(({ type }) => type === 'table'))
    held.forEach((row) => printRecord(row, columns))
  else if (format === 'table' || count === 0) printRows(held, format, namesOf(columns))
  else if (format === 'json') process.stdout.write('\n]\n')
  for (const text of notices) notice(printable(text))
}

/** Every value is passed on as it was typed, for the server to check. */
function toOption(name: string, definition: OptionDefinition): Option {
  const { type, choices, repeats, description } = definition
  // Commander would take --no-NAME for the way to turn NAME off, and set the option where it is not given.
  if (type === 'flag') return Object.assign(new Option(`--${name}`, description), { negate: false })
  const value =
    definition.value ?? { number: 'n', time: 'time', choice: 'choice', file: 'file', text: 'text' }[type]
  const notes = [
    choices?.join(', '),
    repeats && 'repeatable',
    definition.default && `default: ${definition.default}`,
  ].filter(Boolean)
  const help = notes.length > 0 ? `${description} (${notes.join('; ')})` : description
  return new Option(definition.alone ? `--${name} [${value}]` : `--${name} <${value}>`, help).argParser(
    (text, earlier: string[] = []) => [...earlier, text],
  )
}

/** A row that holds tables is too wide for a line: its fields go one below another, and its tables after them. */
function printRecord(row: Record<string, unknown>, columns: Answer['columns']): void {
  const fields = columns.filter(({ name, type }) => type !== 'table' && name !== 'message')
  printRows(
    fields.map(({ name }) => ({ field: name, value: row[name] })),
    'table',
  )
  const message = typeof row.message === 'string' ? row.message.trimEnd().split('\n') : []
  process.stdout.write(
    `\n${message.map((line) => `    ${printable(line)}\n`).join('')}${message.length > 0 ? '\n' : ''}`,
  )
  for (const { name } of columns.filter(({ type }) => type === 'table')) {
    const inner = row[name] as object[]
    printRows(inner, 'table')
    if (inner.length > 0) process.stdout.write('\n')
  }
}
