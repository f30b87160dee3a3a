// What is worked out once for each repository and state of its rows: which files are living, and which
// component the default rule gives each.
import type { Ask } from '../ask.ts'
import { type Keys, lookUp, packed, pathKey, unpack } from '../keys.ts'
import { commitsOf, firstParents, type Graph, graphsOf, keysOf, marksOf } from '../scope/graph.ts'
import { held } from '../scope/held.ts'
import { inRepos } from '../scope/repos.ts'
import { batchesOf, type StoredRepo } from '../scope/state.ts'
import { type Sql, sql } from '../sql.ts'
import { defaultRule, type File } from './default-rule.ts'

/** The components of paths: `numbers` counts from 1 in `names`. */
export interface Lookup {
  keys: Keys
  numbers: Uint32Array
  names: string[]
  /** The components that have no living file. */
  gone: string[]
}

interface Tree {
  files: File[]
  keys: Keys
}

export interface Layout extends Lookup {
  living: Keys
  fellBack: boolean
}

export function layoutsOf(ask: Ask, repos: StoredRepo[]): Promise<Layout[]> {
  const include = [...new Set(ask.options.include)].sort()
  const derive = async (batch: StoredRepo[]) => {
    const trees = await selectFiles(ask, everyFile(batch, await graphsOf(ask, batch)))
    return batch.map(({ key }) => {
      const tree = trees.get(key) ?? { files: [], keys: unpack('') }
      const { components, fellBack } = defaultRule(tree.files, include)
      const lookup = toLookup(tree, components)
      const living = tree.keys.filter((_, at) => tree.files[at]!.living)
      const bytes = lookup.keys.length * 12 + living.byteLength + lookup.names.length * 100
      return { ...lookup, living, fellBack, bytes }
    })
  }
  return ask.cache.get(`layout:${include.join()}`, repos, derive, batchesOf)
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
    SELECT repo_key, path, any(${pathKey(sql`path`)}) AS path_key,
           argMinIf(status != 'D', age, replayed) AS living, max(place != ${unmerged}) AS merged,
           groupUniqArray(origin) AS origins
    FROM (SELECT *, ${lookUp(sql`key`, places)} AS place, place > ${unmerged} OR ${inRepos(tipless)} AS replayed,
                 if(place > 0, toInt64(place), -toUnixTimestamp64Second(sort_time)) AS age
          FROM ${held(repos)})
    ARRAY JOIN paths AS path, statuses AS status, renamed_from AS origin
    GROUP BY repo_key, path`
}

/** Runs a query for `repo_key`, `path`, `path_key`, `living`, `merged` and `origins`. */
export async function selectFiles(ask: Ask, query: Sql): Promise<Map<string, Tree>> {
  const rows = await ask.select<{
    repo_key: string
    keys: string
    files: [string, number, number, string[]][]
  }>(sql`
    SELECT repo_key, ${packed(sql`groupArray(path_key)`)} AS keys,
           groupArray(CAST((path, living, merged, origins) AS Tuple(String, UInt8, UInt8, Array(String)))) AS files
    FROM (${query}) GROUP BY repo_key`)
  return new Map(
    rows.map(({ repo_key, keys, files }) => [
      repo_key,
      {
        keys: unpack(keys),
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

export function toLookup({ files, keys }: Tree, components: string[]): Lookup {
  const alive = new Set(components.filter((_, at) => files[at]!.living))
  const named = components.filter(Boolean)
  const numberOf = new Map([...new Set(named)].map((name, index) => [name, index + 1]))
  return {
    keys: keys.filter((_, at) => components[at]),
    numbers: Uint32Array.from(named, (name) => numberOf.get(name)!),
    names: [...numberOf.keys()],
    gone: [...numberOf.keys()].filter((name) => !alive.has(name)),
  }
}

/** The component that the lookups of several repositories give a path, or "". */
export function componentIn(lookups: Lookup[]): (path: Sql) => Sql {
  const names = [...new Set(lookups.flatMap((lookup) => lookup.names))]
  if (names.length === 0) return () => sql`''`
  const numberOf = new Map(names.map((name, index) => [name, index + 1]))
  const renumbered = lookups.map(({ keys, numbers, names }) => {
    const shared = names.map((name) => numberOf.get(name)!)
    return { keys, numbers: numbers.map((number) => shared[number - 1]!) }
  })
  return (path) => sql`${names}[${lookUp(pathKey(path), renumbered)}]`
}
