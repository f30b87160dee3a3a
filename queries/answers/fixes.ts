// Links each fix to the commits that it fixes, by what its message says and by what blame found.
import { groupBy } from '../../runtime/group.ts'
import { firstParents, type Graph, missing, parentOf, reachable, walk } from '../../model/graph.ts'
import { inlineTable, joined, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { type Question, question } from '../question.ts'
import { historyOptions, type Scope, scopeOf } from '../scope/commits.ts'
import { withFactsWhere } from '../scope/facts.ts'
import { mapChanges } from '../scope/merges.ts'
import { commitRows, isMarked, mapGraphs, type ModelledRepo } from '../scope/models.ts'
import { inRepos, namesOf, perRepo, repoName } from '../scope/repos.ts'
import { findReverts, startOfDigits, startOfId } from './reverts.ts'

/** The ways in which a fix is linked to its cause. The first three are in its message. */
export const signals = ['revert', 'fixes', 'cited', 'blame'] as const

interface Link {
  /** An index in `signals`. */
  signal: number
  fix: number
  cause: number
  is_merge: boolean
}

export interface Fixes {
  /** For a commit's row, a bit for each signal by which it was fixed within the window. */
  fixedBy: Sql
  /** For each signal that is known, the commits that carry it, and how many of those name a commit of the history. */
  coverage: { mentions: number; linked: number }[]
}

// In running text, "1234567" or "defaced" is taken for an id only if a commit starts with it.
const looksLikeId = sql`(signal != 2 OR match(digits, '[0-9].*[a-f]|[a-f].*[0-9]'))`

/**
 * A row for each id that one of the commits `fixes` gives as a cause. It `is_linked` if it names one commit. A revert is no
 * fault, so the commit that undoes it has no link to it, by any signal.
 */
async function linksOf(context: QueryContext, repos: ModelledRepo[], fixes: Sql): Promise<Sql> {
  const undone = await findReverts(context, repos)
  const reverts = (reapplying: boolean) =>
    inlineTable(
      { repo_key: 'String', number: 'UInt32', digits: 'String' },
      undone.flatMap(({ repo_key, number, digits, reapplies }) =>
        reapplies === reapplying ? [[repo_key, number, digits]] : [],
      ),
    )
  const reverted = sql`SELECT repo_key, number, toUInt8(${signals.indexOf('revert')}) AS signal, digits FROM ${reverts(false)}`
  // Some projects have a bug's number in every message, so the numbers that start no id are dropped before the joins.
  // A repository's own ids decide, except among forks and their homes, which share their rows of facts.
  const homes = new Set(repos.flatMap(({ homes }) => homes))
  const family = perRepo(repos, (repo, at) =>
    repo.homes.length > 0 || homes.has(repo.key) ? 0 : (at + 1) * 1e7,
  )
  const decimalStarts = sql`(
    SELECT ${family} + start FROM ${commitRows(repos)} WHERE (toUInt32OrNull(left(hex(left(id, 4)), 7)) AS start) IS NOT NULL)`
  const cited = sql`arrayFilter(
    text -> toUInt64OrZero(text) = 0 OR ${family} + toUInt32OrZero(left(text, 7)) IN ${decimalStarts}, cited_ids)`
  const mentions = withFactsWhere(
    repos,
    fixes,
    sql`length(fixed_ids) AS trailers, arrayConcat(fixed_ids, ${cited}) AS ids`,
    sql`NOT is_merge AND notEmpty(ids)`,
  )
  const mentioned = sql`(
    SELECT *, digits, toUInt8(if(at <= trailers, ${signals.indexOf('fixes')}, ${signals.indexOf('cited')})) AS signal
    FROM ${mentions} ARRAY JOIN ids AS digits, arrayEnumerate(ids) AS at)`
  const blamed = sql`
    SELECT repo_key, fix AS id, toUInt8(${signals.indexOf('blame')}) AS signal, lower(hex(cause)) AS digits
    FROM fix_causes LEFT ARRAY JOIN causes AS cause WHERE ${inRepos(repos)}`
  const columns = sql`slot + ${startOfDigits(sql`digits`)} AS start, repo_key, id, number, sort_time, signal, digits`
  return sql`(
    WITH lower(hex(c.id)) AS named, digits != '' AND startsWith(named, digits) AND c.number != m.number AS names_it
    SELECT m.repo_key AS repo_key, m.id AS id, m.number AS fix, any(m.sort_time) AS fixed_at, signal, digits,
           countIf(names_it) = 1 AS is_linked, anyIf(c.number, names_it) AS cause, anyIf(named, names_it) AS cause_id,
           anyIf(c.is_merge, names_it) AS is_merge, anyIf(dateDiff('second', c.sort_time, m.sort_time), names_it) AS seconds
    FROM (SELECT slot + ${startOfId} AS start, id, number, is_merge, sort_time FROM ${commitRows(repos)}) AS c
    RIGHT JOIN (SELECT ${columns} FROM ${mentioned}
                UNION ALL
                SELECT ${columns} FROM ${fixes} AS f JOIN (${reverted}) AS m USING (repo_key, number)
                UNION ALL
                SELECT ${columns} FROM ${fixes} AS f JOIN (${blamed}) AS m USING (repo_key, id)) AS m ON c.start = m.start
    GROUP BY m.repo_key, m.id, m.number, signal, digits
    HAVING (toString(repo_key), fix, cause_id) NOT IN ${reverts(true)})`
}

/** Says which repositories blame has not run on, and gives whether it has on any. */
async function sayUnblamed({ select, notice }: QueryContext, repos: ModelledRepo[]): Promise<boolean> {
  const marks = await select<{ repo_key: string; finished: number }>(sql`
    SELECT repo_key, max(kind = 'blamed') AS finished FROM facts
    WHERE kind IN ('blamed', 'causes') AND ${inRepos(repos)} GROUP BY repo_key`)
  const finished = new Set(marks.filter(({ finished }) => finished).map(({ repo_key }) => repo_key))
  const lacking = repos.filter(({ key }) => !finished.has(key))
  if (lacking.length > 0)
    notice(
      `The causes that blame finds are missing for ${namesOf(lacking)} (see \`revtap backfill --causes\`).`,
    )
  return marks.length > 0
}

const definition = {
  summary: 'each link from a fix to a commit that caused it, newest first',
  options: historyOptions,
  columns: { repo: 'text', fix: 'commit', cause: 'commit', signal: 'text' },
} as const satisfies Question

export const fixes = question(definition, async (context) => {
  const { repos, commits } = await scopeOf(context)
  await sayUnblamed(context, repos)
  return sql`
    SELECT ${repoName(repos)} AS repo, lower(hex(id)) AS fix, cause_id AS cause, ${signals}[l.signal + 1] AS signal
    FROM ${await linksOf(context, repos, commits)} AS l WHERE is_linked GROUP BY repo_key, id, cause_id, l.signal
    ORDER BY any(fixed_at) DESC, repo, fix, l.signal, cause`
})

/** A fix may come after a range's end, and under --merges it is one of the commits that were merged. */
const allLinks = (context: QueryContext, { repos, history }: Scope) =>
  linksOf(context, repos, context.options.rev || context.options.merges ? commitRows(repos) : history)

const isCovered = { mentions: sql`is_linked OR ${looksLikeId}`, linked: sql`is_linked` }

/** The commits that a column of the coverage counts, as rows with `repo_key` and `id`. */
export const coveredFixes = async (
  context: QueryContext,
  scope: Scope,
  column: keyof typeof isCovered,
  signal: number,
) =>
  sql`(SELECT min(l.repo_key) AS repo_key, id FROM ${await allLinks(context, scope)} AS l
       WHERE (${isCovered[column]}) AND signal = ${signal} GROUP BY id)`

export async function findFixes(context: QueryContext, scope: Scope, days: number): Promise<Fixes> {
  const [{ repos }, { merges }] = [scope, context.options]
  const isBlamed = await sayUnblamed(context, repos)
  const bySignal = (condition: Sql) =>
    sql`uniqExactResample(0, ${signals.length}, 1)(id, if(${condition}, signal, ${signals.length}))`
  const [found] = await context.select<{
    links: (Link & { repo_key: string })[]
    mentions: number[]
    linked: number[]
  }>(sql`
    SELECT groupArrayIf(CAST((repo_key, signal, fix, cause, is_merge)
                             AS Tuple(repo_key String, signal UInt8, fix UInt32, cause UInt32, is_merge Bool)),
                        is_linked AND seconds BETWEEN 0 AND ${days * 86_400}) AS links,
           ${bySignal(isCovered.mentions)} AS mentions, ${bySignal(isCovered.linked)} AS linked
    FROM ${await allLinks(context, scope)}`)

  const linksIn = groupBy(found!.links, ({ repo_key }) => repo_key)
  const blamed = merges
    ? await mapChanges(context, repos, (heads, { key }) => blameChanges(heads, linksIn.get(key) ?? []))
    : await blameCommits(context, repos, linksIn)
  const bits = signals.map(
    (_, signal) => sql`${1 << signal} * ${isMarked(repos, (key) => blamed.get(key)?.[signal])}`,
  )
  return {
    fixedBy: joined(bits, sql` + `),
    coverage: signals.slice(0, isBlamed ? undefined : -1).map((_, signal) => ({
      mentions: found!.mentions[signal]!,
      linked: found!.linked[signal]!,
    })),
  }
}

/** For each signal, marks the commits that it blames. A reverted merge counts against the commits that it brought. */
async function blameCommits(context: QueryContext, repos: ModelledRepo[], linksIn: Map<string, Link[]>) {
  const undoesMerge = ({ signal, is_merge }: Link) => is_merge && signals[signal] === 'revert'
  const withUndone = repos.filter(({ key }) => linksIn.get(key)?.some(undoesMerge))
  const undone = await mapGraphs(context, withUndone, (graph, { key, tips }) =>
    broughtBy(
      graph,
      tips,
      linksIn
        .get(key)!
        .filter(undoesMerge)
        .map(({ cause }) => cause),
    ),
  )
  const marksIn = ({ key, commits }: ModelledRepo) => {
    const marks = signals.map(() => new Uint8Array(commits))
    for (const link of linksIn.get(key) ?? []) if (!undoesMerge(link)) marks[link.signal]![link.cause] = 1
    for (const commit of undone.get(key) ?? []) marks[signals.indexOf('revert')]![commit] = 1
    return marks
  }
  return new Map(repos.map((repo) => [repo.key, marksIn(repo)]))
}

function broughtBy(graph: Graph, tips: number[], merges: number[]): number[] {
  const seen = new Uint8Array(graph.length)
  const brought = new Map(
    firstParents(graph, tips)
      .reverse()
      .map((commit) => [commit, walk(graph, [commit], seen)]),
  )
  return merges.flatMap(
    (merge) =>
      brought.get(merge) ?? walk(graph, [merge], reachable(graph, [parentOf(graph, merge) ?? merge])),
  )
}

/** The same under --merges, where a commit's change is blamed. `heads` has the commit that stands for each. */
function blameChanges(heads: Int32Array, links: Link[]): Uint8Array[] {
  const marks = signals.map(() => new Uint8Array(heads.length))
  for (const { signal, fix, cause } of links) {
    // A fix counts once it is merged, unless it came in together with its cause.
    if (heads[fix] !== missing && heads[cause] !== missing && heads[fix] !== heads[cause])
      marks[signal]![heads[cause]!] = 1
  }
  return marks
}
