// rewrite: a default branch or a release tag was force-pushed or deleted. These are facts, and need no test for chance.
import { finalVersions, versionOf } from '../../model/versions.ts'
import { groupBy } from '../../runtime/group.ts'
import { counted } from '../../runtime/text/counted.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import { forcePushes } from '../answers/pushes.ts'
import { listed } from '../context.ts'
import { refUpdates } from '../scope/pushes.ts'
import { isChosenTag } from '../scope/releases.ts'
import { defaultRefOf } from '../scope/repos.ts'
import { type Context, evidenceFrom, type Finding, type Periods } from './finding.ts'

interface Rewrite {
  repo: string
  ref: string
  action: string
  pusher: string | null
  push: string
  is_now: number
}

const tagOf = (ref: string) => /^refs\/tags\/(.*)/s.exec(ref)?.[1]

/** A tag such as v2 or v2.1 that is moved follows its line's latest release, as it is meant to. */
function isRelease({ ref, action }: Rewrite): boolean {
  const name = tagOf(ref)!
  const isFinal = finalVersions([{ name, id: '' }]).length > 0
  return isFinal && (action === 'delete' || versionOf(name)!.numbers.length > 2)
}

export async function rewrites(context: Context, { before, now, named }: Periods): Promise<Finding[]> {
  const both = { ...context, options: { ...context.options, since: before.since, until: now.until } }
  const all = await context.select<Rewrite>(sql`
    SELECT repo, ref, action, pusher, hex(ifNull(push_id, id)) AS push, time >= ${now.since} AS is_now FROM ${refUpdates(both)}
    WHERE action IN ('force', 'delete')
      AND (ref = ${defaultRefOf(context.repos)} OR ${isChosenTag(context)})
    ORDER BY time, ref`)
  const matter = all.filter((one) => !tagOf(one.ref) || context.options.tags.length > 0 || isRelease(one))
  const evidence = evidenceFrom(context, 'force-pushes', forcePushes)

  // A clean-up of many tags is one finding.
  return [...groupBy(matter, ({ repo, ref }) => `${Boolean(tagOf(ref))} ${repo}`).values()].flatMap(
    (group) => {
      const present = group.filter(({ is_now }) => is_now)
      if (present.length === 0) return []
      const distinct = (some: Rewrite[], key: keyof Rewrite) => [
        ...new Set(some.flatMap((one) => (one[key] as string | null) ?? [])),
      ]
      const [{ repo }, refs, pushers] = [present[0]!, distinct(present, 'ref'), distinct(present, 'pusher')]
      const [isTag, pushes] = [Boolean(tagOf(refs[0]!)), distinct(present, 'push').length]
      const subject = listed(
        refs.map((ref) => ref.replace(/^refs\/(heads|tags)\//, '')),
        3,
      )
      const what = !isTag
        ? `default branch ${subject} was`
        : refs.length > 1
          ? `release tags ${subject} were`
          : `release tag ${subject} was`
      const how = distinct(present, 'action').map((action) =>
        action === 'delete' ? 'deleted' : isTag ? 'moved' : 'force-pushed',
      )
      const advice = isTag
        ? 'Whoever fetched before has other contents under that name: consider protecting release tags.'
        : 'Consider checking that no commit was lost, and protecting the branch.'
      return {
        repo,
        kind: 'rewrite',
        subject,
        finding: `The ${what} ${how.join(' or ')}${pushes > 1 ? ` in ${counted(pushes, 'push', 'pushes')}` : ''}${pushers.length > 0 ? ` by ${listed(pushers, 3)}` : ''}. ${advice}`,
        before: distinct(
          group.filter(({ is_now }) => !is_now),
          'push',
        ).length,
        now: pushes,
        unit: 'pushes',
        evidence: evidence({
          repo,
          ...named,
          ref: refs.length > 10 ? 'refs/tags/**' : refs,
          pusher: context.options.author,
        }),
        weight: isTag ? 30 : 50,
      } satisfies Finding
    },
  )
}
