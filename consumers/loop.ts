// The read-write-commit loop of both consumers. Its invariants:
// - An offset is committed only after the sink has stored all before it, so a crash repeats and never skips.
// - The sink gets each partition's records in order, without holes, until the next `discard`.
// - Nothing is committed to a partition whose offsets were reset, as by a new topic, since its records were read.
// - A partition with no leader holds up no other.
// - Every failure is retried for ever.
import { once } from 'node:events'
import { errorMessage } from '../runtime/errors.ts'
import type { Logger } from '../runtime/logger.ts'
import { backoff, pause, retryUntilAborted } from '../runtime/tasks/retry.ts'
import {
  type Assignment,
  byPartition,
  type Checkpoint,
  type ConsumerName,
  type EventLog,
  type Extent,
  firstCheckpoint,
  type LogRecord,
  type Member,
  noLeader,
  type Partition,
  partitionName,
} from '../storage/log/event-log.ts'
import { needsUpgrade, readHeader } from '../storage/log/record.ts'

export interface Delivery extends LogRecord {
  /** What to commit once this record is stored. */
  checkpoint: Checkpoint
}

/** Where a consumer puts records. After a method throws, it is called again with the same arguments. */
export interface Sink {
  /** Takes the next records, which may be none. Returns the checkpoints of what is now durable. */
  write(records: Delivery[]): Promise<Checkpoint[]>
  /** How many milliseconds to wait for more records, counted from the first of these, so that writes are larger. */
  linger?(records: Delivery[]): number
  /** Makes every buffered record durable. */
  flush?(): Promise<Checkpoint[]>
  /** Drops every buffered record. The log will deliver them again. */
  discard?(): void
}

export interface ConsumerParts {
  log: EventLog
  logger: Logger
  signal: AbortSignal
  /** Hears of each share of the partitions that this process gets, beside all that there are. */
  onAssignment?: (assignment: Assignment, partitions: Partition[]) => void
}

const idleMilliseconds = 250
const checkMilliseconds = 2000

/** How long a shutdown waits for the sink. What it has not stored by then is still in the log. */
const graceMilliseconds = 15_000

/** Runs until `signal` aborts. */
export async function consume(
  name: ConsumerName,
  sink: Sink,
  { log, logger, signal, onAssignment }: ConsumerParts,
): Promise<void> {
  const member = log.join(name)
  const running = new Loop(name, sink, log, logger.child({ consumer: name }), signal).run(
    member,
    onAssignment,
  )
  const ended = new AbortController()
  const stopping = signal.aborted ? Promise.resolve() : once(signal, 'abort')
  await Promise.race([running, stopping.then(() => pause(graceMilliseconds, ended.signal))])
  ended.abort()
  await member.leave()
}

class Loop {
  /** The next offset to read in each assigned partition. */
  private cursors = new Map<string, Checkpoint>()
  /** The partitions whose next record only a newer revtap can read. */
  private readonly blocked = new Set<string>()
  /** The assigned partitions that have no cursor yet, since they had no leader at the start. */
  private leaderless: Partition[] = []
  private leadersCheckedAt = 0
  private logIdsCheckedAt = 0
  private failures = 0

  constructor(
    private readonly name: ConsumerName,
    private readonly sink: Sink,
    private readonly log: EventLog,
    private readonly logger: Logger,
    private readonly signal: AbortSignal,
  ) {}

  async run(member: Member, onAssignment: ConsumerParts['onAssignment']): Promise<void> {
    let assignment: Assignment | undefined
    while (!this.signal.aborted) {
      try {
        assignment = await member.assignment(this.signal)
        const { extents, leaderless } = await this.log.survey()
        onAssignment?.(assignment, [...extents, ...leaderless])
        await this.consumeAssignment(assignment)
      } catch (error) {
        assignment = undefined
        if (error !== this.signal.reason) this.warnOfRestart(error)
        await pause(backoff(++this.failures), this.signal)
      }
    }
    try {
      const sealed = (await this.sink.flush?.()) ?? []
      if (assignment) await this.commit(assignment, sealed)
    } catch (error) {
      this.warnOfRestart(error)
    }
  }

  private warnOfRestart(error: unknown): void {
    this.logger.warn(`the ${this.name} will resume from its last commit: ${errorMessage(error)}`)
  }

  private async consumeAssignment(assignment: Assignment): Promise<void> {
    await this.start(assignment)
    while (!this.signal.aborted && !assignment.isOver()) {
      const records = await this.readBatch(assignment)
      await this.commit(assignment, await this.withRetries(() => this.sink.write(records)))
      if (performance.now() - this.logIdsCheckedAt > checkMilliseconds) await this.checkLogIds()
      if (performance.now() - this.leadersCheckedAt > checkMilliseconds) await this.takeUpReturned(assignment)
      this.failures = 0
    }
  }

  private async start(assignment: Assignment): Promise<void> {
    const committed = byPartition(await this.log.checkpoints(this.name))
    const survey = await this.log.survey()
    const extents = byPartition(survey.extents)
    const canBeReadAgain = ([name, cursor]: [string, Checkpoint]) => {
      const [last, extent] = [committed.get(name), extents.get(name)]
      return (
        extent && last?.logId === cursor.logId && last.offset >= extent.start && cursor.offset <= extent.end
      )
    }
    if (![...this.cursors].every(canBeReadAgain)) {
      // The log cannot give again some of the records that the sink has buffered, so these may be their only copy.
      for (const sealed of await this.withRetries(async () => (await this.sink.flush?.()) ?? [])) {
        const name = partitionName(sealed)
        if (committed.get(name)?.logId === sealed.logId) committed.set(name, sealed)
      }
    }
    this.sink.discard?.()
    this.blocked.clear()
    this.cursors = new Map()
    this.leaderless = survey.leaderless.filter((partition) => assignment.owns(partition))
    if (this.leaderless.length > 0) {
      this.logger.warn(`${noLeader(this.leaderless)}: the ${this.name} goes on with the other partitions`)
      // What was just sealed of them need not be read again.
      const sealed = this.leaderless.flatMap((partition) => committed.get(partitionName(partition)) ?? [])
      if (sealed.length > 0) await assignment.commit(sealed)
    }
    await this.takeUp(
      assignment,
      survey.extents.filter((extent) => assignment.owns(extent)),
      committed,
    )
  }

  /** Gives each of these partitions its cursor. */
  private async takeUp(assignment: Assignment, extents: Extent[], committed: Map<string, Checkpoint>) {
    const checkpoints = extents.map((extent) => this.resume(extent, committed.get(partitionName(extent))))
    if (checkpoints.length > 0) await assignment.commit(checkpoints)
    for (const checkpoint of checkpoints) this.cursors.set(partitionName(checkpoint), checkpoint)
    this.leaderless = this.leaderless.filter((partition) => !this.cursors.has(partitionName(partition)))
  }

  private async takeUpReturned(assignment: Assignment): Promise<void> {
    if (this.leaderless.length === 0) return
    const committed = byPartition(await this.log.checkpoints(this.name))
    const extents = byPartition((await this.log.survey()).extents)
    const returned = this.leaderless.flatMap((partition) => extents.get(partitionName(partition)) ?? [])
    await this.takeUp(assignment, returned, committed)
    this.leadersCheckedAt = performance.now()
  }

  private resume({ start, end, ...partition }: Extent, last?: Checkpoint): Checkpoint {
    if (!last || last.offset > end) {
      if (start > 0) this.logger.warn(`${partitionName(partition)} is first read at offset ${start}, not 0`)
      return firstCheckpoint({ ...partition, offset: start })
    }
    if (last.offset >= start) return last
    this.logger.error(
      `offsets ${last.offset} to ${start - 1} of ${partitionName(partition)} left the log before the ${this.name} had them`,
    )
    return { ...last, offset: start, lost: last.lost + start - last.offset }
  }

  private async readBatch(assignment: Assignment): Promise<Delivery[]> {
    let records = await this.read(assignment, assignment.idleMilliseconds ?? idleMilliseconds)
    for (const first = performance.now(); ;) {
      const left = first + (this.sink.linger?.(records) ?? 0) - performance.now()
      if (left <= 0 || this.signal.aborted) return records
      records = records.concat(await this.read(assignment, left))
    }
  }

  private async read(assignment: Assignment, milliseconds: number): Promise<Delivery[]> {
    const from = [...this.cursors.values()].filter((cursor) => !this.blocked.has(partitionName(cursor)))
    const deliveries: Delivery[] = []
    for (const record of await assignment.read(from, milliseconds)) {
      const name = partitionName(record)
      if (this.blocked.has(name)) continue
      const reason = needsUpgrade(record.type, record.header)
      if (reason) {
        this.logger.error(`offset ${record.offset} of ${name} waits for a newer revtap: ${reason}`)
        this.blocked.add(name)
        continue
      }
      const cursor = this.cursors.get(name)!
      const checkpoint = {
        ...cursor,
        offset: record.offset + 1,
        events: cursor.events + (readHeader(record.header)?.count ?? 0),
        lost: cursor.lost + record.offset - cursor.offset,
      }
      if (checkpoint.lost > cursor.lost) {
        this.logger.error(`offsets ${cursor.offset} to ${record.offset - 1} of ${name} are not in the log`)
      }
      this.cursors.set(name, checkpoint)
      deliveries.push({ ...record, checkpoint })
    }
    return deliveries
  }

  private withRetries(write: () => Promise<Checkpoint[]>): Promise<Checkpoint[]> {
    return retryUntilAborted(write, this.signal, (error) =>
      this.logger.warn(`the ${this.name} will try again: ${error.message}`),
    )
  }

  private async commit(assignment: Assignment, checkpoints: Checkpoint[]): Promise<void> {
    if (checkpoints.length === 0) return
    await this.checkLogIds()
    await assignment.commit([...byPartition(checkpoints).values()])
  }

  /** Throws if a topic was deleted and made again. The only sign of that is that Kafka has dropped its commits. */
  private async checkLogIds(): Promise<void> {
    const committed = byPartition(await this.log.checkpoints(this.name))
    for (const [name, { logId }] of this.cursors) {
      if (committed.get(name)?.logId !== logId) throw new Error(`the offsets of ${name} have started again`)
    }
    this.logIdsCheckedAt = performance.now()
  }
}
