// The page, in headless Chromium.
import { readFileSync } from 'node:fs'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { questions } from '../../queries/catalog.ts'
import { chromiumPath, startBrowser } from '../support/browser.ts'
import { describeWith } from '../support/needs.ts'
import { requiredOptions } from '../support/questions.ts'
import { remoteAndWork, workRepo } from '../support/repo.ts'
import { eventually, startInstallation } from '../support/server.ts'

describeWith({ Chromium: chromiumPath }, '`apt install chromium`')('the page', () => {
  const html = '<img src=x onerror=alert(1)>'
  const { remote, work } = remoteAndWork('shop')
  const mishaps = []
  let revtap, browser, page, url
  beforeAll(async () => {
    ;[revtap, browser] = await Promise.all([startInstallation(), startBrowser()])
    url = revtap.read('api.url')
    page = await browser.newPage({ viewport: { width: 1360, height: 1000 } })
    page.on('request', (request) => request.url().startsWith(url) || mishaps.push(request.url()))
    page.on('pageerror', (error) => mishaps.push(error.message))
    page.on('dialog', (dialog) => mishaps.push(dialog.message()))
    page.on('console', (line) => /Content Security/.test(line.text()) && mishaps.push(line.text()))
  })
  afterAll(() => Promise.all([browser.close(), revtap.stop()]))

  const shows = (text, where = 'main') =>
    eventually(async () => expect(await page.locator(where).innerText()).toContain(text), 20_000)
  async function signIn(token) {
    await page.getByLabel('Token').fill(token)
    await page.keyboard.press('Enter')
  }

  test('signs in by token, says how to install the hook, and shows a push as it arrives', async () => {
    await page.goto(url)
    await signIn('wrong')
    await shows('unknown or was revoked', 'form')
    await signIn(revtap.read('admin.token'))
    await shows('revtap hook install')

    await revtap.run(['hook', 'install', remote.path])
    work.commit({ 'api/1': '1', 'web/1': '1' }, `=SUM(1) ${html}`)
    work.commit({ 'api/1': '2', [`${html}/1`]: '2' }, 'second', {
      GIT_AUTHOR_NAME: '"&amp;',
      GIT_AUTHOR_EMAIL: 'b@example.com',
    })
    work.commit({ 'api/1': '3', 'web/1': '3' }, 'third')
    work.git('push -q origin main', { env: { REMOTE_USER: html } })
    await shows(`refs/heads/main\tcreate\t${html}`)
    await shows('warehouse healthy')
    await revtap.settle()
  })

  test('a cell of the heatmap lists its commits, and a commit shows its files by component', async () => {
    await page.getByRole('link', { name: 'Explorer' }).click()
    // A third of api's commits touch the folder with the odd name.
    // It is drawn again as answers come in.
    await page.waitForFunction(
      () => document.querySelector('[role=img]') && !document.querySelector('[aria-busy=true]'),
    )
    const cell = await eventually(async () => {
      const { x, y } = await page.locator('[role=img] text', { hasText: /^33$/ }).boundingBox()
      return { x, y }
    })
    await page.mouse.click(cell.x + 3, cell.y + 3)
    await shows(`Latest commits that touch api and ${html}`)
    await page.reload()
    const commits = page.locator('td.commit a')
    await eventually(async () =>
      expect(await commits.allInnerTexts()).toEqual([work.git('rev-parse --short=8 HEAD~1')]),
    )
    await commits.press('Enter')
    await eventually(async () =>
      expect(await page.locator('.files h2').allInnerTexts()).toEqual([html, 'api']),
    )
    expect(page.url()).not.toContain('rvt_')
  })

  test('rules apply as they are typed, and the keyboard reaches each pair', async () => {
    await page.goto(`${url}/#/explorer`)
    await page.getByLabel('your own components').fill('front=web')
    await page.getByLabel('your own components').pressSequentially('\nback=api')
    await page.getByRole('link', { name: 'back + front' }).waitFor()
    await page.keyboard.press('Tab')
    await page.keyboard.press('Enter')
    await shows('Latest commits that touch back and front')
    await page.getByLabel('since').fill('1/2/2020')
    await shows('is ambiguous')
  })

  test('every question has a view, and a CSV in which a formula is text', async () => {
    work.commit({ README: '1' }, `Fixes: ${work.git('rev-parse HEAD')}`)
    work.git('tag v1')
    work.git('push -q origin main v1')
    await revtap.settle()
    const [push] = await revtap.column('SELECT push_id FROM ref_updates')
    const [commit, blob] = work.lines('rev-parse HEAD HEAD:api/1')
    const given = requiredOptions({ commit, blob, push })
    for (const name of Object.keys(questions)) {
      await page.goto(`${url}/#/${name}?${new URLSearchParams(given[name])}`)
      await shows(name, 'h1')
      await shows(name === 'force-pushes' ? 'No rows' : 'Download all as CSV')
      expect(await page.locator('main tbody tr').count(), name).toBeGreaterThan(
        name === 'force-pushes' ? -1 : 0,
      )
    }
    await page.goto(`${url}/#/cross-component?limit=1`)
    await shows('third')
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByText('Download all').click(),
    ])
    const csv = readFileSync(await download.path(), 'utf8')
    expect([csv.trim().split('\n').length, csv]).toEqual([4, expect.stringContaining(`,'=SUM(1) ${html},`)])
  })

  test('with 300 components it labels the most active, and scrolls to the rest', async () => {
    const wide = workRepo()
    wide.commit(Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`part${n}/file`, '1'])))
    wide.commit({ 'part299/file': '2', 'part150/file': '2' })
    await revtap.run(['backfill', wide.path, '--name', 'wide'])
    await revtap.settle()
    await page.goto(`${url}/#/explorer?repo=wide`)
    await page.getByRole('link', { name: 'part150 + part299' }).waitFor()
    await eventually(async () => {
      const labels = await page.locator('[role=img] text', { hasText: /^part/ }).allTextContents()
      expect([labels.length, labels[0]]).toEqual([50, 'part150'])
    })
  })

  test('only an admin has the SQL console, and a revoked token is signed out', async () => {
    await page.getByRole('link', { name: 'SQL' }).click()
    await page.getByLabel('query').fill("SELECT message FROM commits WHERE message LIKE '=%'")
    await page.keyboard.press('Control+Enter')
    await shows(`=SUM(1) ${html}`)

    const token = (await revtap.run('token create --role read --repos shop')).stdout.trim()
    await page.getByText('Sign out').click()
    await signIn(token)
    await page.getByRole('link', { name: 'Overview' }).click()
    await page.getByLabel('repository').selectOption('shop')
    await shows('refs/heads/main')
    await eventually(async () =>
      expect(await page.locator('body').innerText()).not.toMatch(/SQL|Pipeline|wide/),
    )
    await revtap.run(['token', 'revoke', token])
    await shows('Sign in', 'body')
  })

  test('nothing ran as HTML, failed, or went to another host', () => expect(mishaps).toEqual([]))
})
