import { readFileSync } from 'node:fs'
import axe from 'axe-core'
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest'
import { questions } from '../../queries/catalog.ts'
import { readSettings } from '../../runtime/settings.ts'
import { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { browserNeeds, startBrowser } from '../support/browser.ts'
import { describeWith } from '../support/needs.ts'
import { requiredOptions } from '../support/questions.ts'
import { remoteAndWork, workRepo } from '../support/repo.ts'
import { eventually, startInstallation } from '../support/server.ts'
import { Visitor } from './visitor.ts'

describeWith(browserNeeds)('the page', () => {
  const html = '<img src=x onerror=alert(1)>'
  const { remote, work } = remoteAndWork('shop')
  const other = { GIT_AUTHOR_NAME: 'B "&amp;" C', GIT_AUTHOR_EMAIL: 'b@example.com' }
  let revtap, browser, user, page, screens
  beforeAll(async () => {
    ;[revtap, browser] = await Promise.all([startInstallation(), startBrowser()])
    user = await Visitor.of(browser, revtap.read('api.url'))
    page = user.page
  })
  afterEach(async () => {
    await page.unrouteAll({ behavior: 'ignoreErrors' })
    expect(user.mishaps.splice(0)).toEqual([])
  })
  afterAll(() => Promise.all([browser.close(), revtap.stop()]))

  const newToken = async (repos) => (await revtap.api('/v1/tokens', { role: 'read', repos })).token
  const click = (name, role = 'link') => page.getByRole(role, { name, exact: true }).first().click()
  const cellsOf = (title, column) => user.panel(title).locator(`td[data-column="${column}"]`).allInnerTexts()

  test('takes a token as it is pasted, says how to install the hook, and shows a push as it arrives', async () => {
    await page.goto(user.url)
    await user.signIn('wrong')
    await user.shows('unknown or was revoked')
    await user.signIn(`Bearer “${revtap.read('admin.token')}” `)
    await user.shows('revtap hook install')

    await revtap.run(['hook', 'install', remote.path])
    // Each week from 2020 on has a commit. The strongest pair is api and old, and old is gone in the end.
    const weekly = (week) => ({ GIT_COMMITTER_DATE: `${1_578_000_000 + week * 604_800} +0000` })
    for (let week = 0; week < 60; week++)
      work.commit({ 'api/1': `${week}`, 'old/1': `${week}` }, `week ${week}`, weekly(week))
    work.git('tag -a v1 -m first')
    work.commit({ 'old/1': null }, 'remove')
    work.commit({ 'api/1': 'a', 'web/1': '1' }, `=SUM(1) ${html}`)
    work.commit({ 'api/1': 'b', [`${html}/1`]: '2' }, 'second', other)
    work.git('mv web/1 web/2')
    work.commit({ 'api/1': 'c' }, 'third\n\nSHOP-1\nCo-authored-by: B <b@example.com>')
    work.commit({ README: '1' }, `Fixes: ${work.git('rev-parse HEAD')}`, other)
    work.git('tag v2')
    work.git('push -q origin main v1 v2', { env: { REMOTE_USER: html } })
    await user.shows(`refs/heads/main\tcreate\t${html}\t65`)
    await user.shows(/commits\s+65\s[^]*?pushes\s+1\s/)

    const fork = workRepo()
    fork.git(['pull', '-q', work.path, work.git('rev-parse HEAD~2')])
    fork.commit(Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`part${n}/file`, '1'])))
    fork.commit({ 'part299/file': '2', 'part150/file': '2' }, 'SHOP-1')
    fork.commit({ 'part1/file': '2' }, 'undated', { GIT_COMMITTER_DATE: '@99999999999 +0000' })
    await revtap.run(['backfill', fork.path, '--name', 'wide'])
    const teams = workRepo()
    teams.commit({ 'teams.csv': 'email,team\nb@example.com,core\n' })
    await revtap.run(['teams', 'save', `${teams.path}/teams.csv`])
    await revtap.settle()
    await user.shows(/repositories\s+2\s+commits\s+68\s/)

    const [push] = await revtap.column('SELECT push_id FROM ref_updates')
    screens = [
      ...['', 'team?name=core', 'person?name=b@example.com', 'search?name=api', 'questions', 'sql'],
      ...['?', 'component?name=api&', 'file?name=web/2&', 'release?name=v2&', 'hotspots?'].map(
        (view) => `${view}repo=shop`,
      ),
      ...[`push?id=${push}`, `commit?id=${work.git('rev-parse HEAD~1')}`],
    ]
  })

  test('an unknown repository is an error, and a link from 0.1.0 without one shows the fleet', async () => {
    await user.open('explorer?repo=nothing')
    expect(await user.text()).toMatch(/^Not found\s+No repository is named “nothing”/)
    await user.open('explorer')
    expect(await user.text('h1')).toContain('All repositories')
    await user.open('explorer?repo=shop&a=api&b=web')
    expect(await cellsOf('Latest commits that touch api and web', 'subject')).toEqual([
      'third',
      `=SUM(1) ${html}`,
    ])
  })

  test('the most frequent comes first, and what is gone at the end of the period is marked', async () => {
    await user.open('?repo=shop')
    expect(await cellsOf('Most often changed together', 'shared')).toEqual(['60', '2', '1'])
    expect((await cellsOf('Most often changed together', 'b'))[0]).toMatch(/^old\s*gone$/)
    expect(await cellsOf('Most changed files', 'commits')).toEqual(['63', '61', '2', '1', '1'])
    await user.shows('1 more is gone')
    await user.open('component?repo=shop&name=api')
    expect((await cellsOf('Changes together with', 'b'))[0]).toMatch(/^old\s*gone$/)
    expect(await page.locator('.figure:has-text("bus factor") a').innerText()).toBe('1')
    await user.open('release?repo=shop&name=v1')
    expect(await cellsOf('Most changed components', 'component')).toEqual(['api', 'old'])
    await user.open('?repo=shop&until=2020-06-01')
    expect(await cellsOf('Most often changed together', 'b')).toEqual(['old'])
  })

  test('a cut list says so and leads to all of it, and a chart is never cut', async () => {
    await user.open('?repo=shop')
    const cell = user.panel('two components share').locator('text', { hasText: /^60$/ }).first()
    await cell.click({ force: true })
    const list = user.panel('Latest commits that touch')
    await eventually(async () => expect(await list.innerText()).toContain('10 of 60'))
    await list.getByText('Show all').click()
    await user.shows('60 rows')
    expect(await page.locator('tbody tr').count()).toBe(60)

    await user.open('isolation?repo=shop&by=week&until=2022-01-01')
    await user.shows('50 of 60')
    expect(await page.locator('[role=img]').getAttribute('aria-label')).toContain('in 60 periods')

    await user.open('coupling?repo=wide&limit=0')
    await user.shows('44,853 rows')
    await page.locator('.scroll').evaluate((table) => table.scrollTo(0, table.scrollHeight))
    await page.locator('tr[aria-rowindex="44854"]').waitFor()
  })

  test('a heatmap shows the cells that it is scrolled to', async () => {
    await user.open('?repo=wide')
    const chart = user.panel('two components share').locator('svg')
    const cells = (count) => chart.locator('text', { hasText: new RegExp(`^${count}$`) })
    expect(await cells(60).count()).toBe(2)
    await chart.scrollIntoViewIfNeeded()
    const { x, y, width, height } = await chart.boundingBox()
    await page.mouse.click(x + 0.7 * width, y + height - 10)
    await page.mouse.click(x + width - 10, y + 0.9 * height)
    await eventually(
      async () => expect([await cells(60).count(), await cells(1).count()]).toEqual([0, 16 * 16]),
      5000,
    )
  })

  test("a release's chart ends at its last commit", async () => {
    await user.open('release?name=v1&repo=shop')
    expect(await page.locator('[role=img]').getAttribute('aria-label')).toContain('in 60 periods')
  })

  test('the people in no team, and undated commits, have links too', async () => {
    for (const [view, row, option] of [
      ['authors?by=team&repo=wide', 'no team', 'teamless'],
      ['isolation?by=year&repo=wide', /^1/, 'undated'],
    ]) {
      await user.open(view)
      const count = page.locator('tbody tr', { hasText: row }).locator('td[data-heading=commits] a')
      expect(await count.getAttribute('href')).toContain(`${option}=true`)
    }
    await page.locator('td[data-heading=commits] a[href*=undated]').click()
    await user.shows(/1 row[^]*\tundated\t/)
  })

  test('every count leads to exactly the rows that it counts', async () => {
    const more = [
      'authors?by=team',
      'coupling?repo=shop&in=web',
      'ownership?repo=shop',
      'isolation?repo=shop&by=quarter&period=2021&tz=Asia/Tokyo',
      'releases?repo=shop',
      'coupling?repo=shop&files=true',
      'coupling?across=ticket&min-shared=1&limit=1',
      'changed-files?repo=shop&rev=v1..v2&merges=true&limit=1',
      'fix-rate?repo=shop&window=1',
    ]
    for (const view of ['', 'person?name=b@example.com', '?repo=shop', 'release?name=v2&repo=shop', ...more])
      expect(await user.followCounts(view), view).toBeGreaterThan(0)
  })

  test("a push leads to its commits, a commit to its parent, and a tag's id to its commit", async () => {
    await user.open('pushes?repo=shop')
    await click('65')
    await user
      .panel('Commits that it brought')
      .getByRole('link', { name: work.git('rev-parse --short=8 HEAD~1') })
      .click()
    await user.shows('third', 'h1')
    await click(work.git('rev-parse --short=8 HEAD~2'))
    await user.shows('second', 'h1')
    await user.open(`commit?id=${work.git('rev-parse v1')}`)
    expect(await user.text('h1')).toContain('week 59')
  })

  test('the keyboard reaches the search, whose results lead to their screens, and the scope goes along', async () => {
    const found = {
      wid: 'wide',
      'WEB/2': 'web/2',
      'b@example': 'B "&amp;" C',
      [work.git('rev-parse --short HEAD~1')]: 'third',
    }
    for (const [text, name] of Object.entries({ ...found, [work.git('rev-parse HEAD:web/2')]: 'web/1' })) {
      await user.open('questions?depth=1')
      await page.getByRole('link', { name: 'Admin', exact: true }).focus()
      await page.keyboard.press('Tab')
      await page.keyboard.type(`${text}\n`)
      await user.shows(name)
    }
    await page.getByRole('link', { name: 'web/1' }).first().press('Enter')
    await user.shows('under all its names', 'h1')
    expect(page.url()).toContain('depth=1')
  })

  test('waiting for the hour is not lag, and what could not be refreshed is marked as old', async () => {
    await user.open('')
    await user.shows(/archive\s+healthy\s+(this hour's file is sealed at \d\d:00|every event is in)/)
    await page.route('**/v1/status', () => {})
    await user.shows(/This is old[^]*warehouse\s+unknown/)
  })

  test('the URL is the one state', async () => {
    await user.open('?repo=shop&a=api&b=web')
    await page.getByLabel('components', { exact: false }).first().selectOption('own')
    const rules = page.getByLabel('own rules, one')
    await rules.fill('front=web\nback=api')
    await rules.press('Control+Enter')
    await eventually(async () => expect(await cellsOf('Most often changed together', 'b')).toEqual(['front']))
    expect(page.url()).not.toMatch(/[?&]a=/)
    await page.goBack()
    await eventually(async () =>
      expect(await cellsOf('Most often changed together', 'shared')).toEqual(['60', '2', '1']),
    )
    expect(await rules.inputValue()).toBe('')

    await user.open('commits?repo=shop')
    await page.getByText('More filters').click()
    await page.getByLabel('max files').pressSequentially('1\n')
    await user.shows('2 rows')
    expect(await page.getByLabel('max files').isVisible()).toBe(true)

    await page.route('**/v1/queries/commits', (route) => route.abort(), { times: 1 })
    await click('Download all as CSV', 'button')
    await user.shows('The server cannot be reached.')
    await page.getByLabel('max files').fill('2')
    await page.keyboard.press('Enter')
    await eventually(async () => expect(await page.getByRole('alert').count()).toBe(0))
  })

  test('the SQL console follows the URL, keeps a draft, and stops a query on the server', async () => {
    const query = page.getByLabel('query')
    await user.open(
      `sql?sql=${encodeURIComponent("SELECT DISTINCT message AS the_message FROM commits WHERE message LIKE '=%'")}`,
    )
    await query.press('Control+Enter')
    await user.shows(`the_message\n=SUM(1) ${html}`)

    await query.fill('SELECT sum(sipHash64(number)) AS endless FROM numbers(1000000000000)')
    await click('Questions')
    await page.goBack()
    await click('Run', 'button')
    await user.shows('Running…')
    expect(await user.text()).not.toContain('SUM(1)')
    const warehouse = new Warehouse(readSettings(revtap.env))
    onTestFinished(() => warehouse.close())
    const running = () =>
      warehouse.select("SELECT 1 FROM system.processes WHERE query LIKE '%AS end' || 'less%'")
    await eventually(async () => expect(await running()).toHaveLength(1))
    await click('Stop', 'button')
    await eventually(async () => expect(await running()).toEqual([]), 10_000)
  })

  test("messages name the page's own fields, and an empty answer says why", async () => {
    await user.open('hotspots?depth=1&component=a%3Db')
    expect(await user.text('[role=alert]')).toMatch(/“depth”.*“own rules”/)
    await user.open('hotspots?since=1/2/2020')
    expect(await user.text('[role=alert]')).toContain('is ambiguous')
    await user.open('commits?repo=shop&rev=v2..v1')
    expect(await user.text()).toMatch(/Nothing matches “range” v2\.\.v1[^]*is reversed/)
  })

  test('a request that fails at load says why, and can be tried again', async () => {
    await page.route('**/v1/repos', (route) => route.fulfill({ status: 502, body: '<html>' }))
    await page.reload()
    await user.shows('a proxy in front of it answered 502')
    await page.unrouteAll()
    await click('Try again', 'button')
    await user.shows('Nothing matches')
  })

  test('every question has a view, and a CSV in which a formula is text', async () => {
    const [push] = await revtap.column('SELECT push_id FROM ref_updates')
    const [commit, blob] = work.lines('rev-parse HEAD HEAD:api/1')
    const given = requiredOptions({ file: 'api/1', commit, blob, push })
    for (const name of Object.keys(questions)) {
      const options = { ...given[name], ...(questions[name].options.repo && { repo: 'shop' }) }
      await user.open(`${name}?${new URLSearchParams({ ...options, repo: 'shop' })}`)
      expect(await user.text('h1')).toContain(given[name]?.name ?? name)
      const { rows } = await revtap.api(`/v1/queries/${name}`, options)
      expect((await page.locator('main tbody tr').count()) > 0, name).toBe(rows.length > 0)
      expect(await page.getByRole('alert').allInnerTexts(), name).toEqual([])
    }
    await user.open('cross-component?limit=1&repo=shop')
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByText('Download all').click(),
    ])
    const csv = readFileSync(await download.path(), 'utf8')
    expect([csv.trim().split('\n').length, csv]).toEqual([64, expect.stringContaining(`,'=SUM(1) ${html},`)])
  })

  test('an admin can watch what a screen shows', async () => {
    await user.open('force-pushes?repo=shop')
    await click('Watch this', 'button')
    await page.getByLabel('name of the watch').fill('rewrites')
    await page.getByLabel('URL to post to').fill(`${user.url}/nowhere`)
    await page.keyboard.press('Enter')
    await user.shows('The watch is added')
    expect(await revtap.rows('watch list')).toMatchObject([{ name: 'rewrites' }])
    await click('I have saved it', 'button') // Until then, the page asks before it is left.
  })

  test('each screen fits a phone, and axe-core finds nothing serious, light or dark', async () => {
    for (const [width, colorScheme] of [
      [390, 'dark'],
      [1440, 'light'],
    ]) {
      await page.setViewportSize({ width, height: 900 })
      await page.emulateMedia({ colorScheme })
      await page.evaluate(axe.source)
      for (const view of screens) {
        await user.open(view)
        const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ['violations'] }))
        const serious = violations.filter(({ impact }) => ['serious', 'critical'].includes(impact))
        expect
          .soft(
            serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
            view,
          )
          .toEqual([])
        const rightEdges = await page
          .locator('html, td.number')
          .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().left + one.scrollWidth))
        expect.soft(Math.max(...rightEdges), view).toBeLessThanOrEqual(width)
      }
      await user.open('hotspots?repo=shop')
      const bars = await page
        .locator('meter')
        .evaluateAll((all) => all.map((bar) => (bar.clientWidth * bar.value) / bar.max))
      expect(bars[0] / bars[2]).toBeCloseTo(63 / 2)
    }
  })

  test("a commit leads to its backport's release, and a pre-release has a screen too", async () => {
    const repo = workRepo()
    repo.commit({ 'api/1': '1' })
    repo.git('branch stable')
    repo.git('tag v1.0.0')
    const fix = repo.commit({ 'api/1': '2' })
    repo.git('tag v1.1.0-rc.1')
    repo.git('checkout -q stable')
    repo.git(`cherry-pick -x ${fix}`)
    repo.git('tag v1.0.1')
    await revtap.run(['backfill', repo.path, '--name', 'backported'])
    onTestFinished(() => revtap.api('/v1/repos/hide', { name: 'backported' }))
    await revtap.settle()
    await page.reload()
    await user.open(`commit?id=${fix}`)
    await user.panel('Copies of it').getByRole('link', { name: 'v1.0.1' }).click()
    await user.shows(/v1\.0\.1[^]*commits\s+1\s/)
    await user.open('release?repo=backported&name=v1.1.0-rc.1')
    await user.shows(/among all tags[^]*?\scommits\s+1\s+authors/i)
  })

  test('a limited token sees its own repositories alone, and a session leaves nothing behind', async () => {
    await user.open('?repo=wide')
    await click('Sign out', 'button')
    await user.shows('Sign in')
    await eventually(async () =>
      expect(`${page.url()} ${await page.title()} ${await user.text('body')}`).not.toContain('wide'),
    )
    await user.signIn(await newToken('none/*'))
    await user.shows('This token is limited to none/*')
    await click('Sign out', 'button')

    const token = await newToken('shop')
    await user.signIn(token)
    await user.shows('refs/heads/main')
    expect(await user.text('body')).not.toMatch(/SQL|Pipeline|Watch this|wide/)
    await user.open('?repo=wide')
    await user.shows('this token does not cover it')
    await user.open('search?name=part150')
    await user.shows('has this in its name')
    await revtap.run(['token', 'revoke', token])
    await user.shows(/Sign in\s+You were signed out.*revoked/)
    await page.setViewportSize({ width: 390, height: 800 })
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390)
  })
})
