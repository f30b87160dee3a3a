// A follow that has missed three rounds looks like a quiet organisation, so `status` fails for it.
import { type Health, isStale } from '../../schemas/follows.ts'
import type { FollowHealth } from '../../storage/warehouse/follows.ts'
import type { Problem } from './stages.ts'

const mostNamed = 20

const since = ({ good }: Health) => (good ? `since ${new Date(good).toISOString()}` : 'yet')

/** A restore or a refill loses the rounds, so a follow with none is given three from `listeningSince`. */
export function staleProblems(follow: FollowHealth, listeningSince: number): Problem[] {
  const { name, host, every, reported = 0, behind } = follow
  const problem = (detail: string, remedy: string): Problem => ({
    id: null,
    state: 'failing',
    detail,
    remedy,
  })
  if (follow.isStale && !reported && !isStale({ ...follow, since: listeningSince }, every)) {
    const awaited = problem(
      `the follow ${name} has not reported a round since the server started or its warehouse was filled`,
      `wait for its next round, or run \`revtap follow sync ${name}\` on ${host}`,
    )
    return [{ ...awaited, state: 'pending' }]
  }
  if (follow.isStale) {
    const isSilent = Date.now() - reported > 3 * every
    const cause = isSilent
      ? `its worker on ${host} does not report`
      : (follow.cause ?? 'its listing has not ended')
    const repos =
      follow.some.length > 0
        ? ` (${follow.some.join(', ')}${follow.repos > follow.some.length ? ', ...' : ''})`
        : ''
    return [
      problem(
        `the follow ${name} has had no good round ${since(follow)}, so its repositories${repos} are stale, as ${cause}`,
        isSilent
          ? `run the role \`follow\` or \`revtap follow worker\` there and see its log, or run \`revtap follow remove ${name}\``
          : 'mend that, and if it takes another token run `revtap follow add` again',
      ),
    ]
  }
  const stale = behind.filter((repo) => repo.isStale)
  const problems = stale
    .slice(0, mostNamed)
    .map((repo) =>
      problem(
        `${repo.repo} has had no good check ${since(repo)}, as ${repo.cause}`,
        `mend that, or leave it out with \`revtap follow add ${follow.url || '--from-list FILE'} --exclude-repo ${repo.repo}\``,
      ),
    )
  if (stale.length > mostNamed)
    problems.push(
      problem(
        `${stale.length - mostNamed} more repositories of ${name} are stale`,
        `see \`revtap follow list ${name}\` on ${host}`,
      ),
    )
  return problems
}
