// The search finds what people paste, and nothing that they may not see.
import { expect, test } from 'vitest'
import { change, commitEvent, oid, refStateEvent, refUpdateEvent } from '../support/events.ts'
import { eventually } from '../support/server.ts'
import { describePage } from './site.ts'
import { Visitor } from './visitor.ts'

const [first, second, third, secret] = ['abcd1', 'abcd2', 'beef3', 'abcd4'].map((start) =>
  start.padEnd(40, '7'),
)
const by = (author_name, author_email) => ({ author_name, author_email })
const renamed = (from, to) => [
  change(from, { status: 'D', old_mode: 100644, new_mode: 0, old_blob: oid(from), new_blob: '0'.repeat(40) }),
  change(to, { new_blob: oid(from), renamed_from: from }),
]
const push = refUpdateEvent('shop', { new_rev: third, pusher: 'deploy-bot' })
const secretPush = refUpdateEvent('vault', { repo_key: 'vault', new_rev: secret, pusher: 'deploy-key' })

async function fill(revtap) {
  await revtap.api('/v1/events', [
    commitEvent(1, {
      id: first,
      ...by('Zoë Løvgren', 'zoe@example.com'),
      changes: [change('src/basket.ts')],
    }),
    commitEvent(2, {
      id: second,
      parents: [first],
      ...by('Ann Lee', 'root@localhost'),
      changes: renamed('src/basket.ts', 'src/cart.ts'),
    }),
    commitEvent(3, {
      id: third,
      parents: [second],
      ...by('Bo Ray', 'root@localhost'),
      changes: [change('web/café.ts')],
    }),
    commitEvent(5, { parents: [third], ...by('Zoë Løvgren', 'zoe@example.com') }),
    push,
    refStateEvent({
      stamp: 1,
      refs: ['heads/main', 'tags/3.1.4', 'tags/3.1.40', 'tags/13.1.4'].map((ref) => ({
        ref: `refs/${ref}`,
        rev: third,
        commit: third,
      })),
    }),
    commitEvent(4, {
      id: secret,
      repo_key: 'vault',
      ...by('Zoë Unseen', 'unseen@example.com'),
      changes: [change('keys/basket.pem')],
    }),
    secretPush,
  ])
  const members = [
    { team: 'Équipe Shop', email: 'zoe@example.com' },
    { team: 'Équipe Vault', email: 'unseen@example.com' },
  ]
  await revtap.put('/v1/teams', { members })
  return { limited: (await revtap.api('/v1/tokens', { role: 'read', repos: 'shop' })).token }
}

const finder = (revtap, token) => async (text, kind) =>
  (await revtap.api('/v1/search', { text, kind }, token)).rows.map(({ name }) => name)

describePage('the search', fill, () => {
  test('finds what people paste', async ({ revtap, limited }) => {
    const zoe = 'Zoë Løvgren <zoe@example.com>'
    for (const [text, kind, names] of [
      ['src/basket.ts', 'file', ['src/cart.ts']],
      ['/home/ann/shop/src/cart.ts:12:4', 'file', ['src/cart.ts']],
      ['cafe', 'file', ['web/café.ts']],
      ['git@example.com:acme/shop.git', 'repo', ['shop']],
      ['zoe lovgren', 'person', [zoe]],
      ['Løvgren, Zoë', 'person', [zoe]],
      ['Z. L. <ZOE@example.com>', 'person', [zoe]],
      ['Bo Ray <root@localhost>', 'person', ['Bo Ray <root@localhost>', 'Ann Lee <root@localhost>']],
      ['l', 'person', [zoe, 'Ann Lee <root@localhost>', 'Bo Ray <root@localhost>']],
      ['DEPLOY', 'pusher', ['deploy-bot']],
      ['v3.1.4', 'release', ['3.1.4', '3.1.40']],
      ['equipe', 'team', ['Équipe Shop']],
      ['abcd', 'commit', [first, second]],
      [push.push_id.slice(-8), 'push', [push.push_id]],
      [push.push_id, 'push', [push.push_id]],
    ])
      expect.soft(await finder(revtap, limited)(text, kind), text).toEqual(names)
  })

  test('each result leads to its own screen', async ({ user, page }) => {
    for (const [text, link, shown] of [
      ['basket.ts', 'src/cart.ts', /^src\/cart\.ts/],
      ['ray bo', 'Bo Ray', /^Bo Ray/],
      ['deploy-bot', 'deploy-bot', /refs\/heads\/main\s+create\s+deploy-bot/],
      [push.push_id.slice(-8), 'refs/heads/main', /deploy-bot/],
      ['abcd', 'commit 2', /^commit 2/],
    ]) {
      await user.open(`search?${new URLSearchParams({ name: text })}`)
      if (text === 'basket.ts') expect(await user.text()).toContain('once src/basket.ts')
      await page.locator('main').getByRole('link', { name: link }).first().click()
      await user.shows(shown)
      expect(await page.getByRole('alert').count()).toBe(0)
    }
  })

  test('a limited token finds its team on the page', async ({ browser, user, limited }) => {
    const reader = await (await Visitor.of(browser, user.url)).enter(limited)
    await reader.open('search?name=equipe')
    expect(await reader.text()).not.toContain('Vault')
    await reader.click('Équipe Shop')
    await reader.shows('Zoë Løvgren')
    await reader.page.close()
  })

  test('a lookup that fails is an error, and one that finds nothing says what was tried', async ({
    user,
    page,
  }) => {
    const unknown = 'f'.repeat(40)
    for (const path of ['search', 'queries/blob']) {
      await page.route(`**/v1/${path}`, (route) =>
        route.fulfill({ status: 500, json: { error: 'the warehouse is down' } }),
      )
      await user.open(`search?name=${unknown}`)
      await page.reload()
      await user.shows('The warehouse is down')
      expect(await user.text()).not.toMatch(/no commit/i)
      await page.unrouteAll()
    }
    await page.reload()
    await user.shows('No commit has this id, and no file has had this content.')
    await user.open(`search?name=${oid('web/café.ts')}`)
    await user.shows('web/café.ts')
  })

  test('finds nothing past a token, a hidden repository or an erasure', async ({ revtap, limited }) => {
    const texts = ['vault', 'unseen', 'basket.pem', 'keys', 'deploy-key', secret, secretPush.push_id]
    const found = (token) =>
      Promise.all(texts.map(async (text) => (await finder(revtap, token)(text)).length > 0))
    expect(await found()).not.toContain(false)
    expect(await found(limited)).not.toContain(true)
    await revtap.api('/v1/repos/hide', { name: 'vault' })
    await revtap.put('/v1/teams', { members: [] })
    expect(await found()).not.toContain(true)

    for (const text of ['src/basket', 'deploy-bot'])
      await revtap.api('/v1/erasures', { kind: 'text', text, confirm: true })
    await eventually(async () => {
      for (const text of ['basket', 'deploy-bot']) expect(await finder(revtap)(text)).toEqual([])
    })
    expect(JSON.stringify(await revtap.api('/v1/search', { text: push.push_id }))).not.toContain('deploy-bot')
  })
})
