// delivery-slowing: lead time or the failure rate grew.
//
// Invariant: the figures are those that `delivery` gives. A day is one case of lead time, a deployment is one of
// failure, and a week is one burst of either.
//
// Example: a release of 300 changes that waited a month longer is one late release, and no trend. Three in a row can be.
import { groupBy } from '../../runtime/group.ts'
import { counted } from '../../runtime/text/counted.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import { delivery } from '../answers/delivery.ts'
import { deliveriesOf } from '../delivery/deliveries.ts'
import { readReports } from '../delivery/reports.ts'
import { givenFilters } from '../scope/filters.ts'
import { modelsOf } from '../scope/models.ts'
import { readReleases } from '../scope/releases.ts'
import { chanceOfRise, dayOf, numbering, sampleOf, shareOf, weekOf } from './bursts.ts'
import { fisherTest, level, ratio, Trials } from './chance.ts'
import { type Context, evidenceFrom, type Finding, percentOf, type Periods, quietly } from './finding.ts'
import { type Both, mapBoth } from './work.ts'

export interface Deployed {
  /** In seconds. */
  time: number
  /** Of a release it is not known. */
  failed: boolean | null
  /** The lead time of each change that it delivered, in hours. */
  leads: number[]
}

export type Slowing = Pick<Finding, 'repo' | 'subject' | 'finding' | 'before' | 'now' | 'unit' | 'weight'>

function median(values: number[]): number {
  const sorted = Float64Array.from(values).sort()
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2
}

const rounded = (hours: number) => Math.round(100 * hours) / 100

const spanOf = (hours: number) =>
  hours < 1
    ? counted(Math.round(60 * hours), 'minute')
    : hours < 72
      ? counted(Math.round(10 * hours) / 10, 'hour')
      : counted(Math.round(hours / 2.4) / 10, 'day', 'days')

const split = <T extends { time: number }>(all: T[], start: number): Both<T[]> => [
  all.filter(({ time }) => time < start),
  all.filter(({ time }) => time >= start),
]

const daysAmong = <T extends { time: number }>(some: T[], start: number) => [
  ...groupBy(some, ({ time }) => dayOf(time, start)).values(),
]

/** Tests one repository's deployments before and since `start`, which is in seconds. */
export function trySlowing(trials: Trials<Slowing>, repo: string, all: Deployed[], start: number): void {
  const deployed = split(all, start)
  const isReleased = all.every(({ failed }) => failed === null)
  const numberOf = numbering()
  const burstOf = ({ time }: Deployed) => numberOf(weekOf(time, start))
  const leadsOf = (some: Deployed[]) => some.flatMap(({ leads }) => leads)

  // The test takes as many of the slowest days as the later period has, and asks whether too many of them are in it.
  const days = mapBoth(deployed, (some) =>
    daysAmong(
      some.filter(({ leads }) => leads.length > 0),
      start,
    ).map((own) => ({ burst: burstOf(own[0]!), lead: median(leadsOf(own)) })),
  )
  const leads = mapBoth(deployed, leadsOf)
  const [before, now] = mapBoth(leads, median)
  const sorted = Float64Array.from(days.flat(), ({ lead }) => lead).sort()
  const isSlow = ({ lead }: { lead: number }) => lead >= sorted[days[0].length]! && lead > sorted[0]!
  trials.add(chanceOfRise(...mapBoth(days, (some) => sampleOf(some, isSlow))), () => {
    if (now < Math.max(1.5 * before, before + 1)) return
    const [done, things] = isReleased ? ['released', 'release'] : ['deployed', 'deployment']
    const counts = mapBoth(deployed, ({ length }) => length)
    return {
      repo,
      subject: 'lead time',
      finding:
        `A change took a median of ${spanOf(now)} to be ${done}, up from ${spanOf(before)}, in ${counted(counts[1], things)} against ${counts[0]}. ` +
        `Consider finding out whether changes wait for their review or for the next ${things}.`,
      before: rounded(before),
      now: rounded(now),
      unit: 'hours',
      weight: (isReleased ? 1 : 4) * Math.sqrt(leads[1].length) * (1 - before / now),
    }
  })
  if (isReleased) return

  const failures = mapBoth(deployed, (some) =>
    sampleOf(
      some.map((one) => ({ ...one, burst: burstOf(one) })),
      ({ failed }) => failed === true,
    ),
  )
  trials.add(chanceOfRise(...failures), () => {
    const [before, now] = mapBoth(failures, shareOf)
    if (
      ratio(now) < 1.5 * ratio(before) ||
      daysAmong(
        deployed[1].filter(({ failed }) => failed),
        start,
      ).length < 3
    )
      return
    return {
      repo,
      subject: 'failure rate',
      finding:
        `${now[0]} of ${counted(now[1], 'deployment')} failed, up from ${before[0]} of ${before[1]}. ` +
        'Consider looking for what the failures have in common, and testing for that before deploying.',
      before: percentOf(before),
      now: percentOf(now)!,
      unit: '%',
      weight: 20 + 3 * (now[0] - ratio(before) * now[1]),
    }
  })
}

/** The repositories that delivered on enough days for a test to pass. Lead times are costly, and most need none. */
async function deliveringOften(context: Context, { before, now }: Periods) {
  const { repos } = await modelsOf(context)
  const [reports, { all: releases }] = await Promise.all([
    readReports(context, repos, repos, context.options.environment),
    readReleases(context, repos),
  ])
  const [reported, released] = [groupBy(reports, ({ key }) => key), groupBy(releases, ({ repo }) => repo.key)]
  const [first, start, end] = [before.since, now.since, now.until].map((time) => +time / 1000) as [
    number,
    number,
    number,
  ]
  return repos.filter(({ key }) => {
    const times =
      reported.get(key)?.map(({ time }) => time / 1000) ?? released.get(key)?.map(({ date }) => date ?? 0)
    const cases = (times ?? []).flatMap((time) => (time >= first && time < end ? { time } : []))
    const [earlier, later] = mapBoth(split(cases, start), (some) => daysAmong(some, start).length)
    return fisherTest([0, earlier], [later, later]).p <= level
  })
}

/** By repository, the deployments of both periods. */
export async function readDeployed(given: Context, periods: Periods): Promise<Map<string, Deployed[]>> {
  const context = quietly(given, { since: periods.before.since, until: periods.now.until })
  const repos = await deliveringOften(context, periods)
  if (repos.length === 0) return new Map()
  const { deployments, carried } = await deliveriesOf({ ...context, repos })
  const rows = await context.select<{ cohort: number; leads: number[] }>(
    sql`SELECT cohort, groupArrayIf(lead_hours, is_change) AS leads FROM ${carried} GROUP BY cohort`,
  )
  const leadsOf = new Map(rows.map(({ cohort, leads }) => [cohort, leads]))
  const isChoosing = givenFilters(context).length > 0
  const chosen = deployments.flatMap(({ repo, time, failed }, cohort) =>
    isChoosing && !leadsOf.has(cohort)
      ? []
      : { repo: repo.name, time: time / 1000, failed, leads: leadsOf.get(cohort) ?? [] },
  )
  return groupBy(chosen, ({ repo }) => repo)
}

export async function slowings(context: Context, periods: Periods): Promise<Finding[]> {
  const trials = new Trials<Slowing>()
  for (const [repo, deployed] of await readDeployed(context, periods)) {
    trySlowing(trials, repo, deployed, +periods.now.since / 1000)
    await context.caller.share.nextTurn()
  }
  const evidence = evidenceFrom(context, 'delivery', delivery)
  return trials.discoveries().map((found) => ({
    ...found,
    kind: 'delivery-slowing',
    evidence: evidence({ repo: found.repo, ...periods.named, compare: true }),
  }))
}
