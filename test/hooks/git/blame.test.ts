// What counts as a fix, and which commit blame names as its cause.
import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { findCauses } from '../../../hooks/git/blame.ts'
import { withCommitGraph } from '../../../hooks/git/commit-graph.ts'
import { fixesAmong, saysItFixes } from '../../../hooks/git/fixes.ts'
import { Repository } from '../../../hooks/git/repository.ts'
import { gitsWithOldest } from '../../support/gits.ts'
import { workRepo } from '../../support/repo.ts'

test.each([
  ['Fix a crash', true],
  ['fix(api): refuse an empty name', true],
  ['net: Bugfix for short reads', true],
  ['Check the length\n\nFixes: 1234abcd ("Read packets")', true],
  ['Check the length\n\nIt read too far. This patch fixes that.', true],
  ['Check the length\n\nfixes #12', true],
  ['Add a prefix to the fixtures', false],
  ['Use a fixed-size buffer', false],
  ['Add a parser\n\nA later commit will fix the callers.', false],
])('%j is a fix: %s', (message, isFix) => expect(saysItFixes(message)).toBe(isFix))

const text = (...lines) => lines.map((line) => `${line}\n`).join('')
const filler = (name) => Array.from({ length: 8 }, (_, index) => `${name}${index}()`)

async function causesOf(work, id) {
  const repo = await Repository.open(work.path)
  const [fix] = await fixesAmong(repo, [id])
  return findCauses(repo, fix)
}

describe.each(gitsWithOldest)('git $version', ({ PATH }) => {
  const onThisGit = (name, run) =>
    test(name, async ({ onTestFinished }) => {
      vi.stubEnv('PATH', PATH)
      onTestFinished(() => void vi.unstubAllEnvs())
      await run()
    })

  onThisGit(
    'a changed line is followed through a rename and an indent, whatever the trailer and settings say',
    async () => {
      const work = workRepo()
      const [before, after] = [filler('before'), filler('after')]
      const first = work.commit({ 'old.c': text(...before, ...after) })
      const cause = work.commit({ 'old.c': text(...before, 'wrong()', ...after) })
      work.commit({ 'old.c': null, 'new.c': text(...before, '  wrong()', ...after) })
      const tested = work.commit({ 'tests/new.c': text(...filler('expectWrong')) })
      const fix = work.commit(
        { 'new.c': text(...before, '  right()', ...after), 'tests/new.c': text(...filler('expectRight')) },
        `Call the right one\n\nFixes: ${first}`,
      )
      writeFileSync(join(work.path, '.git/ignored'), `${cause}\n`)
      work.git(['config', 'blame.ignoreRevsFile', join(work.path, '.git/ignored')])
      expect(await causesOf(work, fix)).toEqual([cause])

      const onlyTests = work.commit({ 'tests/new.c': text(...filler('expectOther')) }, 'Fix the test')
      expect(await causesOf(work, onlyTests)).toEqual([fix])
      expect(await causesOf(work, fix)).not.toContain(tested)

      const repo = await Repository.open(work.path)
      const [found] = await fixesAmong(repo, [fix])
      await withCommitGraph(repo, [fix], async (indexed) => {
        await indexed.lines(['commit-graph', 'verify'])
        expect(await findCauses(indexed, found)).toEqual([cause])
      })
      expect(readdirSync(join(work.path, '.git/objects/info'))).toEqual([])
    },
  )

  onThisGit('an addition blames its neighbours, in files of any name', async () => {
    const work = workRepo()
    for (const path of ['with space.c', '-dash.c', ':(glob)*.c', 'ü "quoted"\t\x01\\.c']) {
      work.commit({ [path]: text(...filler('first')) })
      const cause = work.commit({ [path]: `${text(...filler('first'), 'open()')}use()` })
      const fix = work.commit({ [path]: `${text(...filler('first'), 'open()', 'check()')}use()` }, 'Fix it')
      expect(await causesOf(work, fix), path).toEqual([cause])
    }
  })
})

test('the younger of two commits with equal lines is the cause, and equally young ones both are', async () => {
  const work = workRepo()
  work.commit({ 'old.c': text('wrong()') }, 'Long ago', { GIT_COMMITTER_DATE: '1400000000 +0000' })
  const young = [work.commit({ 'a.c': text('wrong()') }), work.commit({ 'b.c': text('wrong()') })]
  const right = text('right()')
  const fix = work.commit({ 'old.c': right, 'a.c': right, 'b.c': right }, 'Fix all three')
  expect(await causesOf(work, fix)).toEqual(young.toReversed())
})

test('a new file, a binary file and a sweep have no cause, and a merge is no fix', async () => {
  const work = workRepo()
  const many = (line) =>
    Object.fromEntries(Array.from({ length: 21 }, (_, index) => [`${index}.c`, text(line)]))
  const root = work.commit({ ...many('wrong()'), image: '\0old' }, 'Fix nothing')
  expect(await causesOf(work, work.commit({ 'new.c': text('added()'), image: '\0new' }, 'Fix it'))).toEqual(
    [],
  )
  expect(await causesOf(work, work.commit(many('right()'), 'Fix them all'))).toEqual([])

  const merge = work.git(['commit-tree', '-p', 'HEAD', '-p', root, '-m', 'Merge the fix', 'HEAD^{tree}'])
  expect(await fixesAmong(await Repository.open(work.path), [root, merge])).toEqual([])
})
