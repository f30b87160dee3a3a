// The log on Kafka: one topic for each event type. Only this folder imports kafkajs.
import type { Admin } from 'kafkajs'
import pLimit from 'p-limit'
import pMap from 'p-map'
import pRetry from 'p-retry'
import pTimeout from 'p-timeout'
import * as z from 'zod'
import { errorMessage } from '../../../runtime/errors.ts'
import type { Logger } from '../../../runtime/logger.ts'
import { parseJson } from '../../../runtime/text/parse.ts'
import { backoffOptions, pause, retryUntilAborted } from '../../../runtime/tasks/retry.ts'
import type { ReceivedBatch } from '../../../schemas/batch.ts'
import { type EventType, hasDecidingTime } from '../../../schemas/events.ts'
import {
  byPartition,
  type Checkpoint,
  type ConsumerName,
  consumerNames,
  type EventLog,
  type Extent,
  type LogRecord,
  type Member,
  noLeader,
  type Partition,
  partitionName,
  type Position,
  type Purge,
  type Purged,
  readBytes,
  type TypedRecord,
} from '../event-log.ts'
import { handOver } from '../handover.ts'
import { marker, type RecordContent, toRecord } from '../record.ts'
import { checkTopics } from './check-topics.ts'
import { createClient, type KafkaSettings } from './client.ts'
import { headerKey, Connection, type Session } from './connection.ts'
import { groupName } from './groups.ts'
import { KafkaMember } from './member.ts'
import { byTopic, deleteBefore, offsetsAt, survey } from './offsets.ts'
import { rollSegments } from './roll.ts'
import { topicNames, withAdmin } from './topics.ts'

const hour = 3_600_000
/** A record is trimmed once it is this old and both consumers have committed it. */
const keepMilliseconds = 7 * 24 * hour

const metadataSchema = z.object({
  logId: z.string().regex(/^[0-9a-f]+$/),
  since: z.int(),
  events: z.int(),
  lost: z.int(),
})

export class KafkaLog implements EventLog {
  private readonly connection
  private readonly closed = new AbortController()
  private readonly members = new Set<KafkaMember>()
  private readonly handover
  /** `survey` waits for this, so that `status --wait` covers the records that are still being moved to Kafka. */
  private readonly handoverWait
  private roundRobin = Math.floor(Math.random() * 1000)
  /** Reading records one call at a time bounds memory, and kafkajs opens a connection for each parallel fetch. */
  private readonly oneAtATime = pLimit(1)

  /** Does not wait for Kafka, which may be down. It takes over what its `predecessor` still holds. */
  constructor(
    private readonly settings: KafkaSettings,
    private readonly logger: Logger,
    predecessor?: EventLog,
  ) {
    createClient(settings) // a missing certificate file is a mistake to report now
    this.connection = new Connection(settings)
    this.handover = predecessor && handOver(predecessor, this, logger, this.closed.signal)
    this.handoverWait = this.handover && pTimeout(this.handover, { milliseconds: 10_000, message: false })
    void this.warnOfUnsafeTopics()
  }

  append(batches: ReceivedBatch[]) {
    return this.appendRecords(batches.map((batch) => ({ type: batch.type, ...toRecord(batch) })))
  }

  async appendRecords(records: TypedRecord[]) {
    await pMap(
      records,
      (record) => this.produce(record, (session) => this.nextPartition(session, record.type)),
      {
        concurrency: 8,
      },
    )
  }

  async mark(partitions: Partition[]) {
    await pMap(partitions, (partition) => this.produce(marker(partition.type), () => partition), {
      concurrency: 8,
    })
  }

  async extents() {
    const { extents, leaderless } = await this.survey()
    if (leaderless.length > 0) throw new Error(noLeader(leaderless))
    return extents
  }

  async survey() {
    await this.handoverWait
    return this.withRetries(survey)
  }

  /** Goes by what the log holds, so a process that does not trim can tell too. Two hourly trims have had their turn. */
  async untrimmed() {
    return (await this.findCuts(Date.now() - keepMilliseconds - 2 * hour)).cuts
  }

  checkpoints(consumer: ConsumerName) {
    const groupId = groupName(this.settings, consumer)
    return this.withRetries(async (session) => {
      const coordinator = await session.coordinator(groupId)
      const { responses } = await coordinator.offsetFetch({
        groupId,
        topics: byTopic(session, session.partitions()),
      })
      return responses.flatMap(({ topic, partitions }) =>
        partitions.flatMap((committed): Checkpoint[] => {
          // A commit that revtap did not make, such as an offset set by hand, does not show what was stored.
          const { data } = metadataSchema.safeParse(
            parseJson((committed as { metadata?: string }).metadata ?? ''),
          )
          const { partition, offset } = committed
          return data ? [{ type: session.type(topic), partition, offset: Number(offset), ...data }] : []
        }),
      )
    })
  }

  async headers(range: Extent, maxBytes: number) {
    return (await this.records(range, maxBytes)).map(({ header }) => header)
  }

  records({ type, partition, start, end }: Extent, maxBytes: number) {
    const read = async (session: Session) => {
      const found: LogRecord[] = []
      for (let offset = start, left = maxBytes; offset < end && left > 0;) {
        const records = await session.fetch([{ type, partition, offset }], Math.min(left, readBytes), 0)
        if (records.length === 0) break
        for (const record of records) {
          if (record.offset < end) found.push(record)
          left -= record.header.length + record.block.length
          offset = record.offset + 1
        }
      }
      return found
    }
    return this.oneAtATime(() => this.connection.use(read, 30))
  }

  join(consumer: ConsumerName): Member {
    const member = new KafkaMember(this.settings, consumer)
    this.members.add(member)
    member.left.signal.addEventListener('abort', () => this.members.delete(member))
    // Only this role trims, so that no other needs the right to delete.
    if (consumer === 'warehouse')
      void this.keepTrimming(AbortSignal.any([member.left.signal, this.closed.signal]))
    return member
  }

  /** Kafka deletes only whole segments, and never the newest. So each partition first starts a new one. */
  async purge({ drain, since: earlier }: Purge): Promise<Purged> {
    await drain()
    const since = earlier ?? Date.now()
    const mark = async () => this.mark(await this.extents())
    const roll = (admin: Admin) => rollSegments(admin, topicNames(this.settings), mark)
    const rolled = this.connection.use(({ client }) => withAdmin(client, roll), 120)
    await rolled.catch(() => {}) // What can be trimmed goes all the same.
    await drain()
    await this.trim(Date.now() + hour)
    const { age, time } = await rolled
    if (this.handover)
      throw new Error('the folder log/ in the data folder is from before Kafka: delete it, and restart')
    const deletion = 'The brokers delete the files later, by default within 6 minutes'
    if (time > since + age) return { since, notices: [`Kafka's topics are trimmed. ${deletion}.`] }
    const due = since + age
    const notice =
      `Kafka's topics are trimmed, so no client can read the value. Its bytes may stay on the brokers' disks until ` +
      `${new Date(due).toISOString()}, as the provider allows no segment.ms under ${age}. The server then ends those ` +
      `segments by itself. ${deletion} of that.`
    return { since, due, notices: [notice] }
  }

  async check() {
    await this.connection.use((session) => session.cluster.refreshMetadata())
    for (const member of this.members) await this.withRetries((session) => member.check(session))
  }

  async close() {
    this.closed.abort()
    this.connection.close()
    await this.handover
  }

  /** Deletes the records that came before `time` and that both consumers have committed. */
  async trim(time: number): Promise<void> {
    const { cuts, leaderless } = await this.findCuts(time)
    await this.connection.use((session) => deleteBefore(session, cuts), 600)
    if (leaderless.length > 0) throw new Error(noLeader(leaderless))
  }

  /** Where `trim` would cut each partition that has something to delete. */
  private async findCuts(time: number): Promise<{ cuts: Position[]; leaderless: Partition[] }> {
    const committed = (await Promise.all(consumerNames.map((name) => this.checkpoints(name)))).map(
      byPartition,
    )
    const { extents, leaderless } = await this.survey()
    const firstToKeep = byPartition(
      await this.withRetries((session) => offsetsAt(session, extents, { fromTimestamp: time })),
    )
    const cuts = extents.flatMap(({ start, end, ...partition }) => {
      const name = partitionName(partition)
      const { offset } = firstToKeep.get(name)!
      const cut = Math.min(offset < 0 ? end : offset, ...committed.map((map) => map.get(name)?.offset ?? 0))
      return cut > start ? [{ ...partition, offset: cut }] : []
    })
    return { cuts, leaderless }
  }

  private async keepTrimming(signal: AbortSignal): Promise<void> {
    // A Kafka that is down at the start does not put off the first trim by an hour.
    await retryUntilAborted(
      () => this.checkpoints('warehouse'),
      signal,
      () => {},
    ).catch(() => {})
    while (!signal.aborted) {
      await this.trim(Date.now() - keepMilliseconds).catch((error: unknown) => {
        if (!signal.aborted) this.logger.warn(`the log was not trimmed: ${errorMessage(error)}`)
      })
      await pause(hour, signal)
    }
  }

  /** Once Kafka answers, warns of each topic whose settings could lose or refuse events. */
  private async warnOfUnsafeTopics(): Promise<void> {
    let lastCause: string | undefined
    const onFailure = ({ message }: Error) => {
      if (message !== lastCause) this.logger.warn(`the topics cannot be checked yet: ${message}`)
      lastCause = message
    }
    const check = () =>
      this.connection.use(({ client }) =>
        withAdmin(client, (admin) => checkTopics(admin, topicNames(this.settings))),
      )
    const verdict = await retryUntilAborted(check, this.closed.signal, onFailure).catch(() => undefined)
    for (const { detail, remedy } of verdict?.findings ?? [])
      this.logger.warn(`${detail}. To mend it, ${remedy}`)
    if (verdict?.acceptingOneCopy.length) {
      this.logger.warn(
        `while a broker is down, new events of ${verdict.acceptingOneCopy.join(', ')} may be on one disk only. Three replicas with min.insync.replicas=2 avoid that`,
      )
    }
  }

  private nextPartition(session: Session, type: EventType): Partition {
    const led = session.partitions([type]).filter(session.hasLeader)
    if (led.length === 0) throw new Error(`no partition of ${session.topic(type)} has a leader`)
    // Only one partition keeps an order that a replay can find again, whatever the collector's clock did.
    if (hasDecidingTime(type))
      return led.reduce((first, one) => (one.partition < first.partition ? one : first))
    return led[this.roundRobin++ % led.length]!
  }

  /** Sends one record in each request. kafkajs's `send` can lose records on a change of leader, and never splits a call. */
  private produce({ header, block }: RecordContent, choose: (session: Session) => Partition): Promise<void> {
    return this.withRetries(async (session) => {
      const target = choose(session)
      const broker = await session.cluster.findBroker({ nodeId: session.leader(target) })
      const messages = [{ value: block, headers: { [headerKey]: header } }]
      await broker.produce({
        acks: -1,
        timeout: 5000,
        topicData: [
          { topic: session.topic(target.type), partitions: [{ partition: target.partition, messages }] },
        ],
      })
    })
  }

  /** Retries long enough for a stale connection or a leader that just moved, and still fails within about a second. */
  private withRetries<T>(work: (session: Session) => Promise<T>): Promise<T> {
    return pRetry(() => this.connection.use(work), {
      ...backoffOptions,
      maxRetryTime: 500,
      shouldRetry: () => !this.closed.signal.aborted,
    })
  }
}
