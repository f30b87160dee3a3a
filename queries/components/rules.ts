// Chooses the rule for each repository. A rule is an expression over the model's rows of paths.
import { partsOf } from '../../model/components/default-rule.ts'
import { pathMatches } from '../../model/components/glob.ts'
import { otherKinds } from '../../model/components/kinds.ts'
import {
  checkedRules,
  doubtfulComments,
  type GlobRule,
  parseRule,
  parseRules,
} from '../../model/components/rules-file.ts'
import { HttpError, UsageError } from '../../runtime/errors.ts'
import { groupBy } from '../../runtime/group.ts'
import { spellingsOf } from '../../runtime/text/unicode.ts'
import { anyOf, joined, mapped, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { listed, type QueryContext } from '../context.ts'
import { type ModelledRepo, modelsOf, pathRows } from '../scope/models.ts'
import { inRepos, namesOf } from '../scope/repos.ts'
import { readRuleSets } from '../scope/saved.ts'

export interface Rule {
  /** The rows of `pathRows`, whose `component` is by this rule, or '' for none. */
  paths: Sql
  /** It is each repository's own default, whose components the model has stored for every commit. */
  isStored: boolean
  /** The repositories under the default rule. */
  byDefault: ModelledRepo[]
}

/** Every notice of a rule says where it counts the older changes of a file that has moved. */
const [inHindsight, atTheTime] = ["by each file's latest path", 'by the path at the time']

export async function ruleOf(context: QueryContext, repos: ModelledRepo[]): Promise<Rule> {
  const { component, byDefault = [] } = await chosenRule(context, repos)
  const paths = component ? withComponent(pathRows(repos), component) : pathRows(repos)
  if (!context.options.within) return { paths, isStored: !component, byDefault }
  return {
    paths: await split(context, paths, byDefault, context.options.within),
    isStored: false,
    byDefault: repos,
  }
}

export const withComponent = (paths: Sql, component: Sql) =>
  sql`(SELECT * EXCEPT (component, chosen), chosen AS component FROM (SELECT *, ${component} AS chosen FROM ${paths}))`

/** Gives no `component` where the stored one is right. */
async function chosenRule(
  context: QueryContext,
  repos: ModelledRepo[],
): Promise<{ component?: Sql; byDefault?: ModelledRepo[] }> {
  const { depth, component = [], 'rules-file': file, rules: name, include = [] } = context.options
  const chosen = [depth, component[0], file, name].filter((value) => value !== undefined)
  if (chosen.length > 1)
    throw new UsageError('give only one of --depth, --component, --rules-file and --rules')
  if (chosen.length > 0 && name !== 'default' && include.length > 0) {
    throw new UsageError('--include is for the default rule: other rules leave no kind of file out')
  }

  if (depth) {
    context.notice(`Components: folders at depth ${depth}, ${atTheTime}.`)
    // A file in fewer folders than that belongs to the one that it is in.
    return {
      component: sql`arrayStringConcat(arraySlice(arrayPopBack(splitByChar('/', path)), 1, ${depth}), '/')`,
    }
  }
  if (component.length > 0) {
    const rules = checkedRules(component.map((text) => parseRule(text, '--component')))
    return { component: byGlobs(context, repos, rules, 'the rules given') }
  }
  if (file !== undefined) {
    doubtfulComments(file).forEach(context.notice)
    return { component: byGlobs(context, repos, parseRules(file), 'the rules file') }
  }
  if (name && name !== 'default') return { component: await bySavedSet(context, repos, name) }

  const withSets = name ? [] : repos.filter(({ rule_set }) => rule_set)
  for (const set of new Set(withSets.map(({ rule_set }) => rule_set))) {
    const users = withSets.filter(({ rule_set }) => rule_set === set)
    context.notice(
      `Components: the rule set "${set}"${users.length < repos.length ? `, in ${namesOf(users)}` : ''}, ${atTheTime}.`,
    )
  }
  const byDefault = name ? repos : repos.filter(({ rule_set }) => !rule_set)
  sayDefaultRule(context, byDefault)
  if (include.length === 0 && byDefault.every(({ rule_set }) => !rule_set)) return { byDefault }
  const counts = sql`kind IN ${['code', ...include]}`
  return {
    byDefault,
    component: sql`toString(multiIf(${inRepos(withSets)}, component, ${counts}, rule_component, ''))`,
  }
}

async function bySavedSet(context: QueryContext, repos: ModelledRepo[], name: string): Promise<Sql> {
  const { rules: sets } = await readRuleSets(context)
  const set = sets.find((set) => set.name === name)
  const known = listed(['default', ...sets.map((set) => set.name)])
  if (!set) throw new HttpError(404, `no rule set is named "${name}": there are ${known}`)
  return byGlobs(context, repos, parseRules(set.value), `the rule set "${name}"`)
}

function byGlobs(context: QueryContext, repos: ModelledRepo[], rules: GlobRule[], source: string): Sql {
  context.notice(`Components: ${source}, ${atTheTime}.`)
  const firstMatch = (results: (string | number)[], none: string | number) =>
    sql`multiIf(${joined(rules.map(({ glob }, index) => sql`${pathMatches(sql`path`, glob)}, ${results[index]!}`))}, ${none})`
  context.meanwhile(async () => {
    const used = await context.select<{ rule: number }>(
      sql`SELECT DISTINCT ${firstMatch([...rules.keys()], -1)} AS rule FROM ${pathRows(repos)}`,
    )
    const unused = rules.filter((_, index) => !used.some(({ rule }) => rule === index))
    const text = `matches ${listed(unused.map(({ name, glob }) => `${name}=${glob}`))}`
    if (unused.length === rules.length && repos.length === context.repos.length)
      throw new UsageError(`no file ${text}`)
    if (unused.length > 0) return `No file that an earlier rule left ${text}.`
  })
  return firstMatch(
    rules.map(({ name }) => name),
    '',
  )
}

function sayDefaultRule(context: QueryContext, repos: ModelledRepo[]): void {
  const fellBack = repos.filter(({ fell_back }) => fell_back)
  const leftOut = otherKinds.filter((kind) => !context.options.include?.includes(kind))
  if (fellBack.length < repos.length) {
    const without = leftOut.length > 0 ? `, without ${leftOut.join(', ')} files (see --include)` : ''
    context.notice(`Components: the default rule, ${inHindsight}${without}.`)
  }
  if (fellBack.length > 0) {
    context.notice(
      `Components: folders at depth 1 in ${namesOf(fellBack)}, where the default rule finds fewer than two, ${inHindsight}.`,
    )
  }
}

type PlacedFile = [place: number, path: string, living: boolean]

/** Gives the paths of one component, or of a part of one, their parts as components, and all other paths none. */
async function split(
  context: QueryContext,
  paths: Sql,
  byDefault: ModelledRepo[],
  name: string,
): Promise<Sql> {
  const placedAt = sql`multiIf(NOT ${inRepos(byDefault)}, path, rule_path = '', file_path, rule_path)`
  const names = spellingsOf(name)
  const read = (having: Sql) =>
    context.select<{ files: PlacedFile[] }>(sql`
      SELECT arraySort(groupArray((place, ${placedAt}, living AND path = file_path))) AS files
      FROM ${paths} WHERE ${having} GROUP BY repo_key, component`)
  let trees = (await read(sql`component IN ${names}`)).map(({ files }) => files)
  if (trees.length === 0) {
    const isBelow = anyOf(names.map((start) => sql`startsWith(${placedAt}, ${start})`))
    const above = await read(
      sql`component != '' AND (repo_key, component) IN (SELECT repo_key, component FROM ${paths} WHERE ${isBelow})`,
    )
    trees = above.map(({ files }) => filesOfPart(files, names)).filter(({ length }) => length > 0)
  }
  // A watch asks about each repository by itself, and most of them lack the component.
  if (trees.length === 0 && !context.only)
    await checkComponents({ ...context, options: { ...context.options, within: undefined } }, [name])
  context.notice(`Only ${name} counts, split into its parts.`)

  const parts = trees.flatMap((files) =>
    [...byPart(files)].flatMap(([part, own]) => own.map(([place]) => [String(place), part] as const)),
  )
  return withComponent(paths, mapped(sql`toString(place)`, parts, ''))
}

function byPart(files: PlacedFile[]): Map<string, PlacedFile[]> {
  const parts = partsOf(files.map(([, path, living]) => ({ path, living, merged: true })))
  const partOf = new Map(files.map((file, index) => [file, parts[index]!]))
  return groupBy(files, (file) => partOf.get(file)!)
}

/** The files of a part at any depth. A part's name is the start of its paths, so only such parts are split further. */
function filesOfPart(files: PlacedFile[], names: string[]): PlacedFile[] {
  const parts = byPart(files)
  const named = names.map((name) => parts.get(name)).find(Boolean)
  if (named ?? parts.size === 1) return named ?? []
  return [...parts.values()]
    .filter((own) => own.some(([, path]) => names.some((name) => path.startsWith(name))))
    .flatMap((own) => filesOfPart(own, names))
}

/** Refuses a name that is no component of any path, also in the repositories that a filter on people has left out. */
export async function checkComponents(context: QueryContext, names: string[]): Promise<undefined> {
  const quiet = { ...context, notice() {}, meanwhile() {} }
  const { paths } = await ruleOf(quiet, (await modelsOf(quiet)).repos)
  const known = await context.select<{ component: string }>(
    sql`SELECT DISTINCT component FROM ${paths} WHERE component IN ${names.flatMap(spellingsOf)}`,
  )
  const unknown = names.find(
    (name) => !known.some(({ component }) => name && spellingsOf(name).includes(component)),
  )
  if (unknown === undefined) return undefined
  throw new HttpError(404, `there is no component "${unknown}": the question \`components\` lists them`)
}
