// Finds the ties of some commits. They are worked out when a question asks, so a push pays nothing for them.
//
// Invariant: a commit has the same tie whichever others are asked about. Each round reads the relatives of its commits,
// with the whole of their branches, and the next round is about the commits that those turned out to replace.
//
// Example: the first round finds that S is a squash of A' and B'. The second finds that they are rebases of A and B.
import { type Candidate, Candidates, type Origins } from '../../model/origins.ts'
import { inChunks } from '../../model/store/state.ts'
import { sourcesOf, type Ties, tiesAmong } from '../../model/ties.ts'
import { groupBy } from '../../runtime/group.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { batchesOf, type ModelledRepo, selectFromChunks } from '../scope/models.ts'
import { type Chosen, readCandidates, readRelatives } from './candidates.ts'

const commitsAtOnce = 200_000

/** By the repository's key, the ties of the chosen commits, and of those that they replaced. */
export async function readTies(context: QueryContext, chosen: Chosen): Promise<Map<string, Ties>> {
  const ties = new Map<string, Ties>()
  const repos = [...chosen].flatMap(([repo, commits]) => (commits.length > 0 ? repo : []))
  for (const batch of batchesOf(repos, commitsAtOnce)) {
    const rows = await selectFromChunks<{ key: string; numbers: number[]; parentsOf: number[][] }>(
      context,
      sql`SELECT repo_key AS key, groupArray(number) AS numbers, groupArray(parents) AS parentsOf FROM model_commits
          WHERE ${inChunks(batch)} AND NOT on_default_branch GROUP BY repo_key`,
    )
    const searches = rows.map(({ key, numbers, parentsOf }) => {
      const repo = batch.find((one) => one.key === key)!
      return new Search(
        repo,
        chosen.get(repo)!,
        new Map(numbers.map((number, at) => [number, parentsOf[at]!])),
      )
    })
    for (let open = searches; open.length > 0; open = open.filter(({ waiting }) => waiting.length > 0))
      await runRound(context, open)
    for (const { repo, found } of searches) ties.set(repo.key, tiesAmong(found))
  }
  return ties
}

async function runRound(context: QueryContext, searches: Search[]): Promise<void> {
  const each = (commits: (search: Search) => number[]): Chosen =>
    new Map(searches.map((search) => [search.repo, commits(search)]))
  const sideCount = searches.reduce((sum, { side }) => sum + side.size, 0)
  const rows = await readRelatives(
    context,
    each(({ waiting }) => waiting),
    sideCount,
  )
  const relatives = groupBy(rows, ({ repo_key }) => repo_key)
  const unread = each((search) =>
    search.unreadAround(relatives.get(search.repo.key)?.flatMap(({ numbers }) => numbers) ?? []),
  )
  const isLacking = [...unread.values()].some(({ length }) => length > 0)
  const read = groupBy(isLacking ? await readCandidates(context, unread) : [], ({ repo_key }) => repo_key)
  for (const search of searches)
    await context.caller.share.inTurns(search.advance(read.get(search.repo.key) ?? []))
}

/** The search in one repository. `side` has the parents of each commit that is off the default branch. */
class Search {
  readonly found = new Map<Candidate, Origins>()
  private readonly candidates = new Candidates()
  private readonly children = new Map<number, number[]>()

  constructor(
    readonly repo: ModelledRepo,
    public waiting: number[],
    readonly side: Map<number, number[]>,
  ) {
    for (const [number, [parent]] of side)
      if (side.has(parent!) && !this.children.get(parent!)?.push(number)) this.children.set(parent!, [number])
  }

  /** These commits and the whole of their branches, less what has been read. */
  unreadAround(commits: number[]): number[] {
    const reached = new Set(commits)
    for (const commit of reached) for (const child of this.children.get(commit) ?? []) reached.add(child)
    for (const commit of reached)
      for (const parent of this.side.get(commit) ?? []) if (this.side.has(parent)) reached.add(parent)
    return [...reached].filter((commit) => !this.candidates.all.has(commit))
  }

  /** Finds the origins of the waiting commits. Those origins then wait in their turn. */
  *advance(read: Candidate[]): Generator<void> {
    for (const commit of read) yield this.candidates.add(commit)
    const sources = new Set<Candidate>()
    for (const commit of this.waiting.flatMap((number) => this.candidates.all.get(number) ?? [])) {
      const origins = this.candidates.originsOf(commit)
      this.found.set(commit, origins)
      for (const source of sourcesOf(commit, origins)) sources.add(source)
      yield
    }
    this.waiting = [...sources].filter((source) => !this.found.has(source)).map(({ number }) => number)
  }
}
