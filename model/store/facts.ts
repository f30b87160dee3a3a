// Reads what the model is built from, apart from its commits and pushes.
import {
  type Landings,
  type Period,
  periodsLanded,
  readLandings,
} from '../../storage/warehouse/landing/landings.ts'
import { ofServer, readSaved, valueIn } from '../../storage/warehouse/saved.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import type { Branch } from '../branch.ts'
import { arrivalTime, readHeads } from './heads.ts'
import { inKeys } from './state.ts'

/** What the facts say of a repository, apart from its commits' rows. */
export interface RepoFacts {
  key: string
  hidden: boolean
  /** The hook reports it. */
  hooked: boolean
  defaultRef: string | null
  branch: Branch
  /** How many commits it holds, and how many of those and of its default branch's tips have no row yet. */
  commits: number
  awaited: number
  /** How many of its commits are said to have a row. A fork's may name one that its home does not have yet. */
  withRows: number
  homes: string[]
  mailmap: string
  attributes: string
  /** Its saved default rule set, or empty texts. */
  ruleSet: string
  rules: string
  landings: Landings
  /**
   * Since the earlier facts, only its own rows of these periods have landed. `commits`, `withRows` and `homes` are then
   * as they were.
   */
  landedIn?: Period[]
}

interface Holdings {
  key: string
  commits: number
  withRows: number
  homes: string[]
  awaitedSince: number
}

/** Counting a history's commits takes time that grows with it, so of those that were only pushed to, it counts the awaited. */
async function readHoldings(warehouse: Warehouse, keys: string[], earlier: Map<string, RepoFacts>) {
  const count = async (some: string[], condition: Sql) =>
    some.length === 0
      ? []
      : warehouse.select<Holdings>(sql`
          SELECT repo_key AS key, count() AS commits, countIf(home != '') AS withRows,
                 arraySort(groupUniqArrayIf(home_key, home != '' AND home_key != repo_key)) AS homes,
                 intDiv(maxIf(${arrivalTime(sql`arrival`)}, home = ''), 1000) AS awaitedSince
          FROM memberships FINAL WHERE ${inKeys(some)} AND ${condition} GROUP BY key`)
  const known = [...earlier.keys()]
  const [landings, ofKnown] = await Promise.all([
    readLandings(warehouse, keys),
    count(known, sql`id IN (SELECT id FROM memberships WHERE ${inKeys(known)} AND home = '')`),
  ])
  const periods = new Map(known.map((key) => [key, periodsLanded(earlier.get(key)!.landings, landings(key))]))
  const others = keys.filter((key) => periods.get(key) === undefined)
  const counted = new Map([...ofKnown, ...(await count(others, sql`true`))].map((row) => [row.key, row]))
  return (key: string) => {
    const { commits = 0, withRows = 0, homes = [], awaitedSince = 0 } = counted.get(key) ?? {}
    const landedIn = periods.get(key)
    const held = landedIn === undefined ? { commits, withRows, homes } : earlier.get(key)!
    return { held, awaited: commits - withRows, awaitedSince, landings: landings(key), landedIn }
  }
}

/** `earlier` has the facts from which some of these repositories' histories in memory were read. */
export async function readRepoFacts(
  warehouse: Warehouse,
  keys: string[],
  earlier = new Map<string, RepoFacts>(),
): Promise<RepoFacts[]> {
  const [heads, holdingsOf, settings] = await Promise.all([
    readHeads(warehouse, keys),
    readHoldings(warehouse, keys, earlier),
    readSaved(
      (query) => warehouse.select(query),
      ['mailmap', 'attributes', 'default_rules', 'rules'],
      sql`${inKeys(keys)} OR ${ofServer}`,
    ),
  ])

  return keys.map((key) => {
    const { hidden, hooked, defaultRef, tips, standIns, unknownTips } = heads.get(key)!
    const { held, awaited, awaitedSince, landings, landedIn } = holdingsOf(key)
    const ruleSet = valueIn(settings.default_rules, key) ?? ''
    return {
      key,
      hidden,
      hooked,
      defaultRef,
      branch: { tips, standIns, awaitedSince: awaitedSince || undefined },
      commits: held.commits,
      awaited: awaited + unknownTips,
      withRows: held.withRows,
      homes: held.homes,
      landings,
      landedIn,
      mailmap: valueIn(settings.mailmap, key) ?? '',
      attributes: valueIn(settings.attributes, key) ?? '',
      ruleSet,
      rules: (ruleSet && valueIn(settings.rules, '', ruleSet)) ?? '',
    }
  })
}
