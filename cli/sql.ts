import type { Command } from 'commander'
import type { Answer } from '../queries/catalog.ts'
import { callApi, readText } from './api.ts'
import { type Format, answerFormatOption } from './options.ts'
import { printRows } from './output.ts'
import { printParquet } from './parquet.ts'

export function sqlCommand(program: Command): void {
  const command = program
    .command('sql')
    .description('run read-only SQL over the views (docs/sql.md)')
    .argument('<query>', 'one SELECT, or - to read it from stdin')
    .addOption(answerFormatOption())
    .action(async (query: string, { format }: { format: Format | 'parquet' }) => {
      const body = { sql: query === '-' ? readText('-') : query }
      if (format === 'parquet') return printParquet(command, '/v1/sql', body)
      const { rows, columns } = await callApi<Answer>(command, 'POST', '/v1/sql', { body })
      printRows(
        rows,
        format,
        columns.map(({ name }) => name),
      )
    })
}
