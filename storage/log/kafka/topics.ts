// The topics' names, and how their segments are made to roll.
import kafkajs, { type Admin } from 'kafkajs'
import { pause } from '../../../runtime/retry.ts'
import { type EventType, eventTypes } from '../../../schemas/events.ts'
import type { Client, KafkaSettings } from './client.ts'

export const topicName = ({ kafkaPrefix }: KafkaSettings, type: EventType) => `${kafkaPrefix}.${type}`

export const topicNames = (settings: KafkaSettings) => eventTypes.map((type) => topicName(settings, type))

export async function withAdmin<T>({ kafka }: Client, work: (admin: Admin) => Promise<T>): Promise<T> {
  const admin = kafka.admin()
  await admin.connect()
  return work(admin).finally(() => admin.disconnect())
}

export const wantedReplicas = async (admin: Admin) =>
  Math.min((await admin.describeCluster()).brokers.length, 3)

/** No admin would choose this age for a segment, so one that a crash has left is not taken for theirs. */
const briefMilliseconds = '501'

/** `begin` gives the topics' segments a brief age, and `end` puts their settings back. */
export async function prepareRoll(admin: Admin, names: string[]) {
  const { TOPIC: type } = kafkajs.ConfigResourceTypes
  const { resources } = await admin.describeConfigs({
    includeSynonyms: false,
    resources: names.map((name) => ({ type, name })),
  })
  // kafkajs can only replace all of a topic's own settings at once.
  const alter = (added: Record<string, string>, validateOnly: boolean) =>
    admin.alterConfigs({
      validateOnly,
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
  return {
    begin: ({ validateOnly = false } = {}) => alter({ 'segment.ms': briefMilliseconds }, validateOnly),
    end: () => alter({}, false),
  }
}

/** Has every partition start a new segment, which a broker does at the first append once the old one is too old. */
export function rollSegments(
  client: Client,
  settings: KafkaSettings,
  append: () => Promise<void>,
): Promise<void> {
  return withAdmin(client, async (admin) => {
    const roll = await prepareRoll(admin, topicNames(settings))
    await roll.begin().catch((cause: Error) => {
      throw new Error(`the topics' segments cannot be made to roll (AlterConfigs): ${cause.message}`, {
        cause,
      })
    })
    try {
      await pause(1500) // for the brokers to hear of it, and the segments to age
      await append()
    } finally {
      await roll.end()
    }
  })
}
