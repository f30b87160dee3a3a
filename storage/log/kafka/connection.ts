// A connection to the cluster that is made on first use, and made anew after any failure: kafkajs's own
// recovery keeps stale leaders and dead brokers.
import type { Broker, Cluster } from 'kafkajs'
import pTimeout from 'p-timeout'
import { errorMessage } from '../../../runtime/errors.ts'
import { type EventType, eventTypes } from '../../../schemas/events.ts'
import type { LogRecord, Partition, Position } from '../event-log.ts'
import { type Client, createClient, isKafkaError, type KafkaSettings } from './client.ts'
import { createTopics } from './create-topics.ts'
import { findCoordinator } from './groups.ts'
import { topicName, topicNames, withAdmin } from './topics.ts'

export const headerKey = 'revtap'

interface FetchAnswer {
  responses: {
    topicName: string
    partitions: {
      partition: number
      messages: { offset: string; value: Buffer | null; headers?: Record<string, unknown> }[]
    }[]
  }[]
}

/** One connection to the cluster, with the metadata of every topic. */
export class Session {
  users = 0
  readonly cluster: Cluster
  readonly ready: Promise<void>
  private readonly coordinators = new Map<string, Promise<Broker>>()

  constructor(
    readonly client: Client,
    private readonly settings: KafkaSettings,
  ) {
    this.cluster = client.cluster()
    this.ready = this.connect()
  }

  topic = (type: EventType) => topicName(this.settings, type)

  type = (topic: string) => eventTypes.find((type) => this.topic(type) === topic)!

  partitions(types = eventTypes): Partition[] {
    return types.flatMap((type) =>
      this.cluster
        .findTopicPartitionMetadata(this.topic(type))
        .map(({ partitionId }) => ({ type, partition: partitionId })),
    )
  }

  hasLeader = (partition: Partition) => this.leader(partition) !== '-1'

  leader({ type, partition }: Partition): string {
    const [leader = '-1'] = Object.keys(this.cluster.findLeaderForPartitions(this.topic(type), [partition]))
    return leader
  }

  coordinator(groupId: string): Promise<Broker> {
    if (!this.coordinators.has(groupId)) {
      this.coordinators.set(groupId, findCoordinator(this.cluster, groupId))
    }
    return this.coordinators.get(groupId)!
  }

  /** Reads partitions that have the same leader. The first record comes whatever its size. */
  async fetch(from: Position[], maxBytes: number, maxWaitTime: number): Promise<LogRecord[]> {
    const broker = await this.cluster.findBroker({ nodeId: this.leader(from[0]!) })
    const topics = from.map(({ type, partition, offset }) => ({
      topic: this.topic(type),
      partitions: [{ partition, fetchOffset: String(offset), maxBytes }],
    }))
    const answer = (await broker.fetch({ topics, maxBytes, maxWaitTime, isolationLevel: 0 })) as FetchAnswer
    return answer.responses.flatMap(({ topicName, partitions }) =>
      partitions.flatMap(({ partition, messages }) => {
        const type = this.type(topicName)
        const wanted = from.find((position) => position.type === type && position.partition === partition)!
        return messages
          .filter(({ offset }) => Number(offset) >= wanted.offset) // a batch from Kafka can start earlier
          .map(({ offset, value, headers }) => {
            const header = headers?.[headerKey]
            const block = value ?? Buffer.alloc(0)
            return {
              type,
              partition,
              offset: Number(offset),
              header: Buffer.isBuffer(header) ? header.toString() : '',
              block,
            }
          })
      }),
    )
  }

  private async connect(): Promise<void> {
    const topics = topicNames(this.settings)
    await this.cluster.connect()
    try {
      await this.cluster.addMultipleTargetTopics(topics)
    } catch (error) {
      if (!isKafkaError(error, 'UNKNOWN_TOPIC_OR_PARTITION')) throw error
      await withAdmin(this.client, (admin) => createTopics(admin, this.settings))
      await this.cluster.addMultipleTargetTopics(topics)
    }
  }
}

export class Connection {
  private current?: Session
  private readonly open = new Set<Session>()
  private closed = false

  constructor(private readonly settings: KafkaSettings) {}

  /** Fails after `seconds`. Otherwise kafkajs would wait for an unresponsive broker again on each of its retries. */
  async use<T>(work: (session: Session) => Promise<T>, seconds = 8): Promise<T> {
    if (this.closed) throw new Error('the log is closed')
    const session = (this.current ??= new Session(createClient(this.settings), this.settings))
    this.open.add(session)
    session.users++
    const working = session.ready
      .then(() => session.cluster.refreshMetadataIfNecessary())
      .then(() => work(session))
    try {
      return await pTimeout(working, { milliseconds: seconds * 1000, message: `no answer in ${seconds} s` })
    } catch (error) {
      if (this.current === session) this.current = undefined
      throw new Error(`Kafka: ${errorMessage(error)}`, { cause: error })
    } finally {
      if (--session.users === 0 && session !== this.current) {
        session.client.end()
        this.open.delete(session)
      }
    }
  }

  close(): void {
    this.closed = true
    for (const session of this.open) session.client.end()
  }
}
