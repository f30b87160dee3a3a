// Finds things by a part of their names or ids, for the page's search box and its lists to pick from. Every finder reads
// only `context.repos`, so a token finds nothing of a repository that it does not cover.
import { personName } from '../runtime/text/names.ts'
import { allOf, anyOf, type Sql, sql } from '../storage/warehouse/sql.ts'
import { ruleOf } from './components/rules.ts'
import type { QueryContext } from './context.ts'
import type { SearchKind } from './options.ts'
import { type Pasted, plainStored, plainText, readPasted } from './pasted.ts'
import { subject, withFacts } from './scope/facts.ts'
import { commitRows, modelsOf, pathRows } from './scope/models.ts'
import { peopleOfAll } from './scope/people.ts'
import { inRepos, perRepo, repoName } from './scope/repos.ts'
import { idStartsWith } from './scope/revisions.ts'
import { findTeams } from './scope/teams.ts'

export interface Found {
  kind: SearchKind
  repo: string | null
  /** What a question takes it by. For a person that is `Name <email>`, and `label` is the name. */
  name: string
  label: string
  /** What tells it from the others, or the former name by which a file was found. */
  note: string
}

type Searching = QueryContext & { pasted: Pasted; models: Awaited<ReturnType<typeof modelsOf>> }
type Finder = (searching: Searching) => Promise<Omit<Found, 'kind'>[]>

const holds = (stored: Sql, typed: string) =>
  allOf(typed && sql`position(${plainStored(stored)}, ${plainText(typed)}) > 0`)

const closest = ({ select, options }: Searching, rows: Sql, order = sql`length(name)`) =>
  select<Omit<Found, 'kind'>>(
    sql`SELECT repo, name, label, note FROM (${rows}) ORDER BY ${order}, name, repo LIMIT ${options.limit}`,
  )

const among = ({ options }: Searching, names: string[], matches: (plain: string) => boolean) =>
  names
    .filter((name) => matches(plainText(name)))
    .sort((a, b) => a.length - b.length)
    .slice(0, options.limit)
    .map((name) => ({ repo: null, name, label: name, note: '' }))

/** Whether a stored name is what was pasted, or has all of its words. */
const isNamed = (stored: Sql, { name, words }: Pasted) =>
  anyOf([
    holds(stored, name),
    ...(words.length > 1 ? [allOf(...words.map((word) => holds(stored, word)))] : []),
  ])

const repo: Finder = async (searching) => {
  const names = searching.repos.map(({ name }) => name)
  const typed = plainText(searching.pasted.path)
  const found = among(searching, names, (name) => name.includes(typed))
  // A URL or a folder has the name among its parts.
  return found.length > 0
    ? found
    : among(searching, names, (name) => `${typed.replaceAll(':', '/')}/`.includes(`/${name}/`))
}

const component: Finder = async (searching) =>
  closest(
    searching,
    sql`
    SELECT DISTINCT repo, toString(component) AS name, name AS label, '' AS note
    FROM ${(await ruleOf(searching, searching.models.repos)).paths}
    WHERE component != '' AND ${holds(sql`name`, searching.pasted.path)}`,
  )

const file: Finder = async (searching) => {
  const { path } = searching.pasted
  const files = (matches: Sql) => sql`
    SELECT repo, file_path AS name, name AS label, max(living) AS is_living,
           if(max(path = file_path), '', argMin(path, length(path))) AS note, if(note = '', name, note) AS matched
    FROM ${pathRows(searching.models.repos)} WHERE ${matches} GROUP BY repo, file_path`
  const order = sql`matched != ${path}, is_living DESC, note != '', length(name)`
  const found = await closest(searching, files(holds(sql`path`, path)), order)
  if (found.length > 0 || !path.includes('/')) return found
  // A stack trace, a diff or a URL has more folders before the path. The longest end is the likeliest.
  return closest(searching, files(sql`endsWith(${path}, concat('/', path))`), sql`length(matched) DESC`)
}

const person: Finder = async (searching) => {
  const { pasted, models } = searching
  const people = await peopleOfAll(searching, models.repos, models.progress)
  const hasAny = (matches: Sql) => sql`max(arrayExists(text -> ${matches}, texts))`
  const byName = pasted.name || !pasted.email ? hasAny(isNamed(sql`text`, pasted)) : sql`0`
  const byEmail = pasted.email ? hasAny(sql`lowerUTF8(text) = ${pasted.email.toLowerCase()}`) : sql`0`
  // "ann" finds Ann Lee before Joanne Ray, and of several Anns the one with the most commits first.
  const byStart = hasAny(holds(sql`concat(' ', text)`, ` ${pasted.name}`))
  const made = sql`(SELECT author AS signature, count() AS made FROM ${commitRows(models.repos)} GROUP BY author)`
  const found = await closest(
    searching,
    sql`
    SELECT NULL AS repo, author AS name, author AS label, author_email AS note, score, starts, commits
    FROM ${people.persons} AS p
    JOIN (SELECT person, 2 * ${byEmail} + ${byName} AS score, ${byStart} AS starts
          FROM ${people.spellings} GROUP BY person HAVING score > 0) AS m
    USING (person)
    LEFT JOIN (SELECT person, sum(made) AS commits FROM ${people.rows} AS r JOIN ${made} AS c USING (signature) GROUP BY person) AS n
    USING (person)`,
    sql`score DESC, starts DESC, commits DESC, label, note`,
  )
  return found.map((row) => ({ ...row, name: personName(row.label, row.note) }))
}

const updates = ({ repos }: Searching) => sql`ref_update_rows FINAL WHERE ${inRepos(repos)} AND NOT withdrawn`

const pusher: Finder = (searching) => {
  const { pasted } = searching
  const matches = [
    ...(pasted.name || !pasted.email ? [isNamed(sql`name`, pasted)] : []),
    ...(pasted.email ? [holds(sql`name`, pasted.email)] : []),
  ]
  return closest(
    searching,
    sql`
    SELECT NULL AS repo, name, name AS label, '' AS note
    FROM (SELECT DISTINCT CAST(assumeNotNull(pusher) AS String) AS name FROM ${updates(searching)} AND pusher != '')
    WHERE ${anyOf(matches)}`,
  )
}

const release: Finder = (searching) => {
  const [{ repos }, { text, version }] = [searching.models, searching.pasted]
  return closest(
    searching,
    sql`
    SELECT ${repoName(repos)} AS repo, substring(ref, 11) AS name, name AS label, '' AS note, created FROM ref_rows FINAL
    WHERE ${inRepos(repos)} AND startsWith(ref, 'refs/tags/') AND peeled IS NOT NULL
      AND stamp >= ${perRepo(repos, ({ refsStamp }) => refsStamp)}
      AND (${holds(sql`name`, text)} OR ${text !== version} AND startsWith(replaceRegexpOne(name, '^[vV]', ''), ${version}))`,
    sql`name != ${text}, name NOT IN ${[version, `v${version}`]}, created DESC`,
  )
}

const team: Finder = async (searching) => {
  const teams = await findTeams(searching, searching.models.progress)
  const typed = plainText(searching.pasted.name)
  return among(searching, teams?.names ?? [], (name) => name.includes(typed))
}

/** A commit that forks share is found once, with its subject as the label. */
const commit: Finder = async (searching) => {
  const [{ repos }, { digits }] = [searching.models, searching.pasted]
  if (!digits) return []
  const find = (matches: Sql) => {
    const commits = sql`(
      SELECT home, sort_time, id, repo AS holder, count() OVER (PARTITION BY id) AS holders FROM ${commitRows(repos)}
      WHERE ${matches} ORDER BY id, repo LIMIT 1 BY id LIMIT ${searching.options.limit})`
    return closest(
      searching,
      sql`
      SELECT if(holders = 1, holder, NULL) AS repo, lower(hex(id)) AS name, ${subject}, subject AS label, '' AS note
      FROM ${withFacts(repos, commits, sql`message`, searching.options.limit)}`,
    )
  }
  // The id of an annotated tag stands for its commit.
  const tags = sql`(SELECT rev AS id, peeled FROM ref_rows WHERE ${inRepos(repos)} AND rev != peeled)`
  return find(
    sql`${idStartsWith(digits)} OR id IN (SELECT peeled FROM ${tags} WHERE ${idStartsWith(digits)})`,
  )
}

/** The page shows the end of a push's id, since its start may be a time that many share. */
const push: Finder = async (searching) => {
  const { digits } = searching.pasted
  if (!digits || digits.length > 32) return []
  return closest(
    searching,
    sql`
    SELECT ${repoName(searching.repos)} AS repo, assumeNotNull(lower(hex(push_id))) AS name, min(ref) AS label,
           CAST(coalesce(any(pusher), '') AS String) AS note, max(time) AS pushed
    FROM ${updates(searching)} AND push_id IS NOT NULL AND (startsWith(name, ${digits}) OR endsWith(name, ${digits}))
    GROUP BY repo_key, push_id`,
    sql`pushed DESC`,
  )
}

const finders: Record<SearchKind, Finder> = {
  repo,
  component,
  file,
  person,
  pusher,
  release,
  team,
  commit,
  push,
}

/** Gives up to `--limit` of each kind, the closest first. */
export async function search(
  context: QueryContext,
  text: string,
  kinds: readonly SearchKind[],
): Promise<Found[]> {
  const searching = { ...context, pasted: readPasted(text), models: await modelsOf(context) }
  const found = kinds.map(async (kind) => (await finders[kind](searching)).map((row) => ({ kind, ...row })))
  return (await Promise.all(found)).flat()
}
