// What each screen says about its subject, on a history in which names are easy to mistake for each other.
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { workRepo } from '../support/repo.ts'
import { cy, storeMall } from './mall.ts'
import { describePage } from './site.ts'

const long = 'packages/a-folder-with-a-long-name'

/** Cy alone works on `lab`: on each of 70 days from 1 April 2021, and on one day after a gap. */
async function storeLab(revtap) {
  const lab = workRepo()
  const day = (number) => cy(new Date(Date.UTC(2021, 3, 1 + number)).toISOString().slice(0, 10))
  const parts = ['parser', 'printer'].map((name) => [`${long}/${name}/package.json`, '{}'])
  const many = Array.from({ length: 3 }, (_, number) => [`core/part${number}.js`, '0'])
  const others = ['parser', 'printer'].map((name) => [`${long}/${name}/a.js`, name])
  lab.commit(Object.fromEntries([['core/package.json', '{}'], ...parts, ...many, ...others]), 'start', day(0))
  for (const number of [...Array.from({ length: 69 }, (_, at) => at + 1), 80])
    lab.commit({ 'core/part0.js': `${number}` }, `day ${number}`, day(number))
  await revtap.run(['backfill', lab.path, '--name', 'lab'])
}

async function fill(revtap) {
  const { work } = await storeMall(revtap)
  await storeLab(revtap)
  const commit = work.git('rev-parse main')
  await revtap.run(['deployed', '--repo', 'mall', '--commit', commit])
  return { work }
}

/** The figure under a label, without the line on its change. */
const figure = async (page, label) =>
  (await page.locator(`.figure:has(> span:text-is("${label}")) strong`).first().innerText()).split('\n')[0]
const figures = (page, ...labels) => Promise.all(labels.map((label) => figure(page, label)))
const cells = (user, title, column) => user.panel(title).locator(`td[data-column=${column}]`).allInnerTexts()
const gone = (name) => expect.stringMatching(new RegExp(`^${name}\\s*gone$`))

async function follow(user, title, name) {
  await user.panel(title).getByRole('link', { name, exact: true }).first().click()
  await user.drawn()
}

describePage('the screens', fill, () => {
  test('the fleet and a repository open with findings, which lead to their evidence', async ({
    user,
    page,
  }) => {
    for (const view of ['', '?repo=lab']) {
      await user.open(view)
      expect(await user.text('h2')).toBe('Findings of 2021-Q2, the last quarter with commits')
      expect(await user.text('.findings li')).toMatch(
        /^knowledge risk[^]*Cy Diaz made 71 of the 71 commits to core/,
      )
      await follow(user, 'Findings', 'See the evidence')
      expect(await user.text('h1')).toMatch(/^ownership/)
      expect(await page.locator('tbody tr').allInnerTexts()).toEqual([
        expect.stringMatching(/core\s+71\s+Cy Diaz/),
      ])
    }
  })

  test("the report is that of the bar's scope", async ({ user, page }) => {
    await user.open('?repo=lab&period=2021-Q2')
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      user.click('Download the report', 'button'),
    ])
    expect(download.suggestedFilename()).toMatch(/2021-Q2\.html$/)
    const report = readFileSync(await download.path(), 'utf8')
    expect(report).toContain('made 71 of the 71 commits')
    expect(report).not.toMatch(/\bmall\b/)
  })

  test('the fleet lists every repository and team, and shows delivery and who knows what', async ({
    user,
    page,
  }) => {
    await user.open('')
    expect(await cells(user, /^Repositories$/, 'repo')).toEqual(['lab', 'mall', 'notes'])
    expect(await cells(user, 'Teams', 'team')).toEqual(['no team', 'front', 'back'])
    // `notes` has reported no deployment, so its one release stands in.
    expect(await figure(page, 'deployments or releases')).toBe('2')
    expect((await cells(user, 'Who knows what', 'component')).slice(0, 2)).toEqual(['core', 'api'])

    await user.open('?repo=mall')
    expect(await figures(page, 'deployments', 'deployments that failed')).toEqual(['1', '0.0%'])
    expect(await cells(user, 'Who knows what', 'component')).toEqual(['api', 'web', gone('old')])
    expect(await figure(page, 'median time from commit to deployment')).toMatch(/^[\d,]+ days$/)
    await user.open('?repo=mall&rev=v1.0.0..v1.1.0&compare=previous')
    expect(await user.text('h2')).toContain('2021-Q1')
    expect(await user.panel('Delivery').innerText()).toContain('does not go by “range”')
  })

  test('a component names its successor and its trend, and says if it is gone', async ({ user, page }) => {
    await user.open('component?repo=mall&name=api&period=2021-03')
    expect(await user.text('.figure')).toMatch(/^commits\s+2\s+\+1 commit$/)
    await user.open('component?repo=mall&name=api')
    expect(await figures(page, 'owner', 'successor')).toEqual(['Bo Berg', 'Ann Lee'])
    expect(await user.text('.figure:has-text("in the last year")')).toContain('as before')
    expect(await user.text('h1')).not.toContain('gone')
    await user.open('component?repo=mall&name=old')
    expect(await user.text('h1')).toMatch(/^old\s*gone/)
    await user.open('ownership?repo=mall&by=author&in=old')
    expect(await page.locator('td[data-column=component]').first().innerText()).toEqual(gone('old'))
  })

  test("a component's own parts have its own figures, at every level", async ({ user, page, work }) => {
    await user.open('?repo=mall')
    for (const name of ['web', 'web/forms']) {
      await page.locator(`.map a[title^="${name}:"]`).click()
      await user.click('Its own parts')
      await user.shows('split into its parts', 'h1')
      await user.drawn()
      expect(await figure(page, 'commits')).toBe(work.git(`rev-list --count main -- ${name}`))
      expect(await page.getByRole('alert').count()).toBe(0)
    }
    expect(await page.locator('.map b').allTextContents()).toEqual(['date', 'text'])
  })

  test('a file shows its earlier names, what changes with it, and who should review it', async ({ user }) => {
    await user.open('file?name=api/first.js')
    expect(await user.text('h1')).toMatch(/^api\/second\.js file, under all its names, in mall/)
    expect(await cells(user, 'Earlier names', 'path')).toEqual(['api/first.js'])
    expect((await cells(user, 'What changes with it', 'path'))[0]).toBe('web/[id].js')
    expect(await cells(user, 'Who should review it', 'author')).toEqual(['Bo Berg', 'Ann Lee'])
    await user.open('file?repo=mall&name=old/a.js')
    expect(await user.text('h1')).toMatch(/^old\/a\.js\s*gone/)
  })

  test('a screen is busy while only its heading waits for an answer', async ({ user, page }) => {
    let answer
    const held = new Promise((resolve) => (answer = resolve))
    await page.route('**/v1/queries/file', (route) => held.then(() => route.continue()))
    await user.open('questions')
    await page.reload()
    await page.goto(`${user.url}/#/file?repo=mall&name=old/a.js`)
    await page.getByRole('heading', { name: 'old/a.js' }).waitFor()
    await expect.poll(() => page.locator('main [aria-busy=true]').count(), { timeout: 20_000 }).toBe(0)
    expect(await page.locator('main').getAttribute('aria-busy')).toBe('true')
    answer()
    await user.drawn()
    expect(await user.text('h1')).toMatch(/^old\/a\.js\s*gone/)
  })

  test('a name with brackets is one file, on its screen and behind its counts', async ({ user, page }) => {
    await user.open('?repo=mall')
    await follow(user, 'Most changed files', 'web/[id].js')
    expect(await figure(page, 'commits')).toBe('2')
    expect(await cells(user, 'Latest commits', 'subject')).toHaveLength(2)
    for (const view of ['file?repo=mall&name=web/[id].js', 'hotspots?repo=mall&in=web&limit=2'])
      expect(await user.followCounts(view)).toBeGreaterThan(2)
  })

  test('each of two people who share an email opens as themselves, with their team and their risk', async ({
    user,
    page,
  }) => {
    for (const [name, team, commits, atRisk] of [
      ['Ann Lee', 'front', '5', ['web']],
      ['Bo Berg', 'back', '4', ['api']],
    ]) {
      await user.open('?repo=mall')
      await follow(user, 'People', name)
      expect(await user.text('h1')).toContain(name)
      expect(await figures(page, 'team', 'commits')).toEqual([team, commits])
      expect(await cells(user, 'At risk without them', 'component')).toEqual(atRisk)
    }
    await user.open('person?name=root@localhost')
    expect(await cells(user, '2 people go by this', 'author')).toEqual(['Ann Lee', 'Bo Berg'])
  })

  test('a person or a file outside the scope is named, and leads to its commits', async ({ user, page }) => {
    for (const [view, heading, commits] of [
      ['person?repo=mall&name=cy@example.com', /^Cy Diaz/, '3'],
      ['person?repo=mall&period=2020&name=Bo Berg <root@localhost>', /^Bo Berg/, '5'],
      ['file?repo=mall&name=web/draft.js', /^web\/draft\.js\s*only on a branch/, '1'],
      ['file?repo=mall&period=2020&name=web/i.js', /^web\/i\.js/, '3'],
    ]) {
      await user.open(view)
      await user.shows(heading, 'h1')
      expect(`${(await cells(user, 'on any branch', 'commit')).length}`, view).toBe(commits)
      await user.click('Count all time and every branch')
      await user.drawn()
      expect(await figure(page, 'commits'), view).toBe(commits)
    }
  })

  test("a team shows where its work meets other teams'", async ({ user }) => {
    await user.open('team?name=front')
    const row = await user.panel('meets other').locator('tbody tr', { hasText: 'web' }).first().innerText()
    expect(row.trim().split(/\s+/)).toEqual(['mall', 'api', 'back', 'web', 'front', '2'])
  })

  test('a release has its own figures, and its files as it shipped them', async ({ user, page, work }) => {
    await user.open('release?repo=mall&name=v1.1.0')
    expect(await figures(page, 'release before', 'commits')).toEqual(['v1.0.0', '4'])
    expect(await user.text()).toContain('touch a component (3 of 4)')
    expect((await cells(user, 'Files changed since v1.0.0', 'path')).sort()).toEqual(
      work.lines('diff --name-only v1.0.0 v1.1.0'),
    )
    expect(await cells(user, 'Most changed components', 'component')).toEqual(['web', 'api', 'old'])
    expect(await cells(user, 'People', 'commits')).toEqual(['2', '1'])
    expect(await user.panel('People').innerText()).toContain('1 commit by bots')
  })

  test('a tag that two repositories have is a choice between them', async ({ user, page }) => {
    for (const [at, repo, commits] of [
      [0, 'mall', '3'],
      [1, 'notes', '1'],
    ]) {
      await user.open('release?name=v1.0.0')
      await user.panel('2 repositories have one').getByRole('link', { name: 'v1.0.0' }).nth(at).click()
      await user.shows(`in ${repo}`, 'h1')
      await user.drawn()
      expect(await figure(page, 'commits')).toBe(commits)
    }
  })

  test("the latest pushes count a push's commits once, and a rewind lists what it dropped", async ({
    user,
    page,
    work,
  }) => {
    await user.open('?repo=mall')
    const counts = await cells(user, 'Latest pushes', 'commits')
    expect(counts.filter(Boolean)).toEqual(['0', '2', '12'])
    expect(counts).toHaveLength(8)
    await user.panel('Latest pushes').locator('td[data-column=push_id] a').first().click()
    await user.shows('Commits that it dropped')
    expect(await figures(page, 'commits brought', 'commits dropped')).toEqual(['0', '2'])
    expect(await cells(user, 'Commits that it dropped', 'commit')).toEqual(
      work.lines('log -2 --format=%h --abbrev=8 draft'),
    )
  })

  test('a commit has its id to copy, and its deployment', async ({ user, page, work }) => {
    const [id, deployed] = work.lines('rev-parse main~1 main')
    await user.open(`commit?id=${id.slice(0, 7)}`)
    await user.click('Copy', 'button')
    expect(await page.evaluate(() => getSelection().toString().trim())).toBe(id)
    expect(await cells(user, 'Deployments', 'environment')).toEqual(['production'])
    expect(await cells(user, 'Deployments', 'commit')).toEqual([deployed.slice(0, 8)])
    await user.open(`commit?id=${work.git('rev-parse stable')}`)
    expect(await user.panel('Deployments').innerText()).toContain('No deployment')
  })

  test('past 60 periods, a point with no neighbour is still drawn', async ({ user }) => {
    await user.open('?repo=lab&period=2021-Q2')
    const chart = user.panel('the share that touch several').locator('[role=img]')
    expect(await chart.getAttribute('aria-label')).toContain('in 71 periods')
    const widths = await chart
      .locator('path[d*="A1 1"]')
      .evaluateAll((dots) => dots.map((dot) => dot.getBoundingClientRect().width))
    expect(widths.filter((width) => width > 0)).toHaveLength(1)
  })

  test('the map keeps the end of a long name', async ({ user, page }) => {
    await user.open('?repo=lab')
    for (const name of ['parser', 'printer']) {
      const tile = page.locator(`.map a[title^="${long}/${name}:"]`)
      const end = tile.locator('b')
      expect(await end.innerText()).toBe(name)
      expect(await end.evaluate((text) => text.scrollWidth - text.clientWidth)).toBe(0)
      const [outer, inner] = [await tile.boundingBox(), await end.boundingBox()]
      expect(inner.y + inner.height).toBeLessThanOrEqual(outer.y + outer.height)
    }
  })

  test('a large fleet has its costly panels for the busiest repositories, and leads to them for all', async ({
    user,
    page,
    revtap,
  }) => {
    const small = workRepo()
    small.commit({ 'api/1.js': '1' })
    await Promise.all(
      [1, 2, 3, 4, 5, 6, 7, 8].map((at) => revtap.run(['backfill', small.path, '--name', `small${at}`])),
    )
    await revtap.settle()
    const known = async () => {
      await page.goto('about:blank')
      await user.open('')
      return user.panel('Who knows what').getByRole('link', { name: 'All options' }).getAttribute('href')
    }
    expect(await known()).not.toContain('repo=')

    await user.intercept(async (url, init, fetch) => {
      const response = await fetch(url, init)
      if (url !== 'v1/queries/activity' || JSON.parse(init.body).by[0] !== 'total') return response
      const json = await response.json()
      json.rows[0].commits = 10_000_000
      return Response.json(json)
    })
    expect((await known()).match(/repo=/g)).toHaveLength(10)
    expect(await user.text('.busiest')).toMatch(/10 busiest repositories only\. For all 11,/)
    await user.click('who knows what')
    await user.shows('small8')
  })
})
