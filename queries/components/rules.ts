// Chooses the rule for each repository, and gives it to SQL as an expression from a path to its component.
import { HttpError, UsageError } from '../../runtime/errors.ts'
import { type QueryContext, listed } from '../context.ts'
import { pathMatches } from '../../model/components/glob.ts'
import { isAmong, pathKey } from '../keys.ts'
import { held } from '../scope/held.ts'
import { inRepos, namesOf } from '../scope/repos.ts'
import type { StoredRepo } from '../scope/state.ts'
import { ofKind, type Saved, visibleRuleSets } from '../scope/saved.ts'
import { joined, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { partsOf } from '../../model/components/default-rule.ts'
import { componentIn, layoutsOf, type Lookup, selectFiles, toLookup } from './layout.ts'
import { checkedRules, type GlobRule, parseRule, parseRules } from '../../model/components/rules-file.ts'

export interface Rule {
  /** The component of a path, or "". Like all below, it needs a row of `held` beside it. */
  of(path: Sql): Sql
  /** The repositories under the default rule, and its components that are gone, as `KEY\nCOMPONENT`. */
  byDefault: StoredRepo[]
  gone: string[]
}

export async function ruleOf(context: QueryContext, repos: StoredRepo[], saved: Saved[]): Promise<Rule> {
  const rule = await chosenRule(context, repos, saved)
  return context.options.within ? split(context, repos, rule, context.options.within) : rule
}

export async function isLiving(context: QueryContext, repos: StoredRepo[], path: Sql): Promise<Sql> {
  const layouts = await layoutsOf(context, repos)
  return isAmong(
    pathKey(path),
    layouts.map(({ living }) => living),
  )
}

async function chosenRule(context: QueryContext, repos: StoredRepo[], saved: Saved[]): Promise<Rule> {
  const { depth, component = [], 'rules-file': file, rules: name, include = [] } = context.options
  const chosen = [depth, component[0], file, name].filter((value) => value !== undefined)
  if (chosen.length > 1)
    throw new UsageError('give only one of --depth, --component, --rules-file and --rules')
  if (chosen.length > 0 && name !== 'default' && include.length > 0) {
    throw new UsageError('--include is for the default rule: other rules leave no kind of file out')
  }
  const plain = (of: Rule['of']) => ({ of, byDefault: [], gone: [] })
  const savedSet = (name: string, repos: StoredRepo[]) => {
    const sets = visibleRuleSets(context.caller, saved)
    const set = sets.find((set) => set.name === name)
    const known = listed(['default', ...sets.map((set) => set.name)])
    if (!set) throw new HttpError(404, `no rule set is named "${name}": there are ${known}`)
    return byGlobs(context, repos, parseRules(set.value), `the rule set "${name}"`)
  }

  if (depth) {
    context.notice(`Components: folders at depth ${depth}.`)
    return plain((path) => leadingFolders(path, depth))
  }
  if (component.length > 0) {
    const rules = checkedRules(component.map((text) => parseRule(text, '--component')))
    return plain(byGlobs(context, repos, rules, 'the rules given'))
  }
  if (file !== undefined) return plain(byGlobs(context, repos, parseRules(file), 'the rules file'))
  if (name && name !== 'default') return plain(savedSet(name, repos))

  const defaults = new Map(
    name ? [] : ofKind(saved, 'default_rules').map(({ repo_key, value }) => [repo_key, value]),
  )
  const others = ofKind(saved, 'rules')
    .map(({ name }) => ({ name, users: repos.filter(({ key }) => defaults.get(key) === name) }))
    .filter(({ users }) => users.length > 0)
    .map(({ name, users }) => ({ users, of: savedSet(name, users) }))
  const rule = await byDefaultRule(
    context,
    repos.filter((repo) => !others.some(({ users }) => users.includes(repo))),
  )
  if (others.length === 0) return rule
  const cases = (path: Sql) => others.map(({ users, of }) => sql`${inRepos(users)}, ${of(path)}`)
  return { ...rule, of: (path) => sql`multiIf(${joined(cases(path))}, ${rule.of(path)})` }
}

/** A file in fewer folders than `depth` belongs to the one that it is in. */
const leadingFolders = (path: Sql, depth: number) =>
  depth === 1
    ? sql`substring(${path}, 1, greatest(position(${path}, '/'), 1) - 1)`
    : sql`arrayStringConcat(arraySlice(arrayPopBack(splitByChar('/', ${path})), 1, ${depth}), '/')`

function byGlobs(context: QueryContext, repos: StoredRepo[], rules: GlobRule[], source: string): Rule['of'] {
  context.notice(
    `Components: ${source}${repos.length < context.repos.length ? `, in ${namesOf(repos)}` : ''}.`,
  )
  const firstMatch = (path: Sql, results: (string | number)[], none: string | number) =>
    sql`multiIf(${joined(rules.map(({ glob }, index) => sql`${pathMatches(path, glob)}, ${results[index]!}`))}, ${none})`

  const used = context.select<{ rule: number }>(sql`
    SELECT DISTINCT ${firstMatch(sql`path`, [...rules.keys()], -1)} AS rule
    FROM (SELECT DISTINCT arrayJoin(paths) AS path FROM ${held(repos)} WHERE NOT is_merge)`)
  context.meanwhile(
    used.then((rows) => {
      const unused = rules.filter((_, index) => !rows.some(({ rule }) => rule === index))
      const text = `matches ${listed(unused.map(({ name, glob }) => `${name}=${glob}`))}`
      if (unused.length === rules.length && repos.length === context.repos.length)
        throw new UsageError(`no file ${text}`)
      if (unused.length > 0) return `No file that an earlier rule left ${text}.`
    }),
  )
  const names = rules.map(({ name }) => name)
  return (path) => firstMatch(path, names, '')
}

async function byDefaultRule(context: QueryContext, repos: StoredRepo[]): Promise<Rule> {
  const layouts = await layoutsOf(context, repos)
  const fellBack = repos.filter((_, index) => layouts[index]!.fellBack)
  const leftOut = ['tests', 'docs', 'vendor', 'build'].filter(
    (kind) => !context.options.include?.includes(kind as 'docs'),
  )
  if (fellBack.length < repos.length) {
    const without = leftOut.length > 0 ? `, without ${leftOut.join(', ')} files (see --include)` : ''
    context.notice(`Components: the default rule${without}.`)
  }
  if (fellBack.length > 0) {
    context.notice(
      `Components: folders at depth 1 in ${namesOf(fellBack)}, where the default rule finds fewer than two.`,
    )
  }
  const keys = repos.map(({ key }) => key)
  return { ...byLookups(keys, layouts), byDefault: repos }
}

async function split(
  context: QueryContext,
  repos: StoredRepo[],
  rule: Rule,
  component: string,
): Promise<Rule> {
  const trees = await selectFiles(
    context,
    sql`SELECT repo_key, salt, path, ${await isLiving(context, repos, sql`path`)} AS living,
               true AS merged, groupUniqArray(origin) AS origins
        FROM ${held(repos)} ARRAY JOIN paths AS path, renamed_from AS origin
        WHERE NOT is_merge GROUP BY repo_key, salt, path HAVING ${rule.of(sql`path`)} = ${component}`,
  )
  if (trees.size === 0) throw unknownComponent(component)
  context.notice(`Only ${component} counts, split into its parts.`)
  const lookups = [...trees.values()].map((tree) => toLookup(tree, partsOf(tree.files)))
  return { ...byLookups([...trees.keys()], lookups), byDefault: repos }
}

const byLookups = (keys: string[], lookups: Lookup[]) => ({
  of: componentIn(lookups),
  gone: lookups.flatMap(({ gone }, index) => gone.map((name) => `${keys[index]}\n${name}`)),
})

export const unknownComponent = (name: string) =>
  new HttpError(404, `there is no component "${name}": the question \`components\` lists them`)
