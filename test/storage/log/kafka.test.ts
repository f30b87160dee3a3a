import { once } from 'node:events'
import { createServer } from 'node:net'
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { examineKafka } from '../../../storage/log/kafka/examine.ts'
import { describeWithJava } from '../../services/java.ts'
import { startKafka } from '../../services/kafka.ts'
import { assign, batch, checkpointAt, logContract, open, readAll } from './contract.ts'
import { rightsTests } from './kafka-rights.ts'
import { topicTests } from './kafka-topics.ts'
import { twoBrokerTests } from './kafka-two-brokers.ts'
import { eventually, openLog } from './support.ts'

describeWithJava('the log on one Kafka broker', () => {
  let kafka
  beforeAll(async () => {
    kafka = await startKafka({ secure: true })
    return kafka.stop
  })
  const small = () => ({ ...kafka.another(), REVTAP_KAFKA_PARTITIONS: '1' })

  describe('contract', () => logContract(() => ({ ...kafka.another(), REVTAP_KAFKA_PARTITIONS: '2' })))
  describe('with ACLs', () => rightsTests(() => kafka))
  describe('with a policy on topics', () => topicTests(() => kafka))

  test('makes topics that lose nothing, and names an existing one that is weaker', async () => {
    const env = small()
    const topic = `${env.REVTAP_KAFKA_PREFIX}.custom`
    await kafka.admin((admin) => admin.createTopics({ topics: [{ topic }], waitForLeaders: false }))
    const { logger } = await open(env)
    const warnings = () => logger.lines.filter((line) => line.startsWith('the topic '))
    await eventually(() => expect(warnings()).not.toEqual([]))
    expect(warnings()).toEqual([
      expect.stringMatching(`^the topic ${topic} .*retention.ms is 604800000, not -1; flush.messages is`),
    ])
  })

  test('trims only what is old and both consumers have committed', async () => {
    const { log } = await open(small())
    const partition = { type: 'custom', partition: 0 }
    const start = async () => (await log.extents()).find(({ type }) => type === 'custom').start
    const before = Date.now() - 1
    for (const text of 'abc') await log.append([batch('custom', text)])
    await (await assign(log, 'warehouse')).assignment.commit([checkpointAt({ ...partition, offset: 3 })])
    await log.trim(Date.now() + 1000)
    expect(await start()).toBe(0)
    await (await assign(log, 'archive')).assignment.commit([checkpointAt({ ...partition, offset: 2 })])
    await log.trim(before)
    expect(await start()).toBe(0)
    await log.trim(Date.now() + 1000)
    expect(await start()).toBe(2)
  })

  test('a member joins anew when the clock is set back, since its heartbeats would stop', async () => {
    const { log } = await open(small())
    const { member, assignment } = await assign(log)
    vi.setSystemTime(Date.now() - 3_600_000)
    onTestFinished(() => vi.useRealTimers())
    await eventually(() => expect(assignment.isOver()).toBe(true), 5000)
    vi.useRealTimers()
    const next = await member.assignment(new AbortController().signal)
    expect(next.owns({ type: 'commit', partition: 0 })).toBe(true)
  })

  test('keeps the events whose order matters in one partition, and spreads the others', async () => {
    const { log } = await open({ ...kafka.another(), REVTAP_KAFKA_PARTITIONS: '2' })
    const types = ['commit', 'ref_state', 'setting']
    for (const type of types) await log.append([batch(type, 'a'), batch(type, 'b')])
    const extents = (await log.extents()).sort((a, b) => a.partition - b.partition)
    const endsOf = (type) => extents.filter((extent) => extent.type === type).map(({ end }) => end)
    expect(types.map(endsOf)).toEqual([
      [1, 1],
      [2, 0],
      [2, 0],
    ])
  })

  test('reads no more of a backlog than it is allowed', async () => {
    const { log } = await open(small())
    await log.append(Array.from({ length: 6 }, () => batch('commit', Buffer.alloc(500_000))))
    const range = { type: 'commit', partition: 0, start: 0, end: 6 }
    expect(await log.headers(range, 1e6)).toHaveLength(2)
    expect(await log.headers(range, 1e7)).toHaveLength(6)
  })

  test.each(['plain', 'scram-sha-256', 'scram-sha-512'])('works over TLS with SASL %s', async (mechanism) => {
    const { log } = await open({ ...small(), ...kafka.secureEnv, REVTAP_KAFKA_SASL_MECHANISM: mechanism })
    await log.append([batch('custom', 'a')])
    const { assignment } = await assign(log)
    expect((await readAll(log, assignment)).map(({ block }) => block.toString())).toEqual(['a'])
  })

  test.each([
    [{ REVTAP_KAFKA_PASSWORD: 'wrong-password' }, /authentication failed/i],
    [{ REVTAP_KAFKA_CA_FILE: '', REVTAP_KAFKA_TLS: 'true' }, /self-signed certificate/],
  ])('names the cause when it is not let in: %o', async (mistake, cause) => {
    const { log, logger, settings } = await openLog({ ...kafka.secureEnv, ...mistake })
    onTestFinished(() => log.close())
    const error = await log.append([batch('custom', 'a')]).catch((error) => error)
    expect(error.message).toMatch(cause)
    const findings = await examineKafka(settings, new Set(['collector']))
    expect(findings).toEqual([
      { detail: expect.stringMatching(cause), remedy: expect.stringContaining('SASL') },
    ])
    expect(error.message + logger.lines + JSON.stringify(findings)).not.toMatch(
      /wrong-password|secret-for-tests/,
    )
  })

  test('goes past a first broker that takes the connection and closes it, as a proxy does', async () => {
    const dead = createServer((socket) => socket.once('data', () => socket.end()))
    await once(dead.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => void dead.close())
    const env = small()
    const REVTAP_KAFKA_BROKERS = `127.0.0.1:${dead.address().port},${env.REVTAP_KAFKA_BROKERS}`
    const { log } = await open({ ...env, REVTAP_KAFKA_BROKERS })
    await log.append([batch('custom', 'a')])
    expect(await log.extents()).toContainEqual(expect.objectContaining({ type: 'custom', end: 1 }))
  })

  test('gives up on a broker that stays silent', async () => {
    const { log, settings } = await open(small())
    kafka.brokers[0].freeze()
    onTestFinished(() => void kafka.brokers[0].thaw())
    const examining = examineKafka(settings, new Set(['collector']))
    await expect(log.append([batch('custom', 'a')])).rejects.toThrow('Kafka: no answer in')
    expect(await examining).toMatchObject([
      { detail: expect.stringMatching(/^cannot reach Kafka .*no answer in/) },
    ])
  })

  test('opens while Kafka is down, refuses appends, and recovers by itself', async () => {
    const env = small()
    const { log: before } = await open(env)
    await before.append([batch('custom', 'before')])
    await kafka.brokers[0].kill()
    const { log, settings } = await openLog(env)
    onTestFinished(() => log.close())
    expect(await examineKafka(settings, new Set(['api']))).toMatchObject([
      { detail: expect.stringMatching(/^cannot reach Kafka .*ECONNREFUSED/) },
    ])
    for (const each of [log, before]) {
      await expect(each.append([batch('custom', 'refused')])).rejects.toThrow(/^Kafka: /)
      await expect(each.check()).rejects.toThrow(/^Kafka: /)
    }
    await kafka.brokers[0].start()
    await eventually(() => before.check())
    await eventually(() => log.append([batch('custom', 'after')]))
    const texts = (await readAll(log, (await assign(log)).assignment)).map(({ block }) => block.toString())
    expect([...new Set(texts)]).toEqual(['before', 'after'])
  })
})

describeWithJava('the log on three Kafka brokers', () => {
  let kafka, killed
  beforeAll(async () => {
    kafka = await startKafka({ brokers: 3 })
    return kafka.stop
  })

  test('loses no acknowledged record when a leader is killed mid-stream', async () => {
    const { log, logger } = await open(kafka.env)
    const acknowledged = []
    let sent = 0
    const sendUntil = (count) =>
      Promise.all(
        Array.from({ length: 4 }, async () => {
          while (acknowledged.length < count) {
            const texts = [String(sent++), String(sent++)]
            await log.append(texts.map((text) => batch('custom', text))).then(
              () => acknowledged.push(...texts),
              () => {},
            )
          }
        }),
      )
    const sending = sendUntil(400)
    await eventually(() => expect(acknowledged.length).toBeGreaterThan(100))
    const { topics } = await kafka.admin((admin) => admin.fetchTopicMetadata({ topics: ['revtap.custom'] }))
    const [{ leader, replicas }] = topics[0].partitions
    expect(replicas).toHaveLength(3)
    killed = kafka.brokers.find(({ id }) => id === leader)
    await killed.kill()
    await sending
    await eventually(() => log.extents())
    await sendUntil(acknowledged.length + 100)

    const records = await readAll(log, (await assign(log)).assignment)
    const found = new Set(records.map(({ block }) => block.toString()))
    expect(acknowledged.filter((text) => !found.has(text))).toEqual([])
    expect(logger.lines.filter((line) => line.startsWith('the topic '))).toEqual([])
  })

  describe('of which two are left', () => {
    let brokers
    beforeAll(async () => {
      // The third stays on as a controller, so that the controllers keep their quorum when a broker stops.
      const third = killed ?? kafka.brokers[0]
      await third.demote()
      brokers = kafka.brokers.filter((broker) => broker !== third)
      await eventually(async () =>
        expect((await kafka.admin((admin) => admin.describeCluster())).brokers).toHaveLength(2),
      )
    })
    twoBrokerTests(() => ({ ...kafka, brokers }))
  })
})
