// A small history, and for each option of the catalog an example that changes a question's answer about it.
import { ruleOptions } from '../../queries/options.ts'
import { deploymentEvent } from '../support/deployments.ts'
import { refUpdateEvent } from '../support/events.ts'
import { requiredOptions, saveTeams } from '../support/questions.ts'
import { remoteAndWork } from '../support/repo.ts'
import { signHead } from '../support/signing.ts'

/** Pushes `market` and its fork `copy` through the hook, saves teams, and returns the ids that the examples need. */
export async function storeHistory(revtap) {
  const [{ remote, work }, fork] = [remoteAndWork('market'), remoteAndWork('copy').remote]
  await revtap.run(['hook', 'install', remote.path, fork.path])
  const push = (user, ...what) => work.git(['push', '-q', ...what], { env: { REMOTE_USER: user } })
  const ids = []
  const onDay = (day) => ({ GIT_COMMITTER_DATE: new Date(Date.UTC(2024, 0, day)).toISOString() })
  /** Each commit after the first mends the one before it, so every filter on commits also filters the fixes. */
  function commit(person, paths, { note = '', more = {}, env = onDay(ids.length + 1) } = {}) {
    const files = Object.fromEntries(paths.split(' ').map((path) => [path, `${path} ${ids.length}`]))
    const message = `Change ${ids.length}\n\n${ids.length > 0 ? `Fixes: ${ids.at(-1)}\n` : ''}${note}`
    const author = { GIT_AUTHOR_NAME: person, GIT_AUTHOR_EMAIL: `${person}@example.com` }
    ids.push(work.commit({ ...files, ...more }, message, { ...author, ...env }))
    if ([2, 3].includes(ids.length)) ids[ids.length - 1] = signHead(work)
  }

  const web = 'web/forms/a.ts web/views/a.ts'
  commit('ann', `cart/first.ts pay/a.ts gone/a.ts ${web} web/index.ts`, { more: { 'pay/key': 'key' } })
  commit('bo', 'pay/a.ts gone/a.ts')
  commit('ann', `cart/first.ts pay/a.ts gone/a.ts ${web}`, { note: 'Co-authored-by: Amp <amp@ampcode.com>' })
  work.git('tag v1')
  work.git('mv cart/first.ts cart/a.ts')
  commit('cy', 'pay/a.ts gone/a.ts', { note: 'Co-authored-by: ann <ann@example.com>' })
  work.git('tag nightly')
  commit('ci-bot', 'cart/a.ts pay/a.ts gone/a.ts')
  for (const path of ['pay/a.ts', 'pay/b.ts web/a.test.ts', 'pay/a.ts', 'pay/a.ts']) commit('bo', path)
  work.git('checkout -q -b topic')
  commit('ann', `cart/a.ts ${web}`)
  commit('ann', 'cart/a.ts pay/a.ts')
  work.git('checkout -q main')
  work.git('merge -q --no-ff -m Merge topic', { env: onDay(ids.length + 1) })
  commit('cy', 'cart/a.ts pay/a.ts', { more: { 'gone/a.ts': null } })
  work.git('tag v2')
  commit('cy', 'cart/a.ts pay/a.ts', { env: { GIT_COMMITTER_DATE: '@99999999999 +0000' } })
  commit('ann', 'cart/a.ts pay/a.ts', { note: 'See SHOP-1 and bug 7.' })
  commit('bo', 'pay/b.ts', { note: 'See SHOP-2.' })
  push('ann', '--tags', 'origin', 'main', 'topic')

  work.git('checkout -q -b draft')
  commit('bo', 'cart/a.ts pay/a.ts')
  push('bo', 'origin', 'draft', 'draft:spare')
  push('bo', 'origin', ':spare')
  push('ci-bot', 'origin', ':topic')
  work.git('checkout -q -B draft main~2')
  commit('cy', 'cart/a.ts pay/a.ts', { note: 'See SHOP-1, SHOP-2 and bug 7.' })
  push('cy', '--tags', fork.path, 'draft:main', 'draft:spare')
  push('cy', fork.path, ':spare')

  // Plain git does not tell a push from a merge, so one push comes as a forge's would.
  await revtap.api(
    '/v1/events',
    refUpdateEvent(1, { repo_key: 'market', source: 'forge', via: 'push', ref: 'refs/notes/x' }),
  )
  await revtap.api('/v1/events', deploymentEvent('market', 'v2', '2024-01-20', { environment: 'staging' }))
  await saveTeams(revtap, ['Front', 'ann@example.com'], ['Back', 'bo@example.com'])
  await revtap.put('/v1/rules/halves', { rules: 'web={cart,pay}\nrest=**' })
  await revtap.settle()
  const { rows } = await revtap.api('/v1/queries/pushes', { repo: 'market', pusher: ['ann', 'bo', 'ci-bot'] })
  const [push_id, otherPush] = ['ann', 'bo'].map(
    (name) => rows.findLast((row) => row.pusher === name).push_id,
  )
  const [blob, otherBlob] = ['pay/key', 'pay/b.ts'].map((path) => work.git(`rev-parse main:${path}`))
  return { work, commits: ids, push: push_id, otherPush, lastPushed: rows[0].time, blob, otherBlob }
}

/**
 * `always` has the options that a question is asked with in any case. An example has its option's value, and any
 * others that it needs. It is compared with the same question without that option or, if the example has `otherwise`,
 * with that value. An example under "QUESTION OPTION" goes before one under "OPTION".
 */
export function examplesOf({ commits, push, otherPush, lastPushed, blob, otherBlob }) {
  const always = {
    ...requiredOptions({ path: 'pay', file: 'cart/a.ts', commit: commits[0], blob, push }),
    file: { name: 'web/forms/a.ts' },
    crossed: { path: ['cart/a.ts', 'web/forms/a.ts', 'web/a.test.ts'] },
    activity: { by: 'year' },
    delivery: { by: 'week' },
  }
  const examples = {
    repo: { repo: ['mar*', 'market'] },
    limit: { limit: 1 },
    since: { since: '2024-01-04' },
    until: { until: '2024-01-04' },
    period: { period: '2024-W01' },
    tz: { tz: 'Asia/Tokyo', until: '2024-01-04T05:00' },
    time: { time: 'author', until: '2024-01-04' },
    assisted: { assisted: true },
    unassisted: { unassisted: true },
    undated: { undated: true },
    rev: { rev: 'v1..v2' },
    release: { release: 'v2' },
    tags: { tags: ['nightly', 'v2'], release: 'v2' },
    'all-branches': { 'all-branches': true },
    merges: { merges: true },
    author: { author: ['ann', 'bo@*'] },
    team: { team: ['front', 'Back'] },
    teamless: { teamless: true },
    'exclude-author': { 'exclude-author': ['ann', 'bo'] },
    'exclude-bots': { 'exclude-bots': true },
    'exclude-path': { 'exclude-path': ['pay/b.ts', '**/a.ts'] },
    'exclude-commit': { 'exclude-commit': [commits[1], commits[2]] },
    'exclude-commits-file': { 'exclude-commits-file': `# Sweeps\n${commits[2]}\n` },
    unsigned: { unsigned: true },
    'include-bots': { 'include-bots': true },
    compare: { compare: 'v1', rev: 'v1..v2' },
    once: { once: true },
    order: { order: 'count' },
    living: { living: 'end', until: '2024-01-06' },
    in: { in: 'web' },
    path: { path: ['cart/a.ts', 'pay/b.ts'] },
    'no-follow': { 'no-follow': true, path: ['cart/a.ts'] },
    depth: { depth: 2 },
    component: { component: ['web={cart,pay}', 'rest=**'] },
    'rules-file': { 'rules-file': 'web={cart,pay}\nrest=**\n' },
    rules: { rules: 'halves' },
    include: { include: ['tests', 'docs'] },
    within: { within: 'web' },
    by: { by: 'author' },
    between: { between: ['cart', 'web'] },
    files: { files: true },
    'min-shared': { 'min-shared': 4 },
    'max-files': { 'max-files': 2 },
    'min-components': { 'min-components': 3 },
    'max-components': { 'max-components': 2 },
    'cross-team': { 'cross-team': true },
    across: { across: 'ticket' },
    'ticket-pattern': { 'ticket-pattern': 'bug \\d+', across: 'ticket' },
    window: { window: 36_500 },
    signal: { signal: 'fixes', list: 'crossing_fixed', otherwise: 'revert' },
    band: { band: '2', list: 'crossing', signal: 'fixes' },
    'min-commits': { 'min-commits': 6 },
    'active-within': { 'active-within': '1d', until: '2024-01-10' },
    without: { without: ['ann', 'bo@*'] },
    'at-risk': { 'at-risk': true, without: ['ann'] },
    'with-merges': { 'with-merges': true },
    'co-authored': { 'co-authored': true, author: ['ann'] },
    'every-path': { 'every-path': true, path: ['cart', 'web'] },
    grep: { grep: 'shop-\\d' },
    ref: { ref: ['topic', 'ma*'] },
    pusher: { pusher: ['ann', 'b*'] },
    direct: { direct: true },
    'each-push': { 'each-push': true },
    'count-commits': { 'count-commits': true },

    'isolation include-bots': { 'include-bots': true, by: 'author' },
    'isolation order': { order: 'count', by: 'component' },
    'isolation living': { living: 'end', until: '2024-01-06', by: 'component' },
    'authors order': { order: 'change', compare: 'v1', rev: 'v1..v2' },
    'releases tz': { tz: 'America/Lima', until: '2024-01-02T22:00' },
    'authors exclude-bots': { 'exclude-bots': true, 'include-bots': true },
    'ownership exclude-bots': { 'exclude-bots': true, 'include-bots': true },
    'pushes since': { since: lastPushed },
    'pushes until': { until: lastPushed },
    'force-pushes since': { since: lastPushed },
    'force-pushes until': { until: lastPushed },
    'coupling list': { list: ['copy:cart', 'market:pay'], across: 'ticket' },
    'fix-rate list': { list: 'crossing', signal: 'fixes', otherwise: 'single' },
    'fix-rate by': { by: 'band' },
    'hotspots by': { by: 'component' },
    'authors by': { by: 'team' },
    'activity by': { by: ['year', 'repo'] },
    'activity include-bots': { 'include-bots': true, by: 'team' },
    'delivery by': { by: ['month', 'team'] },
    'delivery compare': { compare: true, period: '2024-W02' },
    'delivery environment': { environment: 'staging' },
    'delivery repo': { repo: ['mar*', 'market'], by: 'repo' },
    'delivery tags': { tags: ['nightly', 'v2'] },
    'who-touched path': { path: 'cart/a.ts', otherwise: 'pay' },
    'related path': { path: ['pay/a.ts', 'web/index.ts'], otherwise: 'cart/a.ts' },
    'related exclude-path': { 'exclude-path': ['pay/b.ts', 'web'] },
    'reviewers path': { path: ['pay/b.ts', 'web/index.ts'], otherwise: 'cart/a.ts' },
    'reviewers for': { for: ['ann', 'bo@*'] },
    'reviewers exclude-path': { 'exclude-path': ['pay/b.ts', 'web'], path: ['cart/a.ts', 'pay/b.ts'] },
    'crossed exclude-path': { 'exclude-path': ['pay/b.ts', 'web'] },
    'releases tags': { tags: ['nightly', 'v2'] },
    'commit include': { include: ['tests'], id: commits[6] },
    'commit tags': { tags: ['v2'] },
    'commit id': { id: commits[1], otherwise: commits[0] },
    'push id': { id: otherPush, otherwise: push },
    'file name': { name: 'cart/first.ts', otherwise: 'pay/a.ts' },
    'file include': { include: ['tests'], name: 'web/a.test.ts' },
    'release name': { name: 'v2', otherwise: 'v1' },
    'release time': { time: 'author' },
    'release tags': { tags: ['nightly', 'v2'] },
    'blob id': { id: otherBlob, otherwise: blob },
  }
  for (const question of ['pushes', 'force-pushes']) {
    examples[`${question} period`] = { period: lastPushed.slice(0, 10), otherwise: '2024' }
    examples[`${question} tz`] = {
      tz: 'Asia/Tokyo',
      since: new Date(Date.now() + 3.6e6).toISOString().slice(0, 16),
    }
  }
  // These show no components, so a rule matters to them only for what --in means.
  for (const question of ['authors', 'activity', 'delivery'])
    for (const option of Object.keys(ruleOptions))
      examples[`${question} ${option}`] = { ...examples[option], in: 'web' }
  return { always, examples }
}

/** A question takes these with the options that it shares, and they cannot change its rows. */
export const idleOptions = [
  'who-touched all-branches', // It looks at every branch anyway.
  'push limit', // A push is one row,
  'push repo', // and is in one repository.
]
