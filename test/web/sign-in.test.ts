// Signing in through a real provider in a real browser, directly and behind a path prefix.
import axe from 'axe-core'
import getPort from 'get-port'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { nginxPath, startNginx } from '../services/nginx.ts'
import { startProvider } from '../services/oidc.ts'
import { browserNeeds, startBrowser } from '../support/browser.ts'
import { commitEvent, refUpdateEvent } from '../support/events.ts'
import { describeWith } from '../support/needs.ts'
import { Installation } from '../support/server.ts'
import { Visitor } from './visitor.ts'

describeWith({ ...browserNeeds, nginx: nginxPath })('signing in on the page', () => {
  const accounts = {
    ann: { email: 'ann@example.com', email_verified: true, groups: ['payments'] },
    lead: { email: 'lead@example.com', email_verified: true },
    bo: { email: 'bo@example.com', email_verified: true },
  }
  let revtap, provider, nginx, browser, direct, grant
  beforeAll(async () => {
    const ports = [await getPort({ host: '127.0.0.1' }), await getPort({ host: '127.0.0.1' })]
    // The provider is at 127.0.0.1, so to a browser this is another site, as it is in use.
    direct = `http://localhost:${ports[0]}`
    nginx = await startNginx('/tools/revtap', `http://127.0.0.1:${ports[1]}`)
    provider = await startProvider([direct, nginx.url], accounts)
    revtap = new Installation(provider.env)
    ;[browser] = await Promise.all([startBrowser(), revtap.serve(`--port ${ports[0]}`)])
    const events = ['payments/api', 'secret'].flatMap((repo_key, at) => [
      commitEvent(at + 1, { repo_key }),
      refUpdateEvent(at + 1, { repo_key }),
    ])
    await revtap.api('/v1/events', events)
    await revtap.serve(`--roles api --port ${ports[1]}`, { REVTAP_PUBLIC_URL: nginx.url })
    await revtap.api('/v1/access/grants', { email: 'lead@example.com', role: 'admin' })
    grant = await revtap.api('/v1/access/grants', { group: 'payments', role: 'read', repos: 'payments/*' })
    await revtap.api('/v1/status/wait', {})
  })
  afterAll(() => Promise.all([browser.close(), revtap.stop(), nginx.stop(), provider.stop()]))

  async function signIn(url, view, account) {
    const user = new Visitor(await (await browser.newContext()).newPage(), url)
    await user.open(view)
    await user.page.getByRole('link', { name: 'Sign in with your company account' }).click()
    await user.page.getByLabel('Account').fill(account)
    await user.page.keyboard.press('Enter')
    return user
  }
  const ownMishaps = ({ mishaps }) => mishaps.filter((text) => !text.startsWith(provider.issuer))
  async function violations({ page }) {
    await page.evaluate(axe.source)
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ['violations'] }))
    return violations.filter(({ impact }) => ['serious', 'critical'].includes(impact)).map(({ id }) => id)
  }

  test('behind a prefix, a person lands on their link, is known in every tab, and makes and revokes a token', async () => {
    const user = await signIn(nginx.url, 'pushes?repo=payments%2Fapi', 'ann')
    const { page } = user
    await user.shows('refs/heads/main')
    expect(page.url()).toBe(`${nginx.url}/#/pushes?repo=payments%2Fapi`)
    expect(await page.evaluate(() => document.cookie)).not.toContain('revtap')
    expect(await page.context().cookies(`${nginx.url}/`)).toContainEqual(
      expect.objectContaining({ name: 'revtap_session', path: '/tools/revtap', secure: false }),
    )
    const tab = new Visitor(await page.context().newPage(), nginx.url)
    await tab.open('repositories')
    expect(await tab.text()).toContain('payments/api')
    expect(await tab.text()).not.toContain('secret')

    await page.getByRole('link', { name: 'Your tokens' }).click()
    await page.getByLabel('what it is for').fill('<b>notebook</b>')
    await page.keyboard.press('Enter')
    await user.shows(/<b>notebook<\/b>\t\w+\tread\tactive/)
    const env = Object.fromEntries(
      [...(await user.text('pre')).matchAll(/(\w+)=(.*)/g)].map((match) => match.slice(1)),
    )
    expect(await revtap.rows('repo list', env)).toMatchObject([{ repo: 'payments/api' }])
    expect(await violations(user)).toEqual([])
    await page.getByRole('button', { name: 'Revoke' }).click()
    await user.click('Yes: Revoke', 'button')
    await user.shows('revoked')
    await expect(revtap.api('/v1/repos', undefined, env.REVTAP_TOKEN)).rejects.toThrow('401')

    await page.getByRole('button', { name: 'Sign out' }).click()
    await user.shows('Sign in with your company account')
    expect(await violations(user)).toEqual([])
    await tab.shows('You were signed out')

    // A token's session is under the prefix too.
    await tab.signIn(revtap.read('admin.token'))
    await tab.shows('secret')
    expect((await page.context().cookies()).find(({ name }) => name === 'revtap_session').path).toBe(
      '/tools/revtap',
    )
    expect([...ownMishaps(user), ...tab.mishaps]).toEqual([])
    await page.context().close()
  })

  test('a long link is kept, and the page follows a grant as it goes and comes', async () => {
    const view = `repositories?since=${'0'.repeat(3000)}1y`
    const user = await signIn(direct, view, 'ann')
    await user.shows('payments/api')
    expect(user.page.url()).toBe(`${direct}/#/${view}`)
    await revtap.api(`/v1/access/grants/${grant.id}`, undefined, undefined, 'DELETE')
    await user.shows(/No access[^]*ask lead@example.com/)
    await revtap.api('/v1/access/grants', { domain: 'example.com', role: 'read', repos: 'secret' })
    await user.shows('secret')
    expect(await user.text()).not.toContain('payments')
    expect(ownMishaps(user)).toEqual([])
    await user.page.context().close()
  })

  test('someone with no grant reads whom to ask, and trying again leads to their link', async () => {
    accounts.bo.email = 'bo@example.org'
    const user = await signIn(nginx.url, 'repositories', 'bo')
    await user.shows(/ask lead@example.com[^]*knows you as bo@example.org/)
    expect(await violations(user)).toEqual([])
    await revtap.api('/v1/access/grants', { email: 'bo@example.org', role: 'read' })
    await user.page.getByRole('link', { name: 'Try again' }).click()
    await user.shows(/payments\/api[^]*secret/)
    expect(ownMishaps(user)).toEqual([])
  })

  test('an admin blocks a person from the page, and the audit record names the admin', async () => {
    await revtap.api('/v1/access/grants', { email: 'ann@example.com', role: 'read' })
    const [admin, ann] = await Promise.all([
      signIn(direct, 'access', 'lead'),
      signIn(direct, 'access', 'ann'),
    ])
    await ann.shows('This screen is for admins.')
    const row = admin.panel('People who have signed in').locator('tr', { hasText: 'ann@example.com' })
    await row.getByRole('button', { name: 'Block', exact: true }).click()
    await row.getByRole('button', { name: 'Yes: Block' }).click()
    await row.getByText('blocked').waitFor()
    await ann.shows(/You were signed out|No access/)
    await admin.click('Audit')
    await admin.shows(/lead@example.com\s+access block/)
    expect([...ownMishaps(admin), ...ownMishaps(ann)]).toEqual([])
  })
})
