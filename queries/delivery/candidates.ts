// The queries behind ties: which commits are relatives of some others, and what model/origins.ts needs of each.
import { type Candidate, deletedWithin } from '../../model/origins.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext, Repo } from '../context.ts'
import { factRows, subject, withFacts, work } from '../scope/facts.ts'
import { commitRows, isMarked, marksOf, type ModelledRepo, undated } from '../scope/models.ts'
import { inRepos } from '../scope/repos.ts'

/** Some commits of each repository, by their numbers. */
export type Chosen = Map<ModelledRepo, number[]>

/** For each commit that a push brought: `repo_key`, `id`, that push's id as `arrival`, and its time as `pushed`. */
export const firstPushes = (repos: Repo[], isWanted = sql`true`) => sql`(
  SELECT repo_key, id, min(assumeNotNull(m.arrival)) AS arrival, toNullable(reinterpretAsInt64(reverse(left(arrival, 6)))) AS pushed
  FROM memberships AS m WHERE ${inRepos(repos)} AND ${isWanted} AND m.arrival IS NOT NULL
  GROUP BY repo_key, id HAVING length(arrival) = 16)`

/** Small enough for JSON to keep every digit of the sum of two. */
const hashOf = (text: Sql) => sql`bitShiftRight(cityHash64(${text}), 13)`

const numbered = ' \\(#\\d+\\)$'

/** A forge lists a squashed commit as "* subject", git indents it, and a pull request's number may follow. */
const titleOf = (line: Sql) =>
  sql`toUInt32(cityHash64(replaceRegexpOne(trimBoth(${line}, ' *\t\r'), ${numbered}, '')))`

/** Subjects such as "Fix typo" come again, so a commit's own counts only where a forge has numbered it. */
const titles = sql`arrayMap(line -> ${titleOf(sql`line`)}, arrayConcat(
  if(match(subject, ${numbered}), [subject], []),
  arrayFilter(line -> startsWith(line, '* ') OR startsWith(line, '    '), splitByChar('\n', message, 200))))`

const countOf = (chosen: Chosen) => [...chosen.values()].reduce((sum, { length }) => sum + length, 0)

function isIn(chosen: Chosen): Sql {
  const marks = new Map([...chosen].map(([repo, commits]) => [repo.key, marksOf(repo, commits)]))
  return isMarked([...chosen.keys()], (key) => marks.get(key))
}

/** The model's rows of up to `count` commits, with `columns` of their facts, `pushed` and `deleted`. */
function rowsOf(repos: ModelledRepo[], isChosen: Sql, count: number, columns: Sql): Sql {
  const commits = sql`(
    SELECT repo_key, home, sort_time, id, number, parents, depth, on_default_branch FROM ${commitRows(repos)} WHERE ${isChosen})`
  const deletions = sql`(
    SELECT repo_key, old_rev AS id, toNullable(toUnixTimestamp64Milli(max(time))) AS deleted FROM ref_update_rows
    WHERE ${inRepos(repos)} AND action = 'delete' GROUP BY repo_key, old_rev)`
  return sql`(
    SELECT * FROM (SELECT * FROM ${withFacts(repos, commits, columns, count)} AS c LEFT JOIN ${firstPushes(repos)} AS p USING (repo_key, id)) AS c
    LEFT JOIN ${deletions} AS d USING (repo_key, id))`
}

export function readCandidates({ selectShared }: QueryContext, chosen: Chosen) {
  const facts = sql`author_time, author_name, author_email, message, paths, old_blobs, new_blobs`
  return selectShared<Candidate & { repo_key: string }>(sql`
    WITH ${subject}
    SELECT repo_key, number, parents, depth, on_default_branch AS isLanded,
           toUnixTimestamp64Milli(nullIf(author_time, ${undated})) AS written, toUnixTimestamp64Milli(sort_time) AS committed,
           pushed, deleted, ${work} AS work, toUInt32(cityHash64(lower(author_name))) AS author,
           ${titleOf(sql`subject`)} AS title, ${titles} AS titles,
           arrayMap((path, before, after) -> [${hashOf(sql`path`)}, ${hashOf(sql`before`)}, ${hashOf(sql`after`)}],
                    paths, old_blobs, new_blobs) AS changes
    FROM ${rowsOf([...chosen.keys()], isIn(chosen), countOf(chosen), facts)}`)
}

/**
 * By repository, those of the chosen commits that have a relative off the default branch, and all their relatives. Two
 * commits are relatives where they have a key in common. `sideCount` is how many are off the default branches.
 */
export async function readRelatives({ selectShared }: QueryContext, chosen: Chosen, sideCount: number) {
  const repos = [...chosen.keys()]
  const isChosen = sql`${isIn(chosen)} AND NOT is_merge`
  const own = (columns: Sql) => rowsOf(repos, isChosen, countOf(chosen), columns)
  const group = async (rows: Sql) =>
    selectShared<{ repo_key: string; numbers: number[] }>(sql`
      SELECT repo_key, groupUniqArrayArray(members) AS numbers
      FROM (SELECT repo_key, groupArray(number) AS members FROM (${rows}) GROUP BY repo_key, key
            HAVING max(is_chosen) AND max(is_side) AND min(number) < max(number))
      GROUP BY repo_key`)

  const contents = sql`arrayPushBack(
    arrayMap((path, blob) -> cityHash64(path, blob), paths, new_blobs), toUInt64(ifNull(toUnixTimestamp64Second(author_time), 0)))`
  const commits = sql`(SELECT home, sort_time, id FROM ${commitRows(repos)} WHERE ${isChosen})`
  const ownContents = withFacts(repos, commits, sql`author_time, paths, new_blobs`, countOf(chosen))
  const byContents = sql`
    SELECT repo_key, number, is_chosen, is_side, key
    FROM (SELECT repo_key, number, id, ${isChosen} AS is_chosen, NOT on_default_branch AS is_side
          FROM ${commitRows(repos)} WHERE is_side OR NOT is_merge) AS c
    JOIN (SELECT DISTINCT id, arrayJoin(${contents}) AS key FROM ${factRows(repos)}
            AND key IN (SELECT arrayJoin(${contents}) FROM ${ownContents})) AS f USING (id)`

  const periodOf = (time: Sql) => sql`toUInt32(intDiv(${time}, ${deletedWithin}))`
  const byName = sql`
    WITH ${subject}
    SELECT repo_key, number, true AS is_chosen, false AS is_side,
           arrayJoin(arrayConcat(${titles}, if(pushed IS NULL, [], arrayMap(n -> toUInt32(${periodOf(sql`ifNull(pushed, 0)`)} + n), [-1, 0, 1])))) AS key
    FROM ${own(sql`message`)}
    UNION ALL
    WITH ${subject}
    SELECT repo_key, number, false, true,
           arrayJoin(arrayPushBack(if(deleted IS NULL, [], [${periodOf(sql`ifNull(deleted, 0)`)}]), ${titleOf(sql`subject`)}))
    FROM ${rowsOf(repos, sql`NOT on_default_branch`, sideCount, sql`message`)}`
  return (await Promise.all([byContents, byName].map(group))).flat()
}
