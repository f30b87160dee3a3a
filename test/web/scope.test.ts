import { expect, onTestFinished, test } from 'vitest'
import { workRepo } from '../support/repo.ts'
import { eventually } from '../support/server.ts'
import { describePage, shopAndBlog } from './site.ts'
import { Visitor } from './visitor.ts'

const subjects = (page) => page.locator('td[data-column=subject]').allInnerTexts()
const listsOnly = (page, expected) => eventually(async () => expect(await subjects(page)).toEqual(expected))

describePage('the scope and the fields', shopAndBlog, () => {
  test('the logo and the search drop what applied to one repository', async ({ user, page }) => {
    await user.open('?repo=shop&rev=v1..v2&compare=v1&component=a%3Dapi&exclude-bots=true')
    await user.click('revtap')
    expect(user.place()).toBe('?exclude-bots=true')
    await user.open('?repo=shop&period=2021&compare=previous&depth=2&within=api')
    await page.getByRole('searchbox').fill('blog')
    await page.keyboard.press('Enter')
    await user.isAt('search?period=2021&name=blog')
    expect(await page.getByRole('searchbox').inputValue()).toBe('blog')
    await page.goBack()
    await eventually(async () => expect(await page.getByRole('searchbox').inputValue()).toBe(''))
  })

  test("another repository does not get the last one's range", async ({ user }) => {
    await user.open('commits?repo=shop&rev=v1..v2&within=api')
    await user.enterIn('repositories', 'blog')
    await user.isAt('commits?repo=blog')
  })

  test('after Back, the bar says what the data is of', async ({ user, page }) => {
    await user.open('commits?repo=shop')
    await user.field('period').selectOption('range')
    await user.enterIn('up to', 'v1')
    await user.field('components').selectOption('own')
    await listsOnly(page, ['use c++', 'start'])
    await page.reload()
    expect(await user.field('components').inputValue()).toBe('own')
    for (const place of ['commits?repo=shop&rev=v1', 'commits?repo=shop&form=range', 'commits?repo=shop']) {
      await page.goBack()
      await user.isAt(place)
    }
    await user.shows('5 rows')
    expect([await user.field('period').inputValue(), await user.field('components').inputValue()]).toEqual([
      '',
      '',
    ])
  })

  test('Back returns to the scroll position, and a link starts at the top', async ({ user, page }) => {
    const top = () => page.evaluate(() => Math.round(scrollY))
    await user.open('?repo=shop')
    const link = page.getByRole('link', { name: 'Ann Ray' }).last()
    await link.scrollIntoViewIfNeeded()
    const before = await top()
    expect(before).toBeGreaterThan(100)
    await link.click()
    await user.shows('Ann Ray', 'h1')
    await user.drawn()
    expect(await top()).toBe(0)
    await page.goBack()
    await eventually(async () => expect(await top()).toBe(before), 10_000)
  })

  test('a range of dates includes its last day, and calendar periods are offered', async ({ user, page }) => {
    await user.open('commits?repo=shop')
    await user.field('period').selectOption('dates')
    await user.enterIn('since', '2021-03-01')
    await user.enterIn('last day', '2021-03-31')
    await listsOnly(page, ['use c++'])
    expect(user.place()).toBe('commits?repo=shop&since=2021-03-01&until=2021-04-01')
    expect(await user.field('last day').inputValue()).toBe('2021-03-31')
    await user.enterIn('last day', '2021-Q2')
    await listsOnly(page, ['tidy', 'add the web', 'use c++'])
    expect(await user.field('last day').inputValue()).toBe('2021-06-30')

    const year = new Date().getUTCFullYear() - 1
    await user.field('period').selectOption({ label: `last year, ${year}` })
    await user.isAt(`commits?repo=shop&period=${year}`)
    await user.field('period').selectOption('calendar')
    await user.enterIn('year, quarter', '2021-Q2')
    await listsOnly(page, ['tidy', 'add the web'])
    await user.open('hotspots?repo=shop&period=2021-Q2&compare=previous')
    await user.shows('"Before" is 2021-01-01 to 2021-03-31')

    await user.open('audit')
    await user.shows('sign-in')
    await user.field('period').selectOption('dates')
    await user.enterIn('last day', '2021-03-31')
    await user.shows('Nothing matches “last day” 2021-03-31.')
  })

  test("times and periods are in the viewer's zone, which is named", async ({ revtap, browser, user }) => {
    const there = await Visitor.of(browser, user.url, { timezoneId: 'Asia/Kolkata' })
    onTestFinished(() => there.page.close())
    await there.enter(revtap.read('admin.token'))
    await there.open('commits?repo=shop&period=2021-04')
    expect(await there.text('header')).toMatch(/Times are in Asia\/(Kolkata|Calcutta)/)
    expect(await there.text()).toMatch(/2021-04-01 17:30[^]*add the web[^]*2021-04-01 01:30[^]*use c\+\+/)
    expect(await there.followCounts('activity?repo=shop&by=quarter&period=2021')).toBeGreaterThan(0)
    await there.open('hotspots?repo=shop&since=2021-04-01T12:00Z&until=2021-04-01T13:00Z&compare=previous')
    await there.shows('"Before" is 2021-04-01 16:30 to 2021-04-01 17:30')
    await there.open('commits?repo=shop&period=2021-03&tz=UTC')
    expect(await there.text('body')).toMatch(/Times are in UTC[^]*2021-03-31 20:00/)
    expect(there.mishaps).toEqual([])
  })

  test('a picker acts once, when the name is entered, and suggests what is typed', async ({ user, page }) => {
    await user.open('commits')
    const picker = user.field('repositories')
    const offered = () => picker.evaluate(({ list }) => [...list.options].map(({ value }) => value))
    await picker.pressSequentially('sh')
    await eventually(async () => expect(await offered()).toEqual(['shop']))
    expect(user.place()).toBe('commits')
    await page.keyboard.press('Enter')
    await user.shows('No repository is named “sh”')
    await user.click('shop')
    await user.shows('5 rows')

    await user.open('commits')
    await picker.pressSequentially('blog\n', { delay: 200 })
    await user.isAt('commits?repo=blog')
    await picker.pressSequentially('half')
    await page.goBack()
    await user.shows('7 rows')
    expect([user.place(), await picker.inputValue()]).toEqual(['commits', ''])
  })

  test('a field that is cleared stays, and a quick Tab loses nothing', async ({ user, page }) => {
    for (const [scope, label] of [
      ['rev=v1', 'up to'],
      ['since=2021-01-01', 'since'],
      ['period=2021', 'year, quarter'],
      ['component=a%3Dapi', 'own rules'],
    ]) {
      await user.open(`commits?repo=shop&${scope}`)
      await user.field(label).fill('')
      await page.keyboard.press('Tab')
      await eventually(async () => expect(user.place()).not.toContain(scope))
      expect(await user.field(label).isVisible(), label).toBe(true)
    }
    await user.open('commits?repo=shop&form=range')
    await user.field('after').pressSequentially('v1')
    await page.keyboard.press('Tab')
    await page.keyboard.type('v2\n')
    await user.isAt('commits?repo=shop&rev=v1..v2')
  })

  test('the SQL console keeps its result while the query is edited, and runs only when told', async ({
    user,
    page,
  }) => {
    let runs = 0
    await page.route('**/v1/sql', (route) => route.continue(void runs++))
    await user.open('sql?sql=SELECT+6*7')
    await user.click('Run', 'button')
    await user.shows('42')
    await user.field('query').press('End')
    await page.keyboard.type('0')
    await user.isAt('sql?sql=SELECT+6*70')
    await user.shows(/as it was last run[^]*42$/m)
    await page.keyboard.press('Backspace')
    await user.isAt('sql?sql=SELECT+6*7')
    expect(await user.text()).not.toContain('last run')
    expect(runs).toBe(1)
  })

  test('a button shows that it works and why it failed, and a double click counts once', async ({
    user,
    page,
  }) => {
    await user.open('commits?repo=shop&limit=9')
    const held = []
    await page.route('**/v1/queries/commits', (route) => void held.push(route))
    const button = page.getByRole('button', { name: 'as Parquet' })
    await button.dblclick({ force: true })
    await eventually(async () => expect(held).toHaveLength(1))
    expect(await button.getAttribute('aria-busy')).toBe('true')
    await held[0].abort()
    await user.shows('The server cannot be reached.')
    expect([held.length, await button.getAttribute('aria-busy')]).toEqual([1, null])
  })

  test('one cause gives one message, with advice that fits', async ({ user, page }) => {
    await user.open('?repo=shop&rev=v9')
    expect(await page.getByRole('alert').allInnerTexts()).toEqual([
      expect.stringMatching(/^There is no branch, tag or commit "v9" in shop\.\s*$/),
    ])
    await user.open('commits?grep=c%2B%2B')
    await user.shows('write c\\+\\+ to find this very text')
    await user.enterIn('message', 'c\\+\\+')
    await listsOnly(page, ['use c++'])
    await user.open('commits?author=ann')
    await user.shows('Write *ann* for all who have it as a part: Ann Lee, Ann Ray.')
    await user.open('commits?author=zed')
    await user.shows('Nobody here has that name or email.')
    await user.open('commits?author=Ann+Ray&repo=shop&period=2021')
    expect(await user.text()).not.toMatch(/Nobody|whole name/)
  })

  test('"Watch this" keeps the filters of its list, or says which it cannot', async ({
    revtap,
    user,
    page,
  }) => {
    await user.open('cross-component?repo=shop&within=api&since=2021-01-01&rev=v1..stable-1.x')
    await user.click('Watch this', 'button')
    await user.shows('cannot keep to range v1..stable-1.x')
    expect(await page.getByRole('link', { name: 'the pushes to stable-1.x' }).getAttribute('href')).toBe(
      '#/pushes?repo=shop&ref=stable-1.x',
    )
    await user.click('such commits on the default branch')
    await user.click('Watch this', 'button')
    await user.shows(/\(repositories shop; within api\) is posted.*leaves out “since”/)
    await user.field('name of the watch').fill('parts')
    await user.field('URL to post to').fill(`${user.url}/nowhere`)
    await page.getByRole('button', { name: 'Add the watch' }).dblclick({ force: true })
    await user.shows('whsec_', 'body')
    const { rows } = await revtap.api('/v1/watches')
    expect(rows.map(({ options }) => JSON.parse(options))).toEqual([{ repo: ['shop'], within: ['api'] }])
  })

  test('figures follow the data, and only those of the repository that changed', async ({
    revtap,
    user,
    page,
    blog,
  }) => {
    const asked = []
    const record = async (name, { path }) => {
      await revtap.run(['backfill', path, '--name', name])
      await revtap.settle()
    }
    await user.open('')
    await user.shows(/commits\s+7\s/)
    blog.commit({ 'posts/2': '1' })
    await record('blog', blog)
    await user.shows(/commits\s+8\s/)

    await user.open('hotspots?repo=shop&by=component')
    await page.route('**/v1/queries/*', (route) => route.continue(void asked.push(route.request().url())))
    const news = workRepo()
    news.commit({ 'a/1': '1' })
    await record('news', news)
    for (let reading = 0; reading < 2; reading++) await page.waitForResponse('**/v1/repos')
    expect(asked).toEqual([])
  })

  test('an outage gives one message, and every panel recovers by itself', async ({ user, page }) => {
    await user.open('questions')
    await page.route('**/v1/**', (route) => route.abort())
    await user.open('?repo=shop&period=2022')
    await user.shows('This is old')
    expect(await page.getByRole('alert').allInnerTexts()).toEqual([
      expect.stringContaining('cannot be reached'),
    ])
    await page.unrouteAll()
    await user.shows('fix the cart')
    await eventually(async () =>
      expect(await user.text()).not.toMatch(/cannot be reached|Not shown|This is old/),
    )
  })
})
