// A kafkajs client that keeps track of its sockets, so that it can be closed even when a broker does not answer.
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { connect, isIP, type Socket } from 'node:net'
import { connect as connectTls } from 'node:tls'
import kafkajs, { type Broker, type Cluster, type ISocketFactory, type SASLOptions } from 'kafkajs'
import type { Settings } from '../../../runtime/settings.ts'

export type KafkaSettings = Pick<Settings, Extract<keyof Settings, `kafka${string}`>>

const require = createRequire(import.meta.url)

// kafkajs polls its request queue about 1,000 times a second, even when it is empty. This stops the idle polling.
const { prototype: requestQueue } = require('kafkajs/src/network/requestQueue') as {
  prototype: { pending: unknown[]; scheduleCheckPendingRequests: () => void }
}
const schedule = requestQueue.scheduleCheckPendingRequests
requestQueue.scheduleCheckPendingRequests = function () {
  if (this.pending.length > 0) schedule.call(this)
}

// kafkajs drops the metadata of all partitions if one has an error. That one's leader of -1 says enough.
const metadata = require('kafkajs/src/protocol/requests/metadata/v6/response') as {
  parse: (answer: { topicMetadata: { partitionMetadata: { partitionErrorCode: number }[] }[] }) => unknown
}
const { parse } = metadata
metadata.parse = (answer) => {
  for (const topic of answer.topicMetadata) {
    for (const partition of topic.partitionMetadata) partition.partitionErrorCode = 0
  }
  return parse(answer)
}

// kafkajs goes on to the next broker only after an error of this name. A dead broker behind a proxy or a published
// container port takes the connection and closes it, so kafkajs would try that one for ever.
const { prototype: broker } = require('kafkajs/src/broker') as { prototype: { connect: () => Promise<void> } }
const connectBroker = broker.connect
broker.connect = function () {
  return connectBroker.call(this).catch((error: Error) => {
    if (error.name === 'KafkaJSConnectionClosedError') error.name = 'KafkaJSConnectionError'
    throw error
  })
}

/** Options for every kafkajs consumer. If one could create topics, they would get Kafka's retention of a week. */
export const consumerDefaults = { allowAutoTopicCreation: false, metadataMaxAge: 5000, readUncommitted: true }

export function createClient(settings: KafkaSettings) {
  const { kafkaBrokers = [], kafkaCaFile, kafkaSaslMechanism: mechanism } = settings
  const ca = kafkaCaFile && readFileSync(kafkaCaFile)
  const sockets = new Set<Socket>()
  const ended = new AbortController()
  const socketFactory: ISocketFactory = ({ host, port, onConnect }) => {
    ended.signal.throwIfAborted()
    const socket =
      ca || settings.kafkaTls
        ? connectTls({ host, port, ca, servername: isIP(host) ? undefined : host }, onConnect)
        : connect({ host, port }, onConnect)
    sockets.add(socket.once('close', () => sockets.delete(socket)))
    return socket.setKeepAlive(true, 60_000).setNoDelay()
  }
  const kafka = new kafkajs.Kafka({
    clientId: 'revtap',
    brokers: kafkaBrokers,
    sasl:
      mechanism &&
      ({ mechanism, username: settings.kafkaUsername, password: settings.kafkaPassword } as SASLOptions),
    socketFactory,
    connectionTimeout: 3000,
    requestTimeout: 30_000,
    // Enough to try each broker once. Callers retry for longer.
    retry: { retries: Math.max(kafkaBrokers.length, 2), initialRetryTime: 20, maxRetryTime: 100 },
    logLevel: kafkajs.logLevel.NOTHING,
  })
  return {
    kafka,
    /** The layer below producers and consumers, which kafkajs hands only to a partition assigner. */
    cluster(): Cluster {
      let found!: Cluster
      const assigner: kafkajs.PartitionAssigner = (parts) => {
        found = parts.cluster
        return kafkajs.PartitionAssigners.roundRobin(parts)
      }
      kafka.consumer({ ...consumerDefaults, groupId: 'never-joined', partitionAssigners: [assigner] })
      return found
    },
    /** Fails every request in flight, and every later one. */
    end(): void {
      ended.abort(new Error('the connection was closed'))
      for (const socket of sockets) socket.destroy(ended.signal.reason as Error)
    },
  }
}

export type Client = ReturnType<typeof createClient>

/** A broker, with the requests that kafkajs has and does not declare. */
export type FullBroker = Broker & {
  findGroupCoordinator(request: object): Promise<{ coordinator: { nodeId: number } }>
  joinGroup(request: object): Promise<unknown>
  deleteRecords(request: object): Promise<unknown>
}

/** For a request that every broker can answer. */
export const anyBroker = (cluster: Cluster) => cluster.findControllerBroker() as Promise<FullBroker>

/** The errors in one that kafkajs has made of several. Its own message names no cause. */
export function unwrap(error: unknown): Error[] {
  const { errors, partitions } = error as { errors?: Error[]; partitions?: { error: Error }[] }
  return errors ?? partitions?.map((partition) => partition.error) ?? [error as Error]
}

/** Asks for each item, whether or not another fails. Gives the names of those that did, and the first cause. */
export async function tryEach<T>(
  items: T[],
  nameOf: (item: T) => string,
  ask: (item: T) => Promise<unknown>,
) {
  const failures = new Map<string, unknown>()
  for (const item of items) await ask(item).catch((error: unknown) => failures.set(nameOf(item), error))
  if (failures.size === 0) return undefined
  return { names: [...failures.keys()].join(', '), cause: unwrap([...failures.values()][0])[0] }
}

/** Whether Kafka answered with the protocol error of that name, however kafkajs has wrapped it. */
export function isKafkaError(error: unknown, type: string): boolean {
  if (!(error instanceof Error)) return false
  return unwrap(error).some(
    (one) => (one as { type?: string }).type === type || isKafkaError(one.cause, type),
  )
}

/** For `catch`: throws again all but that protocol error. */
export const ignoring = (type: string) => (error: unknown) => {
  if (!isKafkaError(error, type)) throw error
}
