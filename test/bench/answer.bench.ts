// From a push to an answer that needs the model, in a real history with many refs.
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { pause } from '../../runtime/tasks/retry.ts'
import { largeRepoWithRefs, onServer, pusherTo, reportWaits, seconds, untilDelivered } from './measure.ts'

const pushes = 20

/** The second also looks through the whole history for the commit's copies and releases. */
const questions = { 'cross-component': () => ({}), commit: (id) => ({ id }) }

test('from a push to an answer', () =>
  onServer({}, async (revtap) => {
    const { name, path } = await largeRepoWithRefs()
    const next = await pusherTo(path, pushes * 2)
    await revtap.run(['hook', 'install', path])
    await revtap.settle()
    const waits = { 'cross-component': [], commit: [] }
    for (let round = 0; round < pushes; round++) {
      for (const [question, optionsFor] of Object.entries(questions)) {
        await pause(500)
        const args = next()
        const id = args.at(-1).slice(0, 40)
        await promisify(execFile)('git', args)
        const time = await seconds(async () => {
          await untilDelivered(revtap)
          await revtap.api('/v1/status/wait', {})
          expect((await revtap.api(`/v1/queries/${question}`, optionsFor(id))).rows).not.toEqual([])
        })
        expect(await revtap.sql(`SELECT 1 FROM default_branch_commits WHERE commit = '${id}'`)).toHaveLength(
          1,
        )
        waits[question].push(1000 * time)
      }
    }
    for (const question of Object.keys(questions))
      reportWaits(`from a push to ${question}, in ${name}`, waits[question])
  }))
