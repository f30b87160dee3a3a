// chDB's build of ClickHouse passes over a write that fails, as on a full disk, and only counts it. An insert then
// succeeds, or a merge replaces sound parts, with files that are empty. So no insert counts until this count was
// seen at 0, and an engine that has lost a write is killed. At its next start it sets the broken parts aside,
// and goes back to those that they were merged from, which it keeps for eight minutes.
import { text } from 'node:stream/consumers'
import { exchange } from '../../runtime/exchange.ts'

const query = "SELECT sum(value) FROM system.events WHERE event = 'WriteBufferFromFileDescriptorWriteFailed'"

/** Asks the embedded engine at this URL. Each start has its own, so no later engine can answer for it. */
export async function hasLostWrite(url: string): Promise<boolean> {
  const asked = new URL(`/?query=${encodeURIComponent(query)}`, url)
  const response = await exchange({}, asked, { method: 'GET', headers: {}, timeout: 60_000 })
  const answer = await text(response)
  if (response.statusCode !== 200) throw new Error(answer)
  return Number(answer) > 0
}

export const lostWrite = 'a write to its disk failed, as when there is no space'
