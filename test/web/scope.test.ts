import { expect, test } from 'vitest'
import { describePage, shopAndBlog } from './site.ts'

describePage('the scope', shopAndBlog, () => {
  test('the logo and the search drop what applied to one repository', async ({ user, page }) => {
    await user.open('?repo=shop&rev=v1..v2&compare=v1&component=a%3Dapi&exclude-bots=true')
    await user.click('revtap')
    expect(page.url()).toBe(`${user.url}/#/?exclude-bots=true`)
  })
})
