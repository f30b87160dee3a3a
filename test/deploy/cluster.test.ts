// On Kafka and S3: a rolling restart under load, the runbook's move from the embedded default, the page, and export.
import { execFile } from 'node:child_process'
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { Uploader } from '../../hooks/client/uploader.ts'
import { call, connect } from '../../runtime/http/client.ts'
import { readSettings } from '../../runtime/settings.ts'
import { pause } from '../../runtime/tasks/retry.ts'
import { httpProxy } from '../faults/proxy.ts'
import { describeWithJava } from '../services/java.ts'
import { startKafka } from '../services/kafka.ts'
import { nginxPath, startNginx } from '../services/nginx.ts'
import { startS3 } from '../services/s3.ts'
import { expectStoredAsInGit } from '../support/answers.ts'
import { archivedRecords } from '../support/archive.ts'
import { chromiumPath, startBrowser } from '../support/browser.ts'
import { filesHolding } from '../support/bytes.ts'
import { commitEvent } from '../support/events.ts'
import { scratchFolder } from '../support/folders.ts'
import { describeWith } from '../support/needs.ts'
import { remoteAndWork, workRepo } from '../support/repo.ts'
import { eventually, Installation } from '../support/server.ts'
import { startWarehouse } from '../support/warehouse.ts'
import { Visitor } from '../web/visitor.ts'

describeWithJava('on Kafka, S3 and a ClickHouse server', () => {
  const parts = []
  const keep = (part) => (parts.unshift(part), part)
  let kafka, s3, clickhouse
  beforeAll(async () => {
    ;[kafka, s3, clickhouse] = await Promise.all(
      [startKafka, startS3, startWarehouse].map((start) => start().then(keep)),
    )
  })
  afterAll(async () => {
    for (const part of parts) await part.stop()
  })
  function atScale(name) {
    const env = { ...kafka.another(), ...s3.env, REVTAP_ARCHIVE_URL: `s3://revtap/${name}` }
    return { ...env, REVTAP_CLICKHOUSE_URL: `${clickhouse.url}/${name}` }
  }

  test('two collectors and two of each consumer take a rolling restart under load', async () => {
    const site = keep(new Installation(atScale('rolling')))
    const roles = ['collector', 'collector', 'archive', 'archive', 'warehouse', 'warehouse']
    const serve = (role) => site.serve(['--roles', role])
    const [, ...servers] = await Promise.all(['api', ...roles].map(serve))
    let requests = 0
    const balancer = keep(await httpProxy(() => servers[requests++ % 2].url))
    const gitServer = keep(
      new Installation({
        REVTAP_URL: balancer.url,
        REVTAP_API_URL: site.read('api.url'),
        REVTAP_TOKEN: site.read('admin.token'),
      }),
    )
    const { remote, work } = remoteAndWork('shop')
    await gitServer.run(['hook', 'install', remote.path])

    let [pushes, restarting] = [0, true]
    const load = (async () => {
      while (restarting) {
        work.commit({ file: `${++pushes}` })
        expect(
          (await promisify(execFile)('git', ['-C', work.path, 'push', '-q', 'origin', 'main'])).stderr,
        ).toBe('')
        await pause(100)
      }
    })()
    for (const [index, role] of roles.entries()) {
      expect(await servers[index].stop(), role).toBe(0)
      servers[index] = await serve(role)
    }
    restarting = false
    await load
    await gitServer.run('status --wait --timeout 100')
    await gitServer.run('archive flush')
    await gitServer.run('archive verify')
    await expectStoredAsInGit(site, remote, 'shop')
    expect(pushes).toBeGreaterThan(10)
    expect(await site.column('SELECT count() FROM ref_updates')).toEqual([pushes])
    expect(await archivedRecords(join(s3.bucketFolder, 'rolling'), 'ref_update')).toHaveLength(pushes)
    await site.stop()
  })

  test('two warehouse roles share the models out, and one takes over when the other dies', async () => {
    const site = keep(new Installation(atScale('sharing')))
    async function startRole() {
      const [proxy, built] = [keep(await httpProxy(() => clickhouse.url)), new Set()]
      proxy.meddle(/INSERT\WINTO\W+model_state/, ({ body, forward }) => {
        for (const [, key] of String(body).matchAll(/"repo_key":"([^"]+)"/g)) built.add(key)
        return forward()
      })
      const url = site.env.REVTAP_CLICKHOUSE_URL.replace(
        new URL(clickhouse.url).host,
        new URL(proxy.url).host,
      )
      return { built, server: await site.serve('--roles warehouse', { REVTAP_CLICKHOUSE_URL: url }) }
    }
    const [first, second] = await Promise.all([startRole(), startRole(), site.serve('--roles collector,api')])
    const uploader = new Uploader(await connect(readSettings(site.env), 'collector'))
    async function commitTo(keys, seed) {
      await uploader.writeAll(keys.map((repo_key) => commitEvent(seed + repo_key, { repo_key })))
      await uploader.acknowledged()
      await site.api('/v1/status/wait', { timeout: 100 })
    }

    // Each role builds all until it has heard of the other.
    let [round, keys] = [0, []]
    await eventually(async () => {
      keys = Array.from({ length: 12 }, (_, n) => `repo${round}-${n}`)
      await commitTo(keys, `first${round++}`)
      const shares = [first, second].map(({ built }) => keys.filter((key) => built.has(key)))
      expect(shares.flat().sort()).toEqual(keys.toSorted())
      for (const share of shares) expect(share).not.toEqual([])
    })

    await first.server.stop('SIGKILL')
    await commitTo(keys, 'second')
    const { rows } = await site.api('/v1/queries/authors', { repo: `repo${round - 1}-*` })
    expect(rows.reduce((sum, { commits }) => sum + commits, 0)).toBe(2 * keys.length)
    await site.stop()
  })

  test('the move from the embedded default keeps every push', async () => {
    const site = keep(new Installation())
    const embedded = await site.serve()
    const { remote, work } = remoteAndWork('shop')
    await site.run(['hook', 'install', remote.path])
    const push = (file) => (work.commit({ [file]: '1' }), work.git('push -q origin main'))
    push('before')
    await site.settle()
    await site.run('archive flush')
    await embedded.stop()
    push('during')

    cpSync(join(site.dataDir, 'archive'), join(s3.bucketFolder, 'moved'), { recursive: true })
    Object.assign(site.env, atScale('moved'))
    await site.serve()
    await site.run('archive replay')
    push('after')
    await site.settle()
    await site.run('archive verify')
    await expectStoredAsInGit(site, remote, 'shop')
    expect(await site.column('SELECT count(push_id) FROM commits')).toEqual([3])
  })

  describeWith({ Chromium: chromiumPath, nginx: nginxPath })('behind nginx, under a path prefix', () => {
    test("the page's counts equal their rows, and it says when the server is gone", async () => {
      const site = keep(new Installation(atScale('page')))
      const [server, browser] = await Promise.all([site.serve(), startBrowser()])
      keep({ stop: () => browser.close() })
      const nginx = keep(await startNginx('/tools/revtap', server.url))
      const { remote, work } = remoteAndWork('shop')
      await site.run(['hook', 'install', remote.path])
      for (const folder of ['web', 'web', 'docs'])
        work.commit({ 'api/1': `${Date.now()}`, [`${folder}/1`]: `${Date.now()}` })
      work.git('push -q origin main')
      await site.settle()

      const user = await Visitor.of(browser, nginx.url)
      await user.open('')
      await user.signIn(site.read('admin.token'))
      await user.shows(/warehouse\s+healthy/)
      expect(await user.followCounts('?repo=shop')).toBeGreaterThan(5)
      await site.stop()
      await user.shows(/This is old.*a proxy in front of it answered 502/)
      expect(user.mishaps).toEqual([])
    })
  })

  test('an erasure reaches the bucket, the server and the topics, and names what a store refuses', async () => {
    const proxy = keep(await httpProxy(() => s3.env.REVTAP_S3_ENDPOINT))
    const site = keep(new Installation({ ...atScale('erased'), REVTAP_S3_ENDPOINT: proxy.url }))
    await Promise.all(
      ['collector,api', 'archive', 'warehouse'].map((roles) => site.serve(['--roles', roles])),
    )
    const work = workRepo()
    work.commit({ file: '1' }, 'By someone', { GIT_AUTHOR_EMAIL: 'erase-me@example.com' })
    await site.run(['backfill', work.path, '--name', 'shop'])
    await site.run('archive flush')
    const folders = [join(s3.bucketFolder, 'erased'), clickhouse.folder, kafka.folder, site.dataDir]
    const holders = () => folders.map((folder) => filesHolding(folder, 'erase-me@').length > 0)
    expect(holders()).toEqual([true, true, true, false])

    const denial = {
      status: 403,
      body: '<Error><Code>AccessDenied</Code><Message>Denied</Message></Error>',
      headers: {},
    }
    const rule = proxy.meddle(/^DELETE /, () => denial)
    const refused = await site.try('erase person erase-me@example.com --yes')
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/commit\/.*s3:DeleteObject/) })
    rule.end()
    expect((await site.run('erase person erase-me@example.com --yes')).stderr).toContain(
      'brokers delete the files later',
    )
    await expect.poll(holders, { timeout: 60_000, interval: 1000 }).toEqual([false, false, false, false])
    await Promise.all([site.run(['verify', work.path, '--name', 'shop']), site.run('archive verify')])

    const resources = [
      {
        type: 2,
        name: `${site.env.REVTAP_KAFKA_PREFIX}.commit`,
        configNames: ['retention.ms', 'segment.ms'],
      },
    ]
    const described = await kafka.admin((admin) => admin.describeConfigs({ resources }))
    expect(described.resources[0].configEntries.map(({ configValue }) => configValue).sort()).toEqual([
      '-1',
      '604800000',
    ])
    await site.stop()
  })

  test('export writes each visible commit once, by author and time, to a file and to S3', async () => {
    const site = keep(new Installation(atScale('export')))
    await site.serve()
    const [origin, hidden] = [workRepo(), workRepo()]
    const by = (email) => ({ GIT_AUTHOR_EMAIL: email })
    const [b1, a1, b2] = ['b@x', 'a@x', 'b@x'].map((email, n) =>
      origin.commit({ [`f${n}`]: '1' }, 'é', by(email)),
    )
    hidden.commit({ secret: '1' })
    await site.run(['backfill', origin.path, '--name', 'origin'])
    await site.run(['backfill', hidden.path, '--name', 'hidden'])
    const a2 = origin.commit({ own: '1' }, 'fork', by('a@x'))
    await site.run(['backfill', origin.path, '--name', 'fork'])
    for (const name of ['origin', 'hidden']) await site.run(['repo', 'hide', name])

    const file = join(scratchFolder(), 'commits.parquet')
    const exported = async () => {
      await site.run(['export', file])
      const bytes = `unhex('${readFileSync(file, 'hex')}')`
      const [metadata] = await clickhouse.warehouse.select(
        `SELECT columns[1].compression AS codec FROM format(ParquetMetadata, ${bytes})`,
      )
      expect(metadata.codec).toBe('ZSTD')
      return (await clickhouse.warehouse.select(`SELECT commit FROM format(Parquet, ${bytes})`)).map(
        ({ commit }) => commit,
      )
    }
    expect(await exported()).toEqual([a1, a2, b1, b2])
    await site.run(['backfill', origin.path, '--name', 'copy', '--full'])
    // A limited token's row of the same commit would come first, were it believed.
    const liar = await site.api('/v1/tokens', { role: 'ingest', repos: 'liar' })
    const body = [commitEvent(1, { repo_key: 'liar', id: b2, author_email: '0@x' })]
    const collector = await connect(readSettings({ ...site.env, REVTAP_TOKEN: liar.token }), 'collector')
    await call(collector, 'POST', '/v1/events', { body })
    await site.settle()
    expect(await site.column("SELECT author_email FROM commits WHERE repo = 'liar'")).toEqual(['0@x'])
    expect(await exported()).toEqual([a1, a2, b1, b2])

    await site.run(['export', 's3://revtap/exports/all.parquet'])
    expect(readFileSync(join(s3.bucketFolder, 'exports/all.parquet'))).toEqual(readFileSync(file))
    const token = (await site.run('token create --role read')).stdout.trim()
    expect((await site.try(['export', `${file}.2`], { REVTAP_TOKEN: token })).code).toBe(1)
    expect([existsSync(`${file}.2`), readdirSync(join(file, '..'))]).toEqual([false, ['commits.parquet']])
  })
})
