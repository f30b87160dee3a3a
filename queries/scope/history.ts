// Which commits count: the default branch, all that was ever pushed, or what git rev-list would select.
import { HttpError, UsageError } from '../../runtime/errors.ts'
import { type QueryContext, counted } from '../context.ts'
import { commitKey, isAmong, salt } from '../keys.ts'
import { anyOf, isIn, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { commitsOf, firstParents, type Graph, graphsOf, keysOf, marksOf, parentOf, walk } from './graph.ts'
import { held } from './held.ts'
import { inRepos, liveRefs, namesOf, onDefaultBranch } from './repos.ts'
import type { StoredRepo } from './state.ts'

/** The selected rows of `held`. Merges are among them. */
export async function historyOf(context: QueryContext, repos: StoredRepo[]): Promise<Sql> {
  const { rev, merges, 'all-branches': allBranches } = context.options
  if (allBranches && (rev || merges)) {
    throw new UsageError(`--all-branches and --${rev ? 'rev' : 'merges'} cannot be used together`)
  }
  const awaited = repos.filter((repo) => repo.awaited > 0)
  if (awaited.length > 0) {
    const count = awaited.reduce((sum, repo) => sum + repo.awaited, 0)
    context.notice(`Left out: ${counted(count, 'commit')} of ${namesOf(awaited)} not yet in the warehouse.`)
  }
  if (allBranches) return held(repos)
  if (rev) return walked(context, repos, await resolve(context, repos, rev))

  const headless = repos.filter((repo) => repo.defaultRef === null && repo.stamp > 0)
  if (headless.length > 0)
    context.notice(`HEAD names no branch in ${namesOf(headless)}, so every branch counts.`)
  const unknown = repos.filter((repo) => repo.stamp === 0 && repo.onBranch === 0)
  if (unknown.length > 0)
    context.notice(`No refs of ${namesOf(unknown)} are known yet, so every commit counts.`)

  const toWalk = merges ? repos : headless
  const graphs = await graphsOf(context, toWalk)
  const ranges = graphs.map((graph, index) => ({
    graph,
    from: commitsOf(graph, toWalk[index]!.tips),
    not: [],
  }))
  if (merges) return walked(context, repos, ranges)
  const stamped = repos.filter((repo) => !headless.includes(repo))
  const rest = held(stamped, anyOf([onDefaultBranch(stamped), inRepos(unknown)]))
  if (headless.length === 0) return rest
  return sql`(SELECT * FROM ${rest} UNION ALL SELECT * FROM ${walked(context, headless, ranges)})`
}

interface Range {
  graph: Graph
  from: number[]
  not: number[]
}

function walked(context: QueryContext, repos: StoredRepo[], ranges: Range[]): Sql {
  const follow = context.options.merges ? firstParents : walk
  const keys = ranges.map(({ graph, from, not }) => keysOf(graph, follow(graph, from, marksOf(graph, not))))
  return sql`(SELECT * FROM ${held(repos)} WHERE ${isAmong(sql`key`, keys)})`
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
const refsFor = (name: string) =>
  ['', 'refs/', 'refs/tags/', 'refs/heads/', 'refs/remotes/'].map((start) => start + name)

async function resolve(context: QueryContext, repos: StoredRepo[], rev: string): Promise<Range[]> {
  const { terms, ends } = parseRev(rev)
  const names = ends.map(nameIn)
  const prefixes = names.filter((name) => /^[0-9a-f]{4,64}$/i.test(name)).map((name) => name.toLowerCase())
  const [graphs, found] = await Promise.all([
    graphsOf(context, repos),
    context.select<{ repo_key: string; ref: string; key: string }>(sql`
      SELECT * FROM (${liveRefs(repos, isIn(sql`ref`, names.flatMap(refsFor)))})
      UNION ALL
      SELECT repo_key, arrayJoin(arrayFilter(p -> startsWith(lower(hex(id)), p), CAST(${[...new Set(prefixes)]} AS Array(String)))),
             toString(${commitKey(sql`id`)})
      FROM (SELECT DISTINCT repo_key, id, ${salt} FROM memberships
            WHERE ${inRepos(repos)} AND ${anyOf(prefixes.map(idStartsWith))})`),
  ])

  const lacking = new Map<StoredRepo, string>()
  const ranges = repos.flatMap((repo, index) => {
    const graph = graphs[index]!
    const own = found.filter((row) => row.repo_key === repo.key)
    const commitAt = (end: string): number | undefined => {
      const name = nameIn(end)
      const named = [...refsFor(name), name.toLowerCase()]
        .slice(name.includes('/') ? 0 : 1)
        .map((ref) => own.filter((row) => row.ref === ref).map(({ key }) => BigInt(key)))
      const head = (name === 'HEAD' || name === '@') && repo.defaultRef ? repo.tips : undefined
      const keys = head ?? named.find(({ length }) => length > 0) ?? []
      if (keys.length > 1) throw new UsageError(`several commits of ${repo.name} start with ${name}`)
      return ancestor(graph, commitsOf(graph, keys)[0], end.slice(name.length))
    }
    const missing = ends.find((end) => commitAt(end) === undefined)
    if (missing !== undefined) {
      lacking.set(repo, missing)
      return []
    }
    const range: Range = { graph, from: [], not: [] }
    for (const term of terms) {
      const [a, b] = term.ends.map(commitAt) as [number, number]
      if (term.kind === '^' || term.kind === '..') range.not.push(a)
      else range.from.push(a)
      if (term.ends.length === 2) range.from.push(b)
      if (term.kind === '...') {
        const reachedByA = marksOf(graph, [a])
        range.not = range.not.concat(walk(graph, [b]).filter((commit) => reachedByA[commit]))
      }
    }
    return [range]
  })

  if (lacking.size > 0) {
    const missing = [...new Set(lacking.values())].map((end) => `"${end}"`).join(' or ')
    const text = `branch, tag or commit ${missing} in ${namesOf([...lacking.keys()])}`
    if (ranges.length === 0) throw new HttpError(404, `there is no ${text}`)
    context.notice(`Left out, as there is no ${text}.`)
  }
  return ranges
}

/** Follows steps such as `~3^2`. */
function ancestor(graph: Graph, start: number | undefined, steps: string): number | undefined {
  let commit = start
  for (const [, step, digits] of steps.replace(/\^\{\w*\}/g, '').matchAll(/([~^])(\d*)/g)) {
    const count = Number(digits || 1)
    const [times, nth] = step === '~' ? [count, 1] : [Math.min(count, 1), count]
    const most = Math.min(times, graph.keys.length)
    for (let n = 0; n < most && commit !== undefined; n++) commit = parentOf(graph, commit, nth)
  }
  return commit
}

/** Whether `id` starts with these hex digits, written as a range so that it reaches the index. */
export const idStartsWith = (digits: string) =>
  sql`id BETWEEN unhex(${digits.padEnd(digits.length + (digits.length % 2), '0')}) AND unhex(${digits.padEnd(64, 'f')})`
