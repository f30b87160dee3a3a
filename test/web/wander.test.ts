// Wanders through the page by links, Back and the bar. WANDER_SEED and WANDER_STEPS choose another walk.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { eventually } from '../support/server.ts'
import { describePage, shopAndBlog } from './site.ts'
import { Visitor } from './visitor.ts'

const seed = Number(process.env.WANDER_SEED ?? 35)
const steps = Number(process.env.WANDER_STEPS ?? 30)

const choose = (label, value) => (user) => user.field(label).selectOption(value)
const fill = (form, texts) => async (user) => {
  await user.field('period').selectOption(form)
  for (const [label, text] of Object.entries(texts)) await user.enterIn(label, text)
}
const ownRules = async (user) => {
  await user.field('components').selectOption('own')
  await user.enterIn('own rules', 'back=api\nfront=web\nwords=posts')
}

/** What can be done in the bar. A screen that names a thing may lack it in another repository, or by another rule. */
function barMoves(params) {
  const namesThing = ['name', 'id', 'in', 'between', 'release', 'a', 'path', 'team'].some((key) =>
    params.has(key),
  )
  const isOfShop = params.getAll('repo').join() === 'shop'
  return Object.entries({
    'all time': choose('period', ''),
    'the last 3 years': choose('period', 'since=3y'),
    'between releases, left empty': choose('period', 'range'),
    'a quarter': fill('calendar', { year: '2021-Q2' }),
    'two dates': fill('dates', { since: '2021-02-01', 'last day': '2021-06-30' }),
    ...(isOfShop && !params.has('release') && { 'a range': fill('range', { 'up to': 'v2', after: 'v1' }) }),
    ...((params.has('period') || params.has('since')) && {
      'a comparison': (user) => user.field('compare with the period').click(),
    }),
    ...(!namesThing && {
      shop: (user) => user.enterIn('repositories', 'shop'),
      blog: (user) => user.enterIn('repositories', 'blog'),
      'all repositories': (user) => user.enterIn('repositories', ''),
      'depth 2': choose('components', 'depth=2'),
      'own rules': ownRules,
      'own rules, left empty': choose('components', 'own'),
    }),
  })
}

/** The scope that a reader would take from the bar, in the URL's terms. */
async function scopeInBar({ page }) {
  const fields = await page
    .locator('.scope label')
    .evaluateAll((labels) =>
      labels.map((label) => [
        label.textContent,
        [...label.querySelectorAll('input, select, textarea')].map((field) =>
          field.type === 'checkbox' ? (field.checked ? 'previous' : '') : field.value,
        ),
      ]),
    )
  const all = (label) => fields.find(([text]) => text.startsWith(label))?.[1] ?? []
  const [after, upTo, lastDay] = ['after', 'up to', 'last day'].map((label) => all(label)[0] ?? '')
  const scope = [
    ...all('repositories').map((name) => ['repo', name]),
    ...[all('period')[0], all('components')[0]].map((choice) => choice.split('=')),
    ...Object.entries({ since: 'since', period: 'year', compare: 'compare', 'rules-file': 'own rules' }).map(
      ([key, label]) => [key, all(label)[0]],
    ),
    ['until', lastDay && new Date(Date.parse(lastDay) + 86_400_000).toISOString().slice(0, 10)],
    ['rev', after ? `${after}..${upTo}` : upTo],
  ]
  return scope.filter(([, value]) => value).sort()
}

const barKeys = ['repo', 'since', 'until', 'period', 'rev', 'compare', 'depth', 'rules', 'rules-file']
const paramsOf = (user) => new URLSearchParams(user.place().split('?')[1])

/** The pipeline's counts move by themselves, and so do the instants that a notice counts back from now. */
const textOf = ({ page }) =>
  page.evaluate(() => {
    document.activeElement.blur()
    const pipeline = [...document.querySelectorAll('h2')].find(
      ({ textContent }) => textContent === 'Pipeline',
    )
    let text = document.body.innerText.replace(pipeline?.closest('section').innerText ?? '', '')
    for (const { innerText } of document.querySelectorAll('.notice'))
      text = text.replace(innerText, () => innerText.replace(/\d\d:\d\d/g, ''))
    return text
  })

describePage('wandering', shopAndBlog, () => {
  test(
    'the bar equals the URL, no panel fails, and a reload shows the same',
    { timeout: steps * 10_000 },
    async (site) => {
      const { user, page, revtap, browser } = site
      // A reload would clear the very state that may be wrong, so another visitor does it.
      const other = await Visitor.of(browser, user.url)
      await other.enter(revtap.read('admin.token'))
      const walk = []
      await user.open('?repo=shop')
      const start = await page.evaluate(() => history.length)
      let depth = 0

      async function move(kind, number) {
        if (kind === 'back' && depth > 0) {
          depth--
          await page.goBack()
          return 'Back'
        }
        const [from, moves] = [user.place(), barMoves(paramsOf(user))]
        const links = page.locator('main a[href^="#/"]:visible, nav a:not([href*=sql], :text-is("Admin"))')
        const link = links.nth(number % (await links.count()))
        const [name, act] =
          kind === 'bar'
            ? moves[number % moves.length]
            : [await link.getAttribute('href'), () => link.press('Enter')]
        await act(user)
        await user.drawn()
        if (user.place() !== from) depth = (await page.evaluate(() => history.length)) - start
        return name
      }

      const dice = fc.tuple(fc.constantFrom('link', 'link', 'link', 'bar', 'bar', 'back'), fc.nat())
      for (const [kind, number] of fc.sample(dice, { seed, numRuns: steps, unbiased: true })) {
        walk.push(await move(kind, number))
        await user.drawn()
        const where = `seed ${seed}, at ${user.place()}, after:\n${walk.slice(-6).join('\n')}\n`
        const inUrl = [...paramsOf(user)].filter(([key]) => barKeys.includes(key)).sort()
        expect(await scopeInBar(user), where).toEqual(inUrl)
        expect.soft(await page.getByRole('alert').allInnerTexts(), where).toEqual([])
        await other.page.goto('about:blank')
        await other.open(user.place())
        await eventually(async () => expect(await textOf(user), where).toBe(await textOf(other)), 5000)
      }
      expect(new Set(walk).size).toBeGreaterThan(Math.min(steps / 3, 10))
    },
  )
})
