// Gathers each partition's records into files, and uploads those that are sealed. Open files are only in
// memory: until their offsets are committed, the log has their records.
import pMap from 'p-map'
import { groupBy } from '../../runtime/group.ts'
import type { Logger } from '../../runtime/logger.ts'
import { Eraser } from '../../schemas/erasure/eraser.ts'
import { readKeptErasures } from '../../storage/archive/kept-erasures.ts'
import { type ArchiveBlock, compress, eraseFile, fileBytes } from '../../storage/archive/file.ts'
import { ManifestWriter } from '../../storage/archive/manifest.ts'
import { fileKey, type FileRange, hashOf, hourOf, rejectKey } from '../../storage/archive/names.ts'
import type { ObjectStore } from '../../storage/archive/object-store.ts'
import { rejectBytes } from '../../storage/archive/rejects.ts'
import { type Checkpoint, partitionName } from '../../storage/log/event-log.ts'
import { readHeader } from '../../storage/log/record.ts'
import { eraseReject, type Reject, validateRecord } from '../../storage/log/validate.ts'
import type { Delivery, Sink } from '../loop.ts'

interface OpenFile extends FileRange {
  blocks: ArchiveBlock[]
  bytes: number
  checkpoint: Checkpoint
}

/** What a small block costs in memory besides its bytes. */
const blockOverhead = 400

export class ArchiveSink implements Sink {
  private readonly open = new Map<string, OpenFile>()
  /** The files that are sealed and wait for their upload. */
  private sealed: OpenFile[] = []
  /** The records that are in a file already, so that a retried write adds none twice. */
  private readonly added = new WeakSet<Delivery>()
  private sweepDue = true

  constructor(
    private readonly store: ObjectStore,
    private readonly logger: Logger,
    private readonly limits: { fileBytes: number; memoryBytes: number },
    private readonly manifests = new ManifestWriter(store),
  ) {}

  /** Makes the next write seal every file whose hour is over. */
  sweep(): void {
    this.sweepDue = true
  }

  async write(records: Delivery[]): Promise<Checkpoint[]> {
    await this.manifests.open()
    for (const record of records) {
      if (!this.added.has(record)) await this.addToOpenFile(record)
      this.added.add(record)
    }
    for (const record of records) {
      if (isMarker(record)) this.seal(record)
    }
    if (this.sweepDue) {
      this.sweepDue = false
      // Any other hour counts as over. After the clock was set back, a file's hour may be far in the future.
      const now = hourOf(Date.now())
      for (const file of this.open.values()) if (file.hour !== now) this.seal(file)
    }
    this.boundMemory()
    return this.upload()
  }

  flush(): Promise<Checkpoint[]> {
    for (const file of this.open.values()) this.seal(file)
    return this.upload()
  }

  discard(): void {
    this.open.clear()
    this.sealed = []
    this.sweep() // the records that are delivered again may be from past hours
  }

  private async addToOpenFile(record: Delivery): Promise<void> {
    const { type, partition, offset, checkpoint } = record
    const { batch, rejects } = validateRecord(record)
    const name = partitionName(record)
    // A record without events belongs to any hour.
    const hour = batch ? hourOf(batch.received) : (this.open.get(name)?.hour ?? hourOf(Date.now()))
    const range = { type, partition, hour, logId: checkpoint.logId, first: offset, last: offset }
    for (const rejected of rejects) await this.storeReject(range, rejected)
    const block = batch && (await compress(batch))

    const current = this.open.get(name)
    if (current && (current.hour !== hour || current.last + 1 !== offset)) this.seal(current)
    const file = this.open.get(name) ?? { ...range, blocks: [], bytes: 0, checkpoint }
    this.open.set(name, Object.assign(file, { last: offset, checkpoint }))
    if (block) {
      file.blocks.push(block)
      file.bytes += block.bytes.length
    }
    if (file.bytes >= this.limits.fileBytes) this.seal(file)
  }

  /** Stores an invalid record or event as an object of its own, since it would make an Avro file unreadable. */
  private async storeReject(range: FileRange, given: Reject): Promise<void> {
    const rejected = eraseReject(new Eraser(await readKeptErasures(this.store)), given)
    if (!rejected) return
    const bytes = rejectBytes(rejected)
    const key = rejectKey(range, bytes, rejected.damaged)
    await this.store.put(key, bytes)
    this.logger.error(`set aside ${key}: ${rejected.reason}`)
  }

  private seal(partition: Delivery | OpenFile): void {
    const file = this.open.get(partitionName(partition))
    if (file) this.sealed.push(file)
    this.open.delete(partitionName(partition))
  }

  private boundMemory(): void {
    const memory = (file: OpenFile) => file.bytes + file.blocks.length * blockOverhead
    let total = 0
    for (const file of [...this.open.values()].sort((a, b) => memory(a) - memory(b))) {
      total += memory(file)
      if (total > this.limits.memoryBytes) this.seal(file)
    }
  }

  private async upload(): Promise<Checkpoint[]> {
    if (this.sealed.length === 0) return []
    const eraser = new Eraser(await readKeptErasures(this.store))
    const put = async (file: OpenFile) => {
      const whole = fileBytes(file.type, file.blocks)
      const bytes = await eraseFile(eraser, { ...file, hash: hashOf(whole) }, whole)
      const key = fileKey(file, bytes)
      await this.store.put(key, bytes)
      this.logger.debug(`sealed ${key}`)
    }
    await this.manifests.prepare()
    // A partition's files go up in order. Until a slow one arrived, a later one would make `status` report a loss.
    const putAll = (files: OpenFile[]) => pMap(files, put, { concurrency: 1 })
    await pMap(groupBy(this.sealed, partitionName).values(), putAll, { concurrency: 4, stopOnError: false })
    const checkpoints = this.sealed.map(({ checkpoint }) => checkpoint)
    await this.manifests.add(checkpoints)
    this.sealed = []
    return checkpoints
  }
}

const isMarker = ({ header, block }: Delivery) => block.length === 0 && readHeader(header)?.count === 0
