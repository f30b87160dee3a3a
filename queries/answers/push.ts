import { HttpError, UsageError } from '../../runtime/errors.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import { mergedBy } from '../columns.ts'
import { ruleOf } from '../components/rules.ts'
import { distinctComponents, touchedComponents } from '../components/scope.ts'
import { repoOptions, ruleOptions } from '../options.ts'
import { type Question, question } from '../question.ts'
import { subject, withFacts } from '../scope/facts.ts'
import { commitRows, isMarked, modelsOf } from '../scope/models.ts'
import { peopleOfEach } from '../scope/people.ts'
import { inRepos } from '../scope/repos.ts'
import { findDropped, type Update } from './dropped.ts'

const commitTable = {
  commit: 'commit',
  author_email: 'text',
  committer_time: 'time',
  subject: 'text',
  components: 'list',
  ...mergedBy,
  author: 'text',
} as const

const definition = {
  summary: 'one push: its refs, components and paths, and the commits that it brought and dropped',
  options: {
    id: { type: 'text', value: 'id', argument: true, description: 'its push_id' },
    repo: { ...repoOptions.repo, description: 'look for it only in the repositories of this name' },
    limit: { ...repoOptions.limit, description: 'changes nothing, since a push is one row' },
    ...ruleOptions,
  },
  columns: {
    repo: 'text',
    push_id: 'text',
    time: 'time',
    pusher: 'text',
    components: 'list',
    paths: 'list',
    refs: { ref: 'text', action: 'text', old_rev: 'commit', new_rev: 'commit', dropped: 'number' },
    commits: commitTable,
    dropped: commitTable,
  },
} as const satisfies Question

export const push = question(definition, async (everywhere) => {
  const id = everywhere.options.id.trim().toLowerCase()
  if (!/^[0-9a-f]{32}$/.test(id))
    throw new UsageError(`"${id}" is not a push id, which has 32 hex digits: \`pushes\` lists them`)
  const [found] = await everywhere.select<{ repo_key: string; time: string; pusher: string | null }>(sql`
    SELECT repo_key, time, pusher FROM ref_update_rows WHERE push_id = unhex(${id}) AND ${inRepos(everywhere.repos)} LIMIT 1`)
  if (!found) throw new HttpError(404, `no push has the id ${id}`)
  const context = { ...everywhere, repos: everywhere.repos.filter(({ key }) => key === found.repo_key) }
  const { repos, progress } = await modelsOf(context)
  const rule = await ruleOf(context, repos)

  const updates = sql`ref_update_rows AS u FINAL WHERE repo_key = ${found.repo_key} AND time = ${new Date(found.time)} AND push_id = unhex(${id})`
  const brought = sql`(
    SELECT * FROM ${commitRows(repos)}
    WHERE id IN (SELECT id FROM memberships FINAL WHERE repo_key = ${found.repo_key} AND arrival = unhex(${id})))`
  const repo = context.repos[0]!.name
  function list(commits: Sql) {
    const described = sql`(
      SELECT home, sort_time, time, id, author AS signature, landed_by, landed_at, ${touchedComponents(repos, rule)} AS components
      FROM ${commits})`
    return context.select(sql`
      SELECT lower(hex(id)) AS commit, email AS author_email, time AS committer_time, ${subject}, components, landed_by, landed_at, name AS author
      FROM ${withFacts(repos, described, sql`message`)} AS c
      LEFT JOIN ${peopleOfEach(repos, progress).rows} AS p ON p.signature = c.signature
      ORDER BY sort_time DESC, id`)
  }
  async function refsAndDropped() {
    const refs = await context.select<Update>(sql`
      SELECT ${repo} AS repo, ref, action, lower(hex(u.old_rev)) AS old_rev, lower(hex(u.new_rev)) AS new_rev, NULL AS dropped
      FROM ${updates} ORDER BY ref`)
    const marks = new Uint8Array(repos[0]?.commits ?? 0)
    await findDropped(context, refs, {
      known: repos,
      each: (commits) => commits.forEach((at) => (marks[at] = 1)),
    })
    const lost = sql`(SELECT * FROM ${commitRows(repos)} WHERE ${isMarked(repos, () => marks)})`
    return {
      refs: refs.map(({ repo: _, ...ref }) => ref),
      dropped: marks.includes(1) ? await list(lost) : [],
    }
  }
  const [{ refs, dropped }, commits, [changed]] = await Promise.all([
    refsAndDropped(),
    list(brought),
    // A push that moves a branch to commits that came earlier brings none, and still changes that branch's paths.
    context.select<object>(sql`
      SELECT ${distinctComponents(sql`groupUniqArray(toString(component))`)} AS components, arraySort(groupUniqArray(path)) AS paths
      FROM ${rule.paths}
      WHERE number IN (SELECT arrayJoin(if(is_merge, merge_paths, paths)) FROM ${brought})
         OR path IN (SELECT arrayJoin(paths) FROM ${updates} AND action IN ('update', 'force'))
            AND (path = file_path OR path NOT IN (SELECT file_path FROM ${rule.paths}))`),
  ])
  const row = {
    repo,
    push_id: id,
    time: found.time,
    pusher: found.pusher,
    ...changed,
    refs,
    commits,
    dropped,
  }
  return { rows: [row], columns: Object.keys(row) }
})
