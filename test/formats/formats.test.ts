// What an earlier release stored opens whole. Never make a sample again: freeze.sh adds the next one.
import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { scratchFolder } from '../support/folders.ts'
import { TestRepo } from '../support/repo.ts'
import { Installation, startInstallation } from '../support/server.ts'

const samples = readdirSync(import.meta.dirname).filter((name) => name.endsWith('.tar.gz'))
const pushers = (revtap) =>
  revtap.column(`SELECT pusher FROM ref_updates JOIN commits USING (push_id)
                 WHERE on_default_branch AND trimRight(message, '\n') = pusher ORDER BY time`)

async function start(env) {
  const revtap = await startInstallation(env)
  onTestFinished(() => revtap.stop())
  return revtap
}

function unpack(sample) {
  const folder = scratchFolder()
  execFileSync('tar', ['--no-same-owner', '-xzf', join(import.meta.dirname, sample), '-C', folder])
  return folder
}

test('each release has a sample', () =>
  expect(samples).toEqual(['0.1.0.tar.gz', '0.2.0.tar.gz', '0.3.0.tar.gz']))

test.each(samples)('the spool, ledger, log, archive, warehouse and tokens of %s open', async (sample) => {
  const folder = unpack(sample)
  const [data, repo] = [join(folder, 'data'), join(folder, 'shop.git')]

  const replayed = await start()
  await replayed.run(['archive', 'replay', join(data, 'archive')])
  expect(await pushers(replayed)).toEqual(['stored'])

  const digest = join(folder, 'digest')
  writeFileSync(digest, (await replayed.run(['archive', 'digest', join(data, 'archive')])).stdout)

  const revtap = await start({ REVTAP_DATA_DIR: data })
  await revtap.api('/v1/status/wait', {})
  expect(await pushers(revtap)).toEqual(['stored', 'logged'])
  const deployments = samples.indexOf(sample) < 2 ? [] : [expect.any(String)]
  for (const each of [replayed, revtap]) {
    expect(await each.column(`SELECT id FROM custom_events ORDER BY app != 'ci'`)).toEqual([
      'build-1',
      ...deployments,
    ])
    expect((await each.run('rules show sides')).stdout).toBe('front=web\n')
  }

  await revtap.run(['hook', 'install', repo, '--no-backfill'])
  await revtap.run(['hook', 'sync', repo])
  await revtap.settle()
  expect(await pushers(revtap)).toEqual(['stored', 'logged', 'extracted', 'spooled'])
  await revtap.run(['verify', repo])
  await revtap.run('archive flush')
  await revtap.run(['archive', 'verify', '--against', digest, '--warehouse'])
  expect((await revtap.api('/v1/queries/audit')).rows).toContainEqual(
    expect.objectContaining({ action: 'sql' }),
  )
  await revtap.run(['backfill', repo])
  await revtap.settle()
  expect(await revtap.column('SELECT DISTINCT signature FROM commits')).toEqual(['none'])

  const readToken = readFileSync(join(folder, 'read.token'), 'utf8').trim()
  expect((await revtap.api('/v1/queries/cross-component', undefined, readToken)).rows).toHaveLength(4)
})

test.each(samples.slice(2))('the settings, erasure, watch, digest and backup of %s open', async (sample) => {
  const folder = unpack(sample)
  const restored = new Installation()
  onTestFinished(() => restored.stop())
  await restored.run(['restore', join(folder, 'backup')])
  await restored.serve()
  const revtap = await start({ REVTAP_DATA_DIR: join(folder, 'data') })

  const again = {
    type: 'custom',
    id: 'build-2',
    app: 'ci',
    event_type: 'build',
    timestamp: '2026-12-31T11:00:00Z',
  }
  for (const each of [restored, revtap]) {
    await each.api('/v1/events', { ...again, dimensions: { key: 'leaked-key-1234' } })
    await each.api('/v1/status/wait', {})
    const keys = await each.column(`SELECT dimensions['key'] FROM custom_events WHERE app = 'ci'`)
    expect(keys).toEqual([expect.stringContaining('erased'), keys[0]])
    expect(await each.rows('query authors --by team')).toMatchObject([{ team: 'core' }])
    expect(await each.rows('query delivery --by total')).toMatchObject([{ deployments: 1 }])
    expect((await each.run('access list')).stdout).toContain('example.com')
    await each.run(['archive', 'verify', '--against', join(folder, 'digest')])
  }
  expect(await revtap.rows('watch list')).toMatchObject([{ name: 'rewinds' }])

  const repo = new TestRepo(join(folder, 'shop.git'))
  repo.git('branch private/plans main')
  repo.git('branch public main')
  await revtap.run(['hook', 'install', repo.path])
  await revtap.settle()
  expect(await revtap.column('SELECT ref FROM refs ORDER BY ref')).toEqual([
    'refs/heads/main',
    'refs/heads/public',
  ])
})
