// The files in deploy/, checked by the programs that read them.
import { execFileSync, spawnSync } from 'node:child_process'
import { cpSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { scratchFolder } from '../support/folders.ts'
import { describeWith, onPath } from '../support/needs.ts'

const deploy = join(import.meta.dirname, '../../deploy')
const tools = ['systemd-analyze', 'docker-compose', 'promtool']

describeWith(Object.fromEntries(tools.map((tool) => [tool, onPath(tool)])))('deploy/', () => {
  test('systemd finds nothing in the units', () => {
    const units = readdirSync(join(deploy, 'systemd')).filter((name) => name.endsWith('.service'))
    const paths = units.map((name) => join(deploy, 'systemd', name))
    expect(spawnSync('systemd-analyze', ['verify', ...paths], { encoding: 'utf8' })).toMatchObject({
      status: 0,
      stderr: '',
    })
  })

  test('the Compose file is valid, and has no password of its own', () => {
    const config = (env) =>
      spawnSync('docker-compose', ['-f', join(deploy, 'compose.yaml'), 'config'], {
        encoding: 'utf8',
        env: { PATH: process.env.PATH, ...env },
      })
    expect(config({ CLICKHOUSE_PASSWORD: 'one' }).stderr).toContain('is not set')
    expect(config({ S3_SECRET: 'two' }).stderr).toContain('is not set')
    expect(config({ CLICKHOUSE_PASSWORD: 'one', S3_SECRET: 'two' })).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('revtap:one@clickhouse'),
    })
  })

  test('promtool takes the config, and each alert fires when it should', () => {
    const folder = scratchFolder()
    cpSync(join(deploy, 'prometheus'), folder, { recursive: true })
    writeFileSync(join(folder, 'revtap.token'), 'token')
    const promtool = (...args) => execFileSync('promtool', args, { encoding: 'utf8' })
    expect(promtool('check', 'config', join(folder, 'prometheus.yml'))).toContain('SUCCESS')
    expect(promtool('test', 'rules', join(import.meta.dirname, 'alerts.test.yml'))).toContain('SUCCESS')
  })
})
