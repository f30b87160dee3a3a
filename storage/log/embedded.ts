// The log in the data folder, on LMDB: one partition for each event type. Several processes may open it.
import { EventEmitter, once } from 'node:events'
import { mkdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { open, type RootDatabase } from 'lmdb'
import { versionedFile, writeDurably } from '../../runtime/files.ts'
import { type Lock, tryLock } from '../../runtime/lock.ts'
import { pause } from '../../runtime/retry.ts'
import type { ReceivedBatch } from '../../schemas/batch.ts'
import { type EventType, eventTypes } from '../../schemas/events.ts'
import {
  type Checkpoint,
  type ConsumerName,
  consumerNames,
  type EventLog,
  type Extent,
  type LogRecord,
  type Member,
  type Partition,
  type Position,
  readBytes,
  type TypedRecord,
} from './event-log.ts'
import { logFormat, marker, toRecord } from './record.ts'

/** How often a reader looks for what another process appended. Its own process wakes it at once. */
const pollMilliseconds = 50
/** About how long a header is. */
const headerBytes = 100

export async function openEmbeddedLog(folder: string): Promise<EmbeddedLog> {
  await mkdir(folder, { recursive: true, mode: 0o700 })
  const formatFile = versionedFile(join(folder, 'format.json'), logFormat)
  if (!(await formatFile.read())) {
    // Making a store on a full disk ends the process with SIGBUS, so first meet that as an ordinary error.
    const room = join(folder, 'room')
    await writeDurably(room, Buffer.alloc(1 << 18))
    await formatFile.write({})
    await rm(room, { force: true })
  }
  // With overlappingSync, readers would see records that are not durable yet.
  // With eventTurnBatching, a failed commit also rejects a promise that nobody can catch.
  // A map that has to grow leaves the earlier ones in memory. This one only takes addresses.
  return new EmbeddedLog(
    folder,
    open({
      path: folder,
      noSubdir: false,
      overlappingSync: false,
      eventTurnBatching: false,
      mapSize: 2 ** 33,
    }),
  )
}

export class EmbeddedLog implements EventLog {
  private readonly headerTable
  private readonly blockTable
  /** Kept apart from the records, which may all have been trimmed. */
  private readonly extentTable
  private readonly checkpointTable
  private readonly appended = new EventEmitter()
  private writeFailed = false

  constructor(
    private readonly folder: string,
    private readonly store: RootDatabase,
  ) {
    this.headerTable = store.openDB<string, [EventType, number]>('headers', { encoding: 'string' })
    this.blockTable = store.openDB<Buffer, [EventType, number]>('blocks', { encoding: 'binary' })
    this.extentTable = store.openDB<Extent, EventType>('extents', { encoding: 'json' })
    this.checkpointTable = store.openDB<Checkpoint, [ConsumerName, EventType]>('checkpoints', {
      encoding: 'json',
    })
  }

  append(batches: ReceivedBatch[]) {
    return this.appendRecords(batches.map((batch) => ({ type: batch.type, ...toRecord(batch) })))
  }

  mark(partitions: Partition[]) {
    return this.appendRecords(partitions.map(({ type }) => ({ type, ...marker(type) })))
  }

  async appendRecords(records: TypedRecord[]): Promise<void> {
    await this.write(() => {
      for (const { type, header, block } of records) {
        const extent = this.extent(type)
        this.headerTable.putSync([type, extent.end], header)
        this.blockTable.putSync([type, extent.end], block)
        this.extentTable.putSync(type, { ...extent, end: extent.end + 1 })
      }
    })
    this.appended.emit('append')
  }

  async extents() {
    this.store.resetReadTxn()
    return eventTypes.map((type) => this.extent(type))
  }

  async checkpoints(consumer: ConsumerName) {
    this.store.resetReadTxn()
    return eventTypes.flatMap((type) => this.checkpointTable.get([consumer, type]) ?? [])
  }

  async headers({ type, start, end }: Extent, maxBytes: number) {
    const limit = Math.ceil(maxBytes / headerBytes)
    return [...this.headerTable.getRange({ start: [type, start], end: [type, end], limit })].map(
      ({ value }) => value,
    )
  }

  /** One member has all the partitions. The others wait for its lock, which its death releases. */
  join(consumer: ConsumerName): Member {
    let lock: Lock | undefined
    return {
      assignment: async (signal) => {
        while (!(lock ??= await tryLock(join(this.folder, `${consumer}.lock`)))) {
          await pause(500, signal)
          signal.throwIfAborted()
        }
        return {
          owns: () => true,
          isOver: () => false,
          read: (from, milliseconds) => this.read(from, milliseconds),
          commit: (checkpoints) => this.commit(consumer, checkpoints),
        }
      },
      leave: async () => lock?.release(),
    }
  }

  /** Only a write shows that a full disk has room again. */
  async check() {
    if (this.writeFailed) await this.write(() => this.extentTable.putSync('custom', this.extent('custom')))
  }

  close() {
    return this.store.close()
  }

  private extent(type: EventType): Extent {
    return this.extentTable.get(type) ?? { type, partition: 0, start: 0, end: 0 }
  }

  private async read(from: Position[], milliseconds: number): Promise<LogRecord[]> {
    for (const deadline = performance.now() + milliseconds; ;) {
      this.store.resetReadTxn()
      const records = from.flatMap((position) => this.readPartition(position))
      const left = Math.min(Math.ceil(deadline - performance.now()), pollMilliseconds)
      if (records.length > 0 || left <= 0) return records
      const timer = setTimeout(() => this.appended.emit('append'), left)
      await once(this.appended, 'append')
      clearTimeout(timer)
    }
  }

  private readPartition({ type, partition, offset }: Position): LogRecord[] {
    const { start, end } = this.extent(type)
    if (offset < start || offset > end) throw new Error(`the log has no offset ${offset} of ${type}`)
    const records = []
    for (let bytes = 0; offset < end && bytes < readBytes; offset++) {
      const header = this.headerTable.get([type, offset]) ?? ''
      const block = this.blockTable.getBinary([type, offset]) ?? Buffer.alloc(0)
      records.push({ type, partition, offset, header, block })
      bytes += header.length + block.length
    }
    return records
  }

  private commit(consumer: ConsumerName, checkpoints: Checkpoint[]): Promise<void> {
    this.store.readerCheck() // or a killed process's last read would keep trimmed pages from being reused
    return this.write(() => {
      for (const checkpoint of checkpoints) {
        this.checkpointTable.putSync([consumer, checkpoint.type], checkpoint)
        this.trim(checkpoint.type)
      }
    })
  }

  private trim(type: EventType): void {
    const extent = this.extent(type)
    const start = Math.min(
      ...consumerNames.map((name) => this.checkpointTable.get([name, type])?.offset ?? 0),
    )
    if (start <= extent.start) return
    for (let offset = extent.start; offset < start; offset++) {
      this.headerTable.removeSync([type, offset])
      this.blockTable.removeSync([type, offset])
    }
    this.extentTable.putSync(type, { ...extent, start })
  }

  /** Makes all of the changes durable, or none. A plain `transaction` would keep those before a throw. */
  private async write(change: () => void): Promise<void> {
    try {
      await this.store.childTransaction(change)
      this.writeFailed = false
    } catch (error) {
      this.writeFailed = true
      // The cause comes as a second rejected promise, which would end the process if left unhandled.
      await Promise.race([(error as { commitError?: Promise<never> }).commitError, pause(100)])
      throw error
    }
  }
}
