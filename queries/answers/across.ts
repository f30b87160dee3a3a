// `coupling --across`: components of different repositories whose commits have something in common, which is a link.
import { walk } from '../../model/graph.ts'
import { counted } from '../../runtime/text/counted.ts'
import { UsageError } from '../../runtime/errors.ts'
import { allOf, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { componentNumbers, type ComponentScope } from '../components/scope.ts'
import type { ContextWith } from '../context.ts'
import { periodOf } from '../scope/calendar.ts'
import { checkPattern, withFactsWhere } from '../scope/facts.ts'
import { withCohorts } from '../scope/cohorts.ts'
import { commitRows, mapGraphs, mayRepeat, type ModelledRepo, repoOfSlot } from '../scope/models.ts'
import { saySincePushes } from '../scope/pushes.ts'
import { defaultRefOf, inRepos } from '../scope/repos.ts'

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
 * Gives two queries with the columns `repo_a`, `a`, `repo_b` and `b`. `pairs` counts a pair's links as `shared`, and `links`
 * has a row for each `link` of the pairs that meet a condition. `commits` are those of the scope that are small enough.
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
    SELECT id, groupArray(slot) AS holders, sum(cityHash64(slot)) AS family, argMin(slot, (home != repo_key, slot)) AS first
    FROM ${commitRows(repos)} WHERE ${repeats ?? false} GROUP BY id HAVING count() > 1)`
  const once = repeats
    ? sql`(SELECT * FROM ${linked} AS c LEFT JOIN (SELECT id, family, first FROM ${holders}) AS h USING (id)
           WHERE family = 0 OR slot = first)`
    : sql`(SELECT *, 0 AS family FROM ${linked})`
  const holdings = sql`(SELECT DISTINCT family, arrayJoin(holders) FROM ${holders})`
  const areApart = allOf(
    sql`${slotOf(sql`x.1`)} < ${slotOf(sql`y.1`)}`,
    repeats &&
      sql`(x.2, ${slotOf(sql`y.1`)}) NOT IN ${holdings} AND (y.2, ${slotOf(sql`x.1`)}) NOT IN ${holdings}`,
  )
  if (repos.length > mostRepos) context.meanwhile(() => sayWide(context, repos, once))

  // Nearly every commit can have a link of its own, and a group for each would take gigabytes. So the rows are put into
  // some buckets, and each of those is sorted and then cut where the link changes.
  const { number, nameOf } = componentNumbers(scope.rule)
  const links = sql`(
    WITH arraySort(links) AS sorted, arrayDifference(sorted) AS steps
    SELECT link, members
    FROM (SELECT groupArray(link) AS links, groupArray(slot + ${number}) AS sides, groupArray(family) AS families
          FROM ${once} ARRAY JOIN components AS component GROUP BY link % 65536)
    ARRAY JOIN arraySplit((member, step) -> step != 0, arraySort((member, link) -> link, arrayZip(sides, families), links), steps) AS members,
               arrayFilter((link, step, at) -> step != 0 OR at = 1, sorted, steps, arrayEnumerate(steps)) AS link
    WHERE length(members) > 1 AND (length(members) <= ${mostRepos} OR arrayUniq(arrayMap(x -> ${slotOf(sql`x.1`)}, members)) <= ${mostRepos}))`
  const shared = sql`(
    SELECT ${repeats ? sql`DISTINCT` : sql``} link, x.1 AS one, y.1 AS other
    FROM (SELECT link, arrayDistinct(members) AS sides FROM ${links}) ARRAY JOIN sides AS x ARRAY JOIN sides AS y WHERE ${areApart})`
  const sides = sql`${repoOfSlot(repos, sql`one`)} AS repo_a, ${nameOf(sql`toUInt32(one)`)} AS a,
                    ${repoOfSlot(repos, sql`other`)} AS repo_b, ${nameOf(sql`toUInt32(other)`)} AS b`
  return {
    pairs: sql`(SELECT ${sides}, count() AS shared FROM ${shared} GROUP BY one, other)`,
    links: (condition: Sql) => sql`(
      SELECT any(label) AS link, repo_a, a, repo_b, b FROM (SELECT link AS key, label FROM ${linked}) AS l
      JOIN (SELECT link AS key, ${sides} FROM ${shared} WHERE ${condition}) AS s USING (key)
      GROUP BY key, repo_a, a, repo_b, b)`,
  }
}

/** A side of a pair is its repository's `slot`, plus the number of its component. */
const slotOf = (side: Sql) => sql`bitAnd(${side}, 0xffffffff00000000)`

async function sayWide({ select, options }: Context, repos: ModelledRepo[], linked: Sql) {
  // Only a bucket with that many rows can hold such a link, and these have about ten each.
  const bucket = sql`link % ${Math.ceil(repos.reduce((sum, { commits }) => sum + commits, 0) / 10)}`
  const [wide] = await select<{ count: number }>(sql`
    SELECT count() AS count FROM (
      SELECT link FROM ${linked} WHERE ${bucket} IN (SELECT ${bucket} AS bucket FROM ${linked} GROUP BY bucket HAVING count() > ${mostRepos})
      GROUP BY link HAVING uniqExact(slot) > ${mostRepos})`)
  if (wide!.count > 0)
    return `Left out: ${counted(wide!.count, options.across!)} in over ${mostRepos} repositories.`
}

/** What looks like a ticket, and names a standard, a licence or an algorithm. */
const noProjects =
  `AES AGPL ANSI APACHE ASCII BASE BSD CC CP CRC CVE CWE ECMA ES GB GCC GMT GPL HTTP IEC IEEE ISO JDK JSR KOI LATIN LGPL
  MD MPL PEP PKCS POSIX RFC RSA SHA SHA2 SHA3 SSL TLS UCS UTC UTF WIN WINDOWS X86`.split(/\s+/)

async function byTicket(context: Context, { repos }: ComponentScope, commits: Sql): Promise<Sql> {
  const given = context.options['ticket-pattern']
  let tickets = sql`arrayFilter(text -> substringIndex(text, '-', 1) NOT IN ${noProjects}, tickets)`
  if (given !== undefined) {
    // One search takes linear time, but a message is searched again after each match.
    const pattern = await checkPattern(context, '--ticket-pattern', given, (text) => `(?m-s)(${text})`)
    const [empty] = await context.select<{ matches: number }>(sql`SELECT match('', ${pattern}) AS matches`)
    if (empty!.matches) throw new UsageError('--ticket-pattern must not match an empty text')
    tickets = sql`arrayFlatten(arrayMap(line -> extractAll(left(line, 2000), ${pattern}), splitByChar('\n', message)))`
  }
  return sql`(
    SELECT slot, id, components, cityHash64(label) AS link, label
    FROM ${withFactsWhere(repos, commits, sql`${tickets} AS labels`, sql`notEmpty(labels)`)} ARRAY JOIN labels AS label)`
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
  const topic = sql`if(startsWith(ref, 'refs/heads/') AND ref != ${defaultRefOf(repos)}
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
