// None of these makes a connection.
import { expect, test } from 'vitest'
import { retryDelay } from '../../watches/outbox.ts'
import { checkedLookup, checkUrl } from '../../watches/receiver.ts'
import { slackMessage } from '../../watches/slack.ts'

test.each(['169.254.1.2', '0xa9fe0102', '169.254.258', '[fe80::1]', '[FEBF::2]', '[::ffff:169.254.1.2]'])(
  'the link-local address %s is refused',
  (host) => expect(() => checkUrl(`http://${host}/x`)).toThrow('link-local'),
)

test.each(['http://127.0.0.1:9/x', 'http://10.1.2.3', 'https://[::1]/', 'https://hooks.example.com/x'])(
  '%s is allowed',
  (url) => expect(checkUrl(url).href).toContain(url),
)

test('a name is refused if any of its addresses is link-local', () => {
  const errorFor = (found) => {
    let error
    checkedLookup((_, __, done) => done(null, found))(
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
