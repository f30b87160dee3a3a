// Creates and checks the topics. Kafka's defaults would drop records after a week, read or not, and would
// acknowledge writes that one crash can lose.
import kafkajs, { type Admin } from 'kafkajs'
import pRetry from 'p-retry'
import { backoffOptions, pause } from '../../../runtime/retry.ts'
import { type EventType, eventTypes } from '../../../schemas/events.ts'
import type { ConsumerName } from '../event-log.ts'
import { type Client, isKafkaError, type KafkaSettings } from './client.ts'

export const topicName = ({ kafkaPrefix }: KafkaSettings, type: EventType) => `${kafkaPrefix}.${type}`

export const groupName = ({ kafkaPrefix }: KafkaSettings, name: ConsumerName) => `${kafkaPrefix}.${name}`

/** Room for a full block and its header. It is Kafka's default. */
const messageBytes = 1_048_588

export async function withAdmin<T>({ kafka }: Client, work: (admin: Admin) => Promise<T>): Promise<T> {
  const admin = kafka.admin()
  await admin.connect()
  return work(admin).finally(() => admin.disconnect())
}

const wantedReplicas = async (admin: Admin) => Math.min((await admin.describeCluster()).brokers.length, 3)

/** Creates the topics that are missing. */
export function createTopics(client: Client, settings: KafkaSettings): Promise<void> {
  return withAdmin(client, async (admin) => {
    const replicationFactor = await wantedReplicas(admin)
    const config = {
      'cleanup.policy': 'delete',
      'retention.ms': '-1',
      'retention.bytes': '-1',
      // Trimming frees only whole segments.
      'segment.bytes': String(128 << 20),
      'max.message.bytes': String(messageBytes),
      'compression.type': 'producer',
      'message.timestamp.type': 'LogAppendTime',
      'unclean.leader.election.enable': 'false',
      'min.insync.replicas': replicationFactor > 1 ? '2' : '1',
      ...(replicationFactor === 1 && { 'flush.messages': '1' }),
    }
    const names = eventTypes.map((type) => topicName(settings, type))
    const topics = names.map((topic) => ({
      topic,
      numPartitions: settings.kafkaPartitions,
      replicationFactor,
      configEntries: Object.entries(config).map(([name, value]) => ({ name, value })),
    }))
    await admin.createTopics({ topics, waitForLeaders: false }).catch((error: unknown) => {
      // kafkajs's own message names neither the topic nor the cause.
      const { errors = [] } = error as { errors?: (Error & { topic: string; type: string })[] }
      const refused = errors.find(({ type }) => type !== 'TOPIC_ALREADY_EXISTS')
      throw refused ? new Error(`cannot create the topic ${refused.topic}: ${refused.message}`) : error
    })
    // It takes a moment until every broker knows a new topic.
    await pRetry(() => admin.fetchTopicMetadata({ topics: names }), {
      ...backoffOptions,
      retries: 4,
      shouldRetry: ({ error }) => isKafkaError(error, 'UNKNOWN_TOPIC_OR_PARTITION'),
    })
  })
}

/** No admin would choose this age for a segment, so one that a crash has left is not taken for theirs. */
const briefMilliseconds = '501'

/** Has every partition start a new segment, which a broker does at the first append once the old one is too old. */
export function rollSegments(
  client: Client,
  settings: KafkaSettings,
  append: () => Promise<void>,
): Promise<void> {
  return withAdmin(client, async (admin) => {
    const { TOPIC: type } = kafkajs.ConfigResourceTypes
    const { resources } = await admin.describeConfigs({
      includeSynonyms: false,
      resources: eventTypes.map((eventType) => ({ type, name: topicName(settings, eventType) })),
    })
    // kafkajs can only replace all of a topic's own settings at once.
    const alter = (added: Record<string, string>) =>
      admin.alterConfigs({
        validateOnly: false,
        resources: resources.map(({ resourceName: name, configEntries }) => {
          const own = configEntries
            .filter(({ configSource }) => configSource === kafkajs.ConfigSource.TOPIC_CONFIG)
            .filter(
              ({ configName, configValue }) =>
                `${configName} ${configValue}` !== `segment.ms ${briefMilliseconds}`,
            )
            .map(({ configName, configValue }) => [configName, configValue] as const)
          const entries = [...new Map([...own, ...Object.entries(added)])]
          return { type, name, configEntries: entries.map(([name, value]) => ({ name, value })) }
        }),
      })
    await alter({ 'segment.ms': briefMilliseconds }).catch((cause: Error) => {
      throw new Error(`the topics' segments cannot be made to roll (AlterConfigs): ${cause.message}`, {
        cause,
      })
    })
    try {
      await pause(1500) // for the brokers to hear of it, and the segments to age
      await append()
    } finally {
      await alter({})
    }
  })
}

/** Says, a line for each topic, how the topics could lose or refuse a record. */
export function findUnsafeSettings(client: Client, settings: KafkaSettings): Promise<string[]> {
  return withAdmin(client, async (admin) => {
    const names = eventTypes.map((type) => topicName(settings, type))
    const wanted = await wantedReplicas(admin)
    const { topics } = await admin.fetchTopicMetadata({ topics: names })
    const { resources } = await admin.describeConfigs({
      includeSynonyms: false,
      resources: names.map((name) => ({ type: kafkajs.ConfigResourceTypes.TOPIC, name })),
    })
    return topics.flatMap(({ name, partitions }) => {
      const { configEntries } = resources.find(({ resourceName }) => resourceName === name)!
      const replicas = Math.min(...partitions.map((partition) => partition.replicas.length))
      const expect = (key: string, good: string, isGood = (value: string) => value === good) => {
        const value = configEntries.find(({ configName }) => configName === key)?.configValue
        return value == null || isGood(value) ? [] : [`${key} is ${value}, not ${good}`]
      }
      const atLeast = (key: string, least: number) => expect(key, String(least), (value) => +value >= least)
      const faults = [
        ...(replicas < wanted ? [`it has ${replicas} replicas, not ${wanted}`] : []),
        ...expect('cleanup.policy', 'delete'),
        ...expect('retention.ms', '-1'),
        ...expect('retention.bytes', '-1'),
        ...expect('unclean.leader.election.enable', 'false'),
        ...expect('compression.type', 'producer', (value) => !['snappy', 'lz4', 'zstd'].includes(value)),
        ...atLeast('max.message.bytes', 1_000_000),
        ...(replicas > 1 ? atLeast('min.insync.replicas', 2) : expect('flush.messages', '1')),
      ]
      return faults.length > 0 ? [`the topic ${name} can lose or refuse events: ${faults.join('; ')}`] : []
    })
  })
}
