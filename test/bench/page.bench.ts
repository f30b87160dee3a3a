import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished, test } from 'vitest'
import { scratchFolder } from '../support/folders.ts'
import { TestRepo } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'
import { largeRepos } from './measure.ts'
import { measureScreens } from './screens.ts'

test('each screen', async () => {
  const [[{ name, path }], revtap] = [await largeRepos(), await startInstallation()]
  onTestFinished(() => revtap.stop())
  const repo = new TestRepo(path)
  repo.git('tag v1 HEAD~300')
  repo.git('tag v2 HEAD')
  await revtap.run(['hook', 'install', path])
  repo.git('push -q . HEAD~3:refs/heads/topic')
  const teams = join(scratchFolder(), 'teams.csv')
  const members = [...new Set(repo.lines('log -100 --format=%ae,core'))]
  writeFileSync(teams, ['email,team', ...members].join('\n'))
  await revtap.run(['teams', 'save', teams])
  await revtap.settle()
  await measureScreens(revtap, name, 1)
})
