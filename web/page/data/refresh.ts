// Keeps every answer on the screen current, with no timer of its own in any panel.
//
// The page reads the list of repositories every few seconds, and the list gives each a version that changes with its data.
// Invariant: an answer remembers the versions that were known before it was asked for, so no change slips between the two.
//
// Example: the figures of `shop` are asked for at version 7. A push makes that 8, so after the next reading they are asked
// for again. A push to `blog` leaves them alone.
import type { Query, QueryClient, QueryFunctionContext, QueryKey } from '@tanstack/preact-query'
import { isGlob } from './route.ts'

export interface Repositories {
  rows: { repo: string; hidden: boolean }[]
  versions: Record<string, string>
}

/** No version covers tokens, deployments or the start of "the last month", so age alone renews an answer too. */
const oldest = 60_000

/** A slow question rests three times as long as it took, so that a busy server is not kept busier by open tabs. */
const restAfter = (milliseconds: number) => Math.min(3 * milliseconds, 30_000)

const asked = new WeakMap<QueryKey, { versions: string; restsUntil: number }>()

function versionsFor(client: QueryClient, [, body]: QueryKey): string {
  const { versions = {} } = client.getQueryData<Repositories>(['repos', undefined]) ?? {}
  const named = [(body as { repo?: string | string[] } | undefined)?.repo ?? []].flat()
  return (named.length === 0 || named.some(isGlob) ? Object.keys(versions) : named)
    .map((repo) => versions[repo])
    .join()
}

export function remembered<T>({ client, queryKey }: QueryFunctionContext, answer: Promise<T>): Promise<T> {
  const [versions, start] = [versionsFor(client, queryKey), Date.now()]
  return answer.finally(() =>
    asked.set(queryKey, { versions, restsUntil: Date.now() + restAfter(Date.now() - start) }),
  )
}

/** Whether the same request may succeed later. Any other failure is a fault of the request itself. */
export const mayPass = (error: Error & { status?: number }) =>
  error.status === undefined || error.status === 429 || error.status >= 500

/** Call it after each reading of the list, which also shows that the server is there. */
export function refreshAnswers(client: QueryClient): void {
  function isDue({ queryKey, state: { error, dataUpdatedAt } }: Query) {
    const last = asked.get(queryKey)
    if (!last || queryKey[0] === 'repos' || Date.now() < last.restsUntil) return false
    if (last.versions !== versionsFor(client, queryKey)) return true
    return error ? mayPass(error) : Date.now() - dataUpdatedAt > oldest
  }
  void client.refetchQueries({ type: 'active', fetchStatus: 'idle', predicate: isDue })
}
