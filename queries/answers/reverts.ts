// Reads the reverts, and the commits that they may undo, for model/reverts.ts to link them.
import { type Candidate, keysOf, linkReverts, type Revert, revertStart } from '../../model/reverts.ts'
import { groupBy } from '../../runtime/group.ts'
import { inlineTable, joined, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { withFactsWhere } from '../scope/facts.ts'
import { commitRows, mapGraphs, type ModelledRepo } from '../scope/models.ts'

const firstLine = sql`trimRight(substringIndex(substringIndex(left(revert_message, 1000), '\n', 1), '\r', 1))`

/** A message may quote that of the commit which it reverts. */
const unquoted = sql`replaceRegexpAll(revert_message, ${'(?m-s)^>.*'}, '')`
const revertedIds = sql`extractAll(${unquoted}, ${'[Rr]everts commit\\s+([0-9a-f]{7,64})\\b'})`
const revertedRequests = sql`extractAll(revert_message, ${'(?m)^(?:This r|R)everts (?:(?:merge|pull) request |PR )?([\\w./-]*[#!]\\d+)'})`

/** The first 7 digits of a commit's `id` as a number, and the same of an id in a text. */
export const startOfId = sql`bitAnd(reinterpretAsUInt32(id), 0xf0ffffff)`
export const startOfDigits = (hex: Sql) => sql`reinterpretAsUInt32(unhex(concat(left(${hex}, 7), '0')))`

/** Each revert of these repositories, with what it undoes. */
export async function findReverts(context: QueryContext, repos: ModelledRepo[]) {
  const read = <Row>(repos: ModelledRepo[], shown: Sql, facts: Sql, condition: Sql) =>
    context.select<Row & { repo_key: string }>(sql`
      SELECT repo_key, number, toUnixTimestamp64Second(sort_time) AS time, subject, ${shown}
      FROM ${withFactsWhere(repos, commitRows(repos), sql`${firstLine} AS subject, ${facts}`, condition)} AS c`)
  const reverts = await read<Revert>(
    repos,
    sql`ids, requests`,
    sql`${revertedIds} AS ids, ${revertedRequests} AS requests`,
    sql`revert_message != '' AND NOT is_merge AND (notEmpty(ids) OR notEmpty(requests) OR match(subject, ${revertStart}))`,
  )
  if (reverts.length === 0) return []

  const revertsOf = groupBy(reverts, ({ repo_key }) => repo_key)
  const holders = repos.filter(({ key }) => revertsOf.has(key))
  const wanted = inlineTable(
    { homes: 'Array(String)', keys: 'Array(String)' },
    holders.map(({ key, homes }) => [
      [key, ...homes],
      [...new Set(revertsOf.get(key)!.flatMap((one) => Object.values(keysOf(one)).flat()))],
    ]),
  )
  const inHome = (home: Sql, value: Sql) => sql`cityHash64(${home}) + ${value}`
  const valueOfKey = sql`multiIf(
    startsWith(key, 'id '), ${startOfDigits(sql`substring(key, 4)`)},
    startsWith(key, '#'), cityHash64(substring(key, 2)),
    reinterpretAsUInt64(reverse(unhex(substring(key, 7)))))`
  const values = [startOfId, sql`cityHash64(request)`, sql`title_hash`].map((value) =>
    inHome(sql`repo_key`, value),
  )
  const candidates = await read<Candidate>(
    holders,
    sql`lower(hex(c.id)) AS id, leftPad(lower(hex(title_hash)), 16, '0') AS title, request`,
    sql`title_hash, request`,
    sql`arrayExists(value -> value IN (
      SELECT ${inHome(sql`home`, valueOfKey)} FROM ${wanted} ARRAY JOIN homes AS home ARRAY JOIN keys AS key), [${joined(values)}])`,
  )
  const candidatesOf = groupBy(candidates, ({ repo_key }) => repo_key)

  const linked = await mapGraphs(context, holders, (graph, { key, name }) =>
    linkReverts(graph, name, revertsOf.get(key)!, candidatesOf.get(key) ?? []),
  )
  return [...linked].flatMap(([repo_key, links]) => links.map((link) => ({ repo_key, ...link })))
}
