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
  /** One for each kind of value, so that many large ones of a kind push out none of another. */
  private readonly kinds = new Map<string, LRUCache<string, { version: string; value: Sized }>>()

  /** One value for each item, in order. `name` is KIND or KIND:VARIANT. `derive` does the same for a batch of those that are not cached. */
  async get<Item extends Versioned, T extends object>(
    name: string,
    items: Item[],
    derive: (batch: Item[]) => Promise<(T & Sized)[]>,
    batchesOf = (missing: Item[]) => (missing.length > 0 ? [missing] : []),
  ): Promise<T[]> {
    const kind = name.split(':')[0]!
    const entries =
      this.kinds.get(kind) ??
      new LRUCache({
        maxSize: 50e6,
        sizeCalculation: ({ version, value }) => 500 + version.length + (value.bytes ?? 0),
      })
    this.kinds.set(kind, entries)
    const found = new Map<Item, Sized>()
    for (const item of items) {
      const entry = entries.get(`${name} ${item.key}`)
      if (entry?.version === item.version) found.set(item, entry.value)
    }
    for (const batch of batchesOf(items.filter((item) => !found.has(item)))) {
      for (const [index, value] of (await derive(batch)).entries()) {
        const item = batch[index]!
        found.set(item, value)
        entries.set(`${name} ${item.key}`, { version: item.version, value })
      }
    }
    return items.map((item) => found.get(item) as T)
  }
}
