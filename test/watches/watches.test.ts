// Watches on real pushes, with a receiver on loopback.
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { Webhook } from 'standardwebhooks'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { readSettings } from '../../runtime/settings.ts'
import { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { readWatches } from '../../watches/watch.ts'
import { filesHolding } from '../support/bytes.ts'
import { startReceiver } from '../support/receiver.ts'
import { remoteAndWork, workRepo } from '../support/repo.ts'
import { eventually, startInstallation } from '../support/server.ts'
import { waitUntilSettled } from '../support/settle.ts'

let revtap, receiver, remote, work
let marks = 0
beforeAll(async () => {
  ;[revtap, receiver] = await Promise.all([startInstallation(), startReceiver()])
  ;({ remote, work } = remoteAndWork('shop'))
  work.commit({ 'auth/a.ts': '0', 'billing/b.ts': '0' }, 'Before the hook')
  work.git('push -q origin main')
  await revtap.run(['hook', 'install', remote.path])
  work.commit({ 'auth/a.ts': '1', 'billing/b.ts': '1' }, 'Before the watches')
  work.git('push -q origin main')
  await add('marks', 'pushes', { ref: 'refs/tags/mark-*' })
})
afterAll(() => Promise.all([revtap.stop(), receiver.stop()]))

const add = (name, question, options, path = name) =>
  revtap.api('/v1/watches', { name, url: `${receiver.url}/${path}`, question, options })

/** Returns once everything so far has been through the watches. */
async function caughtUp() {
  await waitUntilSettled(revtap.env)
  // A round serves its repositories side by side, so only the next round's mark shows that it has ended.
  for (const ref of [++marks, ++marks].map((mark) => `refs/tags/mark-${mark}`)) {
    work.git(`push -q origin ${remote.git('rev-parse main')}:${ref}`)
    await eventually(() => expect(receiver.rows('marks').map((row) => row.ref)).toContain(ref))
  }
  await eventually(async () =>
    expect((await revtap.api('/v1/watches')).rows.filter(({ waiting }) => waiting)).toEqual([]),
  )
}

test('each question sends its new rows once, signed, and a backfill or a replay sends nothing', async () => {
  const to = ['--to', `${receiver.url}/very-secret-path`]
  const secret = (
    await revtap.run(['watch', 'add', 'rewrites', ...to, '--', 'force-pushes', '--ref', 'main'])
  ).stdout.trim()
  await revtap.run([
    'watch',
    'add',
    'slack',
    ...to,
    '--format',
    'slack',
    '--',
    'cross-component',
    '--between',
    'billing,auth',
  ])
  await add('crossing', 'cross-component', { depth: 1 })
  await add('landed', 'commits', { repo: 'sh*' })
  await add('assisted', 'commits', { assisted: true })
  await add('billing', 'who-touched', { path: 'billing' })
  await add('leak', 'blob', { id: work.git('hash-object --stdin', { input: 'leaked' }) })

  work.git('checkout -q -b topic')
  const crossing = work.commit({ 'auth/a.ts': '2', 'billing/b.ts': 'leaked' }, 'Both <!here>')
  const single = work.commit({ 'auth/a.ts': '3' }, 'One\n\nCo-authored-by: Amp <amp@ampcode.com>')
  work.git('push -q origin topic', { env: { REMOTE_USER: 'ann' } })
  await caughtUp()
  const commitsOf = (watch) => receiver.rows(watch).map(({ commit }) => commit)
  expect(['crossing', 'landed', 'billing', 'leak'].map(commitsOf)).toEqual([[], [], [crossing], [crossing]])

  work.git('push -q origin topic:main', { env: { REMOTE_USER: 'bob' } })
  await caughtUp()
  expect(commitsOf('assisted')).toEqual([single])
  work.git('push -q -f origin topic~1:main', { env: { REMOTE_USER: 'eve' } })
  await caughtUp()
  const expectAll = () => {
    expect(['crossing', 'landed', 'billing', 'leak'].map(commitsOf)).toEqual([
      [crossing],
      [single, crossing],
      [crossing],
      [crossing],
    ])
    expect(receiver.taken('landed')).toMatchObject([
      { body: { rows: Array(2).fill({ pusher: 'ann', landed_by: 'bob' }) } },
    ])
    expect(receiver.rows('rewrites')).toMatchObject([
      { ref: 'refs/heads/main', pusher: 'eve', old_rev: single, dropped: 1 },
    ])
  }
  expectAll()
  const [{ raw, headers }] = receiver.taken('rewrites')
  expect(Object.keys(new Webhook(secret).verify(raw, headers))).toEqual(['watch', 'rows'])
  expect(receiver.requests.flatMap(({ body }) => body.text ?? [])).toEqual([
    expect.stringContaining('Both &lt;!here&gt;'),
  ])

  const other = workRepo()
  other.commit({ 'auth/a.ts': 'leaked', 'billing/b.ts': '9' })
  await revtap.run(['backfill', other.path, '--name', 'shed'])
  await revtap.run('archive replay --full')
  await revtap.servers[0].stop()
  rmSync(join(revtap.dataDir, 'warehouse'), { recursive: true })
  await revtap.serve()
  await eventually(async () => expect((await revtap.api('/v1/watches')).rows).toHaveLength(8))
  await caughtUp()
  expectAll()

  const shown = [(await revtap.run('watch list')).stdout, ...revtap.servers.map(({ log }) => log)].join()
  expect(shown).not.toMatch(/very-secret-path|whsec_/)
  expect(filesHolding(join(revtap.dataDir, 'archive'), 'very-secret-path', secret)).toEqual([])
})

test('what a sync finds is sent too', async () => {
  const id = work.commit({ 'billing/b.ts': 'synced' })
  remote.git(`fetch -q ${work.path} +topic:main`)
  await revtap.run(['hook', 'sync', remote.path])
  await caughtUp()
  expect(receiver.rows('billing').at(-1)).toMatchObject({ commit: id, pusher: null })
  expect(receiver.rows('landed').map(({ commit }) => commit)).toContain(id)
})

test('a receiver that fails or hangs holds up nothing, and gets the same id after a kill', async () => {
  receiver.answer = ({ url }) => (url === '/down' ? 302 : url === '/hangs' ? undefined : 200)
  for (const name of ['down', 'hangs', 'up']) await add(name, 'pushes', { ref: 'dead' })
  work.git('push -q origin topic:refs/heads/dead')
  const tries = (path) => receiver.requests.filter((request) => request.path === path)
  await eventually(() =>
    expect(['/down', '/hangs', '/up'].map((path) => Math.min(tries(path).length, 2))).toEqual([2, 1, 1]),
  )
  expect((await revtap.run('status --wait')).stderr).toContain(
    'the watch down cannot deliver (the receiver answered 302)',
  )
  const metrics = await fetch(`${revtap.read('api.url')}/metrics`, {
    headers: { authorization: `Bearer ${revtap.read('admin.token')}` },
  })
  expect(await metrics.text()).toContain('revtap_watch_messages{watch="down",state="failing"} 1')
  expect((await revtap.try('watch test down')).code).toBe(1)
  await revtap.run('watch test up')

  await revtap.servers.at(-1).stop('SIGKILL')
  receiver.answer = () => 200
  await revtap.serve()
  await caughtUp()
  for (const name of ['down', 'hangs']) {
    const ids = tries(`/${name}`).flatMap(({ id, body }) => (body.rows.length > 0 ? id : []))
    expect([new Set(ids).size, receiver.rows(name).length]).toEqual([1, 1])
  }
  expect(tries('/redirected')).toEqual([])

  await revtap.run('watch remove up')
  work.git('push -q origin :dead')
  await caughtUp()
  expect(['up', 'down'].map((name) => receiver.rows(name).length)).toEqual([1, 2])
})

test('a watch waits or pauses as its receiver asks, also after a restart, and loses nothing by it', async () => {
  const answers = {
    '/busy': () => [429, { 'retry-after': '3600' }],
    '/gone-secret-path': () => [410, {}, '\x1b[2Jchannel\nis archived at /gone-secret-path'],
    '/picky': (body) => (body.includes('paced-1') ? [400, {}, 'invalid_payload'] : 200),
  }
  receiver.answer = ({ url }, body) => answers[url]?.(body) ?? 200
  const options = { ref: 'paced-*' }
  for (const name of ['busy', 'picky']) await add(name, 'pushes', options)
  await add('gone', 'pushes', options, 'gone-secret-path')
  for (const [name, ref] of [
    ['chat-a', 'paced-1'],
    ['chat-b', 'paced-[12]'],
  ])
    await revtap.api('/v1/watches', {
      name,
      url: `${receiver.url}/chat`,
      format: 'slack',
      question: 'pushes',
      options: { ref },
    })
  for (const number of [1, 2, 3]) work.git(`push -q origin main:refs/heads/paced-${number}`)
  const tries = (path) => receiver.requests.filter((request) => request.path === path)
  const listed = async () =>
    Object.fromEntries((await revtap.api('/v1/watches')).rows.map((row) => [row.name, row]))
  await eventually(async () =>
    expect(await listed()).toMatchObject({
      busy: { waiting: 3, failing: 1, paused: false, waits_until: expect.any(String) },
      gone: {
        waiting: 3,
        paused: true,
        last_error: 'the receiver answered 410: [2Jchannel is archived at /…',
      },
      picky: { waiting: 1, last_error: 'the receiver answered 400: invalid_payload' },
      'chat-a': { waiting: 0 },
      'chat-b': { waiting: 0 },
    }),
  )
  expect(receiver.rows('picky')).toHaveLength(2)
  const [first, second, third] = tries('/chat').map(({ time }) => time)
  expect(Math.min(second - first, third - second)).toBeGreaterThanOrEqual(1000)

  const warehouse = new Warehouse(readSettings(revtap.env))
  const { id: watch } = (await readWatches(warehouse)).find(({ name }) => name === 'gone')
  const aged = (hours) => ({
    id: `msg_${hours}`,
    watch,
    created: Date.now() - hours * 3_600_000,
    rows: '[{"ref":"old"}]',
  })
  await warehouse.insert('watch_outbox', [aged(71), aged(73)])
  await warehouse.close()
  await revtap.servers.at(-1).stop('SIGKILL')
  delete answers['/picky']
  await revtap.serve()
  await eventually(async () =>
    expect(await listed()).toMatchObject({
      picky: { waiting: 0, last_error: '' },
      gone: { waiting: 4, expired: 1 },
    }),
  )
  expect(['/busy', '/gone-secret-path'].map((path) => tries(path).length)).toEqual([1, 1])
  const notices = (await revtap.api('/v1/status')).notices.join()
  expect(notices).toContain('the watch gone is paused until `revtap watch test gone` succeeds')
  expect(notices).not.toContain('archived')
  expect((await revtap.try('watch test gone')).stderr).toContain('410: [2Jchannel is archived')
  expect((await listed()).gone.paused).toBe(true)

  receiver.answer = () => 200
  for (const name of ['busy', 'gone']) await revtap.api(`/v1/watches/${name}/test`, {})
  await caughtUp()
  expect(['busy', 'gone', 'picky'].map((name) => receiver.rows(name).length)).toEqual([3, 4, 3])
})

test('after erasures, every waiting message arrives with the pseudonyms, and each watch goes on', async () => {
  const [name, key] = ['codename-falcon', 'BEGIN-KEY\nc2VjcmV0']
  const { remote, work } = remoteAndWork(name)
  work.commit({ 'app/a.ts': '0' })
  work.git('push -q origin main')
  await revtap.run(['hook', 'install', remote.path])
  await revtap.settle()
  const watches = {
    pusher: ['pushes', { pusher: ['zq-login'], repo: name }],
    author: ['commits', { author: 'zoe@work.example', repo: `${name}*` }],
    path: ['who-touched', { path: 'home/zoe@work.example' }],
  }
  receiver.answer = ({ url }, body) => (url === '/erased' ? [503, {}, body] : 200)
  for (const [watch, asked] of Object.entries(watches)) await add(watch, ...asked, 'erased')
  await add(`of-${name}`, 'force-pushes', { repo: name }, 'erased')
  const env = { REMOTE_USER: 'zq-login' }
  const push = (message) => {
    const zoe = { GIT_AUTHOR_NAME: 'Zoë Quarrington', GIT_AUTHOR_EMAIL: 'zoe@work.example' }
    work.commit({ 'home/zoe@work.example/notes.ts': message }, message, zoe)
    work.git('push -q origin main', { env })
  }
  const expectWaiting = (count) =>
    eventually(async () =>
      expect((await revtap.api('/v1/watches')).rows.reduce((sum, row) => sum + row.waiting, 0)).toBe(count),
    )
  push(`Add ${key}`)
  await expectWaiting(3)
  work.git('reset -q --hard HEAD~1')
  work.git('push -q -f origin main', { env })
  await expectWaiting(5)

  const erase = async (body) => `erased-${(await revtap.api('/v1/erasures', { ...body, confirm: true })).id}`
  const [repo, text] = await Promise.all([name, key].map((text) => erase({ kind: 'text', text })))
  const zoe = await erase({ kind: 'person', emails: ['zoe@work.example'], logins: ['zq-login'] })
  push('Meanwhile')
  await eventually(async () =>
    expect((await revtap.api('/v1/erasures')).rows.map(({ state }) => state)).toEqual(Array(3).fill('done')),
  )
  const stores = filesHolding(revtap.dataDir, name, 'c2VjcmV0', 'zq-login', 'zoe@', 'Quarrington')
  expect(stores.filter((path) => !path.startsWith('hook/'))).toEqual([])

  receiver.answer = () => 200
  for (const watch of [...Object.keys(watches), `of-${repo}`])
    await revtap.api(`/v1/watches/${watch}/test`, {})
  await caughtUp()
  expect(receiver.rows('pusher')).toMatchObject(Array(3).fill({ repo, pusher: zoe }))
  expect(receiver.rows(`of-${repo}`)).toMatchObject([{ repo, pusher: zoe, dropped: 1 }])
  for (const watch of ['author', 'path']) {
    const rows = receiver.rows(watch).sort((a, b) => a.subject.localeCompare(b.subject))
    const { commit, committer_time, pushed_at, landed_at, ...alike } = rows[1]
    expect(alike).toMatchObject({ repo, author: zoe, landed_by: zoe, subject: 'Meanwhile' })
    expect(rows).toMatchObject([
      { ...alike, subject: `Add ${text}` },
      { commit, committer_time, pushed_at, landed_at },
    ])
  }
})

test('a text that is erased from a URL stops its watch, which says why', async () => {
  const text = 'leaked-webhook-key'
  await add('leaked', 'pushes', { ref: 'refs/tags/leak' }, text)
  const { id, notices } = await revtap.api('/v1/erasures', { kind: 'text', text, confirm: true })
  expect(notices).toEqual([expect.stringContaining('The watch leaked')])
  await eventually(async () =>
    expect((await revtap.api('/v1/erasures')).rows).toContainEqual(
      expect.objectContaining({ id, state: 'done' }),
    ),
  )
  expect(filesHolding(revtap.dataDir, text)).toEqual([])

  work.git(`push -q origin ${remote.git('rev-parse main')}:refs/tags/leak`)
  const failing = { name: 'leaked', last_error: expect.stringContaining('was erased') }
  await eventually(async () =>
    expect((await revtap.api('/v1/watches')).rows).toContainEqual(expect.objectContaining(failing)),
  )
  expect(receiver.rows('leaked')).toEqual([])
  await revtap.run('watch remove leaked')
  await expect(add('leaked', 'pushes', {}, text)).rejects.toThrow('a text that was erased')
})

test('a watch that could never work is refused, and only an admin has watches', async () => {
  await expect(add('x', 'commits', { since: '2w' })).rejects.toThrow('cannot take --since')
  await expect(add('x', 'commits', { period: '2026' })).rejects.toThrow('cannot take --period')
  await expect(add('x', 'commits', { grep: '(' })).rejects.toThrow('--grep is not a regular expression')
  await expect(add('x', 'pushes', { depth: 1 })).rejects.toThrow('no option "depth"')
  await expect(add('x', 'who-touched', {})).rejects.toThrow('--path is missing')
  await expect(add('marks', 'pushes')).rejects.toThrow('answered 409')
  const { token } = await revtap.api('/v1/tokens', { role: 'read' })
  await expect(revtap.api('/v1/watches', undefined, token)).rejects.toThrow('answered 403')
})

test('a watch can take the name of one that was removed before the clock was set back', async () => {
  const warehouse = new Warehouse(readSettings(revtap.env))
  await warehouse.insert('watches', [{ name: 'again', changed: Date.now() + 3_600_000 }])
  await warehouse.close()
  const names = async () => (await revtap.api('/v1/watches')).rows.map(({ name }) => name)
  await add('again', 'pushes', {})
  expect(await names()).toContain('again')
  await revtap.run('watch remove again')
  expect(await names()).not.toContain('again')
})

test('a watch can keep to the parts of one component, and passes over a repository that lacks it', async () => {
  const [parted, plain] = ['parted', 'plain'].map((name) => remoteAndWork(name))
  await Promise.all([parted, plain].map(({ remote }) => revtap.run(['hook', 'install', remote.path])))
  await add('parts', 'cross-component', { within: 'api' })
  const both = parted.work.commit({ 'api/cart/1': '1', 'api/pay/1': '1', 'web/1': '1' })
  parted.work.commit({ 'api/cart/1': '2', 'web/1': '2' })
  plain.work.commit({ 'lib/1': '1', 'web/1': '1' })
  for (const { work } of [parted, plain]) work.git('push -q origin main')
  await caughtUp()
  expect(receiver.rows('parts')).toMatchObject([{ commit: both, components: ['api/cart', 'api/pay'] }])
})
