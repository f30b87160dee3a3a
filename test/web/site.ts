// One server and one browser for a file of tests, with an admin signed in.
import { afterAll, afterEach, beforeAll, beforeEach, expect } from 'vitest'
import { browserNeeds, startBrowser } from '../support/browser.ts'
import { describeWith } from '../support/needs.ts'
import { workRepo } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'
import { Visitor } from './visitor.ts'

/**
 * `fill(revtap)` records what the tests look at, and may return more for them. Each test gets that with `revtap`,
 * `browser`, `user` and `page` as its argument, and fails on any error in the page's script.
 */
export function describePage(name, fill, tests) {
  describeWith(browserNeeds)(name, () => {
    let site
    beforeAll(async () => {
      const [revtap, browser] = await Promise.all([startInstallation(), startBrowser()])
      site = { revtap, browser }
      const [filled, user] = await Promise.all([fill(revtap), Visitor.of(browser, revtap.read('api.url'))])
      await revtap.settle()
      await user.enter(revtap.read('admin.token'))
      site = { ...site, ...filled, user, page: user.page }
    })
    beforeEach((context) => void Object.assign(context, site))
    afterEach(async () => {
      await site.page.unrouteAll({ behavior: 'ignoreErrors' })
      await site.user.intercept()
      expect(site.user.mishaps.splice(0)).toEqual([])
    })
    afterAll(() => Promise.all([site.browser.close(), site.revtap.stop()]))
    tests()
  })
}

/** Two small repositories. `shop` has the releases v1 and v2, a rename, a component that is gone, and three authors. */
export async function shopAndBlog(revtap) {
  const by = (name, email, date) => ({
    GIT_AUTHOR_NAME: name,
    GIT_AUTHOR_EMAIL: email,
    GIT_AUTHOR_DATE: date,
    GIT_COMMITTER_DATE: date,
  })
  const ann = (date) => by('Ann Lee', 'ann@example.com', date)
  const bo = (date) => by('Bo Öberg', 'bo@example.com', date)
  const [shop, blog] = [workRepo(), workRepo()]
  shop.commit({ 'api/cart/1': '1', 'api/pay/1': '1', 'old/1': '1' }, 'start', ann('2021-01-10T12:00:00Z'))
  shop.commit({ 'api/cart/1': '2', 'old/1': '2' }, 'use c++', bo('2021-03-31T20:00:00Z'))
  shop.git('tag v1')
  shop.commit({ 'api/pay/1': '2', 'web/1': 'page' }, 'add the web', ann('2021-04-01T12:00:00Z'))
  shop.commit({ 'old/1': null, 'web/1': null, 'web/2': 'page' }, 'tidy', bo('2021-06-30T12:00:00Z'))
  shop.git('tag v2')
  const ray = by('Ann Ray', 'ray@example.com', '2022-02-01T12:00:00Z')
  shop.commit({ 'api/cart/1': '3', 'web/2': 'pages' }, 'fix the cart', ray)
  blog.commit({ 'posts/1': '1', 'theme/1': '1' }, 'start the blog', ann('2021-02-01T12:00:00Z'))
  blog.commit({ 'posts/1': '2' }, 'post', bo('2022-03-01T12:00:00Z'))
  await Promise.all(
    Object.entries({ shop, blog }).map(([name, { path }]) => revtap.run(['backfill', path, '--name', name])),
  )
  return { shop, blog }
}
