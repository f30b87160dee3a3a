// Who could review a change. This reads the evidence, and rank-people.ts weighs it.
import { counted } from '../../runtime/text/counted.ts'
import { findChanges, pathsOption } from './change.ts'
import { type Past, readPast } from './past.ts'
import { type Person, isErased, readPeople, whoMatches } from './people.ts'
import { type Part, rankPeople, type ReviewedCommit } from './rank-people.ts'
import { readTrailers } from './trailers.ts'
import { person } from '../columns.ts'
import { type ContextWith, listed } from '../context.ts'
import { botsOption } from '../options.ts'
import { type Question, question } from '../question.ts'
import { historyOptions, scopeOf } from '../scope/commits.ts'
import { parseTime } from '../time.ts'

const definition = {
  summary: 'the active people who could review a change to these files, by what they wrote and reviewed',
  options: {
    ...historyOptions,
    ...pathsOption,
    for: {
      type: 'text',
      value: 'person',
      repeats: true,
      names: 'person',
      arranges: true,
      description: "the change's own author, who is left out",
    },
    'active-within': {
      type: 'time',
      asTyped: true,
      arranges: true,
      description: 'only people who wrote or reviewed in this span before the newest commit (default: 12mo)',
    },
    ...botsOption,
  },
  columns: {
    repo: 'text',
    ...person,
    score: 'fraction',
    evidence: 'text',
    wrote: 'number',
    reviewed: 'number',
    emails: 'list',
  },
} as const satisfies Question

type Context = ContextWith<typeof definition.options>

export const reviewers = question(definition, async (context) => {
  const { for: named, 'exclude-author': excluded, 'include-bots': includeBots } = context.options
  const scope = await scopeOf(context, { everyRepo: true, withMerges: true })
  const changes = await findChanges(context, scope.repos)
  const [pasts, peopleOf] = await Promise.all([
    readPast(context, scope, scope.byAnyone, changes),
    readPeople(context, scope, changes),
  ])
  const trailers = await readTrailers(context, pasts)

  const rows = []
  let isAnyNamed = false
  for (const past of pasts) {
    // The author may be known only by an alias or the .mailmap, so each name is also read as a trailer would be.
    const texts = new Set([
      ...past.commits.flatMap(({ id }) => trailers.get(id) ?? []),
      ...named,
      ...excluded,
    ])
    const { people, bySignature, byText } = peopleOf(past.repo, [...texts])
    const commits = past.commits.flatMap(({ id, age, time, files, ...commit }): ReviewedCommit<Person>[] => {
      const author = commit.isMerge ? undefined : bySignature.get(commit.signature)
      const signers = new Set(trailers.get(id)?.flatMap((text) => byText.get(text) ?? []))
      const reviewers = [...signers].filter((one) => one !== author)
      for (const one of reviewers) one.lastSeen = Math.max(one.lastSeen, time)
      return author || reviewers.length > 0 ? [{ age, files, author, reviewers }] : []
    })
    const whoGoesBy = async (names: string[]) => [
      ...(await whoMatches(context, people, names)),
      ...names.flatMap((text) => byText.get(text) ?? []),
    ]
    const [authors, unwanted] = await Promise.all([whoGoesBy(named), whoGoesBy(excluded)])
    isAnyNamed ||= authors.some(({ lastSeen }) => lastSeen > -Infinity)

    const since = activeSince(context, past)
    const canBeAsked = (one: Person) =>
      one.isWanted && one.lastSeen >= since && (includeBots || !one.bot) && !isErased(one)
    for (const { person: one, score, inFiles, inRecent } of rankPeople({ ...past, commits }, authors)) {
      if (!canBeAsked(one) || authors.includes(one) || unwanted.includes(one)) continue
      rows.push({
        repo: past.repo.name,
        author: one.name,
        author_email: one.email,
        bot: one.bot,
        score: Number(score.toPrecision(3)),
        evidence: evidenceOf(inFiles, inRecent, past.given.length),
        wrote: inFiles.wrote,
        reviewed: inFiles.reviewed,
        emails: [...one.emails].filter(Boolean).sort(),
      })
    }
  }
  if (named.length > 0 && !isAnyNamed)
    context.notice(`Nobody who wrote or reviewed here goes by ${listed(named)}.`)
  return { columns: Object.keys(definition.columns), rows: rows.sort((a, b) => b.score - a.score) }
})

const deeds = ({ wrote, reviewed }: Part) =>
  Object.entries({ wrote, reviewed })
    .flatMap(([verb, count]) => (count > 0 ? `${verb} ${count.toLocaleString('en-US')}` : []))
    .join(' and ')

function evidenceOf(inFiles: Part, inRecent: Part, files: number): string {
  const these = files === 1 ? 'this file' : 'these files'
  if (deeds(inFiles)) return `${deeds(inFiles)} of the ${counted(inFiles.commits, 'commit')} to ${these}`
  if (deeds(inRecent))
    return `${deeds(inRecent)} of the last ${counted(inRecent.commits, 'commit')}, in other files`
  return `has worked beside ${these}`
}

/** When the span of --active-within starts, in seconds. Only one that goes back beyond the calendar is not read. */
function activeSince({ options: { tz, 'active-within': span = '12mo' } }: Context, { newest }: Past): number {
  const start = parseTime(span, new Date(newest * 1000), 'back', tz)
  return typeof start === 'string' ? -Infinity : start.getTime() / 1000
}
