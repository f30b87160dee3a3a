// A token with --repos reaches only what it covers, by the name that each repository has now.
import { hash } from 'node:crypto'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { limits } from '../../collector/limits.ts'
import { settingEvent } from '../../schemas/settings.ts'
import {
  change,
  commitEvent,
  membershipEvent,
  oid,
  refStateEvent,
  refUpdateEvent,
} from '../support/events.ts'
import { eventually, startInstallation } from '../support/server.ts'

let revtap, ingest, read
const newToken = async (role, repos) => (await revtap.api('/v1/tokens', { role, repos })).token
beforeAll(async () => {
  revtap = await startInstallation()
  ;[ingest, read] = [await newToken('ingest', 'team/*'), await newToken('read', 'team/*')]
})
afterAll(() => revtap.stop())

async function send(token, method, path, body) {
  const response = await fetch(revtap.read('api.url') + path, {
    method,
    headers: { authorization: `Bearer ${token}` },
    body: body && JSON.stringify(body),
  })
  return { status: response.status, text: await response.text() }
}
const post = (token, events) => send(token, 'POST', '/v1/events', events)
const lookUp = async (token, repo) => (await revtap.api('/v1/repos/lookup', { repos: [repo] }, token)).rows[0]
const setting = (repo_key, kind, value, time = Date.now()) => settingEvent({ repo_key, kind, value, time })
const build = (repo, commit) => ({
  ...{ type: 'custom', id: 'build', app: 'ci', event_type: 'build', timestamp: '2026-12-31T10:00:00Z' },
  dimensions: { repo, commit },
})

const eventsOf = (repo_key, number) => [
  commitEvent(number, { repo_key, parents: [], changes: [change('a/file'), change('b/file')] }),
  refUpdateEvent(number, { repo_key }),
  membershipEvent({ repo_key, commits: [oid(number)], arrived: 5 }),
  refStateEvent({
    repo_key,
    stamp: 5,
    refs: ['refs/heads/main', 'refs/tags/v1'].map((ref) => ({ ref, rev: oid(number), commit: oid(number) })),
  }),
  setting(repo_key, 'mailmap', `Name ${number} <ann@example.com>`, 5),
  setting(repo_key, 'backfilled', `mark of ${number}`, 5),
]

async function store(...events) {
  await revtap.api('/v1/events', events.flat())
  await revtap.api('/v1/status/wait', {})
}

test('every route answers a limited token the same, whether or not other repositories exist', async () => {
  await store(eventsOf('team/app', 1))
  const [commits, names] = [
    [1, 2, 3].map(oid),
    ['team/app', 'theirs', 'team/hidden', 'team/moved', 'team/none'],
  ]
  await revtap.run('erase person author@example.com --yes')
  const [record] = (await revtap.api('/v1/erasures/records', undefined, ingest)).rows
  const forged = { ...record, id: '00000000' }
  expect((await send(ingest, 'POST', '/v1/erasures/records', forged)).status).toBe(403)
  const theirs = ['team/app', 'theirs', 'their*'].map((repo) => ({ repo }))
  /** The inputs to try, by route. Each route that such a token may call must answer 200 to one of them. */
  const inputs = {
    '/v1/events': [...names.slice(0, 2).flatMap((key) => eventsOf(key, 1)), build('theirs', oid(2))],
    '/v1/repos/lookup': names
      .slice(0, 2)
      .flatMap((name) => [{ repos: [{ name }] }, { repos: [{ name, key: name }] }]),
    'post /v1/erasures/records': [record],
    '/v1/erasures/keys': [{ keys: names }],
    '/v1/repos/missing': names.slice(0, 2).map((key) => ({ key, detail: 'plain', commits })),
    '/v1/repos/unblamed': names.slice(0, 2).map((key) => ({ key, fixes: commits })),
    '/v1/repos/unknown-signatures': names.slice(0, 2).map((key) => ({ key, commits })),
    '/v1/repos/has': names.slice(0, 2).map((key) => ({ salt: 's', digest: hash('sha256', `s${key}`) })),
    '/v1/repos/with-exclusions': [{ commits }],
    '/v1/repos/homes': [{ detail: 'plain', probes: commits, commits }],
    '/v1/repos/behind': names.flatMap((key) =>
      commits.map((id) => ({ key, detail: 'plain', commits: [id] })),
    ),
    '/v1/repos/digests': names.map((name) => ({ name })),
    '/v1/repos/state': names.map((name) => ({ name })),
    '/v1/repos/commits': names.map((name) => ({ name, commits })),
    '/v1/repos/last-updates': names.slice(0, 2).map((key) => ({ key })),
    // These two would change the time that the list shows for a repository that is stored.
    '/v1/repos/checked': ['team/none', 'theirs'].map((key) => ({ keys: [key] })),
    'put /v1/follows/{id}': ['team/none', 'theirs'].map((key) => ({
      follow: { name: 'team', url: '', kind: 'git', every: 5000, host: '' },
      round: { good: 1, since: 1, cause: null, now: 1, current: [key], behind: [] },
    })),
    '/v1/search': [{}, { text: 'name' }, { text: 'e', repo: 'their*' }],
    '/v1/rules': [{}, ...theirs],
    '/v1/queries/commit': commits.map((id) => ({ id })),
    '/v1/queries/blob': [{ id: change('a/file').new_blob }],
    '/v1/queries/push': [1, 2, 3].map((number) => ({ id: refUpdateEvent(number).push_id })),
    '/v1/queries/coupling': [{}, ...['ticket', 'topic', 'day'].map((across) => ({ across }))],
    '/v1/queries/who-touched': [{ path: '**' }],
    '/v1/queries/file': [{ name: 'a/file' }],
    '/v1/queries/release': [{ name: 'v1' }],
    ...Object.fromEntries(
      ['related', 'reviewers', 'crossed'].map((name) => [`/v1/queries/${name}`, [{ path: 'a/file' }]]),
    ),
    '/v1/queries/components': [...theirs, { repo: 'team/hidden' }, { rev: oid(2) }, { rules: 'theirs' }],
  }
  // A hook must still find its own hidden repository, so only a reader is asked about these.
  const readerLookups = names
    .slice(2)
    .flatMap((name) => [{ repos: [{ name }] }, { repos: [{ name, key: name }] }])

  const { paths } = await revtap.api('/openapi.json')
  async function replies() {
    const all = {}
    for (const [role, token] of Object.entries({ ingest, read })) {
      for (const [path, methods] of Object.entries(paths)) {
        if (path.startsWith('/webhooks/')) continue // It goes by a forge's signature, and by no token.
        for (const [method, operation] of Object.entries(methods)) {
          const route = `${role} ${method} ${path}`
          const tried = [
            ...(inputs[`${method} ${path}`] ?? inputs[path] ?? [{}]),
            ...(route === 'read post /v1/repos/lookup' ? readerLookups : []),
          ]
          const answers = await Promise.all(
            tried.map((input) =>
              method === 'get'
                ? send(token, 'GET', `${path}?${new URLSearchParams(input)}`)
                : send(
                    token,
                    method.toUpperCase(),
                    path.replace('follows/{id}', `follows/${'0'.repeat(32)}`),
                    input,
                  ),
            ),
          )
          const statuses = answers.map(({ status }) => status)
          const isOpen = operation['x-roles'].length === 0 || operation['x-roles'].includes(role)
          if (isOpen && !/without `--repos`|Needs a sign-in/.test(operation.description))
            expect(statuses, route).toContain(200)
          else expect(new Set(statuses), route).toEqual(new Set([403]))
          all[route] = answers
        }
      }
      await revtap.api('/v1/status/wait', {})
    }
    return all
  }

  const before = await replies()
  await store(
    eventsOf('theirs', 2),
    eventsOf('theirs', 1),
    eventsOf('team/hidden', 3),
    eventsOf('team/moved', 3),
    build('theirs', oid(1)),
  )
  await revtap.api('/v1/repos/hide', { name: 'team/hidden' })
  await revtap.api('/v1/repos/rename', { name: 'team/moved', to: 'secret/moved' })
  await send(revtap.read('admin.token'), 'PUT', '/v1/rules/theirs', { rules: 'secret=a' })
  await revtap.api('/v1/rules/theirs/use?repo=theirs', {})
  await revtap.api('/v1/erasures', { kind: 'text', text: 'commit 2', confirm: true })
  await eventually(async () => expect((await revtap.api('/v1/tokens/self')).erasures).toHaveLength(2))
  expect(await replies()).toEqual(before)
})

test("a repository that is renamed out of a token's scope is out of its reach, and nothing is a dead letter", async () => {
  await store(eventsOf('team/a', 4))
  const { stderr } = await revtap.run('repo rename team/a secret/a')
  expect(stderr).toContain(
    `the ingest token ${ingest.split('_')[1]} is limited to "team/*", and no longer covers it`,
  )
  for (const event of [
    ...eventsOf('team/a', 5),
    setting('team/a', 'name', 'team/a'),
    setting('team/a', 'name', null),
  ]) {
    const { status, text } = await post(ingest, event)
    expect([status, /secret|permanent/.test(text)]).toEqual([403, false])
  }
  for (const token of [ingest, read]) {
    expect(JSON.stringify(await lookUp(token, { name: 'team/a', key: 'team/a' }))).not.toMatch(/secret|mark/)
  }
  const probe = { key: 'team/a', detail: 'plain', commits: [oid(4)] }
  await expect(revtap.api('/v1/repos/missing', probe, ingest)).rejects.toThrow('answered 403')

  // Its old name is free for another repository, and a token for its new name reaches it.
  expect((await post(ingest, eventsOf((await lookUp(ingest, { name: 'team/a' })).key, 6))).status).toBe(200)
  const secret = await newToken('ingest', 'secret/*')
  expect((await post(secret, eventsOf('team/a', 5))).status).toBe(200)
  expect(await revtap.api('/v1/repos/missing', probe, secret)).toEqual({ missing: [], held: 1 })
})

test('a rename into scope does not reveal the old name', async () => {
  await store(eventsOf('project-x', 7))
  await revtap.api('/v1/repos/rename', { name: 'project-x', to: 'team/x' })
  expect(await lookUp(read, { name: 'team/x' })).toMatchObject({ stored: { name: 'team/x' } })
  const answers = [
    ...[ingest, read].map((token) => lookUp(token, { name: 'team/x' })),
    revtap.api('/v1/repos', undefined, read),
    revtap.api('/v1/queries/commit', { id: oid(7) }, read),
    revtap.api('/v1/repos/commits', { name: 'team/x', commits: [oid(7)] }, read),
  ]
  expect(JSON.stringify(await Promise.all(answers))).not.toContain('project-x')
})

test('the list marks a repository that was deleted', async () => {
  await store(setting('team/app', 'deleted', 'true'))
  expect((await revtap.rows('repo list')).filter(({ deleted }) => deleted)).toMatchObject([
    { repo: 'team/app' },
  ])
})

test('a limited token may store only so many repositories and mailmaps, and its own repositories go on', async () => {
  const token = await newToken('ingest', 'many/*')
  const named = (count) => Array.from({ length: count }, (_, n) => setting(`many/${n}`, 'name', `many/${n}`))
  await store(named(2))
  const tooMany = await post(token, named(limits.reposInScope + 1).slice(2))
  expect(tooMany).toEqual({ status: 403, text: expect.stringContaining('5,000 repositories') })

  const mailmaps = (from) =>
    Array.from({ length: 8 }, (_, n) => setting(`many/${from + n}`, 'mailmap', '#'.repeat(800_000)))
  for (const from of [0, 8, 0]) expect((await post(token, mailmaps(from))).status).toBe(200)
  expect(await post(token, mailmaps(16))).toEqual({ status: 403, text: expect.stringContaining('16 MiB') })
  expect((await post(token, eventsOf('many/0', 8))).status).toBe(200)
})

test('while the warehouse is down a collector goes by the names that it knows, and one that knows none waits', async () => {
  const apart = await revtap.serve('--roles collector')
  const postTo = async ({ url }, token, events) =>
    (
      await fetch(`${url}/v1/events`, {
        method: 'POST',
        headers: { authorization: `Bearer ${token}` },
        body: JSON.stringify(events),
      })
    ).status
  expect(await postTo(apart, ingest, eventsOf('team/a', 9))).toBe(403)

  await revtap.servers[0].stop()
  expect(await postTo(apart, ingest, eventsOf('team/app', 9))).toBe(200)
  expect(await postTo(apart, ingest, eventsOf('team/a', 9))).toBe(403)
  expect(await postTo(apart, revtap.read('admin.token'), setting('team/app', 'name', 'secret/app'))).toBe(200)
  expect(await postTo(apart, ingest, setting('team/app', 'name', 'team/app'))).toBe(403)

  const later = await revtap.serve('--roles collector')
  expect(await postTo(later, ingest, eventsOf('team/a', 9))).toBe(503)
  expect(await postTo(later, ingest, build('team/a', oid(9)))).toBe(200)
})
