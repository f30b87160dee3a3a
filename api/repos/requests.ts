// What the routes about one repository share.
import * as z from 'zod'
import { HttpError } from '../../runtime/errors.ts'
import type { Caller } from '../../runtime/http-server.ts'
import { listOf } from '../../runtime/route-schemas.ts'
import { idsPerRequest } from '../../schemas/stored.ts'

export const repoName = z.string().min(1).max(1024)
export const commitIds = listOf(
  z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, 'must have 40 or 64 hex digits'),
  idsPerRequest,
)

/** Ids that passed `commitIds`, as SQL. They go in the statement because a parameter holds only 128 KiB. */
export const idList = (ids: string[]) => `splitByChar(' ', '${ids.join(' ')}')`
export const withIdList = { settings: { max_query_size: '2000000' } }

export const refusal = (caller: Caller) =>
  `this token is limited to ${JSON.stringify(caller.repos)}, which does not cover this repository`

export function checkCovers(caller: Caller, name: string): void {
  if (!caller.covers(name)) throw new HttpError(403, refusal(caller))
}
