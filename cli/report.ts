import { writeFile } from 'node:fs/promises'
import { text } from 'node:stream/consumers'
import { type Command, Option } from 'commander'
import { questions } from '../queries/catalog.ts'

import { callApi } from './api.ts'
import { notice, printableLines } from './output.ts'
import { addQuestionOptions } from './query.ts'

export function reportCommand(program: Command): void {
  const command = program
    .command('report')
    .description("write a period's findings, main figures and charts as one file")
    .option(
      '-o, --output <file>',
      'the file to write (default: stdout, or for HTML at a terminal revtap-report-PERIOD.html)',
    )
    .addOption(
      new Option(
        '--format <format>',
        'the kind of file (default: markdown for a .md file, or else html)',
      ).choices(['html', 'markdown']),
    )
  const readOptions = addQuestionOptions(command, questions.findings)
  command.action(async ({ output, format: chosen }: { output?: string; format?: string }) => {
    const format = chosen ?? (/\.(md|markdown)$/i.test(output ?? '') ? 'markdown' : 'html')
    await callApi(command, 'POST', '/v1/report', {
      body: { ...readOptions(), format },
      async save(answer) {
        const report = await text(answer)
        const offered = /"(revtap-report-[\w-]+\.html)"/.exec(
          answer.headers['content-disposition'] ?? '',
        )?.[1]
        const file = output ?? (process.stdout.isTTY ? offered : undefined) ?? '-'
        if (file === '-')
          return void process.stdout.write(process.stdout.isTTY ? printableLines(report) : report)
        await writeFile(file, report)
        notice(`wrote ${file}`)
      },
    })
  })
}
