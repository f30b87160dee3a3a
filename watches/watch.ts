// A watch is a named question with its options, and where to post its new rows.
import { isDeepStrictEqual } from 'node:util'
import type { SharedValues } from '../queries/options.ts'
import type { Question } from '../queries/question.ts'
import { type QuestionName, questions } from '../queries/questions.ts'
import { optionsSchema } from '../queries/values.ts'
import { UsageError } from '../runtime/errors.ts'
import { versionedFile } from '../runtime/disk/files.ts'
import { plainMessage } from '../runtime/http/route-schemas.ts'
import { nextStamp } from '../runtime/stamp.ts'
import { eraseWatch } from '../storage/warehouse/watch-texts.ts'
import { readEraser } from '../storage/warehouse/erasures.ts'
import { sql } from '../storage/warehouse/sql.ts'
import type { Warehouse } from '../storage/warehouse/warehouse.ts'
import { type WatchFormat, unwatchedOptions } from './kinds.ts'

/** A row of the table `watches`. */
export interface Watch {
  name: string
  /** A watch that is added under an earlier one's name has another id. */
  id: string
  created: number
  changed: number
  question: QuestionName
  /** As they were given, in JSON. */
  options: string
  format: WatchFormat
  url: string
  secret: string
}

/** Checks a watch's options as its question would. */
export function optionsOf({ question, options }: Pick<Watch, 'question' | 'options'>): SharedValues {
  const given = JSON.parse(options) as object
  const unwatched = unwatchedOptions.find((name) => name in given)
  if (unwatched)
    throw new UsageError(`a watch sends every new row as it comes, so it cannot take --${unwatched}`)
  const definitions = (questions[question] as Question).options
  const { data, error } = optionsSchema(definitions, 'json').safeParse(given, { error: plainMessage })
  if (!error) return data as unknown as SharedValues
  const { path, message } = error.issues[0]!
  throw new UsageError(`${path.length > 0 ? `--${String(path[0])}` : 'the watch'} ${message}`)
}

const readRows = (warehouse: Warehouse) =>
  warehouse.select<Watch>(sql`SELECT * FROM watches FINAL ORDER BY name`)

export const readWatches = async (warehouse: Warehouse) =>
  (await readRows(warehouse)).filter(({ question }) => question)

/** It replaces the last row of that name, even if the clock has been set back since. A name alone removes a watch. */
export async function storeWatch(warehouse: Warehouse, watch: Omit<Watch, 'changed'> | Pick<Watch, 'name'>) {
  const last = (await readRows(warehouse)).find(({ name }) => name === watch.name)
  await warehouse.insert('watches', [{ ...watch, changed: nextStamp(last?.changed ?? 0) }])
}

export const removeWatch = (warehouse: Warehouse, { name }: Watch) => storeWatch(warehouse, { name })

/** The archive must not hold watches, so the data folder has a copy from which a new warehouse gets them back. */
export async function syncCopy(warehouse: Warehouse, path: string): Promise<void> {
  const file = versionedFile<{ watches: Watch[] }>(path, 1)
  const [copied = [], stored] = await Promise.all([
    file.read().then((content) => content?.watches),
    readRows(warehouse),
  ])
  // The copy may be from before an erasure, which can change a watch's name too.
  const eraser = await readEraser(warehouse)
  const erased = (watches: Watch[]) => watches.map((watch) => eraseWatch(eraser, watch))
  const known = erased(stored)
  const lost = erased(copied).filter(
    ({ name, changed }) => !known.some((row) => row.name === name && row.changed >= changed),
  )
  if (lost.length > 0) await warehouse.insert('watches', lost)
  const watches = lost.length > 0 ? await readRows(warehouse) : stored
  if (!isDeepStrictEqual(watches, copied)) await file.write({ watches })
}

export interface WatchState extends Pick<Watch, 'name' | 'question' | 'options' | 'format' | 'created'> {
  /** How many messages are not delivered yet, how many of those have failed or are paused, and how many were given up on. */
  waiting: number
  failing: number
  expired: number
  paused: boolean
  /** When a watch that waits tries again. */
  due: number
  last_error: string
  /** What the receiver said, which is for admins alone. */
  reason: string
}

export const readStates = (warehouse: Warehouse, signal?: AbortSignal) =>
  warehouse.select<WatchState>(
    sql`
    SELECT name, question, options, format, created, waiting, if(paused, waiting, failed) AS failing, expired, paused, due,
           last.1 AS last_error, last.2 AS reason
    FROM watches AS w FINAL
    LEFT JOIN (SELECT watch AS id, countIf(state != 'expired') AS waiting, countIf(state = 'failed') AS failed,
                      countIf(state = 'expired') AS expired, argMaxIf((error, reason), (tried, created), error != '') AS last
               FROM (SELECT watch, state, error, reason, tried, created FROM watch_outbox FINAL WHERE state != 'sent')
               GROUP BY watch) AS o ON o.id = w.id
    LEFT JOIN (SELECT watch, paused, due FROM watch_holds FINAL) AS h ON h.watch = w.id
    WHERE question != '' ORDER BY name`,
    { signal },
  )
