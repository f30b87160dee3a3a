// What deserves attention in a period. The files beside this one work out each kind of finding.
import { counted } from '../../runtime/text/counted.ts'
import { groupBy } from '../../runtime/group.ts'
import { listed } from '../context.ts'

import { componentScopeOf } from '../components/scope.ts'
import { type Context, type Finding, findingOptions, kinds, type Periods, periodsOf } from './finding.ts'
import { findingsOf } from './history.ts'
import { type Busy, busyComponents, knowledgeRisks, readKnowledge, startOfKnowledge } from './knowledge.ts'
import { readCommits } from './read.ts'
import { rewrites } from './rewrites.ts'
import { slowings } from './slowing.ts'
import { Trends } from './trends.ts'
import { splitWork } from './work.ts'
import { type Question, question } from '../question.ts'
import { saySincePushes } from '../scope/pushes.ts'
import { timeIn } from '../time.ts'

const definition = {
  summary: 'what deserves attention in a period, most important first, with the question that shows it',
  options: findingOptions,
  columns: {
    repo: 'text',
    kind: 'text',
    subject: 'text',
    finding: 'text',
    before: 'fraction',
    now: 'fraction',
    unit: 'text',
    evidence: 'command',
  },
} as const satisfies Question

export const findings = question(definition, async (given) => {
  // Bots repeat themselves, so their commits would make trends. What they force-push still matters.
  const context = { ...given, options: { ...given.options, 'exclude-bots': true } }
  const periods = periodsOf(given.options)
  sayPeriods(context, periods)
  const { kind: chosen } = given.options
  const isWanted = (kind: Finding['kind']) => chosen.length === 0 || chosen.includes(kind)

  const found = await Promise.all([
    kinds.some((kind) => isWanted(kind) && kind !== 'rewrite' && kind !== 'delivery-slowing')
      ? inHistory(context, periods, isWanted('knowledge-risk'))
      : [],
    isWanted('rewrite') ? rewrites(given, periods) : [],
    isWanted('delivery-slowing') ? slowings(given, periods) : [],
  ])
  if (isWanted('rewrite')) given.ifEmpty(() => saySincePushes(given))
  const wanted = found.flat().filter(({ kind }) => isWanted(kind))
  const ranked = onceForForks(inOrder(wanted))
  if (ranked.length === 0) context.notice('Nothing to report: nothing in this period stands out from chance.')
  const columns = Object.keys(definition.columns) as (keyof Finding)[]
  return { columns, rows: ranked.map((one) => Object.fromEntries(columns.map((name) => [name, one[name]]))) }
})

const textOf = ({ repo, kind, subject }: Finding) => [repo, kind, subject].join('\0')

const inOrder = (found: Finding[]) =>
  found.toSorted((a, b) => b.weight - a.weight || (textOf(a) < textOf(b) ? -1 : 1))

/** Forks would fill the list with copies, so the first stands for all that have the very same finding. */
function onceForForks(ranked: Finding[]): Finding[] {
  const copies = groupBy(ranked, (one) => (one.kind === 'rewrite' ? one : one.finding))
  return [...copies.values()].map(([first, ...others]) => {
    const names = others.map(({ repo }) => repo)
    return names.length > 0
      ? { ...first!, finding: `${first!.finding} It is also found in ${listed(names, 3)}.` }
      : first!
  })
}

function sayPeriods({ notice, options: { tz = 'UTC' } }: Context, { before, now, named }: Periods): void {
  const [start, middle, end] = [before.since, now.since, now.until].map((time) => timeIn(time, tz))
  const name = 'period' in named ? `${named.period}, ` : ''
  notice(
    `"Now" is ${name}${middle} to ${end}, and "before" is ${start} to ${middle}${tz === 'UTC' ? '' : `, in ${tz}`}.`,
  )
  if (now.until.getTime() > Date.now() + 1000)
    notice('The period is not over yet, and "before" is a whole one.')
}

/** The findings that come from commits. */
async function inHistory(context: Context, periods: Periods, withKnowledge: boolean): Promise<Finding[]> {
  const { options } = context
  const since = new Date(Math.min(+periods.before.since, +startOfKnowledge(periods)))
  // The scope's own checks would tell of all those years. Only that of the user's own globs is about this question.
  const hasGlobs = options.component.length > 0 || (options['rules-file'] ?? options.rules) !== undefined
  const scopeOf = (merges?: boolean) =>
    componentScopeOf({
      ...context,
      options: { ...options, since, until: periods.now.until, merges },
      meanwhile: (check) => hasGlobs && context.meanwhile(check),
      ifEmpty() {},
    })
  const scope = await scopeOf(options.merges)

  const [trends, busy, counts] = [new Trends(), [] as Busy[], [0, 0]]
  const [known] = await Promise.all([
    withKnowledge ? readKnowledge(context, options.merges ? await scopeOf() : scope, periods) : [],
    readCommits(context, scope, periods, ({ name }, commits) => {
      const work = splitWork(commits, periods.now.since.getTime() / 1000)
      trends.add(name, work)
      busy.push(...busyComponents(name, work))
      work.forEach(({ commits }, period) => (counts[period]! += commits.length))
    }),
  ])
  context.notice(
    `Compared: ${counted(counts[1]!, 'commit')} now with ${counted(counts[0]!, 'commit')} before, without those of bots.`,
  )
  const found = await Promise.all([
    findingsOf(context, periods, trends),
    knowledgeRisks(context, periods, known, busy),
  ])
  return found.flat()
}
