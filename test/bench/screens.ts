// Times each screen of the page, from opening its address in a fresh tab until all its data is drawn.
import { lastFullQuarter } from '../../queries/time.ts'
import { startBrowser } from '../support/browser.ts'
import { Visitor } from '../web/visitor.ts'
import { medians, report, seconds } from './measure.ts'

/** `bound` is the most seconds that a screen should take. */
export async function measureScreens(revtap, repo, bound) {
  const first = async (question, options) =>
    (await revtap.api(`/v1/queries/${question}`, { repo, limit: 1, ...options })).rows[0] ?? {}
  const { path, component } = await first('hotspots')
  const { push_id, new_rev } = await first('pushes')
  // Findings are of the last full quarter, which costs nothing in a history that ended before it.
  const { committer_time } = await first('commits')
  const { name: period } = lastFullQuarter(new Date(committer_time))
  const views = {
    fleet: '',
    'fleet, in a busy quarter': `?period=${period}`,
    repository: `?repo=${repo}`,
    'repository, in a busy quarter': `?repo=${repo}&period=${period}`,
    'component, in every repository': `component?name=${component}`,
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
      const verdict = `${time <= bound ? 'within' : 'OVER'} its bound of ${bound} s`
      report(`the screen of the ${name}`, time, 's', empty, `the sign-in form; ${verdict}`)
    }

    async function load(view) {
      await user.page.goto('about:blank')
      return seconds(() => user.open(view))
    }
  } finally {
    await browser.close()
  }
}
