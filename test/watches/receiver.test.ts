// None of these makes a connection.
import { expect, test } from 'vitest'
import { checkedLookup } from '../../runtime/http/link-local.ts'
import { Eraser } from '../../schemas/erasure/eraser.ts'
import { newErasure } from '../../schemas/erasure/record.ts'
import { afterFailure, noHold, retryDelay, timeLeft } from '../../watches/holds.ts'
import { checkUrl, reasonOf, retryAfterOf } from '../../watches/receiver.ts'
import { slackMessage } from '../../watches/slack.ts'

test.each(['169.254.1.2', '0xa9fe0102', '169.254.258', '[fe80::1]', '[FEBF::2]', '[::ffff:169.254.1.2]'])(
  'the link-local address %s is refused',
  (host) => expect(() => checkUrl(`http://${host}/x`)).toThrow('link-local'),
)

test.each(['http://127.0.0.1:9/x', 'http://10.1.2.3', 'https://[::1]/', 'https://hooks.example.com/x'])(
  '%s is allowed',
  (url) => expect(checkUrl(url).href).toContain(url),
)

test('a password that could never be sent is refused', () =>
  expect(() => checkUrl('https://me:100%@hooks.example.com/')).toThrow('%25'))

test('a name is refused if any of its addresses is link-local', () => {
  const errorFor = (found) => {
    let error
    checkedLookup('receiver', (_, __, done) => done(null, found))(
      'receiver.example',
      {},
      (given) => (error = given?.message),
    )
    return error
  }
  expect(errorFor([{ address: '10.0.0.1' }, { address: 'fe80::1%eth0' }])).toContain('link-local')
  expect(errorFor('169.254.1.2')).toContain('link-local')
  expect(errorFor([{ address: '10.0.0.1' }])).toBeUndefined()
})

test('retries start after a second, and are never more than ten minutes apart', () => {
  expect([1, 2, 3, 5000].map(retryDelay)).toEqual([1000, 2000, 4000, 600_000])
})

test('a watch waits longer for each message that fails, but not for one that fails alone', () => {
  const waitAfter = (isSameMessage, failure = {}) =>
    [1, 2, 3, 4].reduce((hold) => afterFailure(hold, failure, isSameMessage), noHold('w')).wait
  expect([waitAfter(false), waitAfter(true)]).toEqual([8000, 1000])
  expect([30_000, Infinity].map((retryAfter) => waitAfter(true, { retryAfter }))).toEqual([
    30_000,
    3 * 86_400_000,
  ])
  expect(timeLeft({ wait: 1000, due: Date.now() + 86_400_000 })).toBe(1000)
})

test('Retry-After is read as seconds or as a date', () => {
  const date = 'Sun, 06 Nov 1994 08:49:37 GMT'
  const values = [
    '30',
    '1.5',
    'Sun, 06 Nov 1994 08:50:37 GMT',
    'Sun, 06 Nov 1994 08:00:00 GMT',
    'soon',
    undefined,
  ]
  expect(values.map((value) => retryAfterOf({ 'retry-after': value, date }))).toEqual([
    30_000, 1500, 60_000, 0, 0, 0,
  ])
})

test("a receiver's reason is one short line, without the URL's secrets and erased texts", () => {
  const erasure = newErasure('text', 'admin', [['text', 'leaked\nkey']])
  const watch = { url: 'https://me:p%40ss@example.com/hook/T0123456789?token=abcdefgh' }
  const reason = (said) => reasonOf(watch, { said }, new Eraser([erasure]))
  expect(reason('no /hook/T0123456789?token=abcdefgh for p@ss\r\n\u202e\x9bin leaked\nkey')).toBe(
    `no /hook/…?token=… for … in ${erasure.pseudonym}`,
  )
  expect(reason('x'.repeat(5000))).toHaveLength(200)
})

test("in Slack, users' text stays text and on its own line", () => {
  const row = {
    repo: 'shop',
    commit: 'a'.repeat(40),
    author: '*A*',
    subject: '<!channel> <http://x|y> &\nmore',
    components: ['a', 'b'],
  }
  const { text, mrkdwn } = slackMessage({ name: 'w', question: 'commits' }, Array(25).fill(row))
  expect(mrkdwn).toBe(false)
  expect(text.split('\n').slice(-2)).toEqual([
    'shop: aaaaaaaaaa *A* &lt;!channel&gt; &lt;http://x|y&gt; &amp; more (a, b)',
    'and 5 more',
  ])
})
