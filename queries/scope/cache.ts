// Keeps what was worked out from a repository's rows, under the version of those rows (see state.ts). The
// version is read before the rows, so an entry is never older than its version, in whatever order events land.
import { LRUCache } from 'lru-cache'

export interface Sized {
  bytes?: number
}

interface Versioned {
  key: string
  version: string
}

export class Cache {
  private readonly entries = new LRUCache<string, { version: string; value: Sized }>({
    maxSize: 150_000_000,
    sizeCalculation: ({ version, value }) => 500 + version.length + (value.bytes ?? 0),
  })

  /** One value for each item, in order. `derive` does the same for a batch of those that are not cached. */
  async get<Item extends Versioned, T extends object>(
    name: string,
    items: Item[],
    derive: (batch: Item[]) => Promise<(T & Sized)[]>,
    batchesOf = (missing: Item[]) => (missing.length > 0 ? [missing] : []),
  ): Promise<T[]> {
    const found = new Map<Item, Sized>()
    for (const item of items) {
      const entry = this.entries.get(`${name} ${item.key}`)
      if (entry?.version === item.version) found.set(item, entry.value)
    }
    for (const batch of batchesOf(items.filter((item) => !found.has(item)))) {
      for (const [index, value] of (await derive(batch)).entries()) {
        const item = batch[index]!
        found.set(item, value)
        this.entries.set(`${name} ${item.key}`, { version: item.version, value })
      }
    }
    return items.map((item) => found.get(item) as T)
  }
}
