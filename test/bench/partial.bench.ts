// A backfill of a clone that has no blobs, in which git cannot look for edited renames.
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { scratchFolder } from '../support/folders.ts'
import { TestRepo } from '../support/repo.ts'
import { gitLog, largeRepos, medians, onServer, report, untilAnswered } from './measure.ts'

function cloneWithoutBlobs(path) {
  const clone = join(scratchFolder(), 'partial.git')
  const flags = ['-q', '--bare', '--filter=blob:none', '-u', 'git -c uploadpack.allowFilter=true upload-pack']
  new TestRepo(path).git(['clone', ...flags, `file://${path}`, clone])
  return clone
}

test('a partial clone', async () => {
  for (const { name, path } of await largeRepos()) {
    const [commits, clone] = [
      Number(new TestRepo(path).git('rev-list --count HEAD')),
      cloneWithoutBlobs(path),
    ]
    const m = await medians({
      git: () => gitLog(clone),
      backfill: () =>
        onServer({}, async (revtap) => {
          const time = await untilAnswered(revtap, ['backfill', clone])
          expect(await revtap.column('SELECT count() FROM default_branch_commits')).toEqual([commits])
          return time
        }),
    })
    report(`${name}: a clone without blobs, until the first answer`, m.backfill, 's', m.git, 'git log --raw')
  }
})
