import type { Command } from 'commander'
import { counted } from '../runtime/text/counted.ts'
import { groupBy } from '../runtime/group.ts'
import { callApi, readBytes } from './api.ts'
import { type Format, formatOption } from './options.ts'
import { notice, printRows } from './output.ts'

export function teamsCommand(program: Command): void {
  const teams = program.command('teams').description('say who is in which team, in every repository')

  teams
    .command('save')
    .description('save the teams from a spreadsheet, in place of those saved before')
    .argument('<file>', 'CSV with the columns team, and email or name; or - for stdin')
    .action(async (file: string) => {
      const members = (await import('../model/people/teams-file.ts')).parseTeams(
        readBytes(file),
        file,
        notice,
      )
      await callApi(teams, 'PUT', '/v1/teams', { body: { members } })
      const names = [...groupBy(members, ({ team }) => team.toLowerCase()).values()].map(
        (rows) => rows[0]!.team,
      )
      notice(
        `saved ${counted(members.length, 'member')} of ${counted(names.length, 'team')}: ${names.join(', ')}`,
      )
    })

  teams
    .command('list')
    .description('list the members of the saved teams')
    .addOption(formatOption())
    .action(async ({ format }: { format: Format }) => {
      const { rows } = await callApi<{ rows: object[] }>(teams, 'GET', '/v1/teams')
      printRows(rows, format, ['team', 'name', 'email'])
    })

  teams
    .command('remove')
    .description('remove all teams')
    .action(async () => {
      await callApi(teams, 'PUT', '/v1/teams', { body: { members: [] } })
      notice('removed the teams')
    })
}
