// A git server and a revtap server, with a proxy on every link between their parts.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { readSettings } from '../../runtime/settings.ts'
import { openEventLog } from '../../storage/log/open.ts'
import { startKafka } from '../services/kafka.ts'
import { startS3 } from '../services/s3.ts'
import { Installation } from '../support/server.ts'
import { silent, startWarehouse } from '../support/warehouse.ts'
import { Clock } from './clock.ts'
import { mountDisk } from './disk.ts'
import { httpProxy, kafkaProxy } from './proxy.ts'
import { Random } from '../support/random.ts'
import { Traffic, until } from './traffic.ts'

export class Site {
  /** The running servers, by their role, or by `server` for the one that has all roles. */
  processes = {}
  proxies = {}
  disks = {}
  /** The hash of each archive file that was ever seen. */
  seenFiles = new Map()
  /** The ends of partitions that have since started again. */
  formerEnds = []
  parts = []

  constructor(seed) {
    this.random = new Random(`${seed} faults`)
    this.traffic = new Traffic(seed, () => ({ url: this.proxies.collector.url, token: this.token }))
    this.clock = new Clock()
  }

  keep = (part) => (part && this.parts.unshift(part), part)

  async startEmbedded() {
    this.disks = { data: this.keep(mountDisk()), spool: this.keep(mountDisk()) }
    await this.open({}, ['server'])
    this.archiveFolder = join(this.server.dataDir, 'archive')
  }

  async startCluster(brokers) {
    const [kafkaEnv, s3, clickhouse] = await Promise.all([
      this.startKafka(brokers),
      startS3().then(this.keep),
      startWarehouse().then(this.keep),
    ])
    this.s3 = s3
    this.clickhouseFolder = clickhouse.folder
    this.archiveFolder = join(s3.bucketFolder, 'archive')
    this.proxies.s3 = this.keep(await httpProxy(() => s3.env.REVTAP_S3_ENDPOINT))
    this.proxies.clickhouse = this.keep(await httpProxy(() => clickhouse.url))
    const env = {
      ...kafkaEnv,
      ...s3.env,
      REVTAP_S3_ENDPOINT: this.proxies.s3.url,
      REVTAP_CLICKHOUSE_URL: throughProxy(clickhouse.url, this.proxies.clickhouse),
    }
    await this.open(env, ['collector', 'api', 'archive', 'warehouse'])
  }

  async startKafka(brokers) {
    this.kafka = this.keep(await startKafka({ brokers }))
    this.proxies.kafka = this.keep(await kafkaProxy(this.kafka.brokers.map(({ port }) => port)))
    return {
      ...this.kafka.env,
      REVTAP_KAFKA_BROKERS: this.proxies.kafka.brokers,
      REVTAP_KAFKA_PARTITIONS: '2',
    }
  }

  async open(env, names) {
    const on = (disk) => disk && { REVTAP_DATA_DIR: join(disk.path, 'data') }
    // Small enough that files are sealed all the time, and large enough that some are always open.
    const small = { REVTAP_ARCHIVE_FILE_BYTES: '2000' }
    // Every custom event is older than this, so they move to the cold disk during all the faults.
    const tiers = { REVTAP_HOT_DAYS: '1' }
    this.server = this.keep(new Installation({ ...env, ...small, ...tiers, ...on(this.disks.data) }))
    await Promise.all(names.map((name) => this.start(name)))
    this.proxies.collector = this.keep(await httpProxy(() => this.server.read('collector.url')))
    this.gitServer = this.keep(
      new Installation({ REVTAP_URL: this.proxies.collector.url, ...on(this.disks.spool) }),
    )
    this.keep(this.traffic)
    // History from before the hook.
    for (const history of this.traffic.histories) {
      await history.advance()
      await history.step()
      history.model.forget()
    }
    await this.install()
  }

  async install() {
    this.token = this.server.read('admin.token')
    await this.onGitServer(['hook', 'install', ...this.repoPaths()])
  }

  repoPaths() {
    return this.traffic.histories.map(({ remote }) => remote.path)
  }

  onGitServer(args, how = 'run') {
    return this.gitServer[how](args, {
      REVTAP_API_URL: this.server.read('api.url'),
      REVTAP_TOKEN: this.token,
    })
  }

  async start(name, role = name) {
    const args = role === 'server' ? [] : ['--roles', role]
    this.processes[name] = await this.server.serve(args, this.clock.nodeEnv)
  }

  async end(name, signal) {
    const ending = this.processes[name]
    delete this.processes[name]
    await ending.stop(signal)
  }

  /** Kills a server, and starts it again after some more pushes. */
  async crash(name) {
    await this.end(name, 'SIGKILL')
    await this.traffic.during(this.start(name))
  }

  /** Returns whether one was running. */
  async killWorker() {
    const killed = this.gitServer.workers().filter(killUnlessGone)
    await until(() => !this.gitServer.workers().some((pid) => killed.includes(pid)))
    return killed.length > 0
  }

  spooled(queue) {
    const names = readdirSync(join(this.gitServer.dataDir, 'hook/spool', queue))
    return names.filter((name) => !name.startsWith('.')).length
  }

  workerLog() {
    return readFileSync(join(this.gitServer.dataDir, 'hook/worker.log'), 'utf8')
  }

  /** Waits until the collector has acknowledged everything. Nothing here prompts the worker. */
  drained() {
    return until(() => this.spooled('pushes') + this.spooled('events') + this.traffic.posting.size === 0)
  }

  /** Waits until everything is in the warehouse and the archive. Returns where the log ended before that. */
  async settle() {
    await this.drained()
    // On a busy machine, ClickHouse takes minutes over a flipped byte.
    await this.server.run('status --wait --timeout 500')
    const ends = await this.logEnds()
    await this.server.run('archive flush --timeout 150')
    return ends
  }

  async logEnds() {
    const log = await openEventLog(readSettings(this.server.env), silent)
    return log.extents().finally(() => log.close())
  }

  /** The last lines that every process logged, to show beside a failure. */
  logs() {
    const tail = (text) => text.split('\n').slice(-15).join('\n')
    const servers = Object.entries(this.processes).map(([name, { log }]) => `${name}:\n${tail(log)}`)
    return [...servers, `worker:\n${tail(this.workerLog())}`].join('\n')
  }

  async stop() {
    for (const { child } of this.server?.servers ?? []) child.kill('SIGKILL')
    if (this.gitServer) await this.killWorker()
    for (const part of this.parts) await part.stop()
  }
}

export const throughProxy = (url, proxy) =>
  Object.assign(new URL(url), { port: new URL(proxy.url).port }).href

function killUnlessGone(pid) {
  try {
    return process.kill(pid, 'SIGKILL')
  } catch (error) {
    if (error.code !== 'ESRCH') throw error
  }
}
