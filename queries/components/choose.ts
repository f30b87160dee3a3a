// Chooses commits by what they changed.
import { inOneForm, pathMatches, unescaped } from '../../model/components/glob.ts'
import { spellingsOf } from '../../runtime/text/unicode.ts'
import { allOf, anyOf, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { ContextWith, QueryContext } from '../context.ts'
import { inOption, type OptionDefinitions } from '../options.ts'
import { type Scope, scopeOf } from '../scope/commits.ts'
import { excludedPaths, isKeptPath } from '../scope/filters.ts'
import { pathRows } from '../scope/models.ts'
import { checkComponents } from './rules.ts'
import { type ComponentScope, componentScopeOf, filesOf } from './scope.ts'

export const changeOptions = {
  path: {
    type: 'text',
    value: 'glob',
    repeats: true,
    names: 'file',
    description: 'only commits that change this file or folder',
  },
  'no-follow': { type: 'flag', description: 'take --path as it is, and not as a file under all its names' },
  ...inOption,
} as const satisfies OptionDefinitions

type Context = ContextWith<typeof changeOptions>

/** The spellings of the component that --in names. A name that is none is refused, once the answer turns out to be empty. */
export function chosenComponent(context: QueryContext): string[] | undefined {
  const component = context.options.in?.replace(/\/$/, '')
  if (component === undefined) return undefined
  context.ifEmpty(() => checkComponents(context, [component]))
  return spellingsOf(component)
}

/** Whether --in lets a row pass that is about any of these components. */
export function isChosenComponent(context: QueryContext, ...components: Sql[]): Sql {
  const chosen = chosenComponent(context)
  return chosen === undefined
    ? sql`true`
    : anyOf(components.map((component) => sql`${component} IN ${chosen}`))
}

/** The condition of --path and --in. */
export function isChosen(context: Context, scope: ComponentScope, combine = anyOf): Sql {
  const { path } = context.options
  const component = chosenComponent(context)
  return allOf(
    path.length > 0 &&
      combine(
        path.map((glob) =>
          touches((context.options['no-follow'] ? literalPlaces : placesOf)(context, scope, glob)),
        ),
      ),
    component !== undefined && sql`hasAny(components, ${component})`,
  )
}

/**
 * For totals across repositories. It needs a rule of components only to show `components`, to count the `files` that are
 * not excluded, or for --path, --in or --within.
 */
export async function chosenScopeOf(
  context: Context,
  { components = false, files = false } = {},
): Promise<Scope> {
  const { path, in: component, within } = context.options
  const isShown = components || (files && excludedPaths(context).length > 0)
  if (!isShown && path.length === 0 && component === undefined && !within)
    return scopeOf(context, { acrossRepos: true })
  const scope = await componentScopeOf(context, { acrossRepos: true })
  const condition = isChosen(context, scope)
  const columns = files ? sql`* REPLACE (${filesOf(context, scope)} AS files)` : sql`*`
  const only = (rows: Sql) => sql`(SELECT ${columns} FROM ${rows} WHERE ${condition})`
  return { ...scope, commits: only(scope.commits), byAnyone: only(scope.byAnyone) }
}

export const touches = (places: Sql) =>
  sql`arrayExists(p -> slot + p IN (SELECT place FROM ${places}), paths)`

/** The rows of paths that match as they were at the time, whatever their files are called before or after. */
const literalPlaces: typeof placesOf = (_, { repos }, glob) =>
  sql`(SELECT * FROM ${pathRows(repos)} WHERE ${pathMatches(sql`path`, glob)})`

/**
 * The rows of paths whose changes count. A path stands for one file under all its names: the file that goes by it,
 * or else those that once did. A folder or glob stands for the files in it, and for those that left while they were in it.
 */
function placesOf(
  context: QueryContext,
  { repos }: Pick<Scope, 'repos'>,
  glob: string,
  paths = pathRows(repos),
): Sql {
  const isExact = (path: Sql) => {
    const [stored, typed] = inOneForm(path, unescaped(glob).replace(/^\.?\//, ''))
    return sql`${stored} = ${typed}`
  }
  const named = sql`(
    SELECT slot, file_path FROM ${paths} WHERE ${isExact(sql`path`)}
    AND (file_path = path OR slot NOT IN (SELECT slot FROM ${paths} WHERE ${isExact(sql`file_path`)})))`
  return sql`(
    SELECT * FROM ${paths} WHERE ${isKeptPath(context, sql`file_path`)}
    AND ((slot, file_path) IN ${named} OR ${pathMatches(sql`file_path`, glob)} OR NOT (${isExact(sql`path`)}) AND ${pathMatches(sql`path`, glob)}))`
}

/** The same, where a file that moved from code into tests or vendored code is still one file. */
export function unbrokenPlacesOf(context: QueryContext, scope: Pick<Scope, 'repos'>, glob: string): Sql {
  const paths = sql`(
    SELECT * EXCEPT (file_path, latest), latest AS file_path
    FROM (SELECT *, if(successor_path = '', file_path, successor_path) AS latest FROM ${pathRows(scope.repos)}))`
  return placesOf(context, scope, glob, paths)
}
