import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { gzipSync } from 'node:zlib'
import pMap from 'p-map'
import { expect, test } from 'vitest'
import { extractCommits } from '../../hooks/git/commits.ts'
import { Repository } from '../../hooks/git/repository.ts'
import { TestRepo } from '../support/repo.ts'
import { Installation } from '../support/server.ts'
import { largeRepos, medians, report, seconds } from './measure.ts'

const onlyParses = `
  import { promisify } from 'node:util'
  import { gunzip } from 'node:zlib'
  import Fastify from 'fastify'
  const app = Fastify({ bodyLimit: 2 ** 24 })
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_, body, done) => done(null, body))
  app.post('/v1/events', async ({ body }) => ({ accepted: JSON.parse(await promisify(gunzip)(body)).length }))
  console.log(await app.listen({ host: '127.0.0.1', port: 0 }))`

test('the collector', async () => {
  const [{ path }] = await largeRepos()
  const events = []
  const ids = new TestRepo(path).lines('rev-list --max-count=20000 HEAD')
  await extractCommits([ids], {
    repo: await Repository.open(path),
    key: 'bench',
    jobs: 1,
    emit: (event) => void events.push(event),
  })
  const bodies = Array.from({ length: Math.floor(events.length / 500) }, (_, n) =>
    gzipSync(JSON.stringify(events.slice(500 * n, 500 * n + 500))),
  )

  const revtap = new Installation()
  const { url } = await revtap.serve('--roles collector')
  const plain = spawn(process.execPath, ['--input-type=module', '-e', onlyParses], {
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const plainUrl = String((await once(plain.stdout, 'data'))[0]).trim()
  const headers = {
    authorization: `Bearer ${revtap.read('admin.token')}`,
    'content-type': 'application/json',
    'content-encoding': 'gzip',
  }
  const rate = (to) => async () => {
    const post = async (body) =>
      expect(await (await fetch(`${to}/v1/events`, { method: 'POST', headers, body })).json()).toEqual({
        accepted: 500,
      })
    return (
      (1500 * bodies.length) /
      (await seconds(() => pMap([...bodies, ...bodies, ...bodies], post, { concurrency: 4 })))
    )
  }
  const m = await medians({ collector: rate(url), plain: rate(plainUrl) }, 5).finally(
    () => (plain.kill(), revtap.stop()),
  )
  report('commit events in gzipped JSON batches of 500', m.collector, '/s', m.plain, 'only gunzip and parse')
})
