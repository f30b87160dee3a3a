// A backfill goes by a name, and a clone or a URL seldom has the one that the hook gave its repository. So the flag of
// flag.ts is also looked for by history: a source that is new to the server must share no root with a flagged repository.
//
// Example: the hook records team/shop, and keeps `embargo/*` back. `backfill https://git.example.com/team/shop` would
// store all of it as "shop". Its root commit is one of team/shop's, so it is refused.
import { idsPerRequest } from '../../schemas/stored.ts'
import type { ApiClient } from '../client/api-client.ts'
import type { Opened } from '../ledger/identity.ts'
import { readRepoFiles } from './folder-policy.ts'
import { RulesUnreadable } from './gate.ts'
import { originsOf } from './origins.ts'

/** Throws `RulesUnreadable` if the source may be a repository that has exclusions, under another name. */
export async function refuseOtherName(server: ApiClient, { repo, ledger }: Opened): Promise<void> {
  // Most servers have no such repository, and then no history is walked.
  if (ledger || !(await server.hasAnyExclusions())) return
  // On a git server the gate reads the rules themselves, and tells forks from what is public.
  const files = await Promise.all([repo.gitDir, ...originsOf(repo.gitDir)].map(readRepoFiles))
  if (files.some(({ hookFolders }) => hookFolders.length > 0)) return

  const roots = await repo.lines(['rev-list', '--max-parents=0', '--branches', '--tags'])
  const name = await server.holderWithExclusions(roots.slice(-idsPerRequest))
  if (name !== undefined)
    throw new RulesUnreadable(
      name,
      '. This source shares its history. If it is another repository, such as its upstream, give `backfill --separate`',
    )
}
