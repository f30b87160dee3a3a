// Someone who uses the page in a headless browser.
import { expect } from 'vitest'
import { eventually } from '../support/server.ts'

export class Visitor {
  /** Script errors, dialogs, and requests to anywhere but the server. */
  mishaps = []

  constructor(
    readonly page,
    readonly url,
  ) {
    const note = (text) => this.mishaps.push(text)
    page.setDefaultTimeout(20_000)
    page.on('request', (request) => request.url().startsWith(url) || note(request.url()))
    page.on('pageerror', (error) => note(error.message))
    page.on('dialog', (dialog) => note(dialog.message()))
    page.on('console', (line) => /Content Security/.test(line.text()) && note(line.text()))
  }

  /** `options` are those of a browser's context, such as `timezoneId`. */
  static async of(browser, url, options = {}) {
    const page = await browser.newPage({
      viewport: { width: 1440, height: 1000 },
      timezoneId: 'UTC',
      ...options,
    })
    return new Visitor(page, url)
  }

  /** Opens the page, and signs in. */
  async enter(token) {
    await this.page.goto(`${this.url}/#/questions`)
    await this.signIn(token)
    await this.page.getByRole('search').waitFor()
    return this
  }

  click(name, role = 'link') {
    return this.page.getByRole(role, { name, exact: true }).first().click()
  }

  /** The field whose label starts with these words. */
  field(label) {
    const labels = this.page.locator('label', { hasText: new RegExp(`^${label}`) })
    return labels.locator('input, select, textarea').first()
  }

  async enterIn(label, text) {
    await this.field(label).fill(text)
    await this.field(label).press('Control+Enter')
  }

  /**
   * Has the page call `handler(url, init, fetch, given)` in place of `fetch`, until a call with no handler.
   * It is for requests with a body, which Firefox does not show to a route.
   */
  async intercept(handler = (url, init, fetch) => fetch(url, init), given = {}) {
    const script = `{
      const [real, given] = [(window.realFetch ??= window.fetch.bind(window)), ${JSON.stringify(given)}]
      void (window.fetch = async (url, init) => (${handler})(url, init, real, given))
    }`
    await this.page.addInitScript(script)
    await this.page.evaluate(script)
  }

  /** The URL after its "#/". */
  place() {
    return new URL(this.page.url()).hash.slice(2)
  }

  isAt(place) {
    return eventually(async () => expect(this.place()).toBe(place), 10_000)
  }

  /** The texts of one column in a panel. */
  cells(title, column) {
    return this.panel(title).locator(`td[data-heading="${column}"]`).allInnerTexts()
  }

  async signIn(token) {
    await this.page.getByLabel('Token').fill(token)
    await this.page.keyboard.press('Enter')
  }

  /** Returns once nothing has been loading for two frames. */
  drawn() {
    return this.page.waitForFunction(async () => {
      const isDrawn = async () => {
        await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))
        return document.querySelector('h1') && !document.querySelector('[aria-busy=true]')
      }
      while (!((await isDrawn()) && (await isDrawn())));
      return true
    })
  }

  async open(view) {
    await this.page.goto(`${this.url}/#/${view}`)
    await this.drawn()
  }

  text(where = 'main') {
    return this.page.locator(where).first().innerText()
  }

  shows(text, where = 'main') {
    return eventually(async () => expect(await this.text(where)).toMatch(text), 20_000)
  }

  panel(title) {
    return this.page.locator('section', { has: this.page.getByRole('heading', { name: title }) })
  }

  /** Follows each count on a screen, and expects as many rows. Gives the number of counts. */
  async followCounts(view) {
    await this.open(view)
    const links = await this.page
      .locator('td.number a, .figure strong a')
      .evaluateAll((all) => all.map((link) => [link.getAttribute('href'), link.textContent]))
    const counts = new Map(
      links.filter(([href, text]) => /^[\d,]{1,7}$/.test(text) && !href.startsWith('#/commit?')),
    )
    for (const [href, count] of counts) {
      await this.open(href.slice(2))
      const where = `${href} from ${view}`
      if (href.startsWith('#/push?'))
        expect(await this.text('.figure:has(span:text-is("commits brought")) strong'), where).toBe(count)
      else if (
        href.startsWith('#/repositories') ||
        (href.startsWith('#/ownership?') && href.includes(`limit=${count}&`))
      )
        expect(`${await this.page.locator('tbody tr').count()}`, where).toBe(count)
      else
        await eventually(
          async () =>
            expect(await this.text('.tally'), where).toMatch(
              new RegExp(`^(${count} rows?|\\d+ of ${count} )`),
            ),
          5000,
        )
    }
    return counts.size
  }
}
