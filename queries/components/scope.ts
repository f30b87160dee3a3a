import { type Sql, sql, where } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { ruleOptions } from '../options.ts'
import { historyOptions, type Scope, scopeOf } from '../scope/commits.ts'
import { excludedPaths, isKeptPath } from '../scope/filters.ts'
import { mapPaths, type ModelledRepo } from '../scope/models.ts'
import { inRepos } from '../scope/repos.ts'
import { isInLastTree } from '../scope/trees.ts'
import { type Rule, ruleOf, withComponent } from './rules.ts'

/** The options of every question that counts commits by their components. */
export const componentOptions = { ...historyOptions, ...ruleOptions }

export interface ComponentScope extends Scope {
  rule: Rule
  /** On a row of paths: there is a file at this path now or, with `--living end`, at the end of the period. */
  isLiving: Sql
  /** Whether a component of the row's repository is sorted last, because the default rule gives it no living file. */
  isGone(component: Sql): Sql
}

/** The scope of a question, whose commits' `components` are by its rule. */
export async function componentScopeOf(
  ...[context, choices]: Parameters<typeof scopeOf>
): Promise<ComponentScope> {
  const scope = await scopeOf(context, choices)
  const { until, rev, release, living, order, within } = context.options
  const atEnd = living === 'end' && (until ?? rev ?? release) && (await isInLastTree(context, scope.repos))
  const isLiving = atEnd ? sql`is_there` : sql`(living AND path = file_path)`
  const rule = await ruleOf(context, scope.repos)
  if (atEnd) {
    rule.paths = sql`(
      SELECT * REPLACE (toBool(max(is_there) OVER (PARTITION BY slot, file)) AS living) FROM (SELECT *, ${atEnd} AS is_there FROM ${rule.paths}))`
  }
  // The default rule counts a file where it is now, so an excluded one must be left out under its earlier names too.
  if (excludedPaths(context).length > 0) {
    const counts = sql`${isKeptPath(context, sql`file_path`)} OR NOT ${inRepos(rule.byDefault)}`
    rule.paths = withComponent(rule.paths, sql`if(${counts}, toString(component), '')`)
  }
  // No filter passes a LIMIT. One that took the long string of `mapPaths` down to the table would take seconds to plan.
  const fenced = (rows: Sql) => sql`(SELECT * FROM ${rows} LIMIT ${Number.MAX_SAFE_INTEGER})`
  const byRule = (rows: Sql) =>
    rule.isStored && excludedPaths(context).length === 0
      ? rows
      : where(
          sql`(SELECT * REPLACE (${touchedComponents(scope.repos, rule)} AS components) FROM ${fenced(rows)})`,
          within && sql`notEmpty(components)`,
        )
  const commits = byRule(scope.commits)

  const sayShare = () => sayShareTouching(context, commits)
  if (rule.byDefault.length > 0 && !within) context.meanwhile(sayShare)
  else context.ifEmpty(sayShare)

  const isGone = (component: Sql) =>
    order === 'count'
      ? sql`false`
      : sql`(repo_key, ${component}) IN (
    SELECT repo_key, component FROM ${rule.paths} WHERE ${inRepos(rule.byDefault)}
    GROUP BY repo_key, component HAVING NOT max(${isLiving}))`
  return { ...scope, commits, byAnyone: byRule(scope.byAnyone), rule, isLiving, isGone }
}

/** Numbers a rule's components in the order of their names. 1 stands for none. */
export function componentNumbers(rule: Rule) {
  const names = sql`(SELECT arraySort(arrayDistinct(arrayPushBack(groupUniqArray(toString(component)), ''))) FROM ${rule.paths})`
  return {
    /** On a row with `component`. */
    number: sql`transform(toString(component), ${names}, arrayEnumerate(${names}), 0)`,
    nameOf: (number: Sql) => sql`${names}[${number}]`,
  }
}

function numbered(repos: ModelledRepo[], rule: Rule) {
  const { number, nameOf } = componentNumbers(rule)
  return {
    numbers: mapPaths(repos, rule.paths, number),
    namesOf: (numbers: Sql) => sql`arrayMap(n -> ${nameOf(sql`n`)}, ${numbers})`,
  }
}

/** For a commit's row, the component of each of its paths, or ''. */
export function pathComponents(repos: ModelledRepo[], rule: Rule): Sql {
  const { numbers, namesOf } = numbered(repos, rule)
  return namesOf(numbers)
}

/** For a commit's row, the components that it touches, sorted. */
export function touchedComponents(repos: ModelledRepo[], rule: Rule): Sql {
  const { numbers, namesOf } = numbered(repos, rule)
  return namesOf(sql`arraySort(arrayFilter(n -> n > 1, arrayDistinct(${numbers})))`)
}

export const distinctComponents = (names: Sql) =>
  sql`arraySort(arrayDistinct(arrayFilter(c -> c != '', ${names})))`

/** On a row of paths: whether a question about files counts it. An excluded file is left out under its earlier names too. */
export const countsAsFile = (context: QueryContext) =>
  sql`${isKeptPath(context, sql`file_path`)} AND (${!context.options.within} OR component != '')`

/** For a commit's row, the files that it changed, each once. */
export function filesOf(
  context: QueryContext,
  { repos, rule }: { repos: ModelledRepo[]; rule: Pick<Rule, 'paths'> },
): Sql {
  if (!context.options.within && excludedPaths(context).length === 0) return sql`files`
  const files = mapPaths(repos, rule.paths, sql`if(${countsAsFile(context)}, file + 1, 0)`)
  return sql`arrayMap(f -> toUInt32(f - 1), arrayDistinct(arrayFilter(f -> f > 0, ${files})))`
}

async function sayShareTouching({ selectShared }: QueryContext, commits: Sql) {
  const [counts] = await selectShared<{ total: number; touching: number }>(sql`
    SELECT count() AS total, countIf(notEmpty(components)) AS touching FROM ${commits}`)
  const { total, touching } = counts!
  if (total === 0) return
  const exactly = `${touching.toLocaleString('en')} of ${total.toLocaleString('en')}`
  return `${Math.round((100 * touching) / total)}% of commits touch a component (${exactly}).`
}
