// Compares two trees, as `git diff` does. They differ only by the commits that are on one of their first-parent lines
// and not on the other.
import { inChunks } from '../../model/store/state.ts'
import { allOf, isAmong, type Sql, sql, where } from '../../storage/warehouse/sql.ts'
import { commitsAndAuthors, lineCounts } from '../columns.ts'
import { isChosenComponent } from '../components/choose.ts'
import { componentOptions, type ComponentScope, componentScopeOf } from '../components/scope.ts'
import type { QueryContext } from '../context.ts'
import { inOption, mergesOption } from '../options.ts'
import { type Question, question } from '../question.ts'
import { fewRows } from '../scope/facts.ts'
import { filtersCommits, isKeptPath } from '../scope/filters.ts'
import { countPaths, lookUp, mapPaths } from '../scope/models.ts'
import { repoName } from '../scope/repos.ts'
import { linesOf, outerChanges } from '../scope/trees.ts'
import { churnOf, sayLineCounts } from './shared.ts'

const definition = {
  summary: 'the files that changed between two dates or two releases',
  options: { ...componentOptions, ...mergesOption, ...inOption },
  columns: {
    repo: 'text',
    path: 'text',
    change: 'text',
    component: 'text',
    // These count a path's own changes, and not those of a file under all its names.
    ...commitsAndAuthors({ 'no-follow': 'true' }),
    ...lineCounts,
    last_change: 'time',
  },
} as const satisfies Question

export const changedFiles = question(definition, async (context) => {
  const scope = await componentScopeOf(context)
  const { options } = context
  sayLineCounts(context, scope.commits)
  if (options['all-branches']) context.notice('The files are those that changed on the default branch.')

  const { isOld, isNew, datesFilter } = await linesOf(context, scope.repos)
  const side = sql`toInt8(${isNew}) - toInt8(${isOld})`
  // A filter on commits keeps the files that those commits changed.
  const needsCommit = filtersCommits(context) || options.release !== undefined || datesFilter
  const isWanted = sql`(${!options.within} OR named != '') AND (${!needsCommit} OR commits > 0) AND ${isChosenComponent(context, sql`named`)}`

  // Comparing every file of a fleet is slow. The answer begins with the busiest, so a few of those mostly fill it.
  const busiest = await busiestPaths(context, scope)
  if (busiest.length > 0) {
    const found = await context.rows(differing(context, scope, side, isWanted, busiest))
    if (Number(found.rows[context.wanted - 1]?.commits) > busiest.at(-1)!.most) return found
  }
  return differing(context, scope, side, isWanted)
})

const keyOf = (path: Sql) => sql`cityHash64(toString(repo_key), ${path})`

interface BusyPath {
  repo_key: string
  key: string
  places: string[]
  /** It has no more commits than this. */
  most: number
}

/** Some times as many paths as the answer has rows, the busiest first. It gives none where they could not fill it. */
async function busiestPaths(context: QueryContext, { repos, rule, commits }: ComponentScope) {
  const count = 4 * context.wanted
  if (count > Math.min(countPaths(repos), fewRows)) return []
  const paths = await context.select<BusyPath>(sql`
    SELECT any(p.repo_key) AS repo_key, toString(hash) AS key, groupArray(toString(place)) AS places, sum(changes) AS most
    FROM (SELECT repo_key, place, ${keyOf(sql`path`)} AS hash FROM ${rule.paths} WHERE ${isKeptPath(context, sql`path`)}) AS p
    LEFT JOIN (SELECT slot + path AS place, count() AS changes FROM ${commits} ARRAY JOIN paths AS path GROUP BY place) AS c USING (place)
    GROUP BY hash ORDER BY most DESC LIMIT ${count}`)
  return paths.length === count && paths[context.wanted - 1]!.most > paths.at(-1)!.most ? paths : []
}

/** The rows of the answer, or only those of some paths. */
function differing(
  context: QueryContext,
  scope: ComponentScope,
  side: Sql,
  isWanted: Sql,
  only?: BusyPath[],
): Sql {
  const { repos, rule } = scope
  const holders = new Set(only?.map(({ repo_key }) => repo_key))
  const inHolders = only && inChunks(repos.filter(({ key }) => holders.has(key)))
  const places = only?.flatMap(({ places }) => places)
  const facts = sql`paths, old_blobs, old_modes, new_blobs, new_modes`
  const content = (blob: Sql, mode: Sql) => sql`if(${mode} = 0, 0, cityHash64(${blob}, ${mode}))`
  // If one line never changed a path, its content there is what the other line's first change replaced.
  const contentOn = (side: number) => sql`
    if(countIf(side = ${side}) > 0, argMaxIf(new, depth, side = ${side}), argMinIf(old, depth, side = ${-side}))`
  const changes = outerChanges(repos, side, facts, places && { inHolders: inHolders!, places })
  const differences = sql`(
    SELECT any(holder) AS repo_key, any(changed) AS path, key, ${contentOn(-1)} AS before, ${contentOn(1)} AS after
    FROM (SELECT repo_key AS holder, paths AS changed, ${keyOf(sql`paths`)} AS key, side, depth,
                 ${content(sql`old_blobs`, sql`old_modes`)} AS old, ${content(sql`new_blobs`, sql`new_modes`)} AS new
          FROM ${changes} ARRAY JOIN ${facts}
          WHERE ${allOf(
            isKeptPath(context, sql`changed`),
            only &&
              isAmong(
                sql`key`,
                only.map(({ key }) => key),
              ),
          )})
    GROUP BY key HAVING before != after)`

  // Several files can have had one path in turn. The row of the one that goes by it, or else the first, stands for all.
  const paths = sql`
    SELECT repo_key, place, path, component, argMin(number, (path != file_path, file_path)) OVER (PARTITION BY slot, path) AS first, slot + first AS member
    FROM ${where(rule.paths, inHolders, places && isAmong(sql`place`, places))}`
  const memberOf = sql`SELECT place AS key, member AS value FROM (${paths})`
  const members = places
    ? sql`arrayDistinct(arrayMap(p -> ${lookUp(sql`slot + p`, memberOf, sql`slot`)}, arrayFilter(p -> ${isAmong(sql`slot + p`, places)}, paths)))`
    : sql`arrayMap(first -> slot + first, arrayDistinct(${mapPaths(repos, sql`(${paths})`, sql`first`)}))`
  const churn = churnOf({ ...scope, commits: where(scope.commits, inHolders) }, members, paths)
  return sql`
    SELECT ${repoName(repos)} AS repo, path, multiIf(before = 0, 'added', after = 0, 'deleted', 'modified') AS change,
           nullIf(named, '') AS component, commits, authors, lines_added, lines_deleted, last_change
    FROM (SELECT * FROM ${differences} AS d
          LEFT JOIN (SELECT ${keyOf(sql`path`)} AS key, toNullable(member) AS member, CAST(component AS String) AS named
                     FROM (${paths}) AS p WHERE place = p.member) AS p USING (key)) AS d
    LEFT JOIN (SELECT * EXCEPT repo_key FROM ${churn}) AS c USING (member)
    WHERE ${isWanted} ORDER BY commits DESC, repo, path`
}
