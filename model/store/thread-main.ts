// A builder's thread. A large history takes seconds of computing, which must not hold up the server's requests.
import { parentPort, workerData } from 'node:worker_threads'
import { errorMessage } from '../../runtime/errors.ts'
import { startJob } from '../../runtime/tasks/job.ts'
import { pause } from '../../runtime/tasks/retry.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import { whileUnchanged } from '../../storage/warehouse/unchanged.ts'
import { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { Builder } from './builder.ts'
import { Sweeper } from './chunks.ts'
import { Joiner } from './joiner.ts'
import { isInShare, type Share } from './share.ts'
import { findStale, type Stale } from './stale.ts'
import { type Progress, wholeServer } from './state.ts'
import type { FromThread, ThreadInput, ToThread } from './thread.ts'

const { settings, task, suspects } = workerData as ThreadInput
const port = parentPort!
const tell = (message: FromThread) => port.postMessage(message)
const onFailure = (warning: string) => tell({ warning })
const onBuilding = (building: string[]) => tell({ building })
const onPublished = () => tell({ published: true })
const warehouse = new Warehouse(settings, { unlimited: true, readsLittle: 'share' in task })

/** Nothing wakes a thread for what another process lands, and with Kafka there may be other consumers. */
const interval = settings.kafkaBrokers ? 250 : 1000
const longestRest = 200
/** A history of so many commits takes long enough to build that another push would notice. */
const largeCommits = 20_000
/** A backfill of more landings may be of such a history, so the second thread starts while the rest is sent. */
const manyLandings = 3

function takeAll(keys: Set<string>): string[] {
  const taken = [...keys]
  keys.clear()
  return taken
}

/** Builds one batch of these, and says for how long to sleep. Where pushes keep coming, the next batch takes in several. */
async function buildSome(builder: Builder, keys: string[], hasLanded: () => boolean) {
  const started = performance.now()
  const outcome = await builder.buildNext(keys)
  if (hasLanded()) await pause(Math.min(performance.now() - started, longestRest))
  if (outcome === 'current') return undefined
  return outcome === 'more' ? 0 : Math.min(builder.schedule.dueIn(), interval)
}

/** Changes with every landing and every build, also those of other processes. It costs little to ask. */
const pulse = sql`
  SELECT (SELECT sum(landings) FROM model_landings), (SELECT toString(sum(cityHash64(repo_key, clock))) FROM model_state),
         (SELECT sum(version) FROM model_people_state) AS people`
const readPulse = whileUnchanged(() => warehouse.select<{ people: number }>(pulse))

/** Finds what is out of date in this role's share, and builds all but the large histories. */
function runFirst(share: Share): Builder {
  const joiner = new Joiner(warehouse)
  const unjoined = new Set<string>()
  /** What the builder knew when it published, while all the unjoined models are of that one batch. */
  let built: Progress | undefined
  async function joinPeople() {
    const keys = takeAll(unjoined)
    if (share.leads) await joiner.catchUp(keys, keys.length > 0 ? built : undefined).then(onPublished)
    return Infinity
  }
  const people = startJob(joinPeople, {
    interval: 5000,
    onFailure: (cause) => onFailure(`the model of people was not built: ${cause}`),
  })
  function onSignatures(keys: string[], progress?: Progress): void {
    if (keys.length === 0) return
    built = unjoined.size === 0 ? progress : undefined
    for (const key of keys) unjoined.add(key)
    people.wake()
  }

  // No question, and no build, goes on reading a chunk for longer than this.
  const sweeper = new Sweeper(warehouse)
  const sweep = () =>
    sweeper
      .sweep()
      .catch((error: unknown) => onFailure(`old rows of the model were not deleted: ${errorMessage(error)}`))
  setInterval(() => share.leads && void sweep(), Math.max(1800, 2 * settings.querySeconds) * 1000)

  const large = new Set<string>()
  function takes({ key, commits }: { key: string; commits: number }): boolean {
    if (commits < largeCommits && !large.has(key)) return true
    large.add(key)
    tell({ large: [key] })
    return false
  }
  const builder = new Builder(warehouse, { onBuilding, onSignatures, onPublished, takes })

  /** The keys of this process's own landings. A landing without keys sets `mustSearch`. */
  const landed = new Set<string>()
  let mustSearch = false
  const buildOwn = (some: { key: string; commits: number }[]) =>
    buildSome(
      builder,
      some.filter((one) => isInShare(share, one.key) && takes(one)).map(({ key }) => key),
      () => mustSearch || landed.size > 0,
    )

  let pulseWhenCurrent = ''
  let lastPeople = 0
  async function search() {
    const [beat] = mustSearch ? [] : await readPulse(warehouse)
    const now = beat ? JSON.stringify(beat) : ''
    // While the lead passes from one role to another, both may write people.
    if (beat && beat.people !== lastPeople) people.wake()
    lastPeople = beat?.people ?? lastPeople
    if (now && now === pulseWhenCurrent) return undefined
    mustSearch = false
    landed.clear()
    const stale = await findStale((query) => warehouse.select(query))
    onSignatures(stale.filter((one) => one.people || one.key === wholeServer).map(({ key }) => key))
    const models = stale.filter(({ key, model }) => model && key !== wholeServer)
    const isLong = (one: Stale) => one.commits === 0 && one.landings_behind > manyLandings
    if (models.some((one) => isLong(one) && isInShare(share, one.key))) tell({ large: [] })
    const sleep = await buildOwn(models)
    pulseWhenCurrent = sleep === undefined ? now : ''
    return sleep
  }

  // A search takes longer as the fleet grows, so a push's repository is built without one. The next poll finds the rest.
  let searchAt = 0
  async function round() {
    if (landed.size > 0 && !mustSearch) {
      const sleep = await buildOwn(takeAll(landed).map((key) => ({ key, commits: 0 })))
      searchAt = Math.min(searchAt, performance.now() + (sleep ?? Infinity))
    }
    if (mustSearch || searchAt <= performance.now()) {
      const sleep = await search()
      searchAt = performance.now() + (sleep ?? interval)
    }
    return Math.max(searchAt - performance.now(), 0)
  }

  const job = startJob(round, { interval: 5000, onFailure })
  port.on('message', (message: ToThread) => {
    if ('unjoined' in message) return onSignatures(message.unjoined)
    if ('share' in message) {
      share = message.share
      people.wake()
    }
    if ('landed' in message && message.landed) for (const key of message.landed) landed.add(key)
    else mustSearch = true
    job.wake()
  })
  return builder
}

/** Builds the large histories that it is told of, until they are current. */
function runSecond(keys: string[]): Builder {
  const onSignatures = (unjoined: string[]) => tell({ unjoined })
  const builder = new Builder(warehouse, { onBuilding, onSignatures, onPublished })
  const told = new Set(keys)
  const pending = new Set<string>()
  async function round() {
    for (const key of takeAll(told)) pending.add(key)
    const sleep = await buildSome(builder, [...pending], () => false)
    if (sleep === undefined) pending.clear()
    return sleep ?? Infinity
  }

  const job = startJob(round, { interval: 5000, onFailure })
  port.on('message', ({ large }: { large: string[] }) => {
    for (const key of large) told.add(key)
    job.wake()
  })
  return builder
}

const { schedule } = 'share' in task ? runFirst(task.share) : runSecond(task.large)
for (const [key, milliseconds] of suspects) schedule.failed([key], milliseconds)
