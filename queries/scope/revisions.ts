// Reads --rev as git rev-list does, and finds its ends in each repository's graph.
import { groupBy } from '../../runtime/group.ts'
import { type Graph, parentOf, reachable, walk } from '../../model/graph.ts'
import { inChunks } from '../../model/store/state.ts'
import { HttpError, UsageError } from '../../runtime/errors.ts'
import { anyOf, isIn, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { commitRows, mapGraphs, type ModelledRepo, undated } from './models.ts'
import { inRepos, namesOf, perRepo } from './repos.ts'

/** The commits that `from` reaches and `not` does not. */
export interface Range {
  from: number[]
  not: number[]
}

/** Reads `A`, `^A`, `A..B` and `A...B`, with spaces between them. Each end may have `~N` and `^N` after it. */
function parseRev(rev: string) {
  const terms = rev
    .trim()
    .split(/\s+/)
    .map((term) => {
      const [, left = '', dots, right = ''] = /^(.*?)(\.\.\.?)(.*)$/.exec(term) ?? []
      if (dots) return { kind: dots, ends: [left || 'HEAD', right || 'HEAD'] }
      return term.startsWith('^') ? { kind: '^', ends: [term.slice(1)] } : { kind: '', ends: [term] }
    })
  const ends = terms.flatMap((term) => term.ends)
  const odd = ends.find(
    (end) => !/^[^~^:]+(?:~\d*|\^\d*|\^\{(?:commit)?\})*$/.test(end) || end.includes('@{'),
  )
  if (odd !== undefined || ends.length > 100) {
    throw new UsageError(`--rev takes up to 100 of REF, ^REF, A..B and A...B, with ~N or ^N: not "${rev}"`)
  }
  if (terms.every(({ kind }) => kind === '^')) throw new UsageError(`--rev "${rev}" only leaves commits out`)
  return { terms, ends }
}

const nameIn = (end: string) => end.split(/[~^]/)[0]!

/** The refs that a name may mean, in git's order. */
export const refsFor = (name: string) =>
  ['', 'refs/', 'refs/tags/', 'refs/heads/', 'refs/remotes/'].map((start) => start + name)

/** A ref that peels to a commit. Times are in seconds, and `commit` is null where the model lacks it. */
interface Ref {
  repo_key: string
  ref: string
  peeled: string
  created: number | null
  commit: number | null
  committed: number | null
}

/** Each repository's refs that meet a condition, by name. */
export async function readRefs({ selectShared }: QueryContext, repos: ModelledRepo[], condition: Sql) {
  const refs = await selectShared<Ref>(sql`
    SELECT repo_key, ref, lower(hex(id)) AS peeled, toUnixTimestamp64Second(r.created) AS created, commit, committed
    FROM (SELECT repo_key, id, toNullable(number) AS commit, toUnixTimestamp64Second(nullIf(sort_time, ${undated})) AS committed
          FROM model_commits WHERE ${inChunks(repos)}) AS c
    RIGHT JOIN (SELECT repo_key, ref, assumeNotNull(peeled) AS id, created FROM ref_rows FINAL
                WHERE ${inRepos(repos)} AND ${condition} AND peeled IS NOT NULL
                  AND stamp >= ${perRepo(repos, ({ refsStamp }) => refsStamp)}) AS r USING (repo_key, id)
    ORDER BY ref`)
  return groupBy(refs, ({ repo_key }) => repo_key)
}

/** For each repository, the commits that each name may mean. */
async function findNames(context: QueryContext, repos: ModelledRepo[], names: string[]) {
  const prefixes = [
    ...new Set(names.filter((name) => /^[0-9a-f]{4,64}$/i.test(name)).map((name) => name.toLowerCase())),
  ]
  const [refsOf, started] = await Promise.all([
    readRefs(context, repos, isIn(sql`ref`, names.flatMap(refsFor))),
    context.select<{ repo_key: string; commit: string; number: number }>(
      sql`SELECT repo_key, commit, number FROM ${commitRows(repos)} WHERE ${anyOf(prefixes.map(idStartsWith))}`,
    ),
  ])
  const startedOf = groupBy(started, ({ repo_key }) => repo_key)
  return ({ key, defaultRef, tips }: ModelledRepo, name: string): number[] => {
    if ((name === 'HEAD' || name === '@') && defaultRef) return tips
    for (const meaning of refsFor(name).slice(name.includes('/') ? 0 : 1)) {
      const commit = refsOf.get(key)?.find(({ ref }) => ref === meaning)?.commit
      if (typeof commit === 'number') return [commit]
    }
    const digits = name.toLowerCase()
    const commits = prefixes.includes(digits) ? (startedOf.get(key) ?? []) : []
    return commits.filter(({ commit }) => commit.startsWith(digits)).map(({ number }) => number)
  }
}

/** Runs `work` on the range in each repository that has all its ends. */
export async function mapRanges<T>(
  context: QueryContext,
  repos: ModelledRepo[],
  rev: string,
  work: (graph: Graph, range: Range, repo: ModelledRepo) => T,
): Promise<Map<string, T | undefined>> {
  const { terms, ends } = parseRev(rev)
  const commitsNamed = await findNames(context, repos, ends.map(nameIn))
  const lacking = new Map<ModelledRepo, string>()
  const reversed = new Set<string>()

  const named = repos.filter((repo) => {
    const missing = ends.find((end) => commitsNamed(repo, nameIn(end)).length === 0)
    if (missing !== undefined) lacking.set(repo, missing)
    return missing === undefined
  })
  const results = await mapGraphs(context, named, (graph, repo) => {
    const commitAt = (end: string) => {
      const [commit, another] = commitsNamed(repo, nameIn(end))
      if (another !== undefined)
        throw new UsageError(`several commits of ${repo.name} start with ${nameIn(end)}`)
      return ancestor(graph, commit, end.slice(nameIn(end).length))
    }
    const missing = ends.find((end) => commitAt(end) === undefined)
    if (missing !== undefined) return void lacking.set(repo, missing)

    const range: Range = { from: [], not: [] }
    for (const { kind, ends } of terms) {
      const [a, b] = ends.map(commitAt) as [number, number]
      if (kind === '^' || kind === '..') range.not.push(a)
      else range.from.push(a)
      if (ends.length < 2) continue
      range.from.push(b)
      const reachedByA = reachable(graph, [a])
      if (kind === '...')
        range.not = range.not.concat(walk(graph, [b]).filter((commit) => reachedByA[commit]))
      else if (a !== b && reachedByA[b]) {
        reversed.add(
          `${ends.join('..')} is reversed, and so holds no commit: ${ends[1]} came before ${ends[0]}.`,
        )
      }
    }
    return work(graph, range, repo)
  })

  if (lacking.size > 0) {
    const missing = [...new Set(lacking.values())].map((end) => `"${end}"`).join(' or ')
    const text = `branch, tag or commit ${missing} in ${namesOf([...lacking.keys()])}`
    if (lacking.size === repos.length) throw new HttpError(404, `there is no ${text}`)
    context.notice(`Left out, as there is no ${text}.`)
  }
  reversed.forEach((text) => context.notice(`The range ${text}`))
  if (terms.length === 2 && terms.every(({ kind }) => kind === '')) {
    context.notice(
      `"${ends.join(' ')}" is no range: it means the whole history of both. For what lies between, write ${ends.join('..')}.`,
    )
  }
  return results
}

/** Follows steps such as `~3^2`. */
function ancestor(graph: Graph, start: number | undefined, steps: string): number | undefined {
  let commit = start
  for (const [, step, digits] of steps.replace(/\^\{\w*\}/g, '').matchAll(/([~^])(\d*)/g)) {
    const count = Number(digits || 1)
    const [times, nth] = step === '~' ? [count, 1] : [Math.min(count, 1), count]
    const most = Math.min(times, graph.length)
    for (let n = 0; n < most && commit !== undefined; n++) commit = parentOf(graph, commit, nth)
  }
  return commit
}

/** Whether `id` starts with these hex digits, written as a range so that it reaches the index. */
export const idStartsWith = (digits: string) =>
  sql`id BETWEEN unhex(${digits.padEnd(digits.length + (digits.length % 2), '0')}) AND unhex(${digits.padEnd(64, 'f')})`
