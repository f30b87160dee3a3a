// How long advice takes, for a usual change and for one to the files with the longest histories. The bound is 0.15×.
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { tally } from '../../model/components/paths.ts'
import { scratchFolder } from '../support/folders.ts'
import { saveTeams } from '../support/questions.ts'
import { TestRepo } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'
import { commitsIn } from './advice-cases.ts'
import { command, gitLog, largeRepos, medians, report, seconds, untilAnswered } from './measure.ts'

test('related, reviewers and review', async () => {
  const [{ name, path }] = await largeRepos()
  const revtap = await startInstallation()
  await untilAnswered(revtap, ['backfill', path])
  const { rows: people } = await revtap.api('/v1/queries/authors', { limit: 10 })
  await saveTeams(revtap, ...people.map(({ author_email }, index) => [`team ${index % 3}`, author_email]))

  const checkout = new TestRepo(join(scratchFolder(), 'work'))
  new TestRepo(path).git(['clone', '-q', '--shared', '.', checkout.path])
  const living = new Set(checkout.lines('ls-files'))
  const changes = commitsIn(checkout, '-n', '5000').map(({ paths }) => paths.filter((one) => living.has(one)))
  const busiest = [...tally(changes.flat())].sort(([, a], [, b]) => b - a).map(([file]) => file)
  const usual = changes.findLast(({ length }) => length === 3)

  for (const [what, paths] of [
    ['a change to 3 files', usual],
    ['a change to the 10 busiest files', busiest.slice(0, 10)],
  ]) {
    checkout.git('checkout -q -B topic origin/main')
    checkout.commit(Object.fromEntries(paths.map((one) => [one, 'changed'])))
    const ask = (question) => () =>
      seconds(async () =>
        expect((await revtap.api(`/v1/queries/${question}`, { path: paths })).rows).not.toEqual([]),
      )
    const { git, ...times } = await medians({
      git: () => gitLog(path),
      'related, over HTTP': ask('related'),
      'reviewers, over HTTP': ask('reviewers'),
      'revtap review': () => seconds(() => command(revtap, ['review'], { cwd: checkout.path })),
    })
    process.stderr.write(`  ${name}: ${what}\n`)
    for (const [how, time] of Object.entries(times)) report(`  ${how}`, time, 's', git, 'git log --raw')
  }
  await revtap.stop()
})
