// What a report says, in no format yet.
//
// Invariant: each part is the answer to the command that is printed below it, asked with the reader's own token.
import { answer, begin, type QueryParts } from '../../queries/answer.ts'
import type { Answer } from '../../queries/catalog.ts'
import { type CommandOptions, parseCommand } from '../../queries/command.ts'
import { listed } from '../../queries/context.ts'
import {
  type Context,
  evidenceFrom,
  type Finding,
  type Periods,
  periodsOf,
  timeText,
} from '../../queries/findings/finding.ts'
import { largeCommit } from '../../queries/answers/coupling.ts'
import type { SharedValues } from '../../queries/options.ts'
import type { Question } from '../../queries/question.ts'
import { type QuestionName, questions } from '../../queries/questions.ts'
import { endOf, type Period, timeIn } from '../../queries/time.ts'
import { optionsSchema } from '../../queries/values.ts'

export interface Figure {
  label: string
  before: number | null
  now: number | null
}

export interface Chart {
  title: string
  /** Over time, each bar has the figure of one period. In a ranking, it has both. */
  shape: 'time' | 'ranking'
  bars: Figure[]
  command: string
}

export interface Report {
  /** Such as 2026-Q2. */
  period: string
  /** The repositories, the dates, and any filters. */
  about: string[]
  figures: (Figure & { unit: string })[]
  /** The commands that give the figures. */
  sources: string[]
  findings: Omit<Finding, 'weight'>[]
  charts: Chart[]
  notes: string[]
}

type Row = Answer['rows'][number]
type Ask = (name: QuestionName, options: CommandOptions) => Promise<Answer & { command: string }>

const compared = (label: string, row: Row | undefined, column: string): Figure => ({
  label,
  before: (row?.[`${column}_before`] ?? null) as number | null,
  now: (row?.[column] ?? null) as number | null,
})

/** Like the findings, all that counts commits leaves out those of bots. */
const people = { 'exclude-bots': true }

export async function reportOn(
  options: Context['options'],
  parts: QueryParts,
  notices: string[],
): Promise<Report> {
  const context = { ...(await begin(options, parts)).context, options }
  const periods = periodsOf(options)
  const commandOf = (name: QuestionName, own: CommandOptions) =>
    evidenceFrom(context, name, questions[name])({ repo: options.repo, ...own })
  const ask: Ask = async (name, own) => {
    const [question, command]: [Question, string] = [questions[name], commandOf(name, own)]
    const { params } = parseCommand(command)
    const words = Object.fromEntries([...params.keys()].map((option) => [option, params.getAll(option)]))
    const values = optionsSchema(question.options, 'json').parse(words) as unknown as SharedValues
    const found = await answer(name, values, { ...parts, isBrief: name !== 'findings' })
    const rows: Row[] = []
    for await (const texts of found.rows) for (const text of texts) rows.push(JSON.parse(text) as Row)
    return { ...found, rows, command }
  }

  const total = { ...periods.named, compare: true, by: 'total' }
  const found = await ask('findings', { ...periods.named, limit: options.limit })
  const activity = await ask('activity', { ...total, ...people })
  const isolation = await ask('isolation', { ...total, ...people })
  const delivery = await ask('delivery', total)
  const [work, crossing, shipped] = [activity, isolation, delivery].map(({ rows }) => rows[0])
  const delivers = Boolean(shipped?.deployments) || Boolean(shipped?.deployments_before)
  const ofDelivery = [
    { ...compared('Deployments or releases', shipped, 'deployments'), unit: '' },
    { ...compared('Median lead time', shipped, 'lead_hours_p50'), unit: 'hours' },
    { ...compared('Failure rate', shipped, 'failure_rate'), unit: '%' },
    { ...compared('Median recovery time', shipped, 'recovery_hours_p50'), unit: 'hours' },
  ]

  const names = context.repos.map(({ name }) => name)
  const filters = commandOf('findings', { repo: [] }).split(' ').slice(3).join(' ')
  const [before, now] = [periods.before, periods.now].map((period) => datesOf(period, options.tz))
  return {
    period: 'period' in periods.named ? periods.named.period.trim().toUpperCase() : now!,
    about: [
      `Repositories: ${listed(names, 12) || 'none'}.`,
      `Now is ${now}, and before is ${before}, in ${options.tz ?? 'UTC'}.`,
      ...(filters ? [`Asked with ${filters}.`] : []),
    ],
    figures: [
      { ...compared('Commits', work, 'commits'), unit: '' },
      { ...compared('Authors', work, 'authors'), unit: '' },
      { ...compared('Commits that span components', crossing, 'share'), unit: '%' },
      ...(delivers ? ofDelivery : []),
    ].filter(({ before, now }) => (before ?? now) !== null),
    sources: [activity, isolation, ...(delivers ? [delivery] : [])].map(({ command }) => command),
    findings: found.rows as unknown as Report['findings'],
    charts: await chartsOf(ask, context, periods, delivers),
    // The report says in its own words what the two periods are, and that it has no findings.
    notes: [...new Set([...notices, ...found.notices, ...delivery.notices])].filter(
      (text) => !/^("Now" is|"Before" is|Before: |Nothing to report)/.test(text),
    ),
  }
}

/** The first and the last day, or the times where the period is not one of whole days. */
function datesOf({ since, until }: Period, zone?: string): string {
  const [from, to, last] = [since, until, new Date(+until - 1)].map((time) =>
    timeIn(time, zone).slice(0, 16).replace('T', ' '),
  )
  return [from!, to!].every((text) => text.endsWith('00:00'))
    ? `${from!.slice(0, 10)} to ${last!.slice(0, 10)}`
    : `${from} to ${to}`
}

const daysIn = { day: 1, week: 7, month: 30.4, quarter: 91.3, year: 365 }

async function chartsOf(
  ask: Ask,
  { options, repos }: Context,
  { before, now, named }: Periods,
  delivers: boolean,
) {
  const days = (+now.until - +before.since) / 86_400_000

  async function overTime(
    what: string,
    name: QuestionName,
    column: string,
    mostBars: number,
    own = {},
  ): Promise<Chart> {
    const [by] = Object.entries(daysIn).find(([, length]) => days / length <= mostBars) ?? ['year']
    const [since, until] = [before.since, now.until].map((time) => timeText(time, options.tz))
    const { rows, command } = await ask(name, { since, until, by, ...own, limit: by === 'year' && 0 })
    const bars = rows.toReversed().map((row) => {
      const [start, value] = [row.period as string, row[column] as number | null]
      // A week that lies in both periods goes by its middle.
      const isNow = (Date.parse(start) + +endOf(new Date(start), by, options.tz)) / 2 >= +now.since
      const label = start.slice(0, by === 'year' ? 4 : by === 'day' || by === 'week' ? 10 : 7)
      return { label, before: isNow ? null : value, now: isNow ? value : null }
    })
    return { title: `${what}, by ${by}`, shape: 'time', bars, command }
  }

  async function ranking(
    title: string,
    name: QuestionName,
    column: string,
    labelOf: (row: Row) => unknown[],
    own: CommandOptions,
  ): Promise<Chart> {
    const { rows, command } = await ask(name, { ...named, compare: true, ...own, ...people, limit: 8 })
    const bars = rows.map((row) => {
      const [repo, what] = [row.repo as string, labelOf(row).join(' + ')]
      return compared(repos.length > 1 ? [repo, what].filter(Boolean).join(': ') : what, row, column)
    })
    return { title, shape: 'ranking', bars, command }
  }

  const charts = [
    await overTime('Commits', 'activity', 'commits', 30, people),
    await overTime('Percent of commits that span components', 'isolation', 'share', 14, people),
    delivers && (await overTime('Median lead time in hours', 'delivery', 'lead_hours_p50', 14)),
    repos.length > 1 &&
      (await ranking('Commits to the busiest repositories', 'activity', 'commits', () => [], { by: 'repo' })),
    await ranking(
      'Commits to the busiest components',
      'hotspots',
      'commits',
      ({ component }) => [component],
      { by: 'component' },
    ),
    await ranking('Commits that two components shared', 'coupling', 'shared', ({ a, b }) => [a, b], {
      'max-files': largeCommit,
    }),
  ]
  return charts.filter(
    (chart): chart is Chart => chart && chart.bars.some(({ before, now }) => before || now),
  )
}
