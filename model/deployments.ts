// Turns what pipelines reported about one repository and environment into deployments, and finds what each carried.
//
// Invariant: the result follows from the reports' own times, so neither their order nor a repeat changes it.
//
// Example: A succeeds at 9:00, and is reported again at 9:01. B succeeds at 10:00, and is reported as failed at 10:20.
// A succeeds at 10:30, and C at 12:00. That is four deployments: A, B, which failed and was recovered from in half an
// hour, the rollback to A, which carries nothing, and C, which carries the commits of B too.
import { groupBy } from '../runtime/group.ts'
import { type Graph, walk } from './graph.ts'

export const hour = 3_600_000

export interface Report {
  /** In milliseconds. */
  time: number
  commit: number
  failed: boolean
  /** The pipeline's own name for the deployment, or ''. */
  name: string
}

export interface Outcome extends Report {
  /** On the first of some failures in a row: the hours until the next success, or null while there is none. */
  recoveryHours?: number | null
}

/** Without a name, a report is about the last deployment if it repeats that within an hour, or fails it within a day. */
const [retryWithin, failsWithin] = [hour, 24 * hour]

/** The deployments, oldest first. */
export function deploymentsIn<Given extends Report>(reports: Given[]): (Given & Outcome)[] {
  const deployments: (Given & Outcome)[] = []
  const named = new Map<string, Given & Outcome>()
  const inOrder = reports.toSorted(
    (a, b) => a.time - b.time || +a.failed - +b.failed || a.commit - b.commit || a.name.localeCompare(b.name),
  )
  let lastHeard = -Infinity
  for (const report of inOrder) {
    const key = `${report.commit} ${report.name}`
    const last = deployments.at(-1)
    // A failure may be found long after. But a job that succeeds again after others has deployed again, as in a rollback.
    const earlier = report.name && report.failed ? named.get(key) : undefined
    const same = earlier ?? (last && continues(report, last, lastHeard) ? last : undefined)
    // A success after a failure is another attempt, and ends the outage.
    const isRepeat = same && (report.failed || !same.failed)
    const deployment = isRepeat ? Object.assign(same, { failed: report.failed }) : { ...report }
    if (!isRepeat) deployments.push(deployment)
    if (report.name) named.set(key, deployment)
    if (deployment === deployments.at(-1)) lastHeard = report.time
  }

  let outage: Outcome | undefined
  for (const deployment of deployments) {
    if (deployment.failed) (outage ??= deployment).recoveryHours = null
    else if (outage) [outage.recoveryHours, outage] = [(deployment.time - outage.time) / hour, undefined]
  }
  return deployments
}

const continues = (report: Report, last: Report, lastHeard: number) =>
  report.commit === last.commit &&
  (report.name && last.name
    ? report.name === last.name
    : report.time - lastHeard < (report.failed && !last.failed ? failsWithin : retryWithin))

/** How many deployments there are in reports whose commits are not known. */
export function countDeployments(reports: (Omit<Report, 'commit'> & { repo: string; revision: string })[]) {
  const numbers = new Map(reports.map(({ revision }, at) => [revision.toLowerCase(), at]))
  const numbered = reports.map((report) => ({
    ...report,
    commit: numbers.get(report.revision.toLowerCase())!,
  }))
  return [...groupBy(numbered, ({ repo }) => repo).values()].flatMap(deploymentsIn).length
}

/**
 * For each deployment, the commits that it has and no earlier successful one had. Those that failed before any succeeded
 * carry nothing, since it is not known what was running then.
 */
export function carriedBy(graph: Graph, deployments: Report[]): number[][] {
  const delivered = new Uint8Array(graph.length)
  let hasSucceeded = false
  return deployments.map(({ commit, failed }) => {
    if (failed && !hasSucceeded) return []
    hasSucceeded = true
    const commits = walk(graph, [commit], delivered)
    if (failed) for (const carried of commits) delivered[carried] = 0
    return commits
  })
}
