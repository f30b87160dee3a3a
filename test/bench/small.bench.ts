// What a server costs when little is asked of it.
import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { pause } from '../../runtime/tasks/retry.ts'
import { scratchFolder } from '../support/folders.ts'
import { startInstallation } from '../support/server.ts'
import { cpuOf, enginePid, generated, medians, python, report, seconds, untilAnswered } from './measure.ts'

/** Long enough for every poll to read the warehouse once. */
const idleSeconds = 60

/** The tables that duck.py reads. */
const tables = {
  commits: `
    SELECT repo, commit, author_email, toDateTime64(committer_time, 3) AS committer_time, message, is_merge, on_default_branch, paths
    FROM commits JOIN (SELECT commit, groupArray(path) AS paths FROM file_changes GROUP BY commit) AS c USING (commit)`,
  components: 'SELECT repo, path, component FROM files WHERE component IS NOT NULL',
}

test('a small question, and an idle server', async () => {
  const [revtap, folder] = [await startInstallation(), scratchFolder()]
  onTestFinished(() => revtap.stop())
  const { name, path } = await generated(5000)
  await untilAnswered(revtap, ['backfill', path])
  for (const [table, query] of Object.entries(tables)) {
    const args = [revtap.program, 'sql', query, '--format', 'parquet']
    writeFileSync(
      join(folder, `${table}.parquet`),
      execFileSync(process.execPath, args, { env: revtap.env, maxBuffer: 1e8 }),
    )
  }

  for (const question of ['cross-component', 'coupling']) {
    const ask = () => revtap.api(`/v1/queries/${question}`, { repo: name, limit: 50 })
    const duck = [join(import.meta.dirname, 'duck.py'), folder, question, 'default', name, '50']
    expect((await ask()).rows).toHaveLength(50)
    const m = await medians(
      { ours: () => seconds(ask), duck: () => Number(execFileSync(python('python'), duck)) },
      9,
    )
    report(`${question} of 5,000 commits`, m.ours * 1000, 'ms', m.duck * 1000, 'DuckDB')
  }

  const [server] = revtap.servers
  const used = () => [server.child.pid, enginePid(server)].map((pid) => cpuOf(pid).own)
  await pause(10_000) // The merges of the backfill are over by then.
  const before = used()
  await pause(idleSeconds * 1000)
  const [serve, engine] = used().map((now, index) => (100 * (now - before[index])) / idleSeconds)
  report('an idle server', serve + engine, '% of a core')
  report('  the engine', engine, '% of a core')
})
