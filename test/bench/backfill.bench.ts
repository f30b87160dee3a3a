import { expect, test } from 'vitest'
import { TestRepo } from '../support/repo.ts'
import {
  cpuOf,
  enginePid,
  forkOf,
  gitLog,
  largeRepos,
  medians,
  onServer,
  report,
  untilAnswered,
} from './measure.ts'

/** What code-maat's manual tells its users to run before it starts. */
const codeMaatLog = 'log --all --numstat --date=short --pretty=format:--%h--%ad--%aN --no-renames'

async function timeBackfill(revtap, path) {
  const [server] = revtap.servers
  const used = () =>
    [server.child.pid, enginePid(server)].map((pid) => cpuOf(pid).own).concat(cpuOf('self').children)
  let node = 0
  const before = used()
  const embedded = await untilAnswered(revtap, ['backfill', path], {
    watch: (pid) => (node = cpuOf(pid).own || node),
  })
  const [serve, engine, all] = used().map((now, index) => now - before[index])
  return { embedded, 'cpu backfill': node, 'cpu git': all - node, 'cpu serve': serve, 'cpu engine': engine }
}

async function comparePeer(path, backfill) {
  const peer = await gitLog(path, codeMaatLog).catch((error) => {
    if (!/unable to read/.test(error.message)) throw error
  })
  if (peer) report('  the same', backfill, 's', peer, 'the git log --numstat that code-maat needs')
  else process.stderr.write("    code-maat's log cannot be made, since the repository lacks a blob\n")
}

test('backfill', async () => {
  for (const [nth, { name, path }] of (await largeRepos()).entries()) {
    const commits = Number(new TestRepo(path).git('rev-list --count HEAD'))
    const fork = await forkOf(path)
    const m = await medians({
      git: () => gitLog(path),
      embedded: () =>
        onServer({}, async (revtap) => {
          const times = await timeBackfill(revtap, path)
          const again = await untilAnswered(revtap, ['backfill', path])
          const forked = await untilAnswered(revtap, ['backfill', fork])
          const counts = 'SELECT count() FROM default_branch_commits GROUP BY repo ORDER BY 1'
          expect(await revtap.column(counts)).toEqual([commits, commits + Math.round(commits / 100)])
          return { ...times, again, forked }
        }),
    })

    const what = `${name}: ${commits.toLocaleString('en')} commits until the first answer`
    report(what, m.embedded, 's', m.git, 'git log --raw')
    if (nth === 0) await comparePeer(path, m.embedded)
    for (const process of ['git', 'backfill', 'serve', 'engine'])
      report(`  processor time of ${process}`, m[`cpu ${process}`], 's')
    report('  a second run', m.again, 's', m.git, 'git log --raw')
    report('  a fork with 1% new commits', m.forked, 's', m.git, 'git log --raw')
  }
})
