// None of these makes a connection, or looks up a name.
import { expect, test, vi } from 'vitest'
import { checkForge, remoteOf } from '../../follow/access.ts'

const resolvingTo = (address) => (_, __, done) => done(null, [{ address }])
const remote = (url, resolve) => remoteOf(url, undefined, undefined, resolve)

test.each(['169.254.1.2', '0xa9fe0102', '[fe80::1]', '[::ffff:169.254.1.2]'])(
  'git is given no forge at the link-local address %s',
  (host) => expect(remote(`https://${host}/a.git`, resolvingTo('10.0.0.1'))).rejects.toThrow('link-local'),
)

test("a forge's name is checked each time, since its address can change", async ({ onTestFinished }) => {
  const before = process.env.no_proxy
  onTestFinished(() => (before === undefined ? delete process.env.no_proxy : (process.env.no_proxy = before)))
  process.env.no_proxy = '*'
  const url = 'https://forge.example/a.git'
  expect(await remote(url, resolvingTo('10.0.0.1'))).toMatchObject({ url })
  await expect(remote(url, resolvingTo('169.254.1.2'))).rejects.toThrow('link-local')
  expect(await remote(url, (_, __, done) => done(new Error('not found')))).toMatchObject({ url })
})

test("a new follow's name is checked behind a proxy too", async ({ onTestFinished }) => {
  onTestFinished(() => vi.unstubAllEnvs())
  vi.stubEnv('https_proxy', 'http://127.0.0.1:9')
  const url = new URL('https://forge.example/a.git')
  await expect(checkForge(url, resolvingTo('169.254.1.2'))).rejects.toThrow('link-local')
  await checkForge(url, resolvingTo('10.0.0.1'))
})
