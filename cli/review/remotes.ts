// Finds a checkout's repository among those that a token can read.
//
// Invariant: no URL leaves this machine or is printed, since it may hold a password. Only its path is compared.
//
// Example: a hook in /srv/git names a repository team/shop. That is the end of ssh://git@host:22/srv/git/team/shop.git
// and of https://host/Team/Shop/, so both find it. If there is a repository named shop too, the longer name wins.
import { parseRemote, remoteName } from '../../hooks/git/remote.ts'
import { HttpError } from '../../runtime/errors.ts'
import { groupBy } from '../../runtime/group.ts'
import { comparable } from '../../runtime/text/unicode.ts'

export interface Remote {
  name: string
  url: string
}

export interface ListedRepo {
  repo: string
  first_name: string | null
  hidden: boolean
  default_ref: string | null
}

/** A local URL keeps its folders here, since a name may have some of them. */
function pathOf(given: string): string {
  const url = parseRemote(given.replace(/^[\w-]+::|^file:\/\//i, '')) // "https::" names a transport's helper
    .url.replace(/^([^/]*)\[[^/]*\]:/, '$1host:') // git@[::1]:shop
    .replace(/^(https?:[^?#]*).*/is, '$1') // a query may hold a token
    .replace(/(\/\.)+\/*$/, '') // `git clone .` leaves this
  return remoteName({ url })
}

/** Azure DevOps has `_git` in its web addresses alone. */
const ending = (path: string) =>
  `/${comparable(path)
    .replace('/_git/', '/')
    .replace(/\.git$/, '')}`

/** The repositories that fit a path best. */
function fitting(repos: ListedRepo[], path: string): ListedRepo[] {
  const fitOf = (name: string | null) => {
    if (!name) return 0
    if (ending(path).endsWith(ending(name))) return name.length + 1 + (path.endsWith(name) ? 0.5 : 0)
    // A server may be told to look in a folder that its URLs leave out.
    return ending(name).endsWith(ending(path)) ? 1 : 0
  }
  // A remote may still have the name from before a `repo rename`. Whoever has that name now comes first.
  const byFit = groupBy(repos, ({ repo, first_name }) => Math.max(fitOf(repo), fitOf(first_name) - 0.25, 0))
  const best = Math.max(0, ...byFit.keys())
  return best > 0 ? byFit.get(best)! : []
}

/** `named` is the value of --repo. `remote` is the one that leads to the repository, if any does. */
export function findRepo(listed: ListedRepo[], remotes: Remote[], named?: string) {
  const repos = listed.filter(({ hidden }) => !hidden)
  const exact = repos.find(({ repo }) => repo === named)
  const paths = named === undefined ? remotes.map(({ url }) => pathOf(url)) : [pathOf(named)]
  const found = exact ? [exact] : paths.map((path) => fitting(repos, path)).find(({ length }) => length > 0)
  if (found?.length === 1) {
    const [repo] = found as [ListedRepo]
    return { repo, remote: remotes.find(({ url }) => fitting(repos, pathOf(url)).includes(repo)) }
  }
  const names = (found ?? []).slice(0, 5).map(({ repo }) => repo)
  const fault = found
    ? `several repositories fit, such as ${names.join(', ')}`
    : paths.length === 0
      ? 'this checkout has no remote'
      : `this token can read no repository named like ${[...new Set(paths)].join(' or ')}`
  throw new HttpError(404, `${fault}: give --repo with a name from \`revtap repo list\``)
}
