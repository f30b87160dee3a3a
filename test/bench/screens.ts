// Times each screen of the page, from opening its address in a fresh tab until all its data is drawn.
import { startBrowser } from '../support/browser.ts'
import { Visitor } from '../web/visitor.ts'
import { medians, report, seconds } from './measure.ts'

export async function measureScreens(revtap, repo) {
  const first = async (question, options) =>
    (await revtap.api(`/v1/queries/${question}`, { repo, limit: 1, ...options })).rows[0] ?? {}
  const { path, component } = await first('hotspots')
  const { push_id, new_rev } = await first('pushes')
  const views = {
    fleet: '',
    repository: `?repo=${repo}`,
    component: `component?repo=${repo}&name=${component}`,
    file: `file?repo=${repo}&name=${path}`,
    person: `person?name=${(await first('authors')).author_email}`,
    team: `team?name=${(await revtap.api('/v1/search', { kind: 'team' })).rows[0].name}`,
    release: `release?repo=${repo}&name=${(await first('releases')).release}`,
    push: `push?id=${push_id}`,
    commit: `commit?id=${new_rev}`,
  }
  const browser = await startBrowser()
  try {
    const user = await Visitor.of(browser, revtap.read('api.url'))
    user.page.setDefaultTimeout(120_000)
    await user.open('')
    const { empty } = await medians({ empty: () => load('') })
    await user.signIn(revtap.read('admin.token'))
    await user.page.getByText('Sign out').waitFor()
    for (const [name, view] of Object.entries(views)) {
      const { time } = await medians({ time: () => load(view) })
      const failures = await user.page.getByRole('alert').allInnerTexts()
      if (failures.length > 0) throw new Error(`the screen of the ${name} says: ${failures.join(' ')}`)
      report(`the screen of the ${name}`, time, 's', empty, 'the sign-in form')
    }

    async function load(view) {
      await user.page.goto('about:blank')
      return seconds(() => user.open(view))
    }
  } finally {
    await browser.close()
  }
}
