// The tags that are releases, and the commits of each.
//
// A release of the whole repository has the commits that no earlier such release has. A release of one component has
// those that touch it, and that are in no earlier release of it. Until its first, those of the whole stand in.
//
// Example: after v1.0.0, A changes api/, B changes web/, and C changes both. api-v1.1.0 has A and C, web-v1.1.0 has B
// and C, and a later v2.0.0 has all three.
import { walk } from '../../model/graph.ts'
import { inChunks } from '../../model/store/state.ts'
import { defaultReleases, namedIn, versionOf } from '../../model/versions.ts'
import { repoPattern } from '../../runtime/auth/repo-glob.ts'
import { groupBy } from '../../runtime/group.ts'
import { allOf, anyOf, inlineTable, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { commitRows, mapGraphs, marksOf, type ModelledRepo, pathRows, selectFromChunks } from './models.ts'
import { namesOf } from './repos.ts'
import { readRefs } from './revisions.ts'

interface Tag {
  repo: ModelledRepo
  name: string
  /** In seconds. */
  date: number | null
  id: string
  commit: number | null
}

export interface Release extends Tag {
  /** The component, or folder of components, that its prefix names. Null for a release of the whole repository. */
  component: string | null
}

interface Releases {
  all: Release[]
  /** How many tags are no releases by default. */
  otherTags: number
}

/**
 * What a prefix may name for a path: its component by the repository's own rule, tests and docs included, and the folder
 * of that depth which it was in at the time, since a renamed package's old tags keep its old name.
 */
function foldersOf(repos: ModelledRepo[]): Sql {
  const then = sql`arraySlice(arrayPopBack(splitByChar('/', path)), 1, countSubstrings(toString(rule_component), '/') + 1)`
  return sql`if(${inChunks(repos.filter(({ rule_set }) => rule_set))}, [toString(component)],
                [toString(rule_component), arrayStringConcat(${then}, '/')])`
}

/** Whether `ref` is a tag, and one of those that --tags names if it is given. */
export function isChosenTag({ options: { tags: globs = [] } }: QueryContext): Sql {
  const patterns = globs.map((glob) => repoPattern(`refs/tags/${glob.replace(/^refs\/tags\//, '')}`))
  return allOf(
    sql`startsWith(ref, 'refs/tags/')`,
    patterns.length > 0 && anyOf(patterns.map((pattern) => sql`match(ref, ${pattern})`)),
  )
}

/**
 * The tags that are releases, by repository and then as `git tag --sort=creatordate` lists them. Where --release names
 * a tag that is no release by default, all the tags of its repository are.
 */
export async function readReleases(context: QueryContext, repos: ModelledRepo[]): Promise<Releases> {
  const { tags: globs = [], release: named } = context.options
  const tagsOf = await readRefs(context, repos, isChosenTag(context))
  const undated = repos.filter(({ key }) => tagsOf.get(key)?.some(({ created }) => created === null))
  if (undated.length > 0) {
    context.notice(
      `Some tags of ${namesOf(undated)} have no date stored, and go by their commit's. If git has one, the next \`revtap backfill\` or \`revtap hook install\` reads it.`,
    )
  }
  const releases = repos.flatMap((repo) => {
    const tags = (tagsOf.get(repo.key) ?? [])
      .map(({ ref, peeled: id, commit, created, committed }) => ({
        repo,
        name: ref.slice('refs/tags/'.length),
        date: created ?? committed,
        id,
        commit,
      }))
      .sort((a, b) => (a.date ?? 0) - (b.date ?? 0))
    const usual = globs.length > 0 ? tags : defaultReleases(tags)
    const hasNamed = (some: Tag[]) => some.some(({ name }) => name === named)
    if (hasNamed(usual) || !hasNamed(tags)) return usual
    context.notice(`${named} is no release by default, so every tag counts as one (see --tags).`)
    return tags
  })
  const count = [...tagsOf.values()].reduce((sum, { length }) => sum + length, 0)
  return { all: await withComponents(context, releases), otherTags: count - releases.length }
}

async function withComponents(context: QueryContext, tags: Tag[]): Promise<Release[]> {
  const prefixOf = ({ name }: Tag) => versionOf(name)?.prefix ?? ''
  const prefixed = [...new Set(tags.filter(prefixOf).map(({ repo }) => repo))]
  if (prefixed.length === 0) return tags.map((tag) => ({ ...tag, component: null }))
  const rows = await selectFromChunks<{ repo_key: string; now: string[]; earlier: string[] }>(
    context,
    sql`WITH ${foldersOf(prefixed)} AS folders
        SELECT repo_key, arraySort(groupUniqArray(folders[1])) AS now, arraySort(groupUniqArray(folders[2])) AS earlier
        FROM model_paths WHERE ${inChunks(prefixed)} GROUP BY repo_key`,
  )
  const foldersIn = new Map(rows.map((row) => [row.repo_key, row]))
  return [...groupBy(tags, ({ repo }) => repo)].flatMap(([repo, own]) => {
    const { now = [], earlier = [] } = foldersIn.get(repo.key) ?? {}
    const [findNow, findEarlier] = [namedIn(now), namedIn(earlier)]
    const find = (prefix: string) => findNow(prefix) ?? findEarlier(prefix)
    const named = new Set(own.map(prefixOf).filter(find))
    // Many projects put their own name before each version, and have a folder of that name too.
    if (named.size === 1) named.delete(repo.name.split('/').at(-1)!.toLowerCase())
    return own.map((tag) => ({ ...tag, component: named.has(prefixOf(tag)) ? find(prefixOf(tag))! : null }))
  })
}

/**
 * The release that users would upgrade from: of the earlier ones that release the same thing, the highest version that
 * is not above this one. So 1.0.1 follows 1.0.0 even if 2.0.0 came between them. Other tags go by their dates.
 */
export function releaseBefore(all: Release[], release: Release): Release | undefined {
  const own = versionOf(release.name)
  const earlier = all
    .slice(0, all.indexOf(release))
    .filter(({ repo, commit }) => repo === release.repo && commit !== null)
  const ofSame = earlier.filter(({ component }) => component === release.component)
  const versions = ofSame.flatMap((one) => {
    const version = versionOf(one.name)
    return own && version?.prefix === own.prefix ? { one, numbers: version.numbers } : []
  })
  if (versions.length > 0) {
    const lower = versions.filter(({ numbers }) => compareNumbers(numbers, own!.numbers) <= 0)
    return lower.sort((a, b) => compareNumbers(a.numbers, b.numbers)).at(-1)?.one
  }
  return (
    ofSame.at(-1) ??
    earlier.findLast(({ component, commit }) => component === null && commit !== release.commit)
  )
}

const compareNumbers = (a: number[], b: number[]) =>
  (a.length > b.length ? a : b).map((_, at) => (a[at] ?? 0) - (b[at] ?? 0)).find(Boolean) ?? 0

/** The commits of each `wanted` release, merges included. `all` are those of `readReleases`. */
export async function releasedCommits(context: QueryContext, all: Release[], wanted: Release[]) {
  const touching = await readTouching(context, wanted)
  const [allOfRepo, wantedOf] = [groupBy(all, ({ repo }) => repo), groupBy(wanted, ({ repo }) => repo)]
  const commitsOf = new Map(wanted.map((release) => [release, [] as number[]]))
  await mapGraphs(context, [...wantedOf.keys()], (graph, repo) => {
    const releases = allOfRepo.get(repo)!
    for (const component of new Set(wantedOf.get(repo)!.map(({ component }) => component))) {
      const first = releases.findIndex((release) => release.component === component)
      const touches = component !== null && marksOf(repo, touching.get(`${repo.key}\n${component}`) ?? [])
      const seen = new Uint8Array(graph.length)
      for (const [index, release] of releases.entries()) {
        if (release.commit === null || release.component !== (index < first ? null : component)) continue
        // The whole and its parts are often tagged together.
        if (index < first && release.commit === releases[first]!.commit) continue
        const commits = walk(graph, [release.commit], seen)
        if (index >= first && commitsOf.has(release))
          commitsOf.set(release, touches ? commits.filter((commit) => touches[commit]) : commits)
      }
    }
  })
  return commitsOf
}

/** The commits that touch each component of these releases, by the repository's key, a newline and the component. */
async function readTouching(context: QueryContext, releases: Release[]): Promise<Map<string, number[]>> {
  const parts = releases.filter(({ component }) => component !== null)
  if (parts.length === 0) return new Map()
  const repos = [...new Set(parts.map(({ repo }) => repo))]
  const keys = [...new Set(parts.map(({ repo, component }) => `${repo.key}\n${component}`))]
  const places = sql`(
    SELECT place, concat(toString(repo_key), '\n', arrayStringConcat(arraySlice(parts, 1, depth), '/')) AS folder
    FROM (SELECT place, repo_key, splitByChar('/', arrayJoin(arrayDistinct(${foldersOf(repos)}))) AS parts FROM ${pathRows(repos)})
    ARRAY JOIN arrayEnumerate(parts) AS depth
    WHERE folder IN (SELECT key FROM ${inlineTable(
      { key: 'String' },
      keys.map((key) => [key]),
    )}))`
  const rows = await selectFromChunks<{ folder: string; commits: number[] }>(
    context,
    sql`
    SELECT folder, groupUniqArray(number) AS commits
    FROM (SELECT number, slot + arrayJoin(paths) AS place FROM ${commitRows(repos)}) AS c JOIN ${places} AS p USING (place)
    GROUP BY folder`,
  )
  return new Map(rows.map(({ folder, commits }) => [folder, commits]))
}
