// What is worked out once for each repository and state of its rows: which files are living, and which
// component the default rule gives each.
import type { QueryContext } from '../context.ts'
import { folderKey, type Keys, lookUp, type Numbered, packed, pathKey, unpack } from '../keys.ts'
import { commitsOf, firstParents, type Graph, graphsOf, keysOf, marksOf } from '../scope/graph.ts'
import { held } from '../scope/held.ts'
import { inRepos } from '../scope/repos.ts'
import { batchesOf, type StoredRepo } from '../scope/state.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import { defaultRule, type File } from '../../model/components/default-rule.ts'

/**
 * The components of paths, as numbers that count from 1 in `names`. Each folder has that of most of its files, and
 * only the other files are listed: a list of every path of a fleet would take longer to load than to use.
 */
export interface Lookup {
  folders: Numbered
  exceptions: Numbered
  names: string[]
  /** The components that have no living file. */
  gone: string[]
}

interface Tree {
  files: File[]
  /** Of each file, and of its folder. */
  keys: Keys
  folderKeys: Keys
}

export interface Layout extends Lookup {
  living: Keys
  fellBack: boolean
}

export function layoutsOf(context: QueryContext, repos: StoredRepo[]): Promise<Layout[]> {
  const include = [...new Set(context.options.include)].sort()
  const derive = async (batch: StoredRepo[]) => {
    const trees = await selectFiles(context, everyFile(batch, await graphsOf(context, batch)))
    return batch.map(({ key }) => {
      const tree = trees.get(key) ?? { files: [], keys: unpack(''), folderKeys: unpack('') }
      const { components, fellBack } = defaultRule(tree.files, include)
      const lookup = toLookup(tree, components)
      const living = tree.keys.filter((_, at) => tree.files[at]!.living)
      const bytes =
        (lookup.folders.keys.length + lookup.exceptions.keys.length) * 12 +
        living.byteLength +
        lookup.names.length * 100
      return { ...lookup, living, fellBack, bytes }
    })
  }
  return context.cache.get(`layout:${include.join()}`, repos, derive, batchesOf)
}

/**
 * A file is living if its latest change along the tip's first-parent line is no delete, which is what
 * `git ls-tree` would say. Dates cannot tell, as a branch may change a file after another deleted it. They
 * serve only while the tip is not stored.
 */
function everyFile(repos: StoredRepo[], graphs: Graph[]): Sql {
  const unmerged = 1
  const tipless: StoredRepo[] = []
  const places = graphs.map((graph, index) => {
    const tips = commitsOf(graph, repos[index]!.tips)
    if (tips.length === 0) tipless.push(repos[index]!)
    const line = firstParents(graph, tips)
    const others: number[] = []
    if (tips.length > 0) marksOf(graph, tips).forEach((mark, commit) => mark || others.push(commit))
    const numbers = new Uint32Array(line.length + others.length)
    return {
      keys: keysOf(graph, line.concat(others)),
      numbers: numbers.map((_, at) => (at < line.length ? unmerged + 1 + at : unmerged)),
    }
  })
  return sql`
    SELECT repo_key, salt, path,
           argMinIf(status != 'D', age, replayed) AS living, max(place != ${unmerged}) AS merged,
           groupUniqArray(origin) AS origins
    FROM (SELECT *, ${lookUp(sql`key`, places)} AS place, place > ${unmerged} OR ${inRepos(tipless)} AS replayed,
                 if(place > 0, toInt64(place), -toUnixTimestamp64Second(sort_time)) AS age
          FROM ${held(repos)})
    ARRAY JOIN paths AS path, statuses AS status, renamed_from AS origin
    GROUP BY repo_key, salt, path`
}

/** Runs a query for `repo_key`, `salt`, `path`, `living`, `merged` and `origins`. */
export async function selectFiles(context: QueryContext, query: Sql): Promise<Map<string, Tree>> {
  const rows = await context.select<{
    repo_key: string
    keys: string
    folders: string
    files: [string, number, number, string[]][]
  }>(sql`
    SELECT repo_key, ${packed(sql`groupArray(${pathKey(sql`path`)})`)} AS keys,
           ${packed(sql`groupArray(${folderKey(sql`path`)})`)} AS folders,
           groupArray(CAST((path, living, merged, origins) AS Tuple(String, UInt8, UInt8, Array(String)))) AS files
    FROM (${query}) GROUP BY repo_key`)
  return new Map(
    rows.map(({ repo_key, keys, folders, files }) => [
      repo_key,
      {
        keys: unpack(keys),
        folderKeys: unpack(folders),
        files: files.map(([path, living, merged, origins]) => ({
          path,
          living: living === 1,
          merged: merged === 1,
          origins,
        })),
      },
    ]),
  )
}

export function toLookup({ files, keys, folderKeys }: Tree, components: string[]): Lookup {
  const names = [...new Set(components)].filter(Boolean)
  const numberOf = new Map(names.map((name, index) => [name, index + 1]))
  const numbers = Uint32Array.from(components, (name) => numberOf.get(name) ?? 0)

  // Boyer and Moore's vote, which finds a majority where there is one.
  const votes = new Map<bigint, { number: number; lead: number }>()
  const voteOf = Array.from(folderKeys, (folder, at) => {
    const vote = votes.get(folder) ?? { number: 0, lead: 0 }
    if (vote.lead === 0) vote.number = numbers[at]!
    vote.lead += vote.number === numbers[at] ? 1 : -1
    votes.set(folder, vote)
    return vote
  })
  const isException = (_: unknown, at: number) => voteOf[at]!.number !== numbers[at]
  const placed = [...votes].filter(([, { number }]) => number > 0)
  const alive = new Set(components.filter((_, at) => files[at]!.living))
  return {
    folders: {
      keys: BigUint64Array.from(placed, ([key]) => key),
      numbers: Uint32Array.from(placed, ([, { number }]) => number),
    },
    exceptions: { keys: keys.filter(isException), numbers: numbers.filter(isException) },
    names,
    gone: names.filter((name) => !alive.has(name)),
  }
}

/** The component that the lookups of several repositories give a path, or "". */
export function componentIn(lookups: Lookup[]): (path: Sql) => Sql {
  const names = [...new Set(lookups.flatMap((lookup) => lookup.names))]
  if (names.length === 0) return () => sql`''`
  const numberOf = new Map(names.map((name, index) => [name, index + 1]))
  const renumbered = (part: 'folders' | 'exceptions') =>
    lookups.map(({ [part]: { keys, numbers }, names }) => {
      const shared = [0, ...names.map((name) => numberOf.get(name)!)]
      return { keys, numbers: numbers.map((number) => shared[number]!) }
    })
  const [folders, exceptions] = [renumbered('folders'), renumbered('exceptions')]
  return (path) => sql`${names}[${lookUp(pathKey(path), exceptions, lookUp(folderKey(path), folders))}]`
}
