// Which model is published for each repository, and whether it is current. builder.ts gives the rule and an example.
import { isAmong, isIn, type Sql, sql } from '../../storage/warehouse/sql.ts'

/** Raise this when the same facts would give other rows. Every model is then rebuilt in the background. */
export const modelFormat = 2

/** The key under which settings of the whole server land. Its state has no rows, and says which aliases the people have. */
export const wholeServer = ''

export type Select = <Row>(query: Sql) => Promise<Row[]>

/** A row of `model_state`, where the version is in the column `clock`. */
export interface State {
  repo_key: string
  /** Rises with each build of this repository, and the highest stands. It is -1 before the first. */
  version: number
  /** The `modelFormat` of the revtap that built it. */
  format: number
  /** What `watermarksOf` gave just before its facts were read. */
  watermarks: number[]
  chunks: string[]
  hidden: boolean
  /** How many rows it has in `model_commits` and in `model_paths`. */
  commits: number
  paths: number
  /** The numbers of the default branch's tip or, where HEAD names no branch, of every branch's, newest first. */
  tips: number[]
  /** The ids of its root commits. Two whole histories that share any commit share one of these. */
  roots: string[]
  /** Every commit's parents are stored. */
  is_whole: boolean
  /** How many commits that it is known to hold have no row yet. */
  awaited: number
  /** The default branch's tip is not known, so every commit counts as on it. */
  is_guess: boolean
  /** A commit of the default branch is not stored, and `cut_off` stored ones may lie behind it. */
  has_gap: boolean
  cut_off: number
  /** The other repositories whose commit rows it reads. */
  homes: string[]
  /** The saved rule set that gave its components, or '' for the default rule. */
  rule_set: string
  fell_back: boolean
  /** Changes whenever its rows in `model_signatures` do. */
  signatures: string
}

export const emptyState = (repo_key: string): State => ({
  repo_key,
  version: -1,
  format: 0,
  watermarks: [],
  chunks: [],
  hidden: false,
  commits: 0,
  paths: 0,
  tips: [],
  roots: [],
  is_whole: true,
  awaited: 0,
  is_guess: false,
  has_gap: false,
  cut_off: 0,
  homes: [],
  rule_set: '',
  fell_back: false,
  signatures: '',
})

/** The `signatures` of a model whose people count, or else ''. */
export const signaturesOf = ({ hidden, commits, signatures }: State) =>
  hidden || commits === 0 ? '' : signatures

interface Counts {
  repo_key: string
  landings: number
  generation: number
  /** From its row of `model_people_state`. */
  joined: string
  people: string[]
}

/** The published models beside the counts of what has landed, at one moment. */
export class Progress {
  private constructor(
    /** The keys that were asked for and should have a model. */
    private readonly keys: Set<string>,
    private readonly counts: Map<string, Counts>,
    readonly states: Map<string, State>,
  ) {}

  /** Reads that of all repositories, or of those with these keys. */
  static async read(select: Select, keys?: string[]): Promise<Progress> {
    const asked = keys ? inKeys([...keys, wholeServer]) : sql`true`
    const [counts, states] = await Promise.all([
      // Facts that were stored before there was a model have no landing counted.
      select<Counts & { known: number }>(sql`
        SELECT repo_key, sum(landings) AS landings, sum(generation) AS generation, max(version = 0) AS known,
               argMax(signatures, version) AS joined, CAST(argMax(chunks, version) AS Array(String)) AS people
        FROM (SELECT repo_key, landings, generation, 0 AS version, '' AS signatures, [] AS chunks FROM model_landings WHERE ${asked}
              UNION ALL SELECT repo_key, 0, 0, 0, '', [] FROM facts WHERE kind = 'seen' AND ${asked}
              UNION ALL SELECT repo_key, 0, 0, version, signatures, chunks FROM model_people_state WHERE ${asked})
        GROUP BY repo_key`),
      select<State>(sql`
        SELECT * EXCEPT (digests, inputs, clock) REPLACE (CAST(chunks AS Array(String)) AS chunks),
               clock AS version
        FROM model_state FINAL WHERE ${asked}`),
    ])
    const known = counts.filter(({ known }) => known).map(({ repo_key }) => repo_key)
    const byKey = <Row extends { repo_key: string }>(rows: Row[]) =>
      new Map(rows.map((row) => [row.repo_key, row]))
    const progress = new Progress(new Set(known), byKey(counts), byKey(states))
    await progress.addHomes(
      select,
      states.flatMap(({ homes }) => homes),
    )
    return progress
  }

  /** Adds the counts of those homes that it lacks. Call it before their rows are read. */
  async addHomes(select: Select, homes: string[]): Promise<void> {
    const unread = [...new Set(homes)].filter((home) => !this.counts.has(home))
    if (unread.length === 0) return
    const rows = await select<Pick<Counts, 'repo_key' | 'landings' | 'generation'>>(sql`
      SELECT repo_key, sum(landings) AS landings, sum(generation) AS generation FROM model_landings
      WHERE ${inKeys(unread)} GROUP BY repo_key`)
    for (const row of rows) this.counts.set(row.repo_key, { ...row, joined: '', people: [] })
  }

  stateOf(key: string): State {
    return this.states.get(key) ?? emptyState(key)
  }

  /** The chunks of a repository's people, and whether they were joined from the signatures that its model has now. */
  peopleOf(key: string): { chunks: string[]; isCurrent: boolean } {
    const { joined = '', people = [] } = this.counts.get(key) ?? {}
    return { chunks: people, isCurrent: joined === signaturesOf(this.stateOf(key)) }
  }

  /** A repair empties the counts with the chunks. A model that is ahead of its count may have been built across that. */
  hasSoundChunks(key: string): boolean {
    const state = this.stateOf(key)
    return state.watermarks[0]! <= this.watermarksOf(state)[0]!
  }

  generationOf(key: string): number {
    return this.counts.get(key)?.generation ?? 0
  }

  /**
   * The counts that this model depends on: its own landings, those of the whole server if it uses a saved rule set, and
   * one for each home. Where `earlier` has a repository's counts, they are taken from there.
   */
  watermarksOf({ repo_key, homes, awaited, rule_set }: State, earlier: Progress = this): number[] {
    const count = (key: string, column: 'landings' | 'generation' = 'landings') =>
      (earlier.counts.get(key) ?? this.counts.get(key))?.[column] ?? 0
    // A push to a fork's home changes no row that the fork reads, unless the fork still waits for some.
    const ofHomes = homes.map((home) => count(home, awaited > 0 ? 'landings' : 'generation'))
    return [count(repo_key), rule_set ? count(wholeServer) : 0, ...ofHomes]
  }

  /** The keys whose model is missing, or lacks facts that have landed. With `earlier`, facts that had landed by then. */
  stale(earlier: Progress = this): string[] {
    return [...this.keys].filter((key) => {
      if (!earlier.keys.has(key)) return false
      const state = this.stateOf(key)
      const [then, now] = [this.watermarksOf(state, earlier), this.watermarksOf(state)]
      // A count falls only when an erasure or a repair deletes it, and a model from before that is not current either.
      const isReached = (watermark: number, at: number) =>
        watermark === now[at] || (then[at]! <= watermark && watermark < now[at]!)
      return state.format !== modelFormat || !state.watermarks.every(isReached)
    })
  }

  /** Those keys, and the ones whose people are not yet joined. */
  behind(earlier: Progress = this): string[] {
    const unjoined = [...earlier.keys].filter((key) => this.keys.has(key) && !this.peopleOf(key).isCurrent)
    return [...new Set([...this.stale(earlier), ...unjoined])]
  }

  /** Gives a model that was built from the facts of this moment its watermarks and its version. */
  stamp<Built extends State>(built: Built): Built {
    const [last, watermarks] = [this.stateOf(built.repo_key), this.watermarksOf(built)]
    // It rises by the number of new landings, so that of two builds at once, the one with the later facts stands.
    const version = last.version + Math.max(watermarks[0]! - (last.watermarks[0] ?? 0), 1)
    return { ...built, format: modelFormat, watermarks, version }
  }
}

export const inKeys = (keys: string[]) => isIn(sql`repo_key`, keys)

/** Keeps the rows of these models. */
export const inChunks = (states: Pick<State, 'chunks'>[]) =>
  isAmong(
    sql`chunk`,
    states.flatMap((state) => state.chunks),
  )
