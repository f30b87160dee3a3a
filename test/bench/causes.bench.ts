// Judges blame by the `Fixes:` trailers that a project's own authors wrote, so it needs real repositories.
import { availableParallelism } from 'node:os'
import { expect, test } from 'vitest'
import { TestRepo } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'
import { cpuOf, defaultBranchOf, report, untilAnswered } from './measure.ts'

/** Each "FIX CAUSE" that a trailer gives, where both are in the history. */
function trailerLinks(repo) {
  const ids = new Map(repo.lines('rev-list HEAD').map((id) => [id.slice(0, 7), id]))
  const commits = repo.git(['log', '-z', '--no-merges', '--grep=^Fixes:', '--format=%H%n%B']).split('\0')
  const links = commits.flatMap((text) =>
    [...text.matchAll(/^Fixes:[ \t]*(?:commit )?([0-9a-f]{7,64})\b/gm)].flatMap(([, digits]) => {
      const cause = ids.get(digits.slice(0, 7))
      return cause?.startsWith(digits) ? `${text.split('\n', 1)[0]} ${cause}` : []
    }),
  )
  return new Set(links)
}

test('causes', async () => {
  const { large } = JSON.parse(process.env.BENCH)
  if (large.length === 0) process.stderr.write('  left out: give a repository that has Fixes: trailers\n')
  for (const { name, path } of large.map((source) => defaultBranchOf(source))) {
    const revtap = await startInstallation()
    try {
      await untilAnswered(revtap, ['backfill', path])
      const before = cpuOf('self').children
      const seconds = await untilAnswered(revtap, ['backfill', path, '--causes'])
      const cpu = cpuOf('self').children - before
      const [fixes] = await revtap.column('SELECT count() FROM fix_causes')
      expect(fixes).toBeGreaterThan(0)
      report(`${name}: ${fixes.toLocaleString('en')} fixes until queryable`, seconds, 's')
      report('  processor time of git and backfill for each fix', cpu / fixes, 's')
      report('  cores in use', cpu / seconds, '', availableParallelism(), 'all')

      const truth = trailerLinks(new TestRepo(path))
      const judged = new Set([...truth].map((link) => link.split(' ')[0]))
      const links = await revtap.column(
        `SELECT lower(concat(hex(fix), ' ', hex(cause))) FROM fix_causes ARRAY JOIN causes AS cause`,
      )
      const found = links.filter((link) => judged.has(link.split(' ')[0]))
      const right = found.filter((link) => truth.has(link)).length
      report(
        `  precision on the ${judged.size.toLocaleString('en')} fixes with a trailer`,
        right / found.length,
        '',
      )
      report('  recall', right / truth.size, '')
      report('  F1', (2 * right) / (found.length + truth.size), '')
      const again = await untilAnswered(revtap, ['backfill', path, '--causes'])
      report('  a second run', again, 's', seconds, 'the first')
    } finally {
      await revtap.stop()
    }
  }
})
