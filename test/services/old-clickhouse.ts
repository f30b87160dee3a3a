// The oldest ClickHouse that revtap supports. `.ci/install` fetches it.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import getPort from 'get-port'
import { scratchFolder } from '../support/folders.ts'
import { describeWith } from '../support/needs.ts'
import { eventually } from '../support/server.ts'

const cached = (name) => join(import.meta.dirname, '../../.cache', name)

export const describeWithOldClickHouse = describeWith({
  'ClickHouse 25.8': existsSync(cached('clickhouse-25.8')),
})

export async function startOldClickHouse() {
  const port = await getPort({ host: '127.0.0.1' })
  const args = [
    join(import.meta.dirname, 'old-clickhouse.py'),
    cached('clickhouse-25.8'),
    scratchFolder(),
    port,
  ]
  const child = spawn(cached('clickhouse-python/bin/python'), args, {
    stdio: 'ignore',
    env: { ...process.env, TZ: 'UTC' },
  })
  const closed = once(child, 'close')
  const url = `http://127.0.0.1:${port}`
  await eventually(() => fetch(url))
  return { url, stop: () => (child.kill('SIGKILL'), closed) }
}
