// The questions that list ref updates.
import { groupBy } from '../../runtime/group.ts'
import { counted } from '../../runtime/text/counted.ts'
import { textMatches } from '../../model/components/glob.ts'
import { repoPattern } from '../../runtime/auth/repo-glob.ts'
import { allOf, anyOf, isOneOfIds, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { countOf, type Link, without } from '../columns.ts'
import type { ContextWith } from '../context.ts'
import { repoOptions, ruleOptions, timeOptions } from '../options.ts'
import { type Question, question } from '../question.ts'
import { filterOptions } from '../scope/filters.ts'
import { refUpdates, saySincePushes } from '../scope/pushes.ts'
import { inRepos, sayHidden } from '../scope/repos.ts'
import { refsFor } from '../scope/revisions.ts'
import { findDropped, type Update } from './dropped.ts'

const updateOptions = {
  ...repoOptions,
  ...timeOptions,
  'exclude-author': filterOptions['exclude-author'],
  'exclude-bots': filterOptions['exclude-bots'],
  ref: {
    type: 'text',
    value: 'glob',
    repeats: true,
    description: 'only these refs, by a short or a full name',
  },
  pusher: {
    type: 'text',
    value: 'name',
    repeats: true,
    description: 'only their pushes, where * stands for anything',
  },
} as const

const updateColumns = {
  time: 'time',
  repo: 'text',
  ref: 'text',
  action: 'text',
  pusher: 'text',
  source: 'text',
  old_rev: 'commit',
  new_rev: 'commit',
  push_id: 'text',
  via: 'text',
} as const

const isChosen = ({ options: { ref, pusher } }: ContextWith<typeof updateOptions>) =>
  allOf(
    ref.length > 0 && anyOf(ref.flatMap(refsFor).map((glob) => sql`match(ref, ${repoPattern(glob)})`)),
    pusher.length > 0 && textMatches(sql`coalesce(pusher, '')`, pusher),
  )

function latest(context: ContextWith<typeof updateOptions>, condition?: Sql, last = sql``): Sql {
  context.meanwhile(() => saySincePushes(context))
  if (context.caller.role === 'admin') context.meanwhile(() => sayHidden(context))
  const chosen = allOf(condition, isChosen(context))
  return sql`
    SELECT time, repo, ref, action, pusher, source, lower(hex(u.old_rev)) AS old_rev, lower(hex(u.new_rev)) AS new_rev,
           lower(hex(u.push_id)) AS push_id, via ${last}
    FROM ${refUpdates(context)} AS u WHERE ${chosen} ORDER BY time DESC, repo, ref, id`
}

/** Without this, a host that does not tell merges from pushes would seem to have no direct ones. */
async function sayUnknownVia(context: ContextWith<typeof updateOptions>): Promise<string[]> {
  const [found] = await context.select<{ unknown: number }>(sql`
    SELECT count() AS unknown FROM ${refUpdates(context)} WHERE ${allOf(sql`via IS NULL`, isChosen(context))}`)
  const left = counted(found!.unknown, 'ref update')
  return found!.unknown > 0
    ? [`--direct leaves out ${left} for which the host does not tell a push from a merge.`]
    : []
}

const commitsIn = (rev: string): Link => ({
  question: 'commits',
  afresh: true,
  with: { ...without(ruleOptions), rev, 'with-merges': 'true' },
})

const dropped = countOf(
  { ...commitsIn('HEAD..{old_rev}'), where: { action: 'delete' } },
  commitsIn('{new_rev}..{old_rev}'),
)

const pushesDefinition = {
  summary: 'the latest ref updates: who moved which ref, and from where to where',
  watched: 'ref-updates',
  options: {
    ...updateOptions,
    direct: { type: 'flag', description: 'only pushes that are known not to be the merge of a pull request' },
    'each-push': { type: 'flag', unwatched: true, description: 'one row for each push, with its first ref' },
    'count-commits': {
      type: 'flag',
      description:
        'also count the commits that each push brought, in its first row, and that each ref dropped',
    },
  },
  columns: {
    ...updateColumns,
    commits: countOf({ question: 'push', afresh: true, with: { id: '{push_id}' } }),
    dropped,
  },
} as const satisfies Question

export const pushes = question(pushesDefinition, async (context) => {
  const direct = context.options.direct ? sql`via = 'push'` : undefined
  if (direct) context.meanwhile(() => sayUnknownVia(context))
  const list = (last?: Sql) =>
    context.options['each-push']
      ? sql`${latest(context, allOf(sql`source != 'sync'`, direct), last)} LIMIT 1 BY repo, push_id`
      : latest(context, direct, last)
  if (!context.options['count-commits']) return list()
  const answer = await context.rows<
    Update & { push_id: string | null; commits: number | null } & Record<string, unknown>
  >(list(sql`, NULL AS commits, NULL AS dropped`))
  const names = new Set(answer.rows.map(({ repo }) => repo))
  const isBrought = allOf(
    inRepos(context.repos.filter(({ name }) => names.has(name))),
    isOneOfIds(
      sql`arrival`,
      answer.rows.map(({ push_id }) => push_id),
    ),
  )
  // Only the commits that ever had one of these pushes need their rows merged.
  const brought = await context.select<{ push_id: string; commits: number }>(sql`
    SELECT lower(hex(arrival)) AS push_id, count() AS commits FROM memberships FINAL
    PREWHERE (repo_key, id) IN (SELECT repo_key, id FROM memberships WHERE ${isBrought})
    WHERE ${isBrought} GROUP BY push_id`)
  const counts = new Map(brought.map(({ push_id, commits }) => [push_id, commits]))
  // A push of several refs has its count once, so that the column adds up.
  for (const [id, [first]] of groupBy(answer.rows, ({ push_id }) => push_id))
    if (id) first!.commits = counts.get(id) ?? 0
  await findDropped(context, answer.rows)
  return answer
})

const forcePushesDefinition = {
  summary: 'rewritten and deleted refs: who, when, the old tip, and how many commits were dropped',
  watched: 'ref-updates',
  options: updateOptions,
  columns: { ...updateColumns, dropped },
} as const satisfies Question

export const forcePushes = question(forcePushesDefinition, async (context) => {
  const answer = await context.rows<Update & Record<string, unknown>>(
    latest(context, sql`action IN ('force', 'delete')`, sql`, NULL AS dropped`),
  )
  await findDropped(context, answer.rows)
  return answer
})
