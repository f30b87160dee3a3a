// Which model is published for each repository, and whether it is out of date.
import { isAmong, isIn, type Sql, sql } from '../../storage/warehouse/sql.ts'

/** Raise this when the same facts would give other rows. Every model is then rebuilt in the background. */
const modelVersion = 1

/** The key under which the people of all repositories are published, and settings of the whole server land. */
export const wholeServer = ''

export type Select = <Row>(query: Sql) => Promise<Row[]>

/** A row of `model_state`. */
export interface State {
  repo_key: string
  /** How many landings there had been, of all repositories, before its facts were read. The highest stands. */
  clock: number
  /** What `inputsOf` gave at that moment. */
  inputs: string
  chunks: string[]
  hidden: boolean
  /** How many rows it has in `model_commits` and in `model_paths`. */
  commits: number
  paths: number
  /** The numbers of the default branch's tip or, where HEAD names no branch, of every branch's. */
  tips: number[]
  /** The ids of its root commits. Two whole histories that share any commit share one of these. */
  roots: string[]
  /** Every commit's parents are stored. */
  is_whole: boolean
  /** How many commits of its default branch, or of its homes, have no row yet. */
  awaited: number
  /** The other repositories whose commit rows it reads. */
  homes: string[]
  /** The saved rule set that gave its components, or '' for the default rule. */
  rule_set: string
  fell_back: boolean
  /** Changes whenever its rows in `model_signatures` do. For the whole server, those of any visible repository. */
  signatures: string
}

export const emptyState = (repo_key: string): State => ({
  repo_key,
  clock: -1,
  inputs: '',
  chunks: [],
  hidden: false,
  commits: 0,
  paths: 0,
  tips: [],
  roots: [],
  is_whole: true,
  awaited: 0,
  homes: [],
  rule_set: '',
  fell_back: false,
  signatures: '',
})

interface Landings {
  repo_key: string
  landings: number
  backfills: number
}

/** The published models beside the facts that have landed, at one moment. */
export class Progress {
  readonly clock: number
  readonly states: Map<string, State>
  private readonly landings: Map<string, Landings>

  private constructor(clock: number, landings: Landings[], states: State[]) {
    this.clock = clock
    this.landings = new Map(landings.map((row) => [row.repo_key, row]))
    this.states = new Map(states.map((state) => [state.repo_key, state]))
  }

  /** Reads that of all repositories, or of those with these keys. */
  static async read(select: Select, keys?: string[]): Promise<Progress> {
    const asked = keys ? inKeys([...keys, wholeServer]) : sql`true`
    const [[counts], states] = await Promise.all([
      // Facts that were stored before there was a model have no landing counted.
      select<{ clock: number; rows: [key: string, landings: number, backfills: number][] }>(sql`
        SELECT sum(all) AS clock,
               groupArrayIf((repo_key, all, marks), ${asked} OR repo_key IN (SELECT arrayJoin(homes) FROM model_state WHERE ${asked})) AS rows
        FROM (SELECT repo_key, sum(landings) AS all, sum(backfills) AS marks
              FROM (SELECT * FROM model_landings UNION ALL SELECT repo_key, 0, 0 FROM facts WHERE kind = 'seen' AND ${asked})
              GROUP BY repo_key)`),
      select<State>(sql`
        SELECT * EXCEPT digests REPLACE (CAST(chunks AS Array(String)) AS chunks) FROM model_state FINAL WHERE ${asked}`),
    ])
    const landings = counts!.rows.map(([repo_key, landings, backfills]) => ({
      repo_key,
      landings,
      backfills,
    }))
    return new Progress(counts!.clock, landings, states)
  }

  stateOf(key: string): State {
    return this.states.get(key) ?? emptyState(key)
  }

  /** The keys whose model is missing or out of date. */
  stale(): string[] {
    const keys = this.landings.size === 0 ? [] : new Set([...this.landings.keys(), wholeServer])
    return [...keys].filter((key) => this.stateOf(key).inputs !== this.inputsOf(this.stateOf(key)))
  }

  /** The keys whose model lacks facts that had landed by `clock`. */
  behind(clock: number): string[] {
    return this.stale().filter((key) => this.stateOf(key).clock < clock)
  }

  /** Changes whenever rows of a repository may have been replaced, and not only added. */
  backfillsOf(key: string): number {
    return this.landings.get(key)?.backfills ?? 0
  }

  /** Changes whenever a fact that this model depends on has landed. */
  inputsOf({ repo_key, homes, awaited, rule_set }: State): string {
    const count = (key: string, column: 'landings' | 'backfills' = 'landings') =>
      this.landings.get(key)?.[column] ?? 0
    // A push to a fork's home changes no row that the fork reads. Only a backfill replaces rows.
    const ofHomes = homes.map((home) => count(home, awaited > 0 ? 'landings' : 'backfills'))
    return [modelVersion, count(repo_key), rule_set ? count(wholeServer) : '', ...ofHomes].join(' ')
  }
}

export const inKeys = (keys: string[]) => isIn(sql`repo_key`, keys)

/** Keeps the rows of these models. */
export const inChunks = (states: Pick<State, 'chunks'>[]) =>
  isAmong(
    sql`chunk`,
    states.flatMap((state) => state.chunks),
  )
