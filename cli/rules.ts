import type { Command } from 'commander'
import { HttpError } from '../runtime/errors.ts'
import { callApi, readText } from './api.ts'
import { type Format, formatOption } from './options.ts'
import { notice, printable, printRows } from './output.ts'

export function rulesCommand(program: Command): void {
  const rules = program.command('rules').description('save sets of component rules, and make one a default')
  const pathOf = (name: string) => `/v1/rules/${encodeURIComponent(name)}`
  const list = async () =>
    (await callApi<{ rows: { name: string; rules: string }[] }>(rules, 'GET', '/v1/rules')).rows

  rules
    .command('save')
    .description('save a rules file under a name, in place of any set of that name')
    .argument('<name>')
    .argument('<file>', 'one NAME=GLOB a line, or - for stdin')
    .action(async (name: string, file: string) => {
      const body = { rules: readText(file) }
      const { notices } = await callApi<{ notices: string[] }>(rules, 'PUT', pathOf(name), { body })
      for (const doubt of notices) notice(doubt)
      notice(`saved ${name}`)
    })

  rules
    .command('use')
    .description('make a set the default of repositories')
    .argument('<name>', 'a saved set, or "default" to go back to the default rule')
    .requiredOption('--repo <glob>', 'the repositories')
    .action(async (name: string, query: { repo: string }) => {
      const { repos } = await callApi<{ repos: string[] }>(rules, 'POST', `${pathOf(name)}/use`, {
        query,
        body: {},
      })
      notice(`${name} is now used by ${repos.join(', ')}`)
    })

  rules
    .command('list')
    .description('list the saved sets')
    .addOption(formatOption())
    .action(async ({ format }: { format: Format }) =>
      printRows(await list(), format, ['name', 'default_for']),
    )

  rules
    .command('show')
    .description('print a saved set as a rules file')
    .argument('<name>')
    .action(async (name: string) => {
      const set = (await list()).find((row) => row.name === name)
      if (!set) throw new HttpError(404, `no rule set is named "${name}"`)
      const shown = (text: string) => text.replace(/[^\t\r\n]+/g, printable).replace(/\r\n?/g, '\n')
      process.stdout.write(`${shown(set.rules).trimEnd()}\n`)
    })

  rules
    .command('remove')
    .description('remove a set; repositories that used it go back to the default rule')
    .argument('<name>')
    .action(async (name: string) => {
      await callApi(rules, 'DELETE', pathOf(name))
      notice(`removed ${name}`)
    })
}
