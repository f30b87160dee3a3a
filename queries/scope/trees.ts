// The trees at the two ends of a period, a range or a release. A tree is the replay of the changes along a first-parent line.
import { firstParents, type Graph, walk } from '../../model/graph.ts'
import { UsageError } from '../../runtime/errors.ts'
import { allOf, isAmong, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { withFacts } from './facts.ts'
import { commitRows, isMarked, mapGraphs, type ModelledRepo, undated } from './models.ts'
import { readReleases, releaseBefore } from './releases.ts'
import { inRepos, namesOf, perRepo } from './repos.ts'
import { mapRanges, type Range } from './revisions.ts'

/** On a row of paths: the tree at the end has a file at this path. */
export async function isInLastTree(context: QueryContext, repos: ModelledRepo[]): Promise<Sql> {
  const { isNew } = await linesOf(
    { ...context, options: { ...context.options, since: undefined }, notice() {} },
    repos,
  )
  const changes = outerChanges(repos, sql`toInt8(${isNew})`, sql`paths, statuses`)
  return sql`cityHash64(toString(repo_key), path) IN (
    SELECT cityHash64(toString(repo_key), path) AS key FROM ${changes}
    ARRAY JOIN paths AS path, statuses AS status GROUP BY key HAVING argMax(status, depth) != 'D')`
}

/**
 * The commits that are the first or the last of their line to change some path, since no other decides what a tree has.
 * `side` is 1 or -1 for the commits of two first-parent lines, and else 0. The rows have it, `repo_key`, `depth` and `facts`.
 * `few` keeps to some paths: it has their places, and a condition for the rows of their repositories.
 */
export function outerChanges(
  repos: ModelledRepo[],
  side: Sql,
  facts: Sql,
  few?: { places: string[]; inHolders: Sql },
): Sql {
  const lines = sql`(SELECT *, ${side} AS side FROM ${commitRows(repos)} WHERE ${allOf(few?.inHolders, sql`side != 0`)})`
  const outer = sql`(
    WITH slot + 2 * path + (side > 0) AS key, bitShiftLeft(toUInt64(depth), 32) + number AS position
    SELECT bitAnd(key, 0xffffffff00000000) + toUInt32(arrayJoin([min(position), max(position)]))
    FROM ${lines} ARRAY JOIN paths AS path WHERE ${allOf(few && isAmong(sql`slot + path`, few.places))} GROUP BY key)`
  const commits = sql`(SELECT repo_key, home, sort_time, id, depth, side FROM ${lines} WHERE slot + number IN ${outer})`
  return withFacts(repos, commits, facts, few ? 4 * few.places.length : Infinity, lines)
}

/** Whether a commit is on the first-parent line of the older tree, and of the newer. */
export async function linesOf(context: QueryContext, repos: ModelledRepo[]) {
  const { rev, release, since, until } = context.options
  let line = sql`on_first_parent`
  if (rev ?? release) {
    // `scopeOf` has already given the notices about this range.
    const quiet = { ...context, notice() {} }
    const ends = await (rev
      ? mapRanges(quiet, repos, rev, (graph, range) => endsOf(rev, graph, range))
      : endsOfRelease(quiet, repos, release!))
    line = isMarked(repos, (key) => ends.get(key)?.newer)
    if ([...ends.values()].some((one) => one?.older)) {
      return {
        isOld: isMarked(repos, (key) => ends.get(key)?.older),
        isNew: line,
        datesFilter: Boolean(since ?? until),
      }
    }
  } else if (repos.some(({ tips }) => tips.length > 1)) {
    const headless = repos.filter(({ tips }) => tips.length > 1)
    context.notice(`The files are those of the newest branch in ${namesOf(headless)}.`)
    const lines = await mapGraphs(context, headless, (graph, { tips }) =>
      lineOf(
        graph,
        tips.reduce((a, b) => Math.max(a, b)),
      ),
    )
    line = sql`if(${inRepos(headless)}, ${isMarked(repos, (key) => lines.get(key))}, on_first_parent)`
  }

  /** The line of the last dated commit before that time, as `git rev-list -1 --first-parent --before` finds it. */
  async function lineAt(time: Date): Promise<Sql> {
    const rows = await context.select<{ repo_key: string; last: number }>(sql`
      SELECT repo_key, max(depth) AS last FROM ${commitRows(repos)}
      WHERE ${line} AND sort_time > ${undated} AND sort_time < ${time} GROUP BY repo_key`)
    const depths = new Map(rows.map(({ repo_key, last }) => [repo_key, last]))
    return sql`${line} AND depth <= ${perRepo(repos, ({ key }) => depths.get(key) ?? 0)}`
  }
  return {
    isOld: since ? await lineAt(since) : sql`0`,
    isNew: until ? await lineAt(until) : line,
    datesFilter: false,
  }
}

function endsOf(rev: string, graph: Graph, { from, not }: Range) {
  // `git diff A...B` starts from their merge base.
  if (/^\S+\.\.\.\S*$/.test(rev.trim())) {
    const below = new Uint8Array(graph.length)
    walk(
      graph,
      not.flatMap((commit) => graph[commit]!),
      below,
    )
    ;[from, not] = [
      from.slice(1),
      not
        .filter((commit) => !below[commit])
        .sort((a, b) => b - a)
        .slice(0, 1),
    ]
  }
  if (from.length > 1 || not.length > 1) {
    throw new UsageError(
      `revtap compares two trees here: give --rev as A..B, with two dots between them, and not "${rev}"`,
    )
  }
  return { older: not[0] === undefined ? undefined : lineOf(graph, not[0]), newer: lineOf(graph, from[0]!) }
}

/** A release's tree is compared with that of the release before it. */
async function endsOfRelease(context: QueryContext, repos: ModelledRepo[], name: string) {
  const { all } = await readReleases(context, repos)
  const named = new Map(
    all.filter((one) => one.name === name && one.commit !== null).map((one) => [one.repo, one]),
  )
  return mapGraphs(context, [...named.keys()], (graph, repo) => {
    const before = releaseBefore(all, named.get(repo)!)
    return { older: before && lineOf(graph, before.commit!), newer: lineOf(graph, named.get(repo)!.commit!) }
  })
}

function lineOf(graph: Graph, tip: number): Uint8Array {
  const marks = new Uint8Array(graph.length)
  firstParents(graph, [tip], marks)
  return marks
}
