// A seeded team at work in a real repository: branches are pushed, rebased, merged and squashed, and main is deployed.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { pushId } from '../../../schemas/ids.ts'
import { deploymentEvent } from '../../support/deployments.ts'
import { membershipEvent, refUpdateEvent, zero } from '../../support/events.ts'
import { Random } from '../../support/random.ts'
import { workRepo } from '../../support/repo.ts'

export const teamOf = { 'ann@example.com': 'Front', 'bo@example.com': 'Back', 'cy@example.com': 'Back' }
const folders = ['cart', 'pay']

export function liveThrough(seed, steps) {
  const [random, repo] = [new Random(seed), workRepo()]
  /** `squashed` has the subjects of each squash's commits, by its own. */
  const [pushes, deployments, squashed, open] = [[], [], new Map(), []]
  let [now, count] = [Date.UTC(2024, 0, 1), 0]

  function as(email) {
    const date = new Date((now += 60_000 * (1 + random.below(90)))).toISOString()
    const names = { GIT_AUTHOR_NAME: email.split('@')[0], GIT_AUTHOR_EMAIL: email }
    return { ...names, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date }
  }
  const git = (args, { author }) => repo.git(args, { env: as(author) })
  function push(ref, to = repo.git('rev-parse HEAD')) {
    const from = pushes.findLast((push) => push.ref === ref)?.to ?? zero
    if (from !== to) pushes.push({ time: (now += 60_000 * (1 + random.below(5))), ref, from, to })
  }
  const newWork = () => ({ name: `b${++count}`, line: 5 * count, author: random.pick(Object.keys(teamOf)) })

  /** Each piece of work has its own line of the shared files, so git can always merge them. */
  function commit(work) {
    const subject = `Change ${work.name} ${(work.subjects ??= []).length}`
    const paths = Array.from({ length: 1 + random.below(3) }, () =>
      [random.pick(folders), random.pick(['shared', 'shared', work.name])].join('/'),
    )
    const edited = (path) => {
      const file = join(repo.path, path)
      if (!existsSync(file) || !path.endsWith('shared')) return `${path} ${subject}\n`
      return readFileSync(file, 'utf8').split('\n').with(work.line, subject).join('\n')
    }
    repo.commit(Object.fromEntries(paths.map((path) => [path, edited(path)])), subject, as(work.author))
    work.subjects.push(subject)
  }

  function land(work) {
    const how = random.pick(['merge', 'rebase', 'listed', 'deleted'])
    if (how === 'rebase') git(`rebase -q -f main ${work.name}`, work)
    git('checkout -q main', work)
    if (how === 'merge' || how === 'rebase')
      git(`merge -q --no-edit ${how === 'merge' ? '--no-ff' : '--ff-only'} ${work.name}`, work)
    else {
      const list = how === 'listed' ? work.subjects.map((subject) => `* ${subject}\n\n`).join('') : ''
      git(`merge -q --squash ${work.name}`, work)
      git(['commit', '-q', '-m', `Land ${work.name}\n\n${list}`], work)
      squashed.set(`Land ${work.name}`, work.subjects)
    }
    push('main')
    if (how !== 'listed') push(work.name, zero)
    open.splice(open.indexOf(work), 1)
  }

  function deploy(commit, failed) {
    const last = deployments.at(-1)
    if (last?.commit !== commit || (last.failed && !failed))
      deployments.push({ commit, failed, time: (now += 600_000) })
  }
  const main = () => pushes.findLast(({ ref }) => ref === 'main').to

  const lines = Array.from({ length: 5 * steps + 10 }, (_, line) => `line ${line}`).join('\n')
  const shared = folders.map((folder) => [`${folder}/shared`, `${folder}\n${lines}`])
  repo.commit(Object.fromEntries(shared), 'Begin', as('ann@example.com'))
  push('main')
  deploy(main(), false)
  for (let step = 0; step < steps; step++) {
    now += 3_600_000 * random.below(40)
    const [work, roll] = [random.pick(open.length > 0 ? open : [undefined]), random.below(20)]
    if (open.length < 2 || roll < 2) {
      const begun = newWork()
      open.push(begun)
      git(`checkout -q -b ${begun.name} main`, begun)
      for (let n = random.below(2); n >= 0; n--) commit(begun)
      push(begun.name)
    } else if (roll < 8) {
      git(`checkout -q ${work.name}`, work)
      if (roll < 5) commit(work)
      else git(roll < 7 ? 'rebase -q main' : 'merge -q --no-edit main', work)
      push(work.name)
    } else if (roll < 13) land(work)
    else if (roll < 14) {
      git('checkout -q main', work)
      commit(newWork())
      push('main')
    } else if (roll < 19) deploy(main(), random.oneIn(3))
    else deploy(random.pick(deployments.filter(({ failed }) => !failed)).commit, false)
  }
  deploy(main(), false)

  // Backfill reads branches, so each tip that was ever pushed gets one.
  const kept = pushes.flatMap(({ to }, n) => (to === zero ? [] : `create refs/heads/kept/${n} ${to}\n`))
  repo.git('update-ref --stdin', { input: kept.join('') })
  repo.git('checkout -q main')
  const seen = []
  for (const push of pushes.filter(({ to }) => to !== zero)) {
    push.commits = repo.lines(['rev-list', push.to, '--not', ...seen])
    seen.push(push.to)
  }
  return { repo, pushes, deployments, squashed }
}

/** What a hook and a pipeline would have sent at the time. */
export function eventsOf({ pushes, deployments }, name) {
  const ofPushes = pushes.flatMap(({ time, ref, from, to, commits = [] }) => {
    const both = { repo_key: name, push_id: pushId(time, name) }
    const action = from === zero ? 'create' : to === zero ? 'delete' : 'update'
    const moved = { time, ref: `refs/heads/${ref}`, action, old_rev: from, new_rev: to, changes: [] }
    return [
      refUpdateEvent(`${name} ${time}`, { ...both, ...moved }),
      membershipEvent({ ...both, commits, arrived: time }),
    ]
  })
  const reports = deployments.map(({ commit, time, failed }) =>
    deploymentEvent(name, commit, time, failed ? { result: 'failed' } : {}),
  )
  return [...ofPushes, ...reports]
}
