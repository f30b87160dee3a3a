import { type Command, Option } from 'commander'
import { limits } from '../../queries/options.ts'
import { call, connect } from '../../runtime/http/client.ts'
import { counted } from '../../runtime/text/counted.ts'
import { literalGlob } from '../../runtime/text/names.ts'
import { comparable } from '../../runtime/text/unicode.ts'
import { settingsOf, wholeNumber } from '../options.ts'
import { notice, printable } from '../output.ts'
import { type Advice, adviceFormats } from './advice.ts'
import type { ListedRepo } from './remotes.ts'

interface Options {
  repo?: string
  for?: string[]
  excludePath?: string[]
  limit: number
  format: keyof typeof adviceFormats
}

const repeated = (text: string, earlier: string[] = []) => [...earlier, text]

export function reviewCommand(program: Command): void {
  const command = program
    .command('review')
    .description(
      'in a checkout: what the branch may have forgotten, who could review it, and what it crosses',
    )
    .argument('[range]', 'BASE..TIP, or only BASE for BASE..HEAD (default: from the default branch to HEAD)')
    .option('--repo <name>', "the repository's name in revtap (default: found by the checkout's remotes)")
    .option(
      '--for <person>',
      "send the change's author too, whose usual reviewers then rank higher",
      repeated,
    )
    .option('--exclude-path <glob>', 'leave out these files (repeatable)', repeated)
    .option('--limit <n>', 'the most files and people to name', wholeNumber(1, 100), 5)
    .addOption(
      new Option('--format <format>', 'how to print the advice')
        .choices(Object.keys(adviceFormats))
        .default('text'),
    )
    .action(async (range: string | undefined, options: Options) => {
      process.stdout.write(adviceFormats[options.format](await advise(command, range, options)))
    })
}

async function advise(command: Command, range: string | undefined, options: Options): Promise<Advice> {
  const [{ readChange, readRemotes }, { findRepo }] = await Promise.all([
    import('./checkout.ts'),
    import('./remotes.ts'),
  ])
  const api = await connect(settingsOf(command), 'api')
  const [remotes, { rows: repos }] = await Promise.all([
    readRemotes(),
    call<{ rows: ListedRepo[] }>(api, 'GET', '/v1/repos'),
  ])
  const { repo, remote } = findRepo(repos, remotes, options.repo)
  const change = await readChange(range, remote ? [remote] : remotes, repo.default_ref)
  const path = withinLimits(change.paths)

  const notices = new Set<string>()
  async function ask<Name extends 'related' | 'reviewers' | 'crossed'>(name: Name, more: object) {
    if (path.length === 0) return []
    const body = {
      repo: literalGlob(repo.repo),
      path,
      'exclude-path': options.excludePath,
      brief: true,
      ...more,
    }
    const answer = await call<{ rows: Advice[Name]; notices: string[] }>(api, 'POST', `/v1/queries/${name}`, {
      body,
    })
    // Advice is the top of a ranking, so that there is more is no news.
    for (const text of answer.notices) if (!text.includes('--limit')) notices.add(text)
    return answer.rows
  }
  const [related, reviewers, crossed] = await Promise.all([
    ask('related', { limit: options.limit }),
    ask('reviewers', { limit: options.limit + change.authors.size, for: options.for }),
    ask('crossed', { limit: 0 }),
  ])
  if (path.length < change.paths.length)
    notices.add(`The advice rests on ${counted(path.length, 'file')}, spread over the change.`)
  for (const text of notices) notice(printable(text))

  // The authors are left out here, so that nothing but paths is sent.
  const isAuthor = ({ author, emails }: Advice['reviewers'][number]) =>
    [author, ...emails].some((text) => change.authors.has(comparable(text)))
  return {
    repo: repo.repo,
    range: change.range,
    files: change.paths.length,
    related,
    reviewers: reviewers.filter((row) => !isAuthor(row)).slice(0, options.limit),
    crossed,
  }
}

/** As many of the paths as a question takes, evenly spread. */
function withinLimits(all: string[]): string[] {
  const paths = all.filter(({ length }) => length <= limits.textLength)
  for (let count = Math.min(paths.length, limits.repeats); ; count = Math.floor(0.9 * count)) {
    const chosen = Array.from(
      { length: count },
      (_, index) => paths[Math.floor((index * paths.length) / count)]!,
    )
    if (chosen.join('').length <= limits.repeatedLength) return chosen
  }
}
