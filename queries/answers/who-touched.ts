import { pathMatches } from '../../model/components/glob.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { Answerer } from '../context.ts'
import { isKeptPath, scopeOf } from '../scope/commits.ts'
import { subject, withFacts } from '../scope/facts.ts'
import { mapPaths, pathRows } from '../scope/models.ts'
import { saySincePushes, withPushes } from '../scope/pushes.ts'
import { firstRows } from './shared.ts'

export const whoTouched: Answerer<'who-touched'> = async (context) => {
  const { path, rev, by } = context.options
  const everyBranch = { ...context, options: { ...context.options, ...(!rev && { 'all-branches': true }) } }
  const { repos, commits, people } = await scopeOf(everyBranch, {
    acrossRepos: by === 'author',
    mergeChanges: true,
  })
  context.meanwhile(saySincePushes(context))
  context.ifEmpty(async () => `No such commit changed a file that matches ${path}.`)

  const matching = sql`(SELECT * FROM ${placesOf(pathRows(repos), path)} WHERE ${isKeptPath(context, sql`file_path`)})`
  const touching = sql`
    SELECT repo_key, repo, slot, home, sort_time, time, id, author, on_default_branch, paths FROM ${commits}
    WHERE arrayExists(p -> slot + p IN (SELECT place FROM ${matching}), paths)`
  if (by === 'author') {
    return sql`
      SELECT author, author_email, bot, commits, last_commit, pushers
      FROM (SELECT ${people.personOf(sql`author`)} AS person, uniqExact(id) AS commits, max(time) AS last_commit,
                   arraySort(groupUniqArray(pusher)) AS pushers
            FROM ${withPushes(repos, touching)} GROUP BY person) AS c
      LEFT JOIN ${people.persons} AS p USING (person)
      ORDER BY commits DESC, lower(author_email), author`
  }

  const newestFirst = sql`sort_time DESC, repo_key, id`
  const shown = withFacts(repos, firstRows(context, touching, newestFirst), sql`message`, context.wanted)
  const names = mapPaths(repos, sql`SELECT place, path AS value FROM ${matching}`, sql`''`)
  return sql`
    SELECT repo, lower(hex(id)) AS commit, name AS author, email AS author_email, bot, time AS committer_time,
           on_default_branch, pusher, pushed_at, ${subject}, touched AS paths
    FROM (SELECT * EXCEPT paths, arrayFilter(name -> name != '', ${names}) AS touched FROM ${withPushes(repos, sql`SELECT * FROM ${shown}`)}) AS c
    LEFT JOIN ${people.rows} AS p ON p.signature = c.author
    ORDER BY ${newestFirst}`
}

/**
 * The rows of paths whose changes count. A path stands for one file under all its names: the file that goes by it,
 * or else those that once did. A folder or glob stands for the files in it, and for those that left while they were in it.
 */
function placesOf(paths: Sql, glob: string): Sql {
  const exact = glob.replace(/^\.?\//, '')
  const named = sql`(
    SELECT slot + file FROM ${paths} WHERE path = ${exact}
    AND (file_path = path OR slot NOT IN (SELECT slot FROM ${paths} WHERE file_path = ${exact})))`
  return sql`(
    SELECT * FROM ${paths}
    WHERE slot + file IN ${named} OR ${pathMatches(sql`file_path`, glob)} OR path != ${exact} AND ${pathMatches(sql`path`, glob)})`
}
