// Reads a branch's change from the checkout that the command runs in. It needs no blob, so a blobless clone will do.
import { buffer } from 'node:stream/consumers'
import { nameText } from '../../hooks/git/names.ts'
import { GitError, gitOutput } from '../../hooks/git/run.ts'
import { UsageError } from '../../runtime/errors.ts'
import { comparable } from '../../runtime/text/unicode.ts'
import type { Remote } from './remotes.ts'

/** What git prints, split at `separator`. */
async function git(args: string[], separator = '\n'): Promise<string[]> {
  const bytes = await buffer(gitOutput(['-C', process.cwd(), ...args]))
  return bytes.toString('latin1').split(separator).filter(Boolean).map(nameText)
}

/** For a command whose failure means that there is no such thing. */
const firstLineOf = (args: string[]) =>
  git(args).then(
    ([line]) => line,
    (error: unknown) => {
      if (!(error instanceof GitError)) throw error
    },
  )

/** The remotes, with `url.*.insteadOf` applied. A fork's pull request goes to `upstream`, so that comes first. */
export async function readRemotes(): Promise<Remote[]> {
  const lines = await git(['remote', '-v']).catch((error: unknown) => {
    const isOutside = error instanceof GitError && error.message.includes('not a git repository')
    throw isOutside ? new UsageError('this folder is not in a git checkout') : error
  })
  const rank = ({ name }: Remote) => ['origin', 'upstream'].indexOf(name)
  return lines
    .flatMap((line) => {
      const [, name, url] = /^([^\t]+)\t(.+) \((?:fetch|push)\)/.exec(line) ?? []
      return name && url ? { name, url } : []
    })
    .sort((a, b) => rank(b) - rank(a))
}

const commitOf = (name: string) =>
  firstLineOf(['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`])

/** The checkout's copy of the default branch. */
async function defaultBase(remotes: Remote[], defaultRef: string | null): Promise<string> {
  const branch = defaultRef?.replace(/^refs\/heads\//, '')
  const copies = remotes.flatMap(({ name }) => [branch ?? [], 'HEAD'].flat().map((ref) => `${name}/${ref}`))
  for (const name of new Set([...copies, branch ?? []].flat())) if (await commitOf(name)) return name
  throw new UsageError(
    `this checkout lacks the default branch${branch ? `, ${branch}` : ''}: fetch it, or give a range such as HEAD~3..HEAD`,
  )
}

async function whyUnrelated(names: string[]): Promise<Error> {
  for (const name of names)
    if (!(await commitOf(name)))
      return new UsageError(`this checkout has no commit "${name}": is it fetched?`)
  return new UsageError(
    `${names.join(' and ')} share no commit: in a shallow clone, run \`git fetch --unshallow\` first`,
  )
}

/** As in a pull request, a change is what the tip has done since it left the base, whether a range has two dots or three. */
export async function readChange(range: string | undefined, remotes: Remote[], defaultRef: string | null) {
  const typed = range?.trim().replace(/^(.+)\^!$/, '$1^..$1') ?? (await defaultBase(remotes, defaultRef))
  if (!typed) throw new UsageError('the range is empty: is its variable set?')
  const [, from = typed, to] = /^(.*?)\.\.\.?(.*)$/s.exec(typed) ?? []
  const names = [from || 'HEAD', to || 'HEAD']
  const [base, tip] = names as [string, string]
  const start = await firstLineOf(['merge-base', '--end-of-options', base, tip])
  if (!start) throw await whyUnrelated(names)
  const [paths, people] = await Promise.all([
    // A renamed file comes under both names, and its history is found by the old one.
    git(
      [
        'diff-tree',
        '-r',
        '-z',
        '--name-only',
        '--no-renames',
        '--no-relative',
        '--end-of-options',
        start,
        tip,
        '--',
        ':/',
      ],
      '\0',
    ),
    git([
      'rev-list',
      '--no-merges',
      '--encoding=UTF-8',
      '--format=%an%n%ae%n%aN%n%aE',
      '--end-of-options',
      tip,
      `^${base}`,
      '--',
    ]),
  ])
  const authors = new Set(people.filter((line) => !/^commit [0-9a-f]{40,}$/.test(line)).map(comparable))
  return { range: names.join('..'), paths, authors }
}
