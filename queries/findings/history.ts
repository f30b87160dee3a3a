// Puts the trends of trends.ts into words: coupling-rising, hotspot-rising and misplaced-file.
import { groupBy } from '../../runtime/group.ts'
import { counted } from '../../runtime/text/counted.ts'
import { inlineTable, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { commits } from '../answers/commits.ts'
import { coupling, largeCommit } from '../answers/coupling.ts'
import { hotspots } from '../answers/hotspots.ts'
import { readMembers } from '../scope/teams.ts'
import type { Share } from './chance.ts'
import {
  type Context,
  evidenceFrom,
  type Finding,
  percentOf,
  type Periods,
  quietly,
  whole,
} from './finding.ts'
import type { Hotspot, Misplaced, Pair, Trends } from './trends.ts'
import type { Both } from './work.ts'

const figures = ([before, now]: Both<Share>) =>
  ({ before: percentOf(before), now: percentOf(now)!, unit: '%' }) as const

const outOf = ([hits, of]: Share) => `${whole(hits)} of ${whole(of)}`

export async function findingsOf(context: Context, periods: Periods, trends: Trends): Promise<Finding[]> {
  const pairs = trends.pairs.discoveries()
  return [
    ...risingPairs(context, periods, pairs, await teamsOfPairs(context, periods, pairs)),
    ...risingFiles(context, periods, trends.hotspots.discoveries()),
    ...misplacedFiles(context, periods, trends.misplaced.discoveries()),
  ]
}

const keyOf = ({ repo, a, b }: Pick<Pair, 'repo' | 'a' | 'b'>) => JSON.stringify([repo, ...[a, b].sort()])

/** For each of the pairs that lies across two teams, those teams, as `coupling` names them. */
async function teamsOfPairs(context: Context, { now }: Periods, pairs: Pair[]): Promise<Map<string, string>> {
  if (pairs.length === 0 || (await readMembers(context.selectShared)).length === 0) return new Map()
  const all = (await coupling.answer({
    ...quietly(context),
    repos: context.repos.filter(({ name }) => pairs.some(({ repo }) => repo === name)),
    // Teams are found among all that the caller can see, whatever the repositories of the question.
    options: { ...context.options, ...now, repo: ['**'], list: [] } as never,
  })) as Sql
  const sides = pairs.flatMap(({ repo, a, b }) => [a, b].map((side) => [repo, side]))
  const found = inlineTable({ repo: 'String', side: 'String' }, sides)
  const rows = await context.select<Pair & { team_a?: string; team_b?: string; cross_team?: boolean }>(
    sql`SELECT * FROM (${all}) WHERE (toString(repo), toString(a)) IN ${found}`,
  )
  return new Map(
    rows.filter(({ cross_team }) => cross_team).map((row) => [keyOf(row), `${row.team_a} and ${row.team_b}`]),
  )
}

function risingPairs(context: Context, { named }: Periods, pairs: Pair[], teams: Map<string, string>) {
  const evidence = evidenceFrom(context, 'coupling', coupling)
  return pairs.map((pair): Finding => {
    const { repo, a, b, shares, size } = pair
    const across = teams.get(keyOf(pair))
    return {
      repo,
      kind: 'coupling-rising',
      subject: `${a} + ${b}`,
      finding:
        `${a} and ${b} changed together in ${outOf(shares[1])} commits to either, up from ${outOf(shares[0])}. ` +
        (across
          ? `They belong to the teams ${across}: consider agreeing on an interface between them, or giving both to one team.`
          : 'Consider whether the boundary between them is still in the right place.'),
      ...figures(shares),
      evidence: evidence({
        repo,
        ...named,
        compare: true,
        in: a,
        'max-files': largeCommit,
        'min-shared': shares[1][0],
      }),
      weight: size * (across ? 6 : 3),
    }
  })
}

function risingFiles(context: Context, { named }: Periods, files: Hotspot[]) {
  const evidence = evidenceFrom(context, 'hotspots', hotspots)
  return files.map(({ repo, file, rank, shares, size }): Finding => ({
    repo,
    kind: 'hotspot-rising',
    subject: file.path,
    finding:
      `${file.path} changed in ${outOf(shares[1])} commits, up from ${outOf(shares[0])}. ` +
      'Unless that was planned work, consider splitting it or testing it more closely.',
    ...figures(shares),
    evidence: evidence({
      repo,
      ...named,
      compare: true,
      in: file.component || undefined,
      order: 'change',
      limit: Math.max(10, rank),
    }),
    weight: size,
  }))
}

function misplacedFiles(context: Context, { named }: Periods, files: Misplaced[]) {
  const evidence = evidenceFrom(context, 'commits', commits)
  // A file can belong in only one other component.
  const closest = [...groupBy(files, ({ file }) => file).values()].map((partners) =>
    partners.reduce((best, one) => (one.size > best.size ? one : best)),
  )
  return closest.map(({ repo, file, other, withOwn, shares, size }): Finding => ({
    repo,
    kind: 'misplaced-file',
    subject: file.path,
    finding:
      `${file.path} changed with ${other} in ${whole(shares[1][0])} of its ${counted(shares[1][1], 'commit')}, ` +
      `and with the rest of ${file.component} in ${withOwn ? whole(withOwn) : 'none'}. Consider moving it to ${other}.`,
    ...figures(shares),
    evidence: evidence({ repo, ...named, path: file.path, 'max-files': largeCommit, limit: 0 }),
    weight: size,
  }))
}
