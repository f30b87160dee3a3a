// Publishes who each signature is. One joiner serves the whole fleet, and follows the builders, however many they are.
//
// Invariant: a repository's row in `model_people_state` names the signatures that its people were joined from. Readers
// use those people only while the model has the same signatures, so they never meet a signature without its person.
//
// Example: a push brings `shop` a new author, so its model is published with the signatures 77 in place of 31. A question
// now waits. The joiner reads the signatures of `shop`, and publishes its people for 77. The author's other email is in
// `docs`, whose people across the fleet therefore change too, in the same insert.
import { randomInt } from 'node:crypto'
import { setImmediate } from 'node:timers/promises'
import { groupBy } from '../../runtime/group.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { KnownPeople } from '../people/known.ts'
import { writePerson } from '../rows.ts'
import { ChunkWriter, type Listing } from './chunks.ts'
import { personRow, readChoices, selectSignatures } from './people.ts'
import { emptyState, Progress, type Select, signaturesOf, wholeServer } from './state.ts'

/** A row of `model_people_state`. */
interface PeopleState extends Listing {
  /** Rises by a random step, so that the sum of all versions shows whether anyone else has written. */
  version: number
  signatures: string
}

const reposAtOnce = 1000

export class Joiner {
  private readonly select: Select
  /** What is published, and the people in it. It is dropped while they differ. */
  private memory?: { states: Map<string, PeopleState>; versions: number; people: KnownPeople }

  constructor(private readonly warehouse: Warehouse) {
    this.select = (query) => warehouse.select(query)
  }

  /**
   * Brings the people up to date with the models of these keys, and with the aliases. It takes all models where it
   * starts anew: at first, after a failure, and once another joiner has written. A builder that has just published
   * these models may give its `progress`, which spares a read.
   */
  async catchUp(keys: string[], built?: Progress): Promise<void> {
    const { select, memory: earlier } = this
    this.memory = undefined
    const [[published], ofKeys] = await Promise.all([
      select<{ versions: number }>(sql`SELECT sum(version) AS versions FROM model_people_state FINAL`),
      built ?? (keys.length > 0 ? Progress.read(select, keys) : undefined),
    ])
    const kept = earlier?.versions === published!.versions ? earlier : undefined
    if (kept && !ofKeys) return void (this.memory = kept)

    const memory = kept ?? (await this.readPublished())
    const progress = (kept && ofKeys) ?? (await Progress.read(select))
    // A search that ran during the last join names its repositories again.
    const isUnjoined = (key: string) =>
      (memory.states.get(key)?.signatures ?? '') !== signaturesOf(progress.stateOf(key))
    const named = kept ? keys.filter(isUnjoined) : [...progress.states.keys(), ...memory.states.keys()]
    const repos = [...new Set(named)].filter((key) => key !== wholeServer)
    // The aliases are read after their count, as a builder reads facts.
    const [choices] = await Promise.all([readChoices(select), this.load(memory.people, progress, repos)])
    memory.people.correct(choices)
    const changed = new Set([...repos, ...(await memory.people.join())])

    const writer = new ChunkWriter(this.warehouse)
    const loaded = new Set(repos)
    const drafts: PeopleState[] = []
    let turns = 0
    for (const repo_key of changed) {
      const last = memory.states.get(repo_key)
      const signatures = loaded.has(repo_key) ? signaturesOf(progress.stateOf(repo_key)) : last!.signatures
      const version = (last?.version ?? 0) + randomInt(1, 2 ** 16)
      const draft: PeopleState = { repo_key, version, signatures, chunks: [], digests: [] }
      const rows = memory.people.signaturesOf(repo_key).map((one) => personRow(one, one.inRepo, one.inFleet))
      if (last) writer.reuse(last)
      await writer.write(draft, 'model_people', {
        count: rows.length,
        changed: [],
        write: (row, at) => writePerson(row, rows[at]!),
      })
      if (++turns % reposAtOnce === 0) await setImmediate()
      if (signatures === (last?.signatures ?? '') && draft.chunks.join() === (last?.chunks.join() ?? ''))
        continue
      drafts.push(draft)
      memory.states.set(repo_key, draft)
      memory.versions += version - (last?.version ?? 0)
    }
    await writer.flush()
    if (drafts.length > 0) await this.warehouse.insert('model_people_state', drafts)
    if (progress.stale().includes(wholeServer))
      await writer.publish([progress.stamp({ ...emptyState(wholeServer), digests: [] })])
    this.memory = memory
  }

  private async readPublished() {
    const rows = await this.select<PeopleState>(sql`
      SELECT * REPLACE (CAST(chunks AS Array(String)) AS chunks) FROM model_people_state FINAL`)
    const versions = rows.reduce((sum, { version }) => sum + version, 0)
    return { states: new Map(rows.map((row) => [row.repo_key, row])), versions, people: new KnownPeople() }
  }

  private async load(people: KnownPeople, progress: Progress, repos: string[]): Promise<void> {
    for (let start = 0; start < repos.length; start += reposAtOnce) {
      const keys = repos.slice(start, start + reposAtOnce)
      const visible = keys.map((key) => progress.stateOf(key)).filter(signaturesOf)
      const byRepo = groupBy(await selectSignatures(this.select, visible), ({ repo }) => repo)
      people.set(new Map(keys.map((key) => [key, byRepo.get(key) ?? []])))
    }
  }
}
