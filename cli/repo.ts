import type { Command } from 'commander'
import { callApi } from './api.ts'
import { type Format, formatOption } from './options.ts'
import { notice, printRows } from './output.ts'

export function repoCommand(program: Command): void {
  const repo = program.command('repo').description('list, rename and hide repositories')
  const change = (action: string, body: object) =>
    callApi<{ first_name: string }>(repo, 'POST', `/v1/repos/${action}`, { body })

  repo
    .command('list')
    .description('list the repositories, and for an admin the hidden ones too')
    .addOption(formatOption())
    .action(async ({ format }: { format: Format }) => {
      const { rows } = await callApi<{ rows: object[] }>(repo, 'GET', '/v1/repos')
      printRows(rows, format, [
        'repo',
        'first_name',
        'hidden',
        'hooked',
        'default_ref',
        'refs_read',
        'deleted',
      ])
    })

  repo
    .command('rename')
    .description("change a repository's name, and keep its history")
    .argument('<name>')
    .argument('<new-name>')
    .action(async (name: string, to: string) => {
      const { first_name } = await change('rename', { name, to })
      const [first, now] = [first_name, to].map((text) => JSON.stringify(text))
      notice(`renamed ${JSON.stringify(name)} to ${now}`)
      if (first === now) return
      notice(
        `a read token's --repos must now match ${now}. An ingest token's is still matched against the first ` +
          `name, ${first}: the hook keeps working, and any token that covers that name can still write here`,
      )
    })

  repo
    .command('hide')
    .description('take a repository out of all answers, until `repo unhide`')
    .argument('<name>')
    .action(async (name: string) => {
      await change('hide', { name })
      notice(
        `hid ${JSON.stringify(name)}: its pushes are still recorded, and \`revtap repo unhide\` brings it back`,
      )
    })

  repo
    .command('unhide')
    .description('bring a hidden repository back')
    .argument('<name>')
    .action(async (name: string) => {
      await change('unhide', { name })
      notice(`${JSON.stringify(name)} is in the answers again`)
    })
}
