// Reads the commits among which model/ties.ts looks for rebases and squashes.
import { inChunks } from '../../model/store/state.ts'
import type { Candidate } from '../../model/squashes.ts'
import { type Ties, tiesAmong } from '../../model/ties.ts'
import { groupBy } from '../../runtime/group.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext, Repo } from '../context.ts'
import { factRows, subject, withFacts, work } from '../scope/facts.ts'
import { commitRows, type ModelledRepo, selectFromChunks, undated } from '../scope/models.ts'
import { inRepos } from '../scope/repos.ts'

/** For each commit that a push brought: `repo_key`, `id`, that push's id as `arrival`, and its time as `pushed`. */
export const firstPushes = (repos: Repo[], isWanted = sql`true`) => sql`(
  SELECT repo_key, id, assumeNotNull(m.arrival) AS arrival,
         toNullable(reinterpretAsInt64(reverse(left(assumeNotNull(m.arrival), 6)))) AS pushed
  FROM memberships AS m FINAL WHERE ${inRepos(repos)} AND ${isWanted} AND length(m.arrival) = 16)`

/** Small enough for JSON to keep every digit. */
const hashOf = (text: Sql) => sql`bitShiftRight(cityHash64(${text}), 12)`

/** Forges list a squashed commit as "* subject", git indents it, and a pull request's number may follow. */
const lineHash = (line: Sql) =>
  sql`toUInt32(cityHash64(replaceRegexpAll(${line}, ${'^[\\s*]+|(?: \\(#\\d+\\))?\\s*$'}, '')))`

/** The ties of each repository that has any commit off its default branch. */
export async function readTies(context: QueryContext, repos: ModelledRepo[]): Promise<Map<string, Ties>> {
  const branched = await selectFromChunks<{ repo_key: string; count: number }>(
    context,
    sql`SELECT repo_key, count() AS count FROM model_commits WHERE ${inChunks(repos)} AND NOT on_default_branch GROUP BY repo_key`,
  )
  const keys = new Set(branched.map(({ repo_key }) => repo_key))
  if (keys.size === 0) return new Map()
  const rows = await readCandidates(
    context,
    repos.filter(({ key }) => keys.has(key)),
  )
  return new Map([...groupBy(rows, ({ repo_key }) => repo_key)].map(([key, own]) => [key, tiesAmong(own)]))
}

function readCandidates({ selectShared }: QueryContext, repos: ModelledRepo[]) {
  const side = sql`${commitRows(repos)} WHERE NOT on_default_branch`
  const isVersion = sql`(slot, author_time) IN (SELECT slot, author_time FROM ${side})`
  const mayBeSquash = sql`notEmpty(paths) AND arrayAll(p -> slot + p IN (SELECT slot + arrayJoin(paths) FROM ${side}), paths)`
  const chosen = sql`(
    SELECT repo_key, home, sort_time, id, number, parents, depth, on_default_branch AS isLanded, ${isVersion} AS is_version
    FROM ${commitRows(repos)} WHERE NOT on_default_branch OR NOT is_merge AND (is_version OR ${mayBeSquash}))`
  const facts = sql`author_time, author_email, message, paths, old_blobs, new_blobs`
  const sideBlobs = sql`(SELECT arrayJoin(new_blobs) FROM ${factRows(repos)} AND id IN (SELECT id FROM ${side}))`
  const deletions = sql`(
    SELECT repo_key, old_rev AS id, toNullable(toUnixTimestamp64Milli(max(time))) AS deleted FROM ref_update_rows
    WHERE ${inRepos(repos)} AND action = 'delete' GROUP BY repo_key, old_rev)`
  return selectShared<Candidate & { repo_key: string }>(sql`
    WITH ${subject}
    SELECT repo_key, number, parents, depth, isLanded, toUnixTimestamp64Milli(nullIf(author_time, ${undated})) AS written,
           toUnixTimestamp64Milli(sort_time) AS committed, pushed, deleted, ${work} AS work, ${lineHash(sql`subject`)} AS title,
           arrayMap(line -> ${lineHash(sql`line`)}, splitByChar('\n', if(pushed IS NULL, '', message), 100)) AS lines,
           arrayMap((path, before, after) -> [${hashOf(sql`path`)}, ${hashOf(sql`before`)}, ${hashOf(sql`after`)}],
                    paths, old_blobs, new_blobs) AS changes
    FROM (SELECT * FROM ${withFacts(repos, chosen, facts)} AS c LEFT JOIN ${firstPushes(repos)} AS p USING (repo_key, id)) AS c
    LEFT JOIN ${deletions} AS d USING (repo_key, id)
    WHERE NOT isLanded OR is_version OR pushed IS NOT NULL OR arrayExists(blob -> blob IN ${sideBlobs}, new_blobs)`)
}
