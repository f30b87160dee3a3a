import { join } from 'node:path'
import { test } from 'vitest'
import { catalog } from '../../scripts/catalog.ts'
import { scratchFolder } from '../support/folders.ts'
import { requiredOptions } from '../support/questions.ts'
import { TestRepo } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'
import { command, gitLog, largeRepos, medians, report, seconds, smallRepo } from './measure.ts'

test('each question and command', async () => {
  for (const { name, path } of [await smallRepo(), (await largeRepos())[0]]) {
    const revtap = await startInstallation()
    const repo = new TestRepo(path)
    const { git } = await medians({ git: () => gitLog(path, 'log --name-only') })
    const row = (what, time) => report(what, time, 's', git, 'git log --name-only')
    const run = (...args) => seconds(() => command(revtap, args))
    row(`${name}: hook install, with its backfill`, await run('hook', 'install', path))
    await revtap.settle()
    await revtap.run('archive flush')
    row('  the first question, which works out the default rule', await run('query', 'cross-component'))

    for (let back = 0; back < 500; back += 25) repo.git(`tag v${500 - back} HEAD~${back}`)
    repo.git('push -q . HEAD~3:refs/heads/topic')
    await revtap.settle()
    const [file] = repo.lines('log -1 --no-merges --name-only --format=')
    const subjects = requiredOptions({
      path: file,
      file,
      tag: 'v500',
      commit: repo.git('rev-parse --short HEAD~9'),
      blob: repo.git(`rev-parse HEAD:${repo.lines('ls-tree -r --name-only HEAD').at(-1)}`),
      push: (await revtap.column('SELECT push_id FROM ref_updates'))[0],
    })
    const variants = [
      ['coupling', 'files', true],
      ['coupling', 'across', 'ticket'],
      ['commits', 'grep', 'leak'],
      ['cross-component', 'merges', true],
      ['cross-component', 'rev', 'HEAD~900..HEAD~300'],
    ]
    for (const [question, option, value] of [
      ...Object.keys(catalog.questions).map((one) => [one, ...Object.entries(subjects[one] ?? {}).flat()]),
      ...variants,
    ]) {
      const args = !option
        ? []
        : catalog.questions[question].options[option].argument
          ? [value]
          : [`--${option}`, ...(value === true ? [] : [value])]
      const m = await medians({
        cli: () => run('query', question, ...args),
        http: () =>
          seconds(() => revtap.api(`/v1/queries/${question}${option ? `?${option}=${value}` : ''}`)),
      })
      row(`  query ${question} ${subjects[question] || !option ? '' : args[0]}`, m.cli)
      row('    over HTTP', m.http)
    }
    const others = {
      sql: ['sql', 'SELECT count() FROM file_changes'],
      export: ['export', join(scratchFolder(), 'all.parquet')],
      'hook sync': ['hook', 'sync', path],
      'hook status': ['hook', 'status', path],
    }
    for (const text of [
      'status --wait',
      'archive ls',
      'archive flush',
      'repo list',
      'token create --role read',
    ])
      others[text] = text.split(' ')
    for (const [what, args] of Object.entries(others))
      row(`  ${what}`, (await medians({ time: () => run(...args) })).time)
    row('  hook uninstall', await run('hook', 'uninstall', path))
    await revtap.stop()
  }
})
