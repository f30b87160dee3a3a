// The figures of delivery as docs/delivery.md defines them, from git and from the record of what the team did.
import { groupBy } from '../../../runtime/group.ts'

const hour = 3_600_000

/** Each deployment, with the commits that it carried. */
export function deliveredByGit({ repo, pushes, deployments, squashed }) {
  const log = repo.git(['log', '--all', '--no-merges', '--name-only', '--format=%x00%H%n%ae%n%at%n%s'])
  const commits = new Map(
    log
      .split('\0')
      .slice(1)
      .map((text) => text.split('\n').filter(Boolean))
      .map(([id, email, written, subject, ...paths]) => [id, { id, email, written, subject, paths }]),
  )
  const landedAt = new Map()
  for (const { ref, to, time } of pushes.toReversed())
    if (ref === 'main') for (const id of repo.lines(`rev-list ${to}`)) landedAt.set(id, time)

  const imported = pushes.find(({ ref }) => ref === 'main').time

  const succeeded = []
  return deployments.map(({ commit, time, failed }, index) => {
    const carried = repo.lines(['rev-list', '--no-merges', commit, '--not', ...succeeded]).map((id) => {
      const { email, subject, paths } = commits.get(id)
      const subjects = squashed.get(subject) ?? [subject]
      const forms = [...commits.values()].filter((other) => subjects.includes(other.subject))
      const pushed = pushes.find((push) => forms.some((form) => push.commits?.includes(form.id))).time
      const lead = (time - 1000 * Math.min(...forms.map(({ written }) => written))) / hour
      return {
        id,
        email,
        paths,
        lead,
        branch: pushed === imported ? null : (landedAt.get(id) - pushed) / hour,
      }
    })
    if (!failed) succeeded.push(commit)
    const next = deployments.slice(index).find((later) => !later.failed)
    const recovery = failed && !deployments[index - 1].failed ? (next.time - time) / hour : null
    return { commit, time, failed, carried, recovery }
  })
}

const rounded = (number) => Math.round(100 * number) / 100

/** As a spreadsheet's PERCENTILE. */
export function percentile(numbers, level) {
  const sorted = numbers.toSorted((a, b) => a - b)
  const at = level * (sorted.length - 1)
  const [low, high] = [sorted[Math.floor(at)], sorted[Math.ceil(at)]]
  return sorted.length === 0 ? null : rounded(low + (at % 1) * (high - low))
}

/** With `isChosen`, only those commits count, and only the deployments that carried one. */
export function figuresOf(all, isChosen = undefined) {
  const deployments = isChosen ? all.filter(({ carried }) => carried.some(isChosen)) : all
  const changes = deployments
    .flatMap(({ failed, carried }) => (failed ? [] : carried))
    .filter(isChosen ?? Boolean)
  const of = (name, level) =>
    percentile(
      changes.flatMap((change) => change[name] ?? []),
      level,
    )
  const failures = deployments.filter(({ failed }) => failed).length
  return {
    deployments: deployments.length,
    changes: changes.length,
    lead_hours_p50: of('lead', 0.5),
    lead_hours_p90: of('lead', 0.9),
    failure_rate: deployments.length === 0 ? null : rounded((100 * failures) / deployments.length),
    recovery_hours_p50: percentile(
      deployments.flatMap(({ recovery }) => recovery ?? []),
      0.5,
    ),
    branch_hours_p50: of('branch', 0.5),
    files_p50: percentile(
      changes.map(({ paths }) => paths.length),
      0.5,
    ),
  }
}

/** The deployments of each month, newest first. */
export const byMonth = (all) =>
  [...groupBy(all, ({ time }) => `${new Date(time).toISOString().slice(0, 7)}-01T00:00:00Z`)].reverse()
