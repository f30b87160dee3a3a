// What is worked out once for each repository and state of its rows: which files are living, and which
// component the default rule gives each.
import type { Ask } from '../ask.ts'
import { type Keys, lookUp, packed, pathKey, unpack } from '../keys.ts'
import type { Derived } from '../scope/cache.ts'
import { commitsOf, firstParents, type Graph, graphsOf, keysOf, marksOf } from '../scope/graph.ts'
import { held } from '../scope/held.ts'
import { inRepos, type StoredRepo } from '../scope/repos.ts'
import { type Sql, sql } from '../sql.ts'
import { defaultRule, type File } from './default-rule.ts'

/** The components of paths: `numbers` counts from 1 in `names`. */
export interface Lookup {
  keys: Keys
  numbers: Uint32Array
  names: string[]
}

export interface Layout extends Derived, Lookup {
  living: Keys
  /** The components that have no living file. */
  gone: string[]
  fellBack: boolean
}

export function layoutsOf(ask: Ask, repos: StoredRepo[]): Promise<Layout[]> {
  const include = [...new Set(ask.options.include)].sort()
  return ask.cache.get(`layout:${include.join()}`, repos, async (batch) => {
    const graphs = await graphsOf(ask, batch)
    const trees = await selectFiles(ask, everyFile(batch, graphs))
    return batch.map((repo, index) => {
      const { files = [], keys = unpack('') } = trees.get(repo.key) ?? {}
      const { components, fellBack } = defaultRule(files, include)
      const lookup = toLookup(keys, components)
      const living = keys.filter((_, at) => files[at]!.living)
      const alive = new Set(components.filter((_, at) => files[at]!.living))
      const gone = lookup.names.filter((name) => !alive.has(name))
      const { stored, detail } = graphs[index]!
      const bytes = lookup.keys.length * 12 + living.byteLength + lookup.names.length * 100
      return { ...lookup, living, gone, fellBack, stored, detail, bytes }
    })
  })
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
export async function selectFiles(ask: Ask, query: Sql): Promise<Map<string, { files: File[]; keys: Keys }>> {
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

export function toLookup(keys: Keys, components: string[]): Lookup {
  const named = components.filter(Boolean)
  const numberOf = new Map([...new Set(named)].map((name, index) => [name, index + 1]))
  return {
    keys: keys.filter((_, at) => components[at]),
    numbers: Uint32Array.from(named, (name) => numberOf.get(name)!),
    names: [...numberOf.keys()],
  }
}

/** The component that the lookups of several repositories give a path, or "". */
export function componentIn(lookups: Lookup[], path: Sql): Sql {
  const names = [...new Set(lookups.flatMap((lookup) => lookup.names))]
  if (names.length === 0) return sql`''`
  const numberOf = new Map(names.map((name, index) => [name, index + 1]))
  const renumbered = lookups.map(({ keys, numbers, names }) => {
    const shared = names.map((name) => numberOf.get(name)!)
    return { keys, numbers: numbers.map((number) => shared[number - 1]!) }
  })
  return sql`${names}[${lookUp(pathKey(path), renumbered)}]`
}
