// What the groups `growth` and `wide` share. Old history is written straight into the warehouse, and pushes go through git.
import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished } from 'vitest'
import { readSettings } from '../../runtime/settings.ts'
import { pause } from '../../runtime/tasks/retry.ts'
import { startGeneration } from '../../storage/warehouse/landing/landings.ts'
import { statementsOf } from '../../storage/warehouse/sql-file.ts'
import { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { remoteAndWork } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'
import { seconds, untilDelivered } from './measure.ts'

const [historySql, ...fleetSql] = statementsOf(readFileSync(join(import.meta.dirname, 'growth.sql'), 'utf8'))

export async function startSite() {
  const revtap = await startInstallation()
  const warehouse = new Warehouse(readSettings(revtap.env), { unlimited: true })
  onTestFinished(() => warehouse.close().then(() => revtap.stop()))
  const run = (sql, values) => warehouse.command(sql.replace(/\{(\w+)\}/g, (_, name) => values[name]))
  const built = () => revtap.api('/v1/status/wait', { timeout: 3600 })
  let added = 0

  /** A hooked repository that has so many commits and files behind its one real commit. */
  async function addHistory(name, commits, files) {
    const { remote, work } = remoteAndWork(name)
    const tip = work.commit({ 'README.md': name })
    work.git('push -q origin main')
    await revtap.run(['hook', 'install', '--no-backfill', remote.path])
    await revtap.settle()
    const [{ key }] = await warehouse.select(`SELECT repo_key AS key FROM repos WHERE repo = '${name}'`)
    await run(historySql, { key, tip, commits, files })
    const rebuild = () => startGeneration(warehouse, [key])
    await rebuild().then(built)

    /** Pushes what `prepare` commits. Gives the milliseconds from the end of `git push` to an answer that counts it. */
    async function push(prepare, { ref = 'main', waitsForAll = true, isAboutIt = false } = {}) {
      const id = prepare(work)
      await pause(300)
      await promisify(execFile)('git', [
        '-C',
        work.path,
        'push',
        '-q',
        '-f',
        'origin',
        `${id}:refs/heads/${ref}`,
      ])
      const time = await seconds(async () => {
        await untilDelivered(revtap)
        await (waitsForAll ? built() : revtap.api('/v1/status/wait?for=facts', {}))
        await revtap.api(
          ...(isAboutIt
            ? ['/v1/queries/commit', { id, repo: name }]
            : ['/v1/queries/cross-component', { repo: name }]),
        )
      })
      expect(
        await warehouse.select(
          `SELECT 1 FROM model_commits WHERE chunk IN model_chunks AND id = unhex('${id}')`,
        ),
      ).toHaveLength(1)
      return 1000 * time
    }
    return { name, push, rebuild }
  }

  /** Makes the fleet so many repositories, and gives the seconds that the models and people of the new ones took. */
  async function growFleet(to) {
    for (const sql of fleetSql) await run(sql, { from: added, to })
    const keys = Array.from({ length: to - added }, (_, at) => `repo${added + at}`)
    added = to
    return seconds(() => startGeneration(warehouse, keys).then(built))
  }
  return { revtap, built, addHistory, growFleet }
}

let made = 0
export const edit = (work, env) =>
  work.commit({ [`packages/p${++made % 200}/src/m0/f0.ts`]: `${made}` }, 'Edit', env)
export const byNewAuthor = (work) =>
  edit(work, { GIT_AUTHOR_NAME: `New Author${made}`, GIT_AUTHOR_EMAIL: `new${made}@example.com` })
