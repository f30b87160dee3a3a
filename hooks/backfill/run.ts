// Runs a backfill for a command: it shows the progress, and says how each repository went.
import { availableParallelism } from 'node:os'
import { errorMessage } from '../../runtime/errors.ts'
import { call } from '../../runtime/http/client.ts'
import type { Settings } from '../../runtime/settings.ts'
import { shutdownSignal } from '../../runtime/tasks/shutdown.ts'
import { counted } from '../../runtime/text/counted.ts'
import type { Report } from '../client/report.ts'
import { leftOutLine } from '../exclusions/decision.ts'
import { Excluded } from '../exclusions/gate.ts'
import { warningsOf } from '../git/warnings.ts'
import type { Backfill, Outcome } from './backfill.ts'
import { backfillFleet, type Fleet, type FleetSource } from './fleet.ts'
import { Progress } from './progress.ts'

export const defaultJobs = Math.min(availableParallelism(), 8)

export async function runBackfill(
  settings: Pick<Settings, 'lineStats' | 'cloneSeconds'>,
  { collector, api, gate }: Pick<Backfill, 'collector' | 'api' | 'gate'>,
  sources: FleetSource[],
  report: Report,
  {
    jobs = defaultJobs,
    mode = 'missing',
    causes = false,
    replace = false,
    separate = false,
  }: Partial<Pick<Fleet, 'jobs' | 'mode' | 'causes' | 'replace' | 'separate'>> = {},
) {
  if (sources.length === 0) return
  await call(api, 'GET', '/healthz') // fails at once if the server is down; only later outages are retried
  const progress = new Progress(sources.length, process.stderr)
  const signal = shutdownSignal()
  const onDone = ({ name }: FleetSource, outcome: Outcome, seconds: number) => {
    progress.clear()
    for (const line of [summary(outcome, seconds), ...warningsOf(outcome)]) report.notice(`${name}: ${line}`)
  }
  const fleet = {
    collector,
    api,
    gate,
    lineStats: settings.lineStats,
    causes,
    jobs,
    mode,
    replace,
    separate,
    signal,
    progress,
    onDone,
    cloneSeconds: settings.cloneSeconds,
  }
  const failures = await backfillFleet(fleet, sources)
    .finally(() => progress.stop())
    .catch((error: unknown) => {
      throw new Error(
        `${signal.aborted ? 'interrupted' : errorMessage(error)}\nrun the same command again to send the rest`,
      )
    })
  for (const [{ path, name }, cause] of failures) {
    if (cause instanceof Excluded) report.notice(leftOutLine({ gitDir: path, name, excluded: cause.message }))
    else report.onFailure(path, cause)
  }
  if (sources.length > 1)
    report.notice(`finished ${sources.length - failures.size} of ${sources.length} repositories`)
}

function summary(
  { sent, shared, uncounted, filledIn, signatures, blamed }: Outcome,
  seconds: number,
): string {
  return [
    `sent ${counted(sent, 'commit')} in ${seconds.toFixed(1)} s`,
    ...(uncounted > 0
      ? [`${uncounted.toLocaleString('en-US')} of them without line counts, as git lacks a blob`]
      : []),
    ...(shared > 0 ? [`and shares ${counted(shared, 'commit')} with other repositories`] : []),
    ...(filledIn > 0 ? [`and sent the edited renames of ${counted(filledIn, 'stored commit')}`] : []),
    ...(signatures > 0
      ? [`and read whether ${counted(signatures, 'stored commit is', 'stored commits are')} signed`]
      : []),
    ...(blamed ? [`and ran blame on ${counted(blamed, 'fix')}`] : []),
  ].join(', ')
}
