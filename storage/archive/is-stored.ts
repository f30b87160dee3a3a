import { unlessCold } from './cold.ts'
import type { ObjectStore } from './object-store.ts'

/**
 * Whether a put has happened already, as after a lost reply. A key holds the hash of its bytes, so two
 * writers who both find the key unused write the same bytes. So no store needs to support conditional writes.
 */
export async function isStored(store: ObjectStore, key: string, bytes: Buffer): Promise<boolean> {
  const stored = await unlessCold(store.get(key))
  if (stored === 'cold') return true
  if (stored && !stored.equals(bytes)) {
    throw new Error(
      `${store.location}/${key} exists with other bytes, and is never overwritten: move it away`,
    )
  }
  return stored !== undefined
}
