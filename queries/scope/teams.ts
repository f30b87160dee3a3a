// The teams that an admin has saved, and who is in each.
import { composed } from '../../model/components/glob.ts'
import { type Member, teamKeys, teamsWith } from '../../model/people/teams.ts'
import type { Progress, Select } from '../../model/store/state.ts'
import { HttpError } from '../../runtime/errors.ts'
import { comparable } from '../../runtime/text/unicode.ts'
import { readSaved } from '../../storage/warehouse/saved.ts'
import { mapped, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { listed, type QueryContext } from '../context.ts'
import type { SharedValues } from '../options.ts'
import { type ModelledRepo, selectFromChunks } from './models.ts'
import { People, peopleOfServer } from './people.ts'

export async function readMembers(select: Select): Promise<Member[]> {
  return (await readSaved(select, ['teams'])).teams[0]?.value ?? []
}

/** Each team as one person, so that whatever ranks people can rank teams. Those in no team are one more, named ''. */
export class Teams extends People {
  override readonly shown = sql`nullIf(author, '') AS team`

  constructor(
    rows: Sql,
    repos: ModelledRepo[],
    readonly names: string[],
  ) {
    super(rows, repos)
  }

  /** For each `repo` and `member`, the team that made the most of these commits, as `owner`. `members` gives those of a commit. */
  ownersOf(members: Sql, commits: Sql): Sql {
    return sql`(
      SELECT any(repo) AS repo, member, argMin(team, (-commits, team)) AS owner
      FROM (SELECT slot, any(repo) AS repo, member, ${this.nameOf(sql`author`)} AS team, count() AS commits
            FROM ${commits} ARRAY JOIN ${members} AS member WHERE team != '' GROUP BY slot, member, team)
      GROUP BY slot, member)`
  }
}

type Context = QueryContext<SharedValues & { team?: string[]; teamless?: boolean }>

/** The names of the teams that --team and --teamless choose. */
export const chosenTeams = ({ options: { team = [], teamless } }: Context) =>
  teamless ? [...team, ''] : team

/** The teams that the caller knows of, or nothing if there are none. */
export async function findTeams(context: QueryContext, progress?: Progress): Promise<Teams | undefined> {
  const members = await readMembers(context.selectShared)
  if (members.length === 0) return undefined
  const keys = teamKeys(members)
  const rankOf = mapped(
    composed(sql`lowerUTF8(text)`),
    keys.map(({ text }, index) => [text, index + 1]),
    keys.length + 1,
  )
  const everyone = await peopleOfServer(context, progress)
  const matched = await selectFromChunks<{ name: string; ranks: number[] }>(
    context,
    sql`
    SELECT any(texts[1]) AS name, arraySort(groupUniqArrayIf(rank, rank <= ${keys.length})) AS ranks
    FROM (SELECT person, texts, arrayJoin(arrayMap(text -> ${rankOf}, texts)) AS rank FROM ${everyone.spellings})
    GROUP BY person HAVING notEmpty(ranks) ORDER BY ranks, name`,
  )
  const placed = matched.map(({ name, ranks }) => ({
    name,
    teams: teamsWith(ranks.map((rank) => keys[rank - 1]!)),
  }))
  sayInSeveral(context, placed)

  // A token with --repos must not learn of a team that has no member in its repositories.
  const known =
    context.caller.repos === null ? members.map(({ team }) => team) : placed.flatMap(({ teams }) => teams)
  if (known.length === 0) return undefined

  // A person is in the first team of the first key that any of their names and emails matches.
  const rows = sql`(
    SELECT signature, cityHash64(team) AS person, team AS name, '' AS email, bot
    FROM (SELECT signature, bot, ${keys.map(({ teams }) => teams[0]!)}[min(arrayMin(text -> ${rankOf}, texts)) OVER (PARTITION BY person)] AS team
          FROM ${everyone.spellings}))`
  return new Teams(rows, everyone.repos, [...new Set(known)])
}

function sayInSeveral({ notice }: QueryContext, placed: { name: string; teams: string[] }[]): void {
  const texts = placed
    .filter(({ teams }) => teams.length > 1)
    .map(({ name, teams: [first, ...others] }) => `${name} counts in ${first} (not ${others.join(' or ')})`)
  if (texts.length > 0) notice(`Listed in several teams: ${listed(texts)}.`)
}

/** For a question that needs teams. It refuses a --team that the caller does not know of. */
export async function teamsOf(context: Context, progress?: Progress): Promise<Teams> {
  const teams = await findTeams(context, progress)
  if (!teams) {
    const forWhom = context.caller.repos === null ? '' : " for the people of this token's repositories"
    throw new HttpError(404, `no teams are saved${forWhom}: see \`revtap teams save\``)
  }
  const unknown = context.options.team?.find(
    (name) => !teams.names.some((team) => comparable(team) === comparable(name)),
  )
  if (unknown === undefined) return teams
  throw new HttpError(404, `no team is named "${unknown}": there are ${listed(teams.names)}`)
}
