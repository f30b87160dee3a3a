// Every route is declared one way: a strict schema checks it and describes it.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { questions } from '../../queries/catalog.ts'
import { commitEvent } from '../support/events.ts'
import { startInstallation } from '../support/server.ts'

let revtap, operations
beforeAll(async () => {
  revtap = await startInstallation()
  await revtap.api('/v1/events', commitEvent(1))
  await revtap.api('/v1/status/wait', {})
  const { paths } = await revtap.api('/openapi.json')
  operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method })),
  )
})
afterAll(() => revtap.stop())

test('/openapi.json gives each route a summary, its inputs and its answer', async () => {
  for (const { path, method, summary, requestBody, responses } of operations) {
    const answer = Object.values(responses[200].content)[0].schema
    expect([path, Boolean(summary), Boolean(answer.type)]).toEqual([path, true, true])
    expect([path, Boolean(requestBody)]).toEqual([path, method === 'post' || method === 'put'])
  }
  const find = (method, path) => operations.find((other) => other.method === method && other.path === path)
  for (const [name, { options, columns }] of Object.entries(questions)) {
    const [get, post] = ['get', 'post'].map((method) => find(method, `/v1/queries/${name}`))
    const body = post.requestBody.content['application/json'].schema
    expect(get.parameters.map(({ name }) => name)).toEqual([
      ...Object.keys(options),
      'format',
      'times',
      'brief',
    ])
    expect(Object.keys(body.properties)).toEqual([...Object.keys(options), 'format', 'times', 'brief'])
    expect(body.required ?? []).toEqual(Object.keys(options).filter((name) => options[name].argument))
    expect(body.properties.limit).toMatchObject({
      type: 'integer',
      description: `${options.limit.description} (default: 50 in JSON, and all in CSV and Parquet)`,
    })
    if (name !== 'audit')
      expect(body.properties.repo).toMatchObject({ type: 'array', items: { type: 'string' } })
    const { rows } = get.responses[200].content['application/json'].schema.properties
    expect(Object.keys(rows.items.properties)).toEqual(Object.keys(columns))
  }
  const events = find('post', '/v1/events').requestBody.content['application/json'].schema
  expect(events.anyOf[0].oneOf.map(({ title }) => title)).toContain('custom')
})

test('every route refuses a field or a parameter that it does not declare', async () => {
  for (const { path, method, security } of operations) {
    // The routes that no token may call are tried in access/sign-in.test.ts.
    if (!security.some((scheme) => 'token' in scheme)) continue
    if (!path.startsWith('/v1/') || path === '/v1/events' || !['get', 'post'].includes(method)) continue
    // An erasure's kind decides which fields it has.
    const body = { colour: 'red', ...(path === '/v1/erasures' && { kind: 'repo' }) }
    const asked = method === 'get' ? revtap.api(`${path}?colour=red`) : revtap.api(path, body)
    await expect(asked).rejects.toThrow(/answered 400: .*"colour"/)
  }
})

test.each([
  ['tokens', { role: 'read', repos: [null] }, 'repos must be text'],
  ['tokens', { role: ['read'] }, 'role must be one of ingest, read, admin'],
  ['tokens', [], 'the body must be a JSON object'],
  ['repos/hide', { name: 7 }, 'name must be text'],
  ['repos/rename', { name: 'shop' }, 'to is missing'],
  ['repos/missing', { key: 'shop', detail: 'plain', commits: 'a'.repeat(40) }, 'commits must be a list'],
  ['status/wait', { timeout: '5' }, 'timeout must be a number'],
  ['sql', { sql: ['SELECT 1'] }, 'sql must be text'],
  ['aliases', { email: 'a@x', aliases: [1] }, 'aliases.0 must be text'],
  ['dead-letters/dismiss', { ids: 'some' }, 'ids must be "all"'],
  ['queries/authors', { repo: 7 }, '--repo must be text'],
  ['queries/authors', { repo: [null] }, '--repo must be text'],
  ['queries/authors', { limit: '5' }, '--limit must be a whole number from 0'],
  ['queries/authors', { limit: -1 }, '--limit must be a whole number from 0'],
  ['queries/authors', { limit: ['5', '6'] }, '--limit can be given only once'],
  ['queries/authors', { 'all-branches': 1 }, '--all-branches must be true or false'],
  ['queries/commit', {}, '--id is missing'],
])('%s refuses %j in plain words', async (path, body, message) => {
  await expect(revtap.api(`/v1/${path}`, body)).rejects.toThrow(`answered 400: ${message}`)
})

test('options mean the same as JSON, as typed words and in a URL', async () => {
  const path = '/v1/queries/components'
  const answer = await revtap.api(path, {
    limit: 1,
    'all-branches': true,
    include: ['docs', 'tests'],
    until: null,
  })
  expect(await revtap.api(path, { limit: ['1'], all_branches: ['true'], include: ['docs, tests'] })).toEqual(
    answer,
  )
  expect(await revtap.api(`${path}?limit=1&all-branches&include=docs&include=tests`)).toEqual(answer)
  await expect(revtap.api('/v1/queries/nope?limit=1')).rejects.toThrow('404: there is no question "nope"')
})
