// The log on Kafka: one topic for each event type. Only this folder imports kafkajs.
import pLimit from 'p-limit'
import pMap from 'p-map'
import pRetry from 'p-retry'
import pTimeout from 'p-timeout'
import * as z from 'zod'
import { errorMessage } from '../../../runtime/errors.ts'
import type { Logger } from '../../../runtime/logger.ts'
import { parseJson } from '../../../runtime/parse.ts'
import { backoffOptions, retryUntilAborted } from '../../../runtime/retry.ts'
import type { ReceivedBatch } from '../../../schemas/batch.ts'
import { type EventType, eventTypes } from '../../../schemas/events.ts'
import {
  byPartition,
  type Checkpoint,
  type ConsumerName,
  consumerNames,
  type EventLog,
  type Extent,
  type LogRecord,
  type Member,
  type Partition,
  partitionName,
  type Position,
  type Purge,
  readBytes,
  type TypedRecord,
} from '../event-log.ts'
import { handOver } from '../handover.ts'
import { marker, type RecordContent, toRecord } from '../record.ts'
import { createClient, type KafkaSettings } from './client.ts'
import { headerKey, Connection, type Session } from './connection.ts'
import { KafkaMember } from './member.ts'
import { groupName, findUnsafeSettings, rollSegments, withAdmin } from './topics.ts'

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
  private readonly trimming
  private readonly handover
  /** `extents` waits for this, so that `status --wait` covers the records that are still being moved to Kafka. */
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
    this.trimming = setInterval(() => void this.trimOldRecords(), hour).unref()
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
    await this.handoverWait
    return this.withRetries(async (session) => {
      const starts = byPartition(await offsetsAt(session, { fromBeginning: true }))
      const ends = await offsetsAt(session, { fromBeginning: false })
      return ends.map(({ offset, ...at }) => ({
        ...at,
        start: starts.get(partitionName(at))!.offset,
        end: offset,
      }))
    })
  }

  checkpoints(consumer: ConsumerName) {
    const groupId = groupName(this.settings, consumer)
    return this.withRetries(async (session) => {
      const coordinator = await session.coordinator(groupId)
      const { responses } = await coordinator.offsetFetch({ groupId, topics: allTopics(session) })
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
    return new KafkaMember(this.settings, consumer)
  }

  /** Kafka deletes only whole segments, and never the newest. So each partition first starts a new one. */
  async purge({ drain }: Purge) {
    await drain()
    const mark = async () => this.mark(await this.extents())
    const rolled = this.connection.use(({ client }) => rollSegments(client, this.settings, mark), 120)
    await rolled.catch(() => {}) // What can be trimmed goes all the same.
    await drain()
    await this.trim(Date.now() + hour)
    await rolled
    if (this.handover)
      throw new Error('the folder log/ in the data folder is from before Kafka: delete it, and restart')
    return ["Kafka's topics are trimmed. The brokers delete the files later, by default within 6 minutes."]
  }

  async check() {
    await this.connection.use((session) => session.cluster.refreshMetadata())
  }

  async close() {
    this.closed.abort()
    clearInterval(this.trimming)
    this.connection.close()
    await this.handover
  }

  /** Deletes the records that came before `time` and that both consumers have committed. */
  async trim(time: number): Promise<void> {
    const committed = (await Promise.all(consumerNames.map((name) => this.checkpoints(name)))).map(
      byPartition,
    )
    const extents = byPartition(await this.extents())
    await this.connection.use(async (session) => {
      const cuts = (await offsetsAt(session, { fromTimestamp: time })).flatMap(({ offset, ...partition }) => {
        const name = partitionName(partition)
        const { start, end } = extents.get(name)!
        const cut = Math.min(offset < 0 ? end : offset, ...committed.map((map) => map.get(name)?.offset ?? 0))
        return cut > start ? [{ ...partition, offset: String(cut) }] : []
      })
      if (cuts.length === 0) return
      await withAdmin(session.client, async (admin) => {
        for (const { type, ...cut } of cuts) {
          const topic = session.topic(type)
          await admin.fetchTopicOffsets(topic) // deleteTopicRecords does not look up the leaders itself
          await admin.deleteTopicRecords({ topic, partitions: [cut] })
        }
      })
    }, 600)
  }

  private trimOldRecords(): Promise<void> {
    return this.trim(Date.now() - keepMilliseconds).catch((error: unknown) => {
      if (!this.closed.signal.aborted) this.logger.warn(`the log was not trimmed: ${errorMessage(error)}`)
    })
  }

  /** Once Kafka answers, warns of each topic whose settings could lose or refuse events. */
  private async warnOfUnsafeTopics(): Promise<void> {
    const { signal } = this.closed
    const onFailure = (error: Error, failures: number) => {
      if (failures === 1) this.logger.warn(`the topics cannot be checked yet: ${error.message}`)
    }
    const check = () => this.connection.use((session) => findUnsafeSettings(session.client, this.settings))
    for (const line of await retryUntilAborted(check, signal, onFailure).catch(() => []))
      this.logger.warn(line)
    await this.trimOldRecords()
  }

  private nextPartition(session: Session, type: EventType): Partition {
    const led = session.partitions(type).filter((partition) => session.leader(partition) !== '-1')
    if (led.length === 0) throw new Error(`no partition of ${session.topic(type)} has a leader`)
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

const allTopics = (session: Session) =>
  eventTypes.map((type) => ({
    topic: session.topic(type),
    partitions: session.partitions(type).map(({ partition }) => ({ partition, offset: '' })),
  }))

async function offsetsAt(
  session: Session,
  when: { fromBeginning: boolean } | { fromTimestamp: number },
): Promise<Position[]> {
  const found = await session.cluster.fetchTopicsOffset(
    allTopics(session).map((topic) => ({ ...topic, ...when })),
  )
  return found.flatMap(({ topic, partitions }) =>
    partitions.map(({ partition, offset }) => ({
      type: session.type(topic),
      partition,
      offset: Number(offset),
    })),
  )
}
