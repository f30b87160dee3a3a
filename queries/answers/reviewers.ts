// Who could review a change. This reads the evidence, and advice/rank-people.ts weighs it.
import { folderOf } from '../../model/components/paths.ts'
import { groupBy } from '../../runtime/group.ts'
import { counted } from '../../runtime/text/counted.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import { type Candidate, isErased, readCandidates, whoMatches } from '../advice/candidates.ts'
import {
  type Change,
  changesGiven,
  dayOfCommit,
  findChanges,
  folderOfPath,
  largeCommit,
  newestDays,
  pathsOption,
} from '../advice/change.ts'
import { rankPeople, type ReviewedCommit } from '../advice/rank-people.ts'
import { reviewTrailers } from '../advice/trailers.ts'
import { person } from '../columns.ts'
import { type ContextWith, listed } from '../context.ts'
import { botsOption } from '../options.ts'
import { type Question, question } from '../question.ts'
import { historyOptions, type Scope, scopeOf } from '../scope/commits.ts'
import { withFacts } from '../scope/facts.ts'
import { pathRows, selectFromChunks } from '../scope/models.ts'
import { inRepos } from '../scope/repos.ts'
import { parseTime } from '../time.ts'

/** Who reviews these days is read from this many of the newest commits. */
const recentCommits = 2000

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
  const repos = changes.map(({ repo }) => repo)
  const all = sql`(SELECT * FROM ${scope.byAnyone} WHERE ${inRepos(repos)})`
  const newest = await newestDays(context, changes, all)
  const age = sql`${newest} - ${dayOfCommit}`
  const [commitsOf, foldersOf, peopleOf] = await Promise.all([
    readCommits(context, scope, changes, all, age),
    readFolders(context, changes),
    readCandidates(
      context,
      scope,
      repos,
      sql`SELECT toString(author) AS id, min(${age}) AS idle FROM (SELECT * EXCEPT id FROM ${all}) GROUP BY author`,
    ),
  ])

  const rows = []
  let isAnyNamed = false
  for (const { repo, given } of changes) {
    const read = commitsOf.get(repo.key) ?? []
    // The author may be known only by an alias or the .mailmap, so each name is also read as a trailer would be.
    const { people, bySignature, byText } = peopleOf(repo, [
      ...new Set([...read.flatMap(({ trailers }) => trailers), ...named]),
    ])
    const commits = read.flatMap(
      ({ age, files, signature, is_merge, trailers }): ReviewedCommit<Candidate>[] => {
        const author = is_merge ? undefined : bySignature.get(signature)
        const others = [...new Set(trailers.flatMap((text) => byText.get(text) ?? []))].filter(
          (one) => one !== author,
        )
        for (const one of others) one.idle = Math.min(one.idle, age)
        return author || others.length > 0 ? [{ age, files, author, reviewers: others }] : []
      },
    )
    const [matched, unwanted] = await Promise.all(
      [named, excluded].map((names) => whoMatches(context, people, names)),
    )
    const authors = [...matched!, ...named.flatMap((text) => byText.get(text) ?? [])]
    isAnyNamed ||= authors.some(({ idle }) => idle < Infinity)
    const longestIdle = activeDays(context, read[0] ? read[0].day + read[0].age : 0)
    const own = new Set(given.map(({ file }) => file))
    const ofFiles = commits.filter(({ files }) => files.some((file) => own.has(file)))
    const wrote = groupBy(ofFiles, ({ author }) => author)
    const reviewed = groupBy(
      ofFiles.flatMap(({ reviewers }) => reviewers),
      (one) => one,
    )

    for (const [one, score] of rankPeople(given, commits, foldersOf(repo.key), authors)) {
      if (!one.isWanted || one.idle > longestIdle || (one.bot && !includeBots) || isErased(one)) continue
      if (authors.includes(one) || unwanted!.includes(one)) continue
      const counts = { wrote: wrote.get(one)?.length ?? 0, reviewed: reviewed.get(one)?.length ?? 0 }
      rows.push({
        repo: repo.name,
        author: one.name,
        author_email: one.email,
        bot: one.bot,
        score: Number(score.toPrecision(3)),
        evidence: evidenceOf(counts, ofFiles.length, given.length),
        ...counts,
        emails: [...one.emails].filter(Boolean).sort(),
      })
    }
  }
  if (named.length > 0 && !isAnyNamed)
    context.notice(`Nobody who wrote or reviewed here goes by ${listed(named)}.`)
  context.notice(`Commits of over ${largeCommit} files do not count.`)
  return { columns: Object.keys(definition.columns), rows: rows.sort((a, b) => b.score - a.score) }
})

function evidenceOf(counts: { wrote: number; reviewed: number }, commits: number, files: number): string {
  const done = Object.entries(counts).flatMap(([verb, count]) => (count > 0 ? `${verb} ${count}` : []))
  if (done.length === 0) return 'active in other files'
  return `${done.join(' and ')} of the ${counted(commits, 'commit')} to ${files === 1 ? 'this file' : 'these files'}`
}

/** How many days --active-within goes back from that day. */
function activeDays({ options: { tz, 'active-within': span = '12mo' } }: Context, day: number): number {
  const start = parseTime(span, new Date(day * 86_400_000), 'back', tz)
  return typeof start === 'string' ? Infinity : day - start.getTime() / 86_400_000
}

interface CommitRow {
  repo_key: string
  day: number
  age: number
  files: number[]
  signature: string
  is_merge: boolean
  trailers: string[]
}

/** By repository, the newest commits and all those to the given files, each with its trailers. */
async function readCommits(context: Context, scope: Scope, changes: Change[], all: Sql, age: Sql) {
  const chosen = sql`(
    SELECT repo_key, home, sort_time, id, ${dayOfCommit} AS day, ${age} AS age, files, toString(author) AS signature, is_merge
    FROM (SELECT *, row_number() OVER (PARTITION BY repo_key ORDER BY time DESC, id) AS position FROM ${all}
          WHERE length(files) <= ${largeCommit})
    WHERE position <= ${recentCommits} OR ${changesGiven(scope.repos, changes)})`
  const repos = changes.map(({ repo }) => repo)
  const rows = await context.select<CommitRow>(sql`
    SELECT repo_key, day, age, files, signature, is_merge, trailers
    FROM ${withFacts(repos, chosen, sql`${reviewTrailers} AS trailers`, recentCommits)} ORDER BY day DESC, id`)
  return groupBy(rows, ({ repo_key }) => repo_key)
}

/** For a repository, the folder of each file that lies beside a given one. */
async function readFolders(context: Context, changes: Change[]) {
  const folders = new Set(changes.flatMap(({ given }) => given.map(({ path }) => folderOf(path))))
  const rows = await selectFromChunks<{ repo_key: string; file: number; folder: string }>(
    context,
    sql`SELECT repo_key, file, ${folderOfPath} AS folder FROM ${pathRows(changes.map(({ repo }) => repo))}
        WHERE path = file_path AND folder IN ${['/', ...folders]}`,
  )
  const rowsOf = groupBy(rows, ({ repo_key }) => repo_key)
  return (key: string) => new Map(rowsOf.get(key)?.map(({ file, folder }) => [file, folder]))
}
