// Describes every table of the warehouse, for erasures and for the checks for damage.
//
// Invariant: each column that can hold text is accounted for here or in an .avsc file, and a test fails otherwise.
//
// Example: `ref_update_rows` stores the event `ref_update`, so its column `pusher` is erased as that field is. No field
// is named `paths` or `blobs`. So the first is listed under `text`, and the second, which holds ids, under `unsearched`.
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import { type Fields, type Ways, waysOf } from '../../schemas/erasure/fields.ts'
import type { EventType } from '../../schemas/events.ts'
import { factKinds, wayOfKind } from '../../schemas/settings.ts'
import { eraseReject } from '../log/validate.ts'
import { type Sql, sql } from './sql.ts'
import { eraseMessage, eraseWatch } from './watch-texts.ts'

export interface Table {
  /**
   * A table of `facts` keeps a part even once it is empty, so that a missing part shows damage. One of the `model` is
   * derived from those, and is erased or mended by building it again. The others hold the pipeline's `state`.
   */
  holds: 'facts' | 'model' | 'state'
  /** Its rows go or move with the repository that their `repo_key` names. */
  isKeyed?: true
  /** What the preview of an erasure calls its rows. */
  label?: string
  /** The view in which the preview counts them, where another table can hold copies of them. */
  countedIn?: string
  /** A column with the name of one of this event's fields is erased as that field is. */
  event?: EventType
  /** The other columns that an erasure searches. */
  text?: Ways
  /** The columns that hold only ids, revtap's own words, or what is erased along with another column. */
  unsearched?: string[]
  /** The columns that decide how the others are erased. */
  context?: string[]
  /** The rows to look at even if their text shows no value, because it is encoded. */
  encoded?: Sql
  /** Erases a row whose columns must be decoded first. */
  erase?: (eraser: Eraser, row: Record<string, string>) => Fields | undefined
  /** Where the erased rows go, for a table that drops no duplicates. */
  into?: string
}

const custom: Table = {
  holds: 'facts',
  event: 'custom',
  text: { repo: 'repo' },
  context: ['timestamp', 'received'],
}

export const tables: Record<string, Table> = {
  commit_rows: {
    holds: 'facts',
    isKeyed: true,
    label: 'commits',
    event: 'commit',
    text: { paths: 'key' },
    unsearched: ['old_blobs', 'new_blobs', 'fixed_ids', 'cited_ids', 'tickets', 'revert_message', 'request'],
  },
  memberships: { holds: 'facts', isKeyed: true, unsearched: ['id', 'home', 'home_key', 'arrival'] },
  ref_update_rows: {
    holds: 'facts',
    isKeyed: true,
    label: 'ref updates',
    event: 'ref_update',
    text: { paths: 'key' },
    unsearched: ['blobs'],
  },
  ref_rows: { holds: 'facts', isKeyed: true, label: 'refs', event: 'ref_state', unsearched: ['peeled'] },
  facts: {
    holds: 'facts',
    isKeyed: true,
    label: 'settings',
    event: 'setting',
    context: ['kind'],
    encoded: sql`kind NOT IN ${Object.keys(factKinds).filter((kind) => wayOfKind(kind) === 'never')}`,
  },
  custom_rows: { ...custom, label: 'custom events', countedIn: 'held_custom_rows' },
  cold_custom_rows: { ...custom, into: 'custom_rows' },
  audit_rows: { holds: 'facts', label: 'audit entries', event: 'audit', context: ['time'] },
  time_bounds: { holds: 'facts', isKeyed: true, unsearched: ['type'] },

  dead_letters: {
    holds: 'state',
    label: 'dead letters',
    text: { header: 'text', bytes: 'text', reason: 'text' },
    unsearched: ['id', 'type', 'origin'],
    encoded: sql`true`,
    erase(eraser, { header, bytes, reason }) {
      const kept = eraseReject(eraser, {
        header: header!,
        block: Buffer.from(bytes!, 'base64'),
        reason: reason!,
      })
      return kept && { header: kept.header, bytes: kept.block.toString('base64'), reason: kept.reason }
    },
  },
  event_parts: {
    holds: 'state',
    text: { encoded: 'text' },
    unsearched: ['event', 'type'],
    encoded: sql`true`,
    erase(eraser, { encoded }) {
      const kept = eraser.blank(Buffer.from(encoded!, 'base64'))
      return kept && { encoded: kept.toString('base64') }
    },
  },
  joined_events: { holds: 'state', unsearched: ['event'] },
  watches: {
    holds: 'state',
    label: 'watches',
    text: { name: 'key', options: 'text', url: 'text', secret: 'text' },
    unsearched: ['id', 'question', 'format'],
    encoded: sql`true`,
    erase: (eraser, { name, options, url, secret }) =>
      eraseWatch(eraser, { name: name!, options: options!, url, secret }),
  },
  watch_feed: { holds: 'state', isKeyed: true, unsearched: ['kind', 'item'] },
  watch_outbox: {
    holds: 'state',
    isKeyed: true,
    text: { rows: 'text', error: 'text', reason: 'text' },
    unsearched: ['id', 'watch', 'ids'],
    encoded: sql`state != 'sent'`,
    erase: eraseMessage,
  },
  watch_holds: { holds: 'state', unsearched: ['watch'] },
  landed_offsets: { holds: 'state', unsearched: ['log_id'] },
  refills: { holds: 'state', unsearched: ['id', 'reason'] },
  replayed_files: { holds: 'state', unsearched: ['file'] },
  part_lists: { holds: 'state', unsearched: ['parts'] },
  scrubs: { holds: 'state' },
  migrations: { holds: 'state' },

  model_state: {
    holds: 'model',
    text: { rule_set: 'text' },
    unsearched: ['inputs', 'digests', 'roots', 'homes', 'signatures'],
  },
  model_people_state: { holds: 'model', unsearched: ['signatures', 'digests'] },
  model_landings: { holds: 'model' },
  model_paths: {
    holds: 'model',
    text: { path: 'key', component: 'key', rule_component: 'key' },
    unsearched: ['file_path', 'rule_path', 'successor_path', 'kind'],
  },
  model_signatures: {
    holds: 'model',
    text: { author_name: 'person', author_email: 'person', name: 'person', email: 'person' },
  },
  model_commits: {
    holds: 'model',
    text: { home: 'repo', landed_by: 'login' },
    unsearched: ['id', 'components'],
  },
  model_people: { holds: 'model', unsearched: ['name', 'email', 'fleet_name', 'fleet_email'] },
}

export const tablesWhere = (test: (table: Table) => unknown) =>
  Object.keys(tables).filter((name) => test(tables[name]!))

/** How each column is erased. Some of an event's fields have no column of their name. */
export const waysOfColumns = ({ event, text }: Table): Ways => ({ ...(event && waysOf(event)), ...text })

/** The columns that an erasure reads. A key is not among them, since its rows go or move as a whole. */
export function searchedColumns(table: Table): string[] {
  const searched = Object.entries(waysOfColumns(table)).filter(
    ([name, way]) => way !== 'never' && name !== 'repo_key',
  )
  return [...searched.map(([name]) => name), ...(table.context ?? [])]
}
