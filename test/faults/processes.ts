// Faults of processes: kills at the worst moments, pauses, and servers that really go away.
import { renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { readLine } from '../../runtime/http/client.ts'
import { pause } from '../../runtime/tasks/retry.ts'
import { hasLostWrite } from '../../storage/warehouse/embedded/lost-writes.ts'
import { services } from './links.ts'
import { httpProxy } from './proxy.ts'
import { throughProxy } from './site.ts'
import { until } from './traffic.ts'

const moments = { 'before a write': false, 'between a write and its commit': true }

/** Holds up writes, before or after the service has them, and runs `work` once one is held. None gets a reply. */
async function atWrite({ traffic }, proxy, service, written, work, writes = services[service].writes) {
  let held = false
  let release
  const released = new Promise((resolve) => (release = resolve))
  const rule = proxy.meddle(writes, async ({ forward }) => {
    if (written) await forward()
    held = true
    await released
  })
  try {
    await traffic.until(() => held)
    rule.end()
    await work()
  } finally {
    rule.end()
    release()
  }
}

/** Puts a proxy in front of the embedded engine. The engine's next start takes it out again. */
async function beforeEngine(site) {
  const file = join(site.server.dataDir, 'warehouse/engine.url')
  let url
  // After a full disk, the engine may be about to be replaced.
  await until(async () => {
    url = (await readLine(file)) ?? ''
    return !(await hasLostWrite(url).catch(() => true))
  })
  const proxy = site.keep(await httpProxy(() => url))
  writeFileSync(`${file}.new`, throughProxy(url, proxy), { mode: 0o600 })
  renameSync(`${file}.new`, file)
  return proxy
}

async function killEngine(site) {
  const engines = () => site.processes.server.engines()
  const { length } = engines()
  process.kill(engines().at(-1), 'SIGKILL')
  await site.traffic.until(() => engines().length > length)
}

/** Only a push starts the next worker. */
async function killWorker(site) {
  await site.traffic.until(() => site.killWorker())
  await site.traffic.inTurn(() => site.traffic.histories[0].advance())
}

const killsAtWrites = Object.entries(moments).flatMap(([moment, written]) => [
  ...Object.entries({ collector: 'kafka', archive: 's3', warehouse: 'clickhouse' }).map(
    ([role, service]) => ({
      name: `the ${role} is killed ${moment}`,
      setups: ['cluster'],
      part: service,
      inject: (site) => atWrite(site, site.proxies[service], service, written, () => site.crash(role)),
    }),
  ),
  {
    name: `the worker is killed ${moment}`,
    setups: ['embedded'],
    part: 'collector',
    inject: (site) => atWrite(site, site.proxies.collector, 'collector', written, () => killWorker(site)),
  },
  ...Object.entries({ server: (site) => site.crash('server'), engine: killEngine }).map(([victim, kill]) => ({
    name: `the ${victim} is killed ${moment}`,
    setups: ['embedded'],
    part: 'server',
    inject: async (site) => atWrite(site, await beforeEngine(site), 'clickhouse', written, () => kill(site)),
  })),
])

const archiveGroup = async ({ kafka }) => {
  const { groups } = await kafka.admin((admin) => admin.describeGroups(['revtap.archive']))
  return groups[0].state === 'Stable' ? groups[0].members.length : 0
}

/** Stops a real server with `begin`, and brings it back with `end`. */
const outage = (name, part, begin, end) => ({
  name,
  setups: ['cluster'],
  part,
  long: true,
  alone: part === 'kafka',
  async inject(site) {
    await site.traffic.during(Promise.resolve(begin(site)))
    await site.traffic.during(pause(4000))
    await site.traffic.during(Promise.resolve(end(site)))
  },
})

const brokers = (action) => (site) => Promise.all(site.kafka.brokers.map((broker) => broker[action]()))

const killsOfBuilder = Object.entries({
  'between its rows and their publication': [/query=INSERT.INTO.model_commits/, 'embedded'],
  'just after a publication': [/query=INSERT.INTO."model_state/, 'cluster'],
}).map(([moment, [writes, setup]]) => ({
  name: `the model's builder is killed ${moment}`,
  setups: [setup],
  part: setup === 'embedded' ? 'server' : 'clickhouse',
  async inject(site) {
    const [proxy, victim] =
      setup === 'embedded' ? [await beforeEngine(site), 'server'] : [site.proxies.clickhouse, 'warehouse']
    await atWrite(site, proxy, 'clickhouse', true, () => site.crash(victim), writes)
  },
}))

export const processFaults = [
  ...killsAtWrites,
  ...killsOfBuilder,
  {
    name: 'the worker is killed while it reads a push',
    setups: ['embedded', 'cluster'],
    part: 'collector',
    async inject(site) {
      for (let kills = 0; kills < 3; kills++) {
        await site.traffic.steps(2)
        await pause(site.random.below(300))
        await killWorker(site)
      }
    },
  },
  {
    name: 'the server is killed at any moment',
    setups: ['embedded'],
    part: 'server',
    inject: (site) => site.traffic.during(pause(site.random.below(1000)).then(() => site.crash('server'))),
  },
  {
    name: 'consumers join and leave in the middle of files',
    setups: ['cluster'],
    part: 's3',
    long: true,
    alone: true,
    async inject(site) {
      const roles = ['archive', 'warehouse']
      await site.traffic.during(Promise.all(roles.map((role) => site.start(`second ${role}`, role))))
      await site.traffic.until(async () => (await archiveGroup(site)) === 2)
      await site.traffic.steps(10)
      await site.traffic.during(Promise.all(roles.map((role) => site.end(`second ${role}`))))
    },
  },
  ...Object.entries({ archive: 's3', warehouse: 'clickhouse' }).map(([role, service]) => ({
    name: `the ${role} is paused in a write, and wakes after it was replaced`,
    setups: ['cluster'],
    part: service,
    long: true,
    alone: true,
    async inject(site) {
      const sleeper = site.processes[role]
      await atWrite(site, site.proxies[service], service, true, () => sleeper.child.kill('SIGSTOP'))
      await site.traffic.during(site.start('stand-in', role))
      await site.settle()
      sleeper.child.kill('SIGCONT')
      await site.traffic.during(pause(4000))
      await site.end('stand-in', 'SIGKILL')
    },
  })),
  {
    name: 'the leader of three brokers is killed mid-stream',
    setups: ['cluster'],
    part: 'kafka',
    long: true,
    alone: true,
    async inject(site) {
      const { kafka, traffic } = site
      const partitions = async () => {
        const { topics } = await kafka.admin((admin) =>
          admin.fetchTopicMetadata({ topics: ['revtap.commit'] }),
        )
        return topics[0].partitions
      }
      await until(async () => (await partitions()).every(({ isr }) => isr.length === 3))
      const [{ leader }] = await partitions()
      const broker = kafka.brokers.find(({ id }) => id === leader)
      await atWrite(site, site.proxies.kafka, 'kafka', true, broker.kill)
      await traffic.during(pause(5000))
      await site.settle()
      expect((await partitions())[0].leader).not.toBe(leader)
      await traffic.during(broker.start())
    },
  },
  outage('every broker is killed', 'kafka', brokers('kill'), brokers('start')),
  outage('every broker hangs', 'kafka', brokers('freeze'), brokers('thaw')),
  outage(
    'the S3 server is killed',
    's3',
    ({ s3 }) => s3.stop(),
    ({ s3 }) => s3.start(),
  ),
]
