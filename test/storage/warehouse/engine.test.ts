// The embedded engine reaches only its own files, and knows none of the server's secrets.
import { symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { scratchFolder } from '../../support/folders.ts'
import { Installation } from '../../support/server.ts'

const secret = 'a-secret-of-the-server'
const revtap = new Installation({ AWS_SECRET_ACCESS_KEY: secret })
const read = async (path) => (await revtap.column(`SELECT file('${path}')`))[0]
let server

beforeAll(async () => {
  server = await revtap.serve()
})
afterAll(() => revtap.stop())

test("its environment holds none of the server's", async () => {
  const environment = await read('/proc/self/environ')
  expect(environment).toContain('TZ=UTC')
  expect(environment).not.toContain(secret)
  expect(environment).not.toContain('REVTAP_')
})

describe.skipIf(process.env.REVTAP_CLICKHOUSE_BIN)('the bundled engine', () => {
  test('reads its own files, and no other', async () => {
    expect(server.log).not.toContain('not confined')
    const inFolder = (name) => join(revtap.dataDir, name)
    expect(await read(inFolder('warehouse/boot.sql'))).toContain('LISTEN')

    const elsewhere = join(scratchFolder(), 'file')
    writeFileSync(elsewhere, secret)
    symlinkSync(elsewhere, inFolder('warehouse/data/link'))
    for (const path of [
      ...['admin.token', 'tokens.json', 'warehouse/engine.url', 'warehouse/data/link'].map(inFolder),
      elsewhere,
      `/proc/self/root${elsewhere}`,
      `/proc/${server.child.pid}/environ`,
      import.meta.filename,
    ]) {
      await expect(read(path), path).rejects.toThrow('Permission denied')
    }
  })
})

test('a program in its place is not confined, and the start says so', async () => {
  const { stderr } = await new Installation({ REVTAP_CLICKHOUSE_BIN: 'false' }).try('serve --port 0')
  expect(stderr).toContain('the embedded engine is not confined')
})
