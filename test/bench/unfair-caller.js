// Asks too much of the benchmark's own server in every way at once, until it is ended or its time is up.
// It prints a line once each kind of request has been answered, with the statuses that it got.
import { Buffer } from 'node:buffer'
import console from 'node:console'
import { request } from 'node:http'
import process from 'node:process'
import { setTimeout as pause } from 'node:timers/promises'
import { URL } from 'node:url'
import { gzipSync } from 'node:zlib'

const { url, read, unread, ingest, seconds } = JSON.parse(process.env.UNFAIR)
if (new URL(url).hostname !== '127.0.0.1') throw new Error('this is only for a server on loopback')
void pause(seconds * 1000).then(() => process.exit())

/** Resolves with the status. `stalls` sends one byte of the body, and `isUnread` reads nothing of the answer. */
function send(token, path, body, { headers, stalls, isUnread } = {}) {
  return new Promise((resolve) => {
    const options = {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, 'content-length': body.length, ...headers },
    }
    const outgoing = request(url + path, options, (answer) => {
      answer.on('error', () => {})
      if (isUnread && answer.statusCode === 200) resolve('unread')
      else answer.resume().on('close', () => resolve(answer.statusCode))
    }).on('error', () => resolve('closed'))
    if (stalls) outgoing.write(body.subarray(0, 1), () => resolve('stalled'))
    else outgoing.end(body)
  })
}

const json = (value) => Buffer.from(JSON.stringify(value))
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))
const ask = (name, options, more) => {
  const body = json(options)
  return () => send(read, `/v1/queries/${name}`, body, more)
}
const post = (body, more) => () => send(ingest, '/v1/events', body, more)
const setting = (index, kind, value) => {
  return {
    type: 'setting',
    id: index.toString(16).padStart(32, '0'),
    repo_key: `made-up/${index}`,
    kind,
    value,
    time: 1,
  }
}
const custom = { type: 'custom', id: 'x', app: 'x', event_type: 'x', timestamp: '2026-01-01T00:00:00Z' }
const spaces = ' '.repeat(100_000)
const bomb = gzipSync(Buffer.alloc(16e6, ' '))

/** Each kind: the seconds between its rounds, and the requests of one round, which go at once. */
const kinds = {
  patterns: [
    1,
    ask('authors', { repo: '{,}'.repeat(26) + 'x' }),
    ask('components', { include: `docs${spaces}x` }),
    ask('cross-component', { between: `a${spaces}x` }),
    ask('authors', { repo: Array(100_000).fill('a') }),
    ask('authors', { 'exclude-path': Array(200).fill('{' + ','.repeat(4000)) }),
  ],
  bodies: [
    1,
    post(Buffer.from('1\n'.repeat(8e6))),
    post(json({ ...custom, dimensions: Object.fromEntries(times(1e6, (index) => [`d${index}`, ''])) })),
  ],
  stalled: [120, ...Array(16).fill(post(Buffer.alloc(16 * 2 ** 20), { stalls: true }))],
  gzip: [1, ...Array(80).fill(post(bomb, { headers: { 'content-encoding': 'gzip' } }))],
  repositories: [
    5,
    ...times(12, (part) =>
      post(
        json(times(4990, (index) => setting(4990 * part + index, 'name', `made-up/${4990 * part + index}`))),
      ),
    ),
  ],
  mailmaps: [
    5,
    ...times(4, (part) =>
      post(
        json(times(18, (index) => setting(18 * part + index, 'mailmap', 'A <a@x> <b@x>\n'.repeat(50_000)))),
      ),
    ),
  ],
}
const statuses = {}
const note = (kind, status) => (statuses[kind] ??= new Set()).add(status)

/** What the collector has taken is not sent again. */
async function keepSending(kind, seconds, requests) {
  async function round() {
    const got = await Promise.all(requests.map((send) => send()))
    for (const status of got) note(kind, status)
    if (kind !== 'heavy') requests = requests.filter((_, index) => got[index] !== 200)
  }
  await round()
  void (async () => {
    for (;;) await pause(seconds * 1000).then(round)
  })()
}

await Promise.all(
  Object.entries(kinds).map(([kind, [seconds, ...requests]]) => keepSending(kind, seconds, requests)),
)
// An unread answer keeps one of its token's places, so each way of asking has a token of its own.
const everything = json({ repo: 'large', path: '**', limit: 999_999 })
await Promise.race(
  times(8, () =>
    send(unread, '/v1/queries/who-touched', everything, { isUnread: true }).then((status) =>
      note('unread', status),
    ),
  ),
)
await Promise.race(
  times(200, () => keepSending('heavy', 1, [ask('coupling', { repo: 'large', files: true })])),
)
console.log(
  Object.entries(statuses)
    .map(([kind, seen]) => `${kind} ${[...seen].sort().join('/')}`)
    .join(', '),
)
