// A model as the rows of its tables. Rows keep their numbers as the model is extended, so a push adds some at the end
// of each table, and changes few others.
import { hash } from 'node:crypto'
import type { RowWriter } from '../storage/warehouse/client/row-binary.ts'
import type { BranchPush } from './merged-by.ts'
import type { Extension, Model } from './model.ts'
import { isByAgent } from './people/agents.ts'
import type { Identity } from './people/mailmap.ts'
import { Places } from './places.ts'

/** The columns of each table after `chunk` and `repo_key`, in the order in which a row gives them. */
export const columns = {
  model_commits: `number, id, home, sort_time, parents, depth, on_default_branch, on_first_parent, author, co_authors,
                  author_time, assisted,
                  paths, files, components, merge_paths, has_lines, lines_added, lines_deleted, landed_by, landed_at, reached,
                  is_pull, counts_as`,
  model_paths:
    'number, path, file, file_path, living, component, rule_component, kind, rule_path, successor_path',
  model_signatures: 'signature, author_name, author_email, name, email, weight, first_seen',
  model_people: 'signature, person, name, email, bot, fleet_person, fleet_name, fleet_email',
}

export type Table = keyof typeof columns

/** The numbers are UInt64s, in decimal. */
export type PersonRow = [
  ...[signature: string, person: string, name: string, email: string, bot: boolean],
  ...[fleetPerson: string, fleetName: string, fleetEmail: string],
]

/** 64 bits that stand for some texts, as a decimal number. */
export const fingerprint = (...texts: string[]) =>
  hash('sha256', JSON.stringify(texts), 'buffer').readBigUInt64BE().toString()

interface Choices {
  /** The repository's key. */
  key: string
  mailmap: (identity: Identity) => Identity
  /** The component of each path, where the repository has a saved rule set as its default. */
  savedComponents?: Map<number, string>
}

interface Signature {
  number: number
  id: bigint
  written: Identity
  mapped: Identity
  byAgent: boolean
  commits: number
  firstSeen: number
}

/** One table's rows after an update. */
export interface TableRows {
  count: number
  /** The rows that were there before, and may differ now. */
  changed: Iterable<number>
  write: (row: RowWriter, number: number) => void
}

export type RepoTable = Exclude<Table, 'model_people'>

/** It changes only when a signature's commits have doubled, so most pushes leave its row as it is. */
const weightOf = (commits: number) => 32 - Math.clz32(commits)

export class Rows {
  readonly places
  private readonly signatures: Signature[] = []
  private readonly signatureOf = new Map<Identity, Signature>()
  /** For each file, how many commits had been written when it was last seen, so that a commit lists it once. */
  private readonly lastSeen: number[] = []
  private written = 0

  constructor(
    private readonly model: Model,
    private readonly choices: Choices,
  ) {
    this.places = new Places(model, choices.savedComponents)
  }

  /** Follows an update of the model. Gives nothing where the rows must be numbered anew. */
  update(extension: Extension): Record<RepoTable, TableRows> | undefined {
    const { places, signatures, model } = this
    const changedPlaces = places.update(extension)
    if (!changedPlaces) return undefined
    while (this.lastSeen.length < places.all.length) this.lastSeen.push(0)
    const changedSignatures = this.countSignatures(extension.first)
    return {
      model_commits: {
        count: model.timeline.graph.length,
        changed: extension.changed,
        write: this.writeCommit,
      },
      model_paths: { count: places.all.length, changed: changedPlaces, write: this.writePlace },
      model_signatures: { count: signatures.length, changed: changedSignatures, write: this.writeSignature },
    }
  }

  private countSignatures(first: number): Set<number> {
    const { history, rows, times } = this.model.timeline
    const changed = new Set<number>()
    const count = (written: Identity, time: number, commits: number) => {
      const signature = this.signatureOf.get(written) ?? this.addSignature(written)
      if (time < signature.firstSeen || weightOf(signature.commits + commits) > weightOf(signature.commits))
        changed.add(signature.number)
      signature.commits += commits
      signature.firstSeen = Math.min(signature.firstSeen, time)
    }
    for (let commit = first; commit < rows.length; commit++) {
      count(history.authorOf(rows[commit]!), times[commit]!, 1)
      for (const identity of history.detailsOf(rows[commit]!).coAuthors) count(identity, times[commit]!, 0)
    }
    return changed
  }

  private addSignature(written: Identity): Signature {
    const mapped = this.choices.mailmap(written)
    const id = BigInt(fingerprint(this.choices.key, written.name, written.email, mapped.name, mapped.email))
    const byAgent = isByAgent(written) || isByAgent(mapped)
    const signature = {
      number: this.signatures.length,
      id,
      written,
      mapped,
      byAgent,
      commits: 0,
      firstSeen: Infinity,
    }
    this.signatures.push(signature)
    this.signatureOf.set(written, signature)
    return signature
  }

  private readonly writeCommit = (row: RowWriter, number: number): void => {
    const { timeline, mergeChanges, mergedBy, branches } = this.model
    const [{ history }, stored] = [timeline, timeline.rows[number]!]
    const { coAuthors, lines } = history.detailsOf(stored)
    const author = this.signatureOf.get(history.authorOf(stored))!
    row
      .uint32(number)
      .key(history.ids, history.idOf.at(stored))
      .string(history.homeOf(stored))
      .int64(timeline.times[number]!)
    row.uint32s(timeline.graph.at(number)).uint32(timeline.depths[number]!)
    row.uint8(timeline.onBranch[number]!).uint8(timeline.onLine[number]!)
    row.uint64(author.id).array(coAuthors.length)
    let isAssisted = author.byAgent
    for (const identity of coAuthors) {
      const { id, byAgent } = this.signatureOf.get(identity)!
      row.uint64(id)
      isAssisted ||= byAgent
    }
    row.int64(history.authorTimes.at(stored)).uint8(isAssisted)

    const [start, end, turn] = [timeline.starts[number]!, timeline.ends[number]!, ++this.written]
    const { all: places, numberOf: placeOf } = this.places
    const files: number[] = []
    const mergePaths: number[] = []
    const components: string[] = []
    row.array(end - start)
    for (let change = start; change < end; change++) {
      const { number: path, fileNumber, component } = places[placeOf[change]!]!
      row.uint32(path)
      if (this.lastSeen[fileNumber] !== turn) files.push(fileNumber)
      this.lastSeen[fileNumber] = turn
      if (component && component !== components.at(-1)) components.push(component)
      if (mergeChanges[change]) mergePaths.push(path)
    }
    const distinct = components.length > 1 ? [...new Set(components)].sort() : components
    row.uint32s(files).array(distinct.length)
    for (const component of distinct) row.string(component)
    row.uint32s(mergePaths).uint8(lines !== null)
    writeCounts(row, lines?.added)
    writeCounts(row, lines?.deleted)
    writeMergedBy(row, mergedBy.of(number))
    row.uint8(branches.isPull(number)).uint32(branches.heads[number]!)
  }

  private readonly writePlace = (row: RowWriter, number: number): void => {
    const { paths } = this.model.timeline.history
    const { path, file, fileNumber, component, placement, living, successor } = this.places.all[number]!
    const { component: byRule, kind, path: rulePath } = placement!
    row.uint32(number).string(paths[path]!).uint32(fileNumber).string(paths[file]!)
    row.uint8(living).string(component).string(byRule).string(kind)
    row.string(rulePath === paths[file] ? '' : rulePath)
    row.string(successor === undefined ? '' : paths[successor]!)
  }

  private readonly writeSignature = (row: RowWriter, number: number): void => {
    const { id, written, mapped, commits, firstSeen } = this.signatures[number]!
    row.uint64(id).string(written.name).string(written.email).string(mapped.name).string(mapped.email)
    row.uint8(weightOf(commits)).int64(firstSeen)
  }
}

function writeCounts(row: RowWriter, counts: (number | null)[] = []): void {
  row.array(counts.length)
  for (const count of counts) if (row.has(count)) row.uint32(count)
}

function writeMergedBy(row: RowWriter, push: BranchPush | undefined): void {
  const [reached, pusher, pushed] = [push?.[0], push?.[3], push?.[4] ? push[0] : null]
  if (row.has(pusher)) row.string(pusher)
  if (row.has(pushed)) row.int64(pushed)
  if (row.has(reached)) row.int64(reached)
}

export function writePerson(row: RowWriter, values: PersonRow): void {
  const [signature, person, name, email, bot, fleetPerson, fleetName, fleetEmail] = values
  row.uint64(BigInt(signature)).uint64(BigInt(person)).string(name).string(email).uint8(bot)
  row.uint64(BigInt(fleetPerson)).string(fleetName).string(fleetEmail)
}
