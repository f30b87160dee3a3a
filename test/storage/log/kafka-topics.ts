// Creating topics on a broker that refuses settings. kafka.test.ts runs these on its broker.
import { readFileSync } from 'node:fs'
import kafkajs from 'kafkajs'
import { expect, onTestFinished, test } from 'vitest'
import { readSettings } from '../../../runtime/settings.ts'
import { eventTypes } from '../../../schemas/events.ts'
import { examineKafka } from '../../../storage/log/kafka/examine.ts'
import { batch, open } from './contract.ts'
import { eventually, openLog } from './support.ts'

export const examine = (env, ...roles) => examineKafka(readSettings(env), new Set(roles))

/** The settings that a topic has of its own. */
export async function ownSettings(kafka, name) {
  const resources = [{ type: kafkajs.ConfigResourceTypes.TOPIC, name }]
  const described = await kafka.admin((admin) => admin.describeConfigs({ resources }))
  return Object.fromEntries(
    described.resources[0].configEntries
      .filter(({ configSource }) => configSource === kafkajs.ConfigSource.TOPIC_CONFIG)
      .map(({ configName, configValue }) => [configName, configValue]),
  )
}

/** Makes every topic as an admin would, and waits until the cluster knows them. */
export function makeByHand(kafka, prefix, config, shapeOf = () => ({ numPartitions: 1 })) {
  const configEntries = Object.entries(config).map(([name, value]) => ({ name, value }))
  const topics = eventTypes.map((type) => ({ topic: `${prefix}.${type}`, configEntries, ...shapeOf(type) }))
  return kafka.admin(async (admin) => {
    await admin.createTopics({ topics, waitForLeaders: false })
    await eventually(() => admin.fetchTopicMetadata({ topics: topics.map(({ topic }) => topic) }))
  })
}

export function topicTests(getKafka) {
  const refusing = (...keys) => ({
    ...getKafka().env,
    REVTAP_KAFKA_PARTITIONS: '1',
    REVTAP_KAFKA_PREFIX: `managed${keys.map((key) => `_no_${key}_`).join('')}`,
  })
  const topicsOf = async ({ REVTAP_KAFKA_PREFIX: prefix }) =>
    (await getKafka().admin((admin) => admin.listTopics())).filter((name) => name.startsWith(`${prefix}.`))

  test('leaves out the refused settings that durability does not need', async () => {
    const env = refusing('segment.bytes', 'unclean.leader.election.enable', 'min.insync.replicas')
    expect(await examine(env, 'collector', 'archive', 'warehouse', 'api')).toEqual([])
    expect(await topicsOf(env)).toEqual([])
    const { log } = await open(env)
    await log.append([batch('custom', 'a')])
    expect(await ownSettings(getKafka(), `${env.REVTAP_KAFKA_PREFIX}.custom`)).toEqual({
      'cleanup.policy': 'delete',
      'compression.type': 'producer',
      'flush.messages': '1',
      'max.message.bytes': '1048588',
      'message.timestamp.type': 'LogAppendTime',
      'retention.bytes': '-1',
      'retention.ms': '-1',
    })
    expect(await examine(env, 'collector')).toEqual([])
  })

  test('makes no topic without a setting that durability needs, and uses those made by hand', async () => {
    const env = refusing('retention.ms')
    const cause = /with retention.ms=-1, flush.messages=1: .*policy/
    const { log } = await openLog(env)
    onTestFinished(() => log.close())
    await expect(log.check()).rejects.toThrow(cause)
    expect(await examine(env, 'collector')).toEqual([
      { detail: expect.stringMatching(cause), remedy: expect.stringContaining('make them by hand') },
    ])
    expect(await topicsOf(env)).toEqual([])

    await makeByHand(getKafka(), env.REVTAP_KAFKA_PREFIX, { 'flush.messages': '1' })
    await eventually(() => log.append([batch('custom', 'a')]))
    expect(await examine(env, 'collector')).toEqual(
      eventTypes.map((type) => ({
        detail: `the topic ${env.REVTAP_KAFKA_PREFIX}.${type} can lose or refuse events: retention.ms is 604800000, not -1`,
        remedy: 'set retention.ms=-1',
      })),
    )
  })

  test('the command in the docs makes every topic', () => {
    expect(/^for type in (.*); do$/m.exec(readFileSync('docs/log.md', 'utf8'))[1].split(' ')).toEqual(
      eventTypes,
    )
  })
}
