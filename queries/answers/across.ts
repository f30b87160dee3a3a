// `coupling --across`: components of different repositories whose commits have something in common, which is a link.
import { walk } from '../../model/graph.ts'
import { counted } from '../../runtime/text/counted.ts'
import { UsageError } from '../../runtime/errors.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { ComponentScope } from '../components/scope.ts'
import type { ContextWith } from '../context.ts'
import { periodOf } from '../scope/calendar.ts'
import { checkPattern, factRows } from '../scope/facts.ts'
import { withCohorts } from '../scope/cohorts.ts'
import { commitRows, mapGraphs, mayRepeat, repoOfSlot } from '../scope/models.ts'
import { saySincePushes } from '../scope/pushes.ts'
import { inRepos, perRepo } from '../scope/repos.ts'

export const acrossOptions = {
  across: {
    type: 'choice',
    choices: ['ticket', 'topic', 'day'],
    description:
      'pair components of different repositories, by a ticket, a pushed branch, or an author and day',
  },
  'ticket-pattern': {
    type: 'text',
    value: 'regex',
    description: 'what a ticket looks like, if not like SHOP-12',
  },
  list: {
    type: 'text',
    value: 'repo:component',
    repeats: true,
    description: 'with --across, list what these two sides share',
  },
} as const

type Context = ContextWith<typeof acrossOptions>

/** A link between more repositories is a sweep, which pairs everything with everything. */
const mostRepos = 50

/**
 * Gives two queries with the columns `repo_a`, `a`, `repo_b` and `b`. `links` has a row for each `link` of a pair, and
 * `pairs` counts those as `shared`. `commits` are those of the scope that are small enough.
 */
export async function pairsAcross(context: Context, scope: ComponentScope, commits: Sql) {
  const { repos } = scope
  const { across } = context.options
  if (context.repos.length < 2)
    context.notice('--across pairs components of different repositories, so it needs two or more.')
  const touching = sql`(SELECT * FROM ${commits} WHERE notEmpty(components))`
  const linked = await { ticket: byTicket, topic: byTopic, day: byDay }[across!](context, scope, touching)

  // A commit that forks share is counted for one of them, and makes no pair between them.
  const repeats = mayRepeat(repos)
  const holders = sql`(
    SELECT id, groupArray(slot) AS holders, argMin(slot, (home != repo_key, slot)) AS first
    FROM ${commitRows(repos)} WHERE ${repeats ?? false} GROUP BY id HAVING count() > 1)`
  const once = repeats
    ? sql`(SELECT * FROM ${linked} AS c LEFT JOIN ${holders} AS h USING (id)
           WHERE empty(holders) OR slot = first)`
    : sql`(SELECT *, emptyArrayUInt64() AS holders FROM ${linked})`

  // Most links stay in one repository, and dropping those first takes the least memory.
  const spanning = sql`link IN (SELECT link FROM ${once} GROUP BY link HAVING min(slot) < max(slot))`
  const links = sql`(
    SELECT link, any(label) AS link_label, groupUniqArray((slot, toString(component), holders)) AS sides, arrayUniq(sides.1) AS repos
    FROM (SELECT * FROM ${once} WHERE ${spanning}) ARRAY JOIN components AS component GROUP BY link)`
  context.meanwhile(async () => {
    const [wide] = await context.select<{ count: number }>(
      sql`SELECT count() AS count FROM (SELECT link FROM ${once} WHERE ${spanning} GROUP BY link HAVING uniqExact(slot) > ${mostRepos})`,
    )
    if (wide!.count > 0)
      return `Left out: ${counted(wide!.count, across!)} in over ${mostRepos} repositories.`
  })
  const pairs = sql`arrayDistinct(arrayFlatten(arrayMap(x -> arrayMap(y -> (x.1, x.2, y.1, y.2),
    arrayFilter(y -> x.1 < y.1 AND NOT has(x.3, y.1) AND NOT has(y.3, x.1), sides)), sides)))`
  const shared = sql`(SELECT arrayJoin(${pairs}) AS pair, link_label FROM ${links} WHERE repos <= ${mostRepos})`
  const sides = sql`${repoOfSlot(repos, sql`pair.1`)} AS repo_a, pair.2 AS a, ${repoOfSlot(repos, sql`pair.3`)} AS repo_b, pair.4 AS b`
  return {
    links: sql`(SELECT ${sides}, link_label AS link FROM ${shared})`,
    pairs: sql`(SELECT ${sides}, count() AS shared FROM ${shared} GROUP BY pair)`,
  }
}

/** What looks like a ticket, and names a standard, a licence or an algorithm. */
const noProjects =
  `AES AGPL ANSI APACHE ASCII BASE BSD CC CP CRC CVE CWE ECMA ES GB GCC GMT GPL HTTP IEC IEEE ISO JDK JSR KOI LATIN LGPL
  MD MPL PEP PKCS POSIX RFC RSA SHA SHA2 SHA3 SSL TLS UCS UTC UTF WIN WINDOWS X86`.split(/\s+/)

async function byTicket(context: Context, { repos }: ComponentScope, commits: Sql): Promise<Sql> {
  const given = context.options['ticket-pattern']
  // The tail is matched so that it can be refused, as in GPL-2.0 or CVE-2021-44228.
  let tickets = sql`arrayFilter(
    text -> match(text, '^[A-Z0-9]+-[1-9][0-9]*$') AND substringIndex(text, '-', 1) NOT IN ${noProjects},
    extractAll(message, ${'\\b[A-Z][A-Z0-9]+-\\d+\\b(?:[-.]\\d+\\b)*'}))`
  if (given !== undefined) {
    // One search takes linear time, but a message is searched again after each match.
    const pattern = await checkPattern(context, '--ticket-pattern', given, (text) => `(?m-s)(${text})`)
    const [empty] = await context.select<{ matches: number }>(sql`SELECT match('', ${pattern}) AS matches`)
    if (empty!.matches) throw new UsageError('--ticket-pattern must not match an empty text')
    tickets = sql`arrayFlatten(arrayMap(line -> extractAll(left(line, 2000), ${pattern}), splitByChar('\n', message)))`
  }
  return sql`(
    SELECT slot, id, components, link, label FROM ${commits} AS c
    JOIN (SELECT repo_key AS home, id, arrayJoin(${tickets}) AS label, cityHash64(label) AS link FROM ${factRows(repos)}) AS t USING (home, id))`
}

async function byDay(context: Context, { people }: ComponentScope, commits: Sql): Promise<Sql> {
  const day = periodOf(context, 'day', sql`assumeNotNull(time)`)
  return sql`(
    SELECT slot, id, components, cityHash64(${people.personOf(sql`author`)}, ${day}) AS link,
           concat(toString(${day}), ' ', ${people.nameOf(sql`author`)}) AS label
    FROM ${commits} WHERE time IS NOT NULL AND NOT ${people.isBot(sql`author`)})`
}

/** Branches that many repositories have, for no common reason. */
const standingBranches = [
  'main',
  'master',
  'trunk',
  'develop',
  'development',
  'dev',
  'next',
  'staging',
  'production',
  'gh-pages',
]

/** A commit's topic is the branch that first brought it. If that push also put it on a standing branch, it has none. */
async function byTopic(context: Context, { repos }: ComponentScope, commits: Sql): Promise<Sql> {
  context.meanwhile(() => saySincePushes(context))
  const topic = sql`if(startsWith(ref, 'refs/heads/') AND ref != ${perRepo(repos, ({ defaultRef }) => defaultRef ?? '', '')}
                       AND substring(ref, 12) NOT IN ${standingBranches}, ref, '')`
  const updates = sql`(
    SELECT repo_key, time, ref, new_rev, if(source != 'sync', ${topic}, '') AS topic FROM ref_update_rows FINAL
    WHERE ${inRepos(repos)} AND action != 'delete')`
  const common = sql`(SELECT topic FROM ${updates} WHERE topic != '' GROUP BY topic HAVING uniqExact(repo_key) > 1)`
  const rows = await context.select<{ key: string; tips: [commit: number, topic: string][] }>(sql`
    SELECT repo_key AS key, arrayMap(tip -> (tip.4, tip.5), arraySort(groupArray(
             (u.time, topic != '' OR NOT startsWith(ref, 'refs/heads/'), ref, number, if(topic IN ${common}, topic, ''))))) AS tips
    FROM (SELECT repo_key, id, number FROM ${commitRows(repos)}) AS c JOIN ${updates} AS u ON c.repo_key = u.repo_key AND c.id = u.new_rev
    GROUP BY key HAVING max(topic IN ${common})`)

  const cohorts = new Map([['', 0]])
  const cohortOf = (topic: string) => cohorts.get(topic) ?? cohorts.set(topic, cohorts.size).get(topic)!
  const tips = new Map(rows.map(({ key, tips }) => [key, tips]))
  const brought = await mapGraphs(
    context,
    repos.filter(({ key }) => tips.has(key)),
    (graph, { key }) => {
      const seen = new Uint8Array(graph.length)
      return tips
        .get(key)!
        .map(([tip, topic]) => ({ key, cohort: cohortOf(topic), commits: walk(graph, [tip], seen) }))
    },
  )
  const topics = [...brought.values()].flat().filter(({ cohort }) => cohort > 0)
  const pushed = sql`(
    SELECT repo_key, slot, number, id, components FROM ${commits} WHERE cityHash64(toString(repo_key), id) IN (
      SELECT cityHash64(toString(repo_key), id) FROM memberships FINAL WHERE ${inRepos(repos)} AND length(arrival) = 16))`
  return sql`(SELECT slot, id, components, cohort AS link, ${[...cohorts.keys()]}[cohort + 1] AS label FROM ${withCohorts(pushed, topics)})`
}
