// knowledge-risk: a busy component rests on one active person, or on people who have left.
//
// Knowledge is counted as `ownership` counts it, but over three years: every old component was mostly written by people
// who have left, and that tells nothing of who knows it today.
import { groupBy } from '../../runtime/group.ts'
import { counted } from '../../runtime/text/counted.ts'
import { isAmong, sql } from '../../storage/warehouse/sql.ts'
import { ownership } from '../answers/ownership.ts'
import type { ComponentScope } from '../components/scope.ts'
import { listed } from '../context.ts'
import { dateOf } from '../scope/calendar.ts'
import { peopleOfServer } from '../scope/people.ts'
import { parseTime } from '../time.ts'

import {
  type Context,
  evidenceFrom,
  type Finding,
  percentOf,
  type Periods,
  timeText,
  whole,
} from './finding.ts'
import { type Both, daysOf, livingComponents, type Work } from './work.ts'

const [remembered, leftAfter] = ['3y', '12mo']

const back = (span: string, from: Date) => {
  const time = parseTime(span, from)
  return typeof time === 'string' ? new Date('1900-01-02') : time
}

export const startOfKnowledge = ({ before }: Periods) => back(remembered, before.until)

export interface Busy {
  repo: string
  component: string
  /** Each day on which a person changed it in the present period. */
  days: number
}

/** The living components that had at least ten days of work, and a twentieth of all. */
export function busyComponents(repo: string, [, now]: Both<Work>): Busy[] {
  const [living, least] = [livingComponents(now), Math.max(10, now.days.length / 20)]
  return [...now.byComponent]
    .map(([component, changes]) => ({ repo, component, days: daysOf(changes).length }))
    .filter(({ component, days }) => living.has(component) && days >= least)
}

/** The commits are those of the three years up to the end of each period. */
type Person = { name: string; signature: string; commits: number; earlier: number; isSeen: number }

interface Known {
  repo: string
  component: string
  total: number
  total_earlier: number
  /** Those with the most commits, in that order. */
  people: Person[]
}

const sum = (people: Person[], key: 'commits' | 'earlier') => people.reduce((all, one) => all + one[key], 0)

/** The people whom a component rests on, if that is a risk. */
function restsOn({ people, total }: Known, isActive: (person: Person) => boolean): Person[] | undefined {
  const [first, second] = people.filter(isActive)
  if (first && first.commits >= 0.75 * total && (second?.commits ?? 0) < Math.min(0.15 * total, 20))
    return [first]
  // Where many passers-by have left, no knowledge has left with them.
  const left = people.filter((person) => !isActive(person) && person.commits >= 0.1 * total).slice(0, 3)
  return sum(left, 'commits') > total / 2 ? left : undefined
}

export async function readKnowledge(
  context: Context,
  scope: ComponentScope,
  periods: Periods,
): Promise<Known[]> {
  const { before, now } = periods
  const date = dateOf(context)
  const within = (span: string, until: Date) => sql`${date} >= ${back(span, until)} AND ${date} < ${until}`
  const person = 'Tuple(name String, signature String, commits UInt64, earlier UInt64, isSeen UInt8)'
  return context.select<Known>(sql`
    SELECT repo, component, sum(commits) AS total, sum(earlier) AS total_earlier,
           CAST(arraySlice(arraySort(p -> (-p.3, p.1), groupArray((name, signature, commits, earlier, seen))), 1, 5), ${`Array(${person})`}) AS people
    FROM (SELECT repo, component, toString(any(author)) AS signature, ${scope.people.nameOf(sql`any(author)`)} AS name,
                 countIf(${within(remembered, now.until)}) AS commits, countIf(${within(remembered, before.until)}) AS earlier,
                 max(${within(leftAfter, activeUntil(periods))}) AS seen, countIf(${date} >= ${now.since}) AS present
          FROM ${scope.byAnyone} ARRAY JOIN components AS component
          GROUP BY repo, component, ${scope.people.personOf(sql`author`)})
    GROUP BY repo, component HAVING sum(present) >= 10`)
}

const activeUntil = ({ now }: Periods) => new Date(Math.min(now.until.getTime(), Date.now()))

/** Of these people, the signatures of those who still commit, to any repository that the caller can see. */
async function stillActive(context: Context, periods: Periods, people: Person[]): Promise<Set<string>> {
  if (people.length === 0) return new Set()
  const [everyone, date, until] = [await peopleOfServer(context), dateOf(context), activeUntil(periods)]
  const isRecent = sql`${date} >= ${back(leftAfter, until)} AND ${date} < ${until}`
  const rows = await context.select<{ text: string }>(sql`
    SELECT toString(signature) AS text FROM ${everyone.rows}
    WHERE ${isAmong(
      sql`signature`,
      people.map(({ signature }) => signature),
    )} AND ${everyone.isActive(sql`signature`, isRecent)}`)
  return new Set(rows.map(({ text }) => text))
}

export async function knowledgeRisks(
  context: Context,
  periods: Periods,
  known: Known[],
  busy: Busy[],
): Promise<Finding[]> {
  const keyOf = ({ repo, component }: Busy | Known) => JSON.stringify([repo, component])
  const daysIn = new Map(busy.map((one) => [keyOf(one), one.days]))
  // Looking for people in all repositories is costly, so it is done only where it can decide.
  const doubtful = known.filter((one) => daysIn.has(keyOf(one)) && restsOn(one, ({ isSeen }) => isSeen > 0))
  const unseen = doubtful.flatMap(({ people, total }) =>
    people.filter(({ isSeen, commits }) => !isSeen && commits >= 0.1 * total),
  )
  const elsewhere = await stillActive(context, periods, unseen)
  const isActive = ({ isSeen, signature }: Person) => isSeen > 0 || elsewhere.has(signature)
  const risks = doubtful
    .flatMap((one) => {
      const holders = restsOn(one, isActive)
      return holders ? { ...one, holders, days: daysIn.get(keyOf(one))! } : []
    })
    .sort((a, b) => b.days - a.days || (a.component < b.component ? -1 : 1))

  const evidence = evidenceFrom(context, 'ownership', ownership)
  const { until } = periods.now
  const [from, to] = [back(remembered, until), until].map((time) => timeText(time, context.options.tz))
  // One person's several components are one risk.
  const groups = groupBy(risks, ({ repo, holders }) =>
    JSON.stringify([repo, ...holders.map(({ name }) => name)]),
  )
  return [...groups.values()].map(([risk, ...others]) => {
    const { repo, component, holders, total, total_earlier, days } = risk!
    const names = listed(holders.map(({ name }) => name))
    const made = `made ${whole(sum(holders, 'commits'))} of the ${counted(total, 'commit')} to ${component} in three years`
    const hasLeft = !isActive(holders[0]!)
    const also =
      others.length > 0
        ? ` The same holds for ${listed(
            others.map((one) => one.component),
            3,
          )}.`
        : ''
    return {
      repo,
      kind: 'knowledge-risk',
      subject: component,
      finding: hasLeft
        ? `${names} ${made}, but none anywhere in the last 12 months, and it is still busy.${also} Consider naming a new owner.`
        : `${names} ${made}.${also} Consider having a second person review and share that work.`,
      before: percentOf([sum(holders, 'earlier'), total_earlier]),
      now: percentOf([sum(holders, 'commits'), total])!,
      unit: '%',
      // A filter on people chooses the components that are busy. Everyone's commits tell who knows them.
      evidence: evidence({
        repo,
        since: from,
        until: to,
        in: component,
        by: 'author',
        author: [],
        team: [],
        teamless: false,
      }),
      weight: (hasLeft ? 3 : 2) * Math.sqrt(days),
    }
  })
}
