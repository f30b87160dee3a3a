// The teams that an admin has saved, and who is in each.
import { type Member, teamKeys } from '../../model/people/teams.ts'
import type { Progress, Select } from '../../model/store/state.ts'
import { HttpError } from '../../runtime/errors.ts'
import { mapped, sql } from '../../storage/warehouse/sql.ts'
import { listed, type QueryContext } from '../context.ts'
import { People, peopleOfServer } from './people.ts'

export async function readMembers(select: Select): Promise<Member[]> {
  const [saved] = await select<{ value: string }>(
    sql`SELECT value FROM facts FINAL WHERE kind = 'teams' AND repo_key = '' AND value IS NOT NULL`,
  )
  return saved ? (JSON.parse(saved.value) as Member[]) : []
}

/** Each team as one person, so that whatever ranks people can rank teams. Those in no team are one more, named ''. */
export class Teams extends People {
  override readonly shown = sql`nullIf(author, '') AS team`
}

/** The names of the teams that --team and --teamless choose. */
export const chosenTeams = ({ options: { team = [], teamless } }: QueryContext) =>
  teamless ? [...team, ''] : team

export async function teamsOf(context: QueryContext, progress?: Progress): Promise<Teams> {
  const members = await readMembers(context.selectShared)
  if (members.length === 0) throw new HttpError(404, 'no teams are saved: see `revtap teams save`')
  const names = [...new Set(members.map(({ team }) => team))]
  const unknown = context.options.team?.find(
    (name) => !names.some((team) => team.toLowerCase() === name.toLowerCase()),
  )
  if (unknown !== undefined) {
    const known = context.caller.repos === null ? `: there are ${listed(names)}` : ''
    throw new HttpError(404, `no team is named "${unknown}"${known}`)
  }

  // A person is in the team of the first key that any of their names and emails matches.
  const keys = teamKeys(members)
  const rankOf = mapped(
    sql`lowerUTF8(text)`,
    keys.map(([key], rank) => [key, rank + 1]),
    keys.length + 1,
  )
  const everyone = await peopleOfServer(context, progress)
  const rows = sql`(
    SELECT signature, cityHash64(team) AS person, team AS name, '' AS email, bot
    FROM (SELECT signature, bot, ${keys.map(([, team]) => team)}[min(arrayMin(text -> ${rankOf}, texts)) OVER (PARTITION BY person)] AS team
          FROM ${everyone.spellings}))`
  return new Teams(rows, everyone.repos)
}
