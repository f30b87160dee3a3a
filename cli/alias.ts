import type { Command } from 'commander'
import { callApi } from './api.ts'
import { type Format, formatOption } from './options.ts'
import { notice, printRows } from './output.ts'

export function aliasCommand(program: Command): void {
  const alias = program.command('alias').description('say which emails are one person, in every repository')

  alias
    .command('add')
    .description('count the commits of other emails as those of one')
    .argument('<email>', 'the email to show')
    .argument('[aliases...]', 'the other emails')
    .option('--name <name>', 'the name to show; with [bot] in it, it marks a bot')
    .action(async (email: string, aliases: string[], { name }: { name?: string }) => {
      if (aliases.length === 0 && !name) alias.error('error: give an alias, or --name')
      await callApi(alias, 'POST', '/v1/aliases', { body: { email, aliases, name } })
      notice(`saved for ${email}`)
    })

  alias
    .command('list')
    .description('list the saved aliases, and each guessed join with its reason')
    .addOption(formatOption())
    .action(async ({ format }: { format: Format }) => {
      const { rows } = await callApi<{ rows: object[] }>(alias, 'GET', '/v1/aliases')
      printRows(rows, format, ['alias', 'name', 'email', 'reason'])
    })

  alias
    .command('suggest')
    .description('list emails that are likely the same person as another')
    .option('--repo <glob>', 'only the authors of these repositories')
    .addOption(formatOption())
    .action(async ({ repo, format }: { repo?: string; format: Format }) => {
      const { rows } = await callApi<{ rows: object[] }>(alias, 'GET', '/v1/aliases/suggestions', {
        query: { repo },
      })
      printRows(rows, format, ['alias', 'commits', 'name', 'email', 'reason'])
    })

  alias
    .command('split')
    .description('undo a guessed join, and count an email on its own')
    .argument('<alias>', 'an email from `alias list`')
    .action(async (email: string) => {
      await callApi(alias, 'POST', '/v1/aliases/split', { body: { alias: email } })
      notice(`${email} now counts on its own`)
    })

  alias
    .command('remove')
    .description('remove a saved alias, or a split')
    .argument('<alias>')
    .action(async (email: string) => {
      await callApi(alias, 'DELETE', '/v1/aliases', { query: { alias: email } })
      notice(`removed ${email}`)
    })
}
