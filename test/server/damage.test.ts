// What users see when the warehouse is damaged under a running server.
import { renameSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { flipByte, partFile } from '../support/damage.ts'
import { commitEvent, membershipEvent, oid, refUpdateEvent } from '../support/events.ts'
import { eventually, startInstallation } from '../support/server.ts'

let revtap
beforeAll(async () => {
  revtap = await startInstallation()
  const eventsOf = (repo_key, seed) => [
    commitEvent(seed, { repo_key }),
    membershipEvent({ repo_key, commits: [oid(seed)], stamp: 5 }),
    refUpdateEvent(seed, { repo_key }),
  ]
  await revtap.api('/v1/events', ['shop', 'secret'].flatMap(eventsOf))
  await revtap.api('/v1/repos/hide', { name: 'secret' })
  await revtap.settle()
})
afterAll(() => revtap.stop())

const pushedTo = async () => (await revtap.api('/v1/queries/pushes')).rows.map(({ repo }) => repo)

/** Until then a question may be refused, but the first that is answered must be right. */
async function expectMended() {
  expect(await eventually(pushedTo)).toEqual(['shop'])
  await revtap.settle()
}

test('a question that meets changed bytes says that history is missing, until it is back', async () => {
  // The first bytes of a part hold the checksum of a column that every read needs.
  flipByte(await partFile((query) => revtap.sql(query), 'ref_update_rows'), 0)
  await expect(pushedTo()).rejects.toThrow('answered 503: history is missing')
  await expectMended()
})

test('a warehouse whose folder is deleted is started again, and refilled', async () => {
  // The engine may write to the folder while it is being deleted, so it is moved away in one step.
  renameSync(join(revtap.dataDir, 'warehouse'), join(revtap.dataDir, '../deleted'))
  await expectMended()
  expect(revtap.servers[0].log).toContain('its folder was deleted')
})
