// Tables: their order, their width, their words and their keys.
import { expect, test } from 'vitest'
import { commitEvent, change, oid, refUpdateEvent } from '../support/events.ts'
import { eventually } from '../support/server.ts'
import { describePage } from './site.ts'

const long = 'a_name_that_is_long_and_has_no_place_at_which_to_break'

/** 300 files have three commits by one author. `quiet/shared` is far down by commits, and has the most authors. */
async function fill(revtap) {
  const many = Array.from({ length: 300 }, (_, n) => `${long}${n % 3}/file${n}`)
  const history = [
    ['Ann Lee', 2020, many],
    ['Ann Lee', 2021, many],
    ['Ann Lee', 2021, many],
    ['Bo Ray', 2021, ['quiet/shared']],
    ['Cy Fox', 2021, ['quiet/shared']],
  ]
  const commits = history.map(([name, year, paths], at) =>
    commitEvent(at, {
      ...{ author_name: name, author_email: `${name.slice(0, 2)}@example.com` },
      committer_time: Date.UTC(year, 5, at + 1),
      parents: at > 0 ? [oid(at - 1)] : [],
      changes: paths.map((path) => change(path, { new_blob: oid(at + path), status: at % 3 ? 'M' : 'A' })),
    }),
  )
  await revtap.api('/v1/events', [...commits, refUpdateEvent(4)])
}

const column = (within, name) => within.locator(`td[data-column=${name}]`).allInnerTexts()
const heading = (within, name) => within.locator('th').getByRole('button', { name, exact: true })
const focused = (page) =>
  page.evaluate(() => [
    document.activeElement.closest('tr')?.dataset.index,
    document.activeElement.textContent,
  ])

describePage('tables', fill, () => {
  test('a cut list is sorted among all its rows, and the order is in the URL', async ({ user, page }) => {
    for (const [view, length] of [
      ['hotspots?repo=shop', 50],
      ['?repo=shop', 10],
    ]) {
      await user.open(view)
      const list = length === 50 ? page.locator('main') : user.panel('Most changed files')
      const given = await column(list, 'path')
      expect(given).not.toContain('quiet/shared')
      await heading(list, 'authors').click()
      for (const step of [() => {}, () => page.reload()]) {
        await step()
        await eventually(async () => expect((await column(list, 'path'))[0]).toBe('quiet/shared'), 10_000)
        expect(await column(list, 'path')).toHaveLength(length)
        expect(await list.locator('th[aria-sort=descending]').innerText()).toBe('authors')
      }
      await heading(list, 'authors').click()
      await list.locator('th[aria-sort=ascending]').waitFor()
      await heading(list, 'authors').click()
      await eventually(async () => expect(await column(list, 'path')).toEqual(given), 5000)
      expect(page.url()).not.toContain('sort')
    }
  })

  test('a list that is sliced on the page is sorted whole too, and "Show all" keeps the order', async ({
    user,
    page,
  }) => {
    await user.open('?repo=shop&sort=hotspots:-authors')
    await user.panel('Most changed files').getByText('Show all').click()
    await user.shows('301 rows')
    await eventually(async () => expect((await column(page, 'path'))[0]).toBe('quiet/shared'), 5000)
  })

  test('a cut list whose other rows cannot be had says that it is not sorted', async ({ user, page }) => {
    await user.intercept((url, init, fetch) =>
      init.body?.includes('"format":"count"') ? Response.json({ count: 100_001 }) : fetch(url, init),
    )
    await user.open('hotspots?repo=shop&limit=7&sort=hotspots:-authors&since=2000-01-01')
    await user.shows('These rows are not sorted. The page sorts up to 100,000 rows.')
    expect(await page.locator('th[aria-sort]').count()).toBe(0)
  })

  test('Tab passes a table in a few keys, and the arrows reach each row', async ({ user, page }) => {
    await user.open('hotspots?repo=shop&limit=0')
    await page.locator('.scroll').focus()
    const rows = new Set()
    for (let row = '0'; row !== undefined; rows.add(row)) {
      await page.keyboard.press('Tab')
      ;[row] = await focused(page)
    }
    expect([...rows]).toEqual(['0', undefined])

    await page.locator('td[data-column=path] a').first().focus()
    await page.keyboard.press('End')
    await eventually(async () => expect(await focused(page)).toEqual(['300', 'quiet/shared']), 5000)
    await page.keyboard.press('Home')
    await eventually(async () => expect((await focused(page))[0]).toBe('0'), 5000)
    await page.keyboard.press('ArrowUp')
    await page.keyboard.press('Enter')
    await eventually(async () => expect(page.url()).toContain('sort=hotspots%3Apath'), 5000)
  })

  test('Download and Watch come before the rows', async ({ user }) => {
    await user.open('commits?repo=shop')
    expect(await user.text()).toMatch(/Download all[^]*Watch this[^]*commit 4/)
  })

  test('a change has its sign and unit, and headings are plain words', async ({ user, page }) => {
    await user.open('coupling?repo=shop&period=2021&compare=previous')
    expect((await column(page, 'shared'))[0]).toMatch(/^2\s+\+1 commit\s+from 1$/)
    const headings = await page.locator('th').allInnerTexts()
    expect(headings).toEqual(expect.arrayContaining(['first component', 'commits in common', 'overlap']))
    expect(headings.join()).not.toMatch(/before|change|degree/)
    await user.open('isolation?repo=shop&period=2021&compare=previous')
    expect(await column(page, 'share')).toEqual([
      expect.stringMatching(/^50.0%\s+−50.0 points\s+from 100.0%$/),
    ])
  })

  test('a path wraps after a slash, and on a phone never within a name', async ({ user, page }) => {
    await user.open('?repo=shop')
    await page.setViewportSize({ width: 360, height: 900 })
    const table = user.panel('Most changed files').locator('.scroll')
    await eventually(async () => expect(await table.getAttribute('data-fit')).toBe('cards'), 5000)
    expect(await table.locator('td[data-column=path] a').first().innerHTML()).toContain('/<wbr>file')
  })

  test('no table is cut, at any width', async ({ user, page }) => {
    const compared = 'repo=shop&period=2021&compare=previous'
    for (const view of [
      'commits?repo=shop',
      `coupling?${compared}`,
      `ownership?${compared}`,
      `?${compared}`,
    ]) {
      await user.open(view)
      for (const width of [1280, 800, 360]) {
        await page.setViewportSize({ width, height: 900 })
        const cut = () =>
          page
            .locator('html, .scroll')
            .evaluateAll((all) => all.map((box) => box.scrollWidth - box.clientWidth))
        await eventually(
          async () => expect(new Set(await cut()), `${view} at ${width}`).toEqual(new Set([0])),
          5000,
        )
      }
    }
  })
})
