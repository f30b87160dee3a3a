// An admin runs revtap from the page, beginning with a server that has nothing.
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import axe from 'axe-core'
import { Webhook } from 'standardwebhooks'
import { expect, onTestFinished, test } from 'vitest'
import { GitHub } from '../follow/forges/github.ts'
import { fileOf } from '../follow/support.ts'
import { scratchFolder } from '../support/folders.ts'
import { startReceiver } from '../support/receiver.ts'
import { remoteAndWork, workRepo } from '../support/repo.ts'
import { eventually, program } from '../support/server.ts'
import { describePage } from './site.ts'

/** Fills in a form by its labels, and sends it. */
async function submit(page, name, fields) {
  const form = page.getByRole('form', { name })
  for (const [label, value] of Object.entries(fields)) {
    const field = form.getByLabel(new RegExp(`^${label}`)).first()
    await (value.choice ? field.selectOption(value.choice) : field.fill(value))
  }
  await form.getByRole('button').last().click()
}

/** Clicks a button in the row that has this text. One that asks first is answered with yes. */
async function press(page, row, name, asks) {
  const within = page.locator('tbody tr', { hasText: row }).first()
  await within.getByRole('button', { name, exact: true }).click()
  if (!asks) return
  await within.getByText(asks).waitFor()
  await within.getByRole('button', { name: `Yes: ${name}` }).click()
}

async function takeSecret(page) {
  const text = await page.locator('.secret pre').innerText()
  await page.getByRole('button', { name: 'I have saved it' }).click()
  return text
}

/** The server gets the next such request, and its answer is lost. */
const loseAnswer = (user, path) =>
  user.intercept(
    async (url, init, fetch, given) => {
      const response = await fetch(url, init)
      if (given.isLost || url !== `v1/${given.path}` || init.method !== 'POST') return response
      given.isLost = true
      throw new TypeError('Failed to fetch')
    },
    { path },
  )

const audited = async (revtap, action) =>
  (await revtap.api('/v1/queries/audit', { action })).rows.map(({ action }) => action).reverse()

describePage(
  'the admin screens',
  async () => {},
  () => {
    test("a new server's page gives commands that work as they are shown", async ({ revtap, user, page }) => {
      const { remote, work } = remoteAndWork("ann's shop")
      work.commit({ 'api/1': '1', 'web/1': '1' })
      await user.open('')
      await user.click('Create a token for them', 'button')
      await page.getByLabel("a repository's folder").fill(work.path)
      await page.getByLabel('the folder that holds').fill(remote.path)
      const commands = await Promise.all(
        ['install the hook', 'one history'].map((title) => user.panel(title).locator('pre').innerText()),
      )
      // With another data folder, the commands have only what the page gave them.
      const script = [
        `revtap() { "${process.execPath}" "${program}" "$@"; }`,
        await takeSecret(page),
        ...commands,
      ]
      const env = {
        ...revtap.env,
        REVTAP_DATA_DIR: scratchFolder(),
        REVTAP_HOOK_DIR: `${revtap.dataDir}/hook`,
      }
      await promisify(execFile)('sh', ['-ec', script.join('\n')], { env })
      work.git('push -q origin main')
      await user.shows(/All repositories[^]*ann's shop.*\srefs\/heads\/main/)
    })

    test('a watch is added once though its answer is lost, and is tested and removed', async ({
      revtap,
      user,
      page,
    }) => {
      const receiver = await startReceiver()
      onTestFinished(receiver.stop)
      receiver.answer = () => [410, {}, 'no such channel']
      await user.open('watches')
      await loseAnswer(user, 'watches')
      await submit(page, 'a new watch', {
        name: 'admins',
        URL: `${receiver.url}/channel`,
        question: { choice: 'audit' },
        action: 'token *',
      })
      await user.shows('The server cannot be reached.')
      await user.click('Add the watch', 'button')
      await page.locator('.secret').waitFor()
      await user.click('Teams')
      const secret = await takeSecret(page)

      await revtap.api('/v1/tokens', { role: 'read' })
      await user.click('Watches')
      await user.shows(/admins\s+audit\s+action token \*[^]*paused until a test succeeds[^]*no such channel/)
      await press(page, 'admins', 'Test')
      await user.shows('410', 'td [role=alert]')
      receiver.answer = () => 200
      await press(page, 'admins', 'Test')
      await user.shows('The receiver took it.')
      await eventually(() => expect(receiver.rows('admins')).toMatchObject([{ action: 'token create' }]))
      const [{ raw, headers }] = receiver.taken('admins')
      expect(new Webhook(secret).verify(raw, headers).watch).toBe('admins')
      await press(page, 'admins', 'Remove', 'will be lost')
      await user.shows('There is no watch yet.')
      expect(await audited(revtap, ['watch *', 'POST *'])).toEqual([
        'watch add',
        'watch test',
        'watch remove',
      ])
    })

    test('a token is made once though its answer is lost, and is revoked only after a yes', async ({
      revtap,
      user,
      page,
    }) => {
      await user.open('server-tokens')
      await loseAnswer(user, 'tokens')
      await submit(page, 'a new token', { 'what it is for': 'dashboard', 'only these': 'wo*' })
      await user.shows('The server cannot be reached.')
      await user.click('Create the token', 'button')
      const token = /TOKEN=(.*)/.exec(await takeSecret(page))[1]
      expect((await revtap.api('/v1/tokens')).rows.filter(({ label }) => label === 'dashboard')).toHaveLength(
        1,
      )
      await press(page, 'dashboard', 'Revoke')
      expect((await revtap.api('/v1/repos', undefined, token)).rows).toMatchObject([{ repo: 'work' }])
      await user.click('Yes: Revoke', 'button')
      await user.shows(/dashboard\s+\w+\s+read\s+revoked/)
      await expect(revtap.api('/v1/repos', undefined, token)).rejects.toThrow('401')
    })

    test('grants and blocks are given and taken back', async ({ revtap, user, page }) => {
      await user.open('access')
      await user.shows('Company sign-in is off')
      await submit(page, 'a new grant', {
        to: { choice: 'domain' },
        domain: 'example.com',
        'only these': 'team/*',
      })
      await user.shows(/domain\s+example.com\s+read\s+team\/\*\s+active/)
      await page.getByLabel('email to block').fill('gone@example.com')
      await user.click('Block the email', 'button')
      await user.click('Yes: Block the email', 'button')
      await user.shows('Nobody is known by that email')
      await press(page, 'gone@example.com', 'Unblock')
      await press(page, 'team/*', 'Revoke', 'It ends at once')
      await user.shows(/There is no grant yet[^]*Nobody is blocked/)
      expect(await audited(revtap, 'access *')).toEqual([
        'access grant',
        'access block',
        'access unblock',
        'access revoke',
      ])
    })

    test('a file of teams is read as on the command line, and is saved once its changes are shown', async ({
      revtap,
      user,
      page,
    }) => {
      const file = fileOf(
        Buffer.from(
          '\ufeffTeam\tMember\r\n#pay\tZoë <zoe@example.com>\r\n\tx@example.com\r\nCore\tauthor@example.com\r\n',
          'utf16le',
        ),
      )
      const saved = async () => (await revtap.api('/v1/teams')).rows
      await user.open('teams')
      await page.getByLabel('a CSV file').setInputFiles(file)
      await user.shows(/It has 2 members of 2 teams[^]*line 3: left out, for lack of a team/)
      expect(await saved()).toEqual([])
      await user.click('Save the teams', 'button')
      await user.shows('Remove all teams')
      const fromPage = await saved()
      await revtap.run(['teams', 'save', file])
      expect(await saved()).toEqual(fromPage)

      await submit(page, 'a file of teams', { 'or pasted': 'a@example.com,One\na@example.com,Two' })
      await user.shows('a@example.com', '[role=alert]')
      await submit(page, 'a member', { email: 'ZOE@example.com', team: 'core' })
      await user.shows('2 members of 1 team')
      await press(page, 'author@example.com', 'Remove', 'in no team')
      await user.shows('1 member of 1 team')
      expect(await saved()).toEqual([{ team: 'Core', name: 'Zoë', email: 'ZOE@example.com' }])
    })

    test('rules are saved from a file, used, changed and removed', async ({ revtap, user, page }) => {
      const components = async () =>
        (await revtap.api('/v1/queries/components', { repo: 'work' })).rows.map(({ component }) => component)
      await user.open('rules')
      await page.getByLabel('from a file').setInputFiles(fileOf(Buffer.from('café=api', 'latin1')))
      await user.shows('it is not UTF-8 text')
      await page.getByLabel('from a file').setInputFiles(fileOf('\ufeffback=api\r\n#pay=src/pay\r\n'))
      await submit(page, 'a set of rules', { name: 'own' })
      await user.shows('"#pay=src/pay" is taken for a comment')
      await submit(page, 'a set of rules', { name: 'own', rules: 'other=web' })
      await user.shows('A set is named “own” already')
      await submit(page, 'a default', { repositories: 'work' })
      await user.shows('It is now the default of work.')
      expect(await components()).toEqual(['back'])
      await press(page, 'own', 'Change')
      await submit(page, 'a set of rules', { rules: 'front=web' })
      await user.shows('Saved.')
      expect(await components()).toEqual(['front'])
      await press(page, 'own', 'Remove', '1 repository will have the default rule')
      await user.shows('No set is saved')
      expect(await audited(revtap, 'rules *')).toEqual([
        'rules save',
        'rules use',
        'rules save',
        'rules remove',
      ])
    })

    test('an organisation is followed, changed and removed, and its token never comes back', async ({
      revtap,
      user,
      page,
    }) => {
      const forge = await new GitHub('acme').start()
      onTestFinished(() => forge.stop())
      for (const name of ['app', 'secret']) {
        const work = workRepo()
        work.commit({ file: name })
        forge.create(name)
        await forge.push(name, work, 'main')
      }
      await user.open('follows')
      const fields = { address: forge.url, kind: { choice: 'github' }, 'leave out repositories': 'secret' }
      await submit(page, 'a follow', { ...fields, "the forge's token": 'wrong' })
      await user.shows('401', '[role=alert]')
      await submit(page, 'a follow', { "the forge's token": forge.token })
      await user.shows(`${user.url}/webhooks/acme`)
      await press(page, 'acme', 'Check now')
      await user.shows('The round has ended.')
      await press(page, 'acme', 'Repositories')
      await user.shows(/acme\/app\s+Current[^]*acme\/secret\s+Left out: it is excluded/)

      await revtap.api('/v1/erasures', { kind: 'repo', name: 'acme/app', confirm: true })
      await eventually(async () => {
        await revtap.api('/v1/followed/acme/sync', {})
        expect(await user.text()).toMatch(/an erased repository\s+Left out/)
      })

      await press(page, 'acme', 'Change')
      await submit(page, 'a follow', { 'check every': '1h' })
      await user.shows('acme is saved')
      await revtap.put('/v1/followed/acme', { causes: false })
      const { rows } = await revtap.api('/v1/followed')
      expect(rows).toMatchObject([{ every: '1h', has_token: true, exclude_repos: ['secret'] }])
      expect(JSON.stringify([rows, await revtap.api('/v1/queries/audit', {})])).not.toContain(forge.token)
      await expect(revtap.api('/v1/followed', { url: forge.url })).rejects.toThrow(
        '409: it is followed already',
      )
      await expect(revtap.api('/v1/followed', { url: `file://${forge.find('app').path}` })).rejects.toThrow(
        'must start with https://',
      )

      await press(page, 'acme', 'Remove', 'mirrors will be deleted')
      await user.shows('This server follows nothing yet.')
      expect((await revtap.api('/v1/follows')).rows).toEqual([])
      await user.click('Audit')
      const { id } = await revtap.api('/v1/tokens/self')
      await user.shows(new RegExp(`${id}.*\\s+follow remove\\s+acme`))
    })

    test('each screen fits a phone, and axe-core finds nothing', async ({ user, page }) => {
      await page.setViewportSize({ width: 360, height: 800 })
      await page.evaluate(axe.source)
      for (const view of [
        'watches',
        'follows',
        'access',
        'server-tokens',
        'teams',
        'rules',
        'audit',
        'start',
      ]) {
        await user.open(view)
        const { violations } = await page.evaluate(() =>
          window.axe.run('main', { resultTypes: ['violations'] }),
        )
        expect
          .soft(
            violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
            view,
          )
          .toEqual([])
        expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), view).toBe(360)
      }
    })
  },
)
