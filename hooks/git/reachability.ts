// Questions about which commits a repository holds, and which refs lead to them.
import { peel } from './objects.ts'
import type { Repository } from './repository.ts'
import { type Range, walk } from './walk.ts'

/** The commits of a range with their parents, each after its parents. Ids that git lacks are ignored. */
export async function parentsIn(repo: Repository, { tips, known }: Range): Promise<Map<string, string[]>> {
  if (tips.length === 0) return new Map()
  const lines = await repo.lines(
    ['rev-list', '--parents', '--topo-order', '--reverse', '--ignore-missing', '--stdin'],
    [...new Set(tips), ...new Set(known.map((id) => `^${id}`))],
  )
  return new Map(lines.map((line) => line.split(' ')).map(([id, ...parents]) => [id!, parents]))
}

/** Those of the commits that git has, whether or not a ref reaches them. */
export async function presentIn(repo: Repository, commits: string[]): Promise<string[]> {
  if (commits.length === 0) return []
  const lines = await repo.lines(['cat-file', '--batch-check=%(objectname)', '--buffer'], commits)
  return lines.filter((line) => !line.endsWith(' missing'))
}

/** Those of the commits that `tips` reach. With skewed dates it may leave one out, but it never adds one. */
export async function reachedFrom(repo: Repository, tips: string[], commits: string[]): Promise<string[]> {
  const reached = new Set(tips.length > 0 ? await presentIn(repo, commits) : [])
  for await (const unreached of walk(repo, { tips: [...reached], known: tips }))
    for (const id of unreached) reached.delete(id)
  return [...reached]
}

/** Those of the commits that are no parent of another of them. */
export async function newestOf(repo: Repository, commits: string[]): Promise<string[]> {
  if (commits.length === 0) return []
  const lines = await repo.lines(['rev-list', '--no-walk=unsorted', '--parents', '--stdin'], commits)
  const parents = new Set(lines.flatMap((line) => line.split(' ').slice(1)))
  return commits.filter((id) => !parents.has(id))
}

/**
 * A commit is private while only `privateTips` reach it, and no `publicTips`. This finds which of `revs` lead to a
 * private commit, and which of `privateTips` are needed to find them all again later.
 */
export async function findPrivate(
  repo: Repository,
  { privateTips, publicTips, revs }: Record<'privateTips' | 'publicTips' | 'revs', string[]>,
): Promise<{ revs: Set<string>; tips: Set<string> }> {
  const commits = await parentsIn(repo, { tips: privateTips, known: publicTips })
  if (commits.size === 0) return { revs: new Set(), tips: new Set() }

  const leading = new Set(commits.keys())
  for (const [id, parents] of await parentsIn(repo, { tips: revs, known: publicTips }))
    if (parents.some((parent) => leading.has(parent))) leading.add(id)

  const peeled = await peel(repo, [...privateTips, ...revs])
  const commitOf = (rev: string) => peeled.get(rev)!.commit ?? ''
  const ancestors = new Set([...commits.values()].flat())
  return {
    revs: new Set(revs.filter((rev) => leading.has(commitOf(rev)))),
    tips: new Set(privateTips.filter((tip) => commits.has(commitOf(tip)) && !ancestors.has(commitOf(tip)))),
  }
}
