import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { Repository } from '../../../hooks/git/repository.ts'
import { hooksPathOf } from '../../../hooks/hosts/hooks-path.ts'
import { scratchFolder } from '../../support/folders.ts'
import { TestRepo } from '../../support/repo.ts'

test("each repository gets its own hooks' folder, wherever that is set", async () => {
  const root = scratchFolder()
  const [global, included] = [join(root, 'global'), join(root, 'included')]
  writeFileSync(included, '[core]\nhooksPath = /included\n')
  vi.stubEnv('GIT_CONFIG_GLOBAL', global)
  vi.stubEnv('GIT_CONFIG_NOSYSTEM', '1')
  const repos = ['a', 'b', 'c'].map((name) => TestRepo.init(join(root, name), '--bare'))
  repos[2].git('config core.hooksPath own')
  const opened = await Promise.all(repos.map(({ path }) => Repository.open(path)))
  const pathsWith = async (config) => {
    writeFileSync(global, config)
    return (await Promise.all(opened.map(hooksPathOf))).map((path) => path.replace(`${root}/`, ''))
  }
  expect(await pathsWith('')).toEqual(['a/hooks', 'b/hooks', 'c/own'])
  expect(await pathsWith(`[include]\npath = ${included}\n`)).toEqual(['/included', '/included', 'c/own'])
  expect(await pathsWith(`[includeIf "gitdir:${root}/b"]\npath = ${included}\n`)).toEqual([
    'a/hooks',
    '/included',
    'c/own',
  ])
})
