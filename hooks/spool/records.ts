// A folder of small JSON files, one for each record. Processes that change different records need no lock.
import { mkdir, readdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import pMap from 'p-map'
import { unlessMissing, versionedFile } from '../../runtime/files.ts'
import { eventId } from '../../schemas/ids.ts'

export class RecordFolder<T extends object> {
  constructor(private readonly path: string) {}

  get(id: string): Promise<T | undefined> {
    return this.file(eventId(id)).read()
  }

  async all(): Promise<T[]> {
    const names = ((await unlessMissing(readdir(this.path))) ?? []).filter((name) => !name.startsWith('.'))
    const records = await pMap(names, (name) => this.file(name).read(), { concurrency: 16 })
    return records.filter((record) => record !== undefined)
  }

  async set(id: string, record: T): Promise<void> {
    if (isDeepStrictEqual(await this.get(id), { format: 1, ...record })) return
    await mkdir(this.path, { recursive: true, mode: 0o700 })
    await this.file(eventId(id)).write(record)
  }

  delete(id: string): Promise<void> {
    return rm(join(this.path, eventId(id)), { force: true })
  }

  private file(name: string) {
    return versionedFile<T>(join(this.path, name), 1)
  }
}
