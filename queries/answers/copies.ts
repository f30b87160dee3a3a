// Finds the other commits that make the same change as one, such as its backports to stable branches.
import { reachable } from '../../model/graph.ts'
import { anyOf, isOneOfIds, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { factRows, subject, withFacts, work } from '../scope/facts.ts'
import { commitRows, mapGraphs, type ModelledRepo } from '../scope/models.ts'
import { readRefs } from '../scope/revisions.ts'

interface Copy {
  repo_key: string
  repo: string
  commit: string
  number: number
  on_default_branch: boolean
  committer_time: string | null
}

/** The ids in the lines that `git cherry-pick -x` adds. */
const picked = sql`if(position(message, 'picked from commit') > 0,
  extractAll(message, ${'cherry[ -]picked from commit\\s+([0-9a-f]{7,64})\\b'}), [])`

interface Clues {
  commit: string
  origins: string[]
  /** The author's time, in seconds. */
  written: number | null
  work: string
}

const clues = sql`lower(hex(id)) AS commit, arraySlice(${picked}, 1, 100) AS origins,
  toUnixTimestamp64Second(author_time) AS written, ${subject}, ${work} AS work`

/** On a row of `commit_rows`: it cites one of these commits, is cited by one, or has the author, time and subject of one. */
function isCopyOf(commits: Clues[]): Sql {
  const ids = commits.map(({ commit }) => commit)
  const dated = commits.filter(({ written }) => written !== null)
  return anyOf([
    sql`arrayExists(cited -> arrayExists(known -> startsWith(known, cited), ${ids}), ${picked})`,
    sql`arrayExists(cited -> startsWith(commit, cited), CAST(${commits.flatMap(({ origins }) => origins)} AS Array(String)))`,
    ...[...new Map(dated.map(({ work, written }) => [work, written!]))].map(
      ([work, written]) => sql`toUnixTimestamp64Second(author_time) = ${written} AND work = ${work}`,
    ),
  ])
}

/** A backport to every stable branch makes a few dozen. A script that writes one subject can make any number. */
const mostCopies = 200

/**
 * The copies of a commit, oldest first. For one that is a copy itself, they include its original and that one's other
 * copies. Those that no ref reaches are left out, since each rebase leaves such a copy behind.
 */
export async function findCopies(context: QueryContext, repos: ModelledRepo[], id: string): Promise<Copy[]> {
  const own = sql`(SELECT home, sort_time, id FROM ${commitRows(repos)} WHERE id = unhex(${id}) LIMIT 1)`
  const found = await context.select<Clues>(
    sql`SELECT ${clues} FROM ${withFacts(repos, own, sql`message, author_time, author_email`, 1)}`,
  )
  // The second round goes from the original to its other copies. A fork's home may store commits that the fork lacks.
  for (let [round, news] = [0, [...found]]; round < 2 && news.length > 0; round++) {
    news = await context.select<Clues>(sql`
      SELECT DISTINCT ${clues} FROM ${factRows(repos)} AND ${isCopyOf(news)}
        AND commit NOT IN ${found.map(({ commit }) => commit)} AND id IN (SELECT id FROM ${commitRows(repos)})
      ORDER BY commit LIMIT ${mostCopies}`)
    if (news.length === mostCopies)
      context.notice(`Only some copies are listed, as there are ${mostCopies} or more.`)
    found.push(...news)
    // A squashed backport cites several fixes, which are no copies of each other.
    news = news.map((copy) => ({ ...copy, origins: [] }))
  }
  if (found.length <= 1) return []
  const copies = await context.select<Copy>(sql`
    SELECT repo_key, repo, commit, number, on_default_branch, time AS committer_time FROM ${commitRows(repos)}
    WHERE ${isOneOfIds(
      sql`id`,
      found.slice(1).map(({ commit }) => commit),
    )} ORDER BY sort_time, id`)

  const unsure = repos.filter(({ key }) =>
    copies.some((copy) => copy.repo_key === key && !copy.on_default_branch),
  )
  if (unsure.length === 0) return copies
  const refsOf = await readRefs(context, unsure, sql`true`)
  const reached = await mapGraphs(context, unsure, (graph, { key }) =>
    reachable(graph, refsOf.get(key)?.flatMap(({ commit }) => commit ?? []) ?? []),
  )
  return copies.filter(
    ({ repo_key, number, on_default_branch }) => on_default_branch || reached.get(repo_key)![number],
  )
}
