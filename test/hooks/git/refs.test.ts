import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { readRefs } from '../../../hooks/git/refs.ts'
import { Repository } from '../../../hooks/git/repository.ts'
import { scratchFolder } from '../../support/folders.ts'
import { TestRepo } from '../../support/repo.ts'

test('small repositories that are read at once each get their own refs, and a broken one fails alone', async () => {
  const made = ['plain', 'empty', `a "$(b)" 'c'\n*`, 'last'].map((name) =>
    TestRepo.init(join(scratchFolder(), name)),
  )
  const expected = made.map((repo, index) => {
    if (index === 1) return { revs: new Map(), head: null }
    const id = repo.commit({ file: `${index}` })
    repo.git(`tag v${index}`)
    return {
      revs: new Map([
        ['refs/heads/main', id],
        [`refs/tags/v${index}`, id],
      ]),
      head: 'refs/heads/main',
    }
  })
  const repos = await Promise.all(made.map(({ path }) => Repository.open(path)))
  const readAll = () => Promise.all(repos.map((repo) => readRefs(repo).catch(({ message }) => message)))
  expect(await readAll()).toMatchObject(expected)

  appendFileSync(join(repos[0].gitDir, 'packed-refs'), 'not a ref\n')
  expect(await readAll()).toMatchObject([expect.stringContaining('packed-refs'), ...expected.slice(1)])
})
