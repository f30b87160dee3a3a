// Compares two trees, as `git diff` does. A tree is the replay of the changes along a first-parent line, so two
// differ only by the commits that are on one of their lines and not on the other.
import { firstParents, type Graph, walk } from '../../model/graph.ts'
import { UsageError } from '../../runtime/errors.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import { componentScopeOf } from '../components/scope.ts'
import type { Answerer, QueryContext } from '../context.ts'
import { isKeptPath } from '../scope/commits.ts'
import { withFacts } from '../scope/facts.ts'
import { commitRows, isMarked, mapGraphs, mapPaths, type ModelledRepo } from '../scope/models.ts'
import { inRepos, namesOf, perRepo, repoName } from '../scope/repos.ts'
import { mapRanges, type Range } from '../scope/revisions.ts'
import { churnOf, sayLineCounts } from './shared.ts'

export const changedFiles: Answerer<'changed-files'> = async (context) => {
  const scope = await componentScopeOf(context)
  const { repos, rule } = scope
  const { options } = context
  sayLineCounts(context, scope.commits)
  if (options['all-branches']) context.notice('The files are those that changed on the default branch.')

  const { isOld, isNew, datesFilter } = await linesOf(context, repos)
  const sides = sql`(
    SELECT repo_key, home, sort_time, id, depth, toInt8(${isNew}) - toInt8(${isOld}) AS side
    FROM ${commitRows(repos)} WHERE side != 0)`
  const content = (blobs: Sql, modes: Sql) =>
    sql`arrayMap((blob, mode) -> if(mode = 0, 0, cityHash64(blob, mode)), ${blobs}, ${modes})`
  const facts = sql`paths, ${content(sql`old_blobs`, sql`old_modes`)} AS olds, ${content(sql`new_blobs`, sql`new_modes`)} AS news`
  // A path that one line never changed is there as it was before the other line first did.
  const contentOn = (side: number) => sql`
    if(countIf(side = ${side}) > 0, argMaxIf(new, depth, side = ${side}), argMinIf(old, depth, side = ${-side}))`
  const differences = sql`(
    SELECT repo_key, path, cityHash64(toString(repo_key), path) AS key, ${contentOn(-1)} AS before, ${contentOn(1)} AS after
    FROM ${withFacts(repos, sides, facts)} ARRAY JOIN paths AS path, olds AS old, news AS new
    GROUP BY repo_key, path HAVING before != after AND ${isKeptPath(context, sql`path`)})`

  // Several files can have had one path in turn. The first of its rows stands for all of them.
  const paths = sql`
    SELECT repo_key, place, path, component, min(number) OVER (PARTITION BY slot, path) AS first, slot + first AS member
    FROM ${rule.paths}`
  const members = sql`arrayMap(first -> slot + first, ${mapPaths(repos, sql`(${paths})`, sql`first`)})`
  // A filter on commits keeps the files that those commits changed.
  const filters = [options.author, options.team, options['exclude-author'], options['exclude-commit']].some(
    ({ length }) => length > 0,
  )
  const needsCommit =
    filters || datesFilter || Boolean(options['exclude-bots'] ?? options['exclude-commits-file'])
  return sql`
    SELECT ${repoName(repos)} AS repo, path, multiIf(before = 0, 'added', after = 0, 'deleted', 'modified') AS change,
           nullIf(named, '') AS component, commits, authors, lines_added, lines_deleted, last_change
    FROM (SELECT * FROM ${differences} AS d
          LEFT JOIN (SELECT cityHash64(toString(repo_key), path) AS key, toNullable(member) AS member, CAST(component AS String) AS named
                     FROM (${paths}) AS p WHERE place = p.member) AS p USING (key)) AS d
    LEFT JOIN (SELECT * EXCEPT repo_key FROM ${churnOf(scope, members, paths)}) AS c USING (member)
    WHERE (${!options.within} OR named != '') AND (${!needsCommit} OR commits > 0)
    ORDER BY commits DESC, repo, path`
}

/** Whether a commit is on the first-parent line of the older tree, and of the newer. */
async function linesOf(context: QueryContext, repos: ModelledRepo[]) {
  const { rev, since, until } = context.options
  let line = sql`on_first_parent`
  if (rev) {
    // The scope has already said all there is to say of the range.
    const ends = await mapRanges({ ...context, notice() {} }, repos, rev, (graph, range) =>
      endsOf(rev, graph, range),
    )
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

  /** The line of the last commit before that time, as `git rev-list -1 --first-parent --before` finds it. */
  async function lineAt(time: Date): Promise<Sql> {
    const rows = await context.select<{ repo_key: string; last: number }>(sql`
      SELECT repo_key, max(depth) AS last FROM ${commitRows(repos)} WHERE ${line} AND sort_time < ${time} GROUP BY repo_key`)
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
      `changed-files compares two trees: give --rev as A..B, with two dots between them, and not "${rev}"`,
    )
  }
  return { older: not[0] === undefined ? undefined : lineOf(graph, not[0]), newer: lineOf(graph, from[0]!) }
}

function lineOf(graph: Graph, tip: number): Uint8Array {
  const marks = new Uint8Array(graph.length)
  firstParents(graph, [tip], marks)
  return marks
}
