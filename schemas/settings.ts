// Declares every kind of row in the table `facts`: the settings, which are events, and the warehouse's own notes.
import * as z from 'zod'
import { blockSchema, grantSchema, personalTokenSchema, personSchema, sessionSchema } from './access.ts'
import { erasureSchema } from './erasure/record.ts'
import { rewriteSchema } from './erasure/rewrite.ts'
import { type Event, InvalidEvent } from './events.ts'
import { followSchema, healthSchema } from './follows.ts'
import { eventId } from './ids.ts'
import { nameFault } from './repo-key.ts'

interface Kind {
  /** Reads a stored value. The collector refuses one that does not fit, and readers pass over it. */
  value: z.ZodType
  /** How the value is erased. The `name` beside it is free text, unless this is `never`. */
  erase: 'text' | 'key' | 'repo' | 'mailmap' | 'json' | 'never'
}

interface Setting extends Kind {
  /** The least role that may send it. No token has the role `server`. */
  role: 'ingest' | 'admin' | 'server'
  /** Throws for a new event that breaks a further rule. */
  check?: (name: string, value: string | null) => void
  /** What does not count against the quota of a token with `--repos`, since its size slows no question. */
  free?: 'value' | 'all'
}

const text = z.string()

const json = <T extends z.ZodType>(schema: T) =>
  text
    .transform((value): unknown => {
      try {
        return JSON.parse(value)
      } catch {
        return undefined
      }
    })
    .pipe(schema)

const identity = z.object({ name: text, email: text })

const loss = z.object({
  id: text,
  detail: text,
  remedy: text,
  /** Whether answers lack the events. */
  inWarehouse: z.boolean().optional(),
  /** Whether settings are among them, such as the hiding of a repository. */
  hasSettings: z.boolean().optional(),
  dismissed: z.boolean().optional(),
})

const outcome = z.object({
  /** The places that may still hold the value, each with the cause. */
  remains: z.array(text),
  notices: z.array(text),
  /** By the erasure's id, since several may be carried out together. */
  receipts: z.record(text, text).optional(),
  /** How the log's purge ended. Where it names a time, the erasure is carried out again then. */
  log: z.object({ since: z.number().optional(), due: z.number().optional() }).optional(),
})

/** Who may sign in, each under its id. No model reads these. */
export const accessKinds = {
  grant: { role: 'server', value: json(grantSchema), erase: 'json' },
  person: { role: 'server', value: json(personSchema), erase: 'json' },
  block: { role: 'server', value: json(blockSchema), erase: 'json' },
  personal_token: { role: 'server', value: json(personalTokenSchema), erase: 'json' },
  /** A session that began at the provider, under the hash of its cookie. */
  session: { role: 'server', value: json(sessionSchema), erase: 'never' },
  /** A session that began with a token, and was ended early. */
  signed_out: { role: 'server', value: json(z.object({})), erase: 'never' },
  /** A restore from a backup. */
  restore: { role: 'server', value: json(z.object({})), erase: 'never' },
} satisfies Record<string, Setting>

export type AccessKind = keyof typeof accessKinds

/** The kinds of `setting` event. An event without a `repo_key` is the whole server's, and always needs an admin. */
export const settingKinds = {
  /** The repository's name. Null brings back its first name. */
  name: { role: 'ingest', value: text.nullable(), erase: 'repo', check: checkName },
  /** Set when the hook was installed, and null when it was removed. `name` is the time, so that all are kept. */
  hooked: { role: 'ingest', value: text, erase: 'never' },
  /** The host of the forge on which the repository was last followed, and that forge's id for it. */
  forge_id: { role: 'ingest', value: text, erase: 'text' },
  /** A backfill's completion mark, as JSON that only backfill reads. */
  backfilled: { role: 'ingest', value: text, erase: 'json', free: 'value' },
  /** The commits that blame found as the cause of the fix whose id is `name`, as ids with spaces between them. */
  causes: { role: 'ingest', value: text, erase: 'never', check: checkCauses, free: 'all' },
  /** The tips behind which blame was run on every fix, as JSON that only backfill reads. */
  blamed: { role: 'ingest', value: text, erase: 'never', free: 'value' },
  /** The text of `.mailmap` on the default branch. */
  mailmap: { role: 'ingest', value: text, erase: 'mailmap' },
  /** The patterns of its `.gitattributes` that give files a kind. They are erased as paths are, and so go on matching. */
  attributes: { role: 'ingest', value: text, erase: 'key' },
  /** Set when the repository is gone from its git server, and null if it came back. */
  deleted: { role: 'ingest', value: text, erase: 'text' },
  /** Set while the hook keeps the repository, or some of it, on the git server. It does not say what. */
  exclusions: { role: 'ingest', value: text, erase: 'text' },
  /** Takes the repository out of all answers. */
  hidden: { role: 'admin', value: text, erase: 'text' },
  /** A rule set of the whole server, under its name, as the text of a rules file. Its globs must go on matching paths. */
  rules: { role: 'admin', value: text, erase: 'key' },
  /** The name of the rule set that is the repository's default. */
  default_rules: { role: 'admin', value: text, erase: 'text' },
  /** Who the email in `name`, in lower case, belongs to. */
  alias: { role: 'admin', value: json(identity), erase: 'json' },
  /** The email in `name`, in lower case, is joined with no other by a guess. */
  split: { role: 'admin', value: text, erase: 'text' },
  /** The members of all teams. */
  teams: { role: 'admin', value: json(z.array(z.object({ team: text, ...identity.shape }))), erase: 'json' },
  /** A follow, under its id. */
  follow: { role: 'admin', value: json(followSchema.loose()), erase: 'json' },
  /** Events that were lost for good, under the loss's id, and whether an admin has dismissed that. */
  loss: { role: 'admin', value: json(loss), erase: 'json' },
  /** The record of an erasure, under its id. */
  erasure: { role: 'admin', value: json(erasureSchema), erase: 'never' },
  /** The same, as a hook handed it back after a restore. It becomes an `erasure` once the warehouse is filled. */
  returned_erasure: { role: 'admin', value: json(erasureSchema), erase: 'never' },
  ...accessKinds,
} satisfies Record<string, Setting>

/** What the warehouse notes by itself. No token may send these. */
const noteKinds = {
  /** The repository has rows. */
  seen: { value: z.null(), erase: 'never' },
  /** Each `name` setting again, with its time as `name`, so that the earlier ones are kept. */
  named: { value: text.nullable(), erase: 'repo' },
  /** Another repository reads its commit rows. */
  lends: { value: z.null(), erase: 'never' },
  /** A fork holds all behind a tip, and not all of that is in `memberships` yet. See landing/fork-tips.ts. */
  open_tip: { value: text, erase: 'never' },
  /** What HEAD named when the refs were last read. */
  default_ref: { value: text, erase: 'key' },
  /** A part of a list of all refs has landed. `name` is STAMP/PART, and the last part has their count. */
  ref_list: { value: text, erase: 'never' },
  /** How the last round went of the follow whose id is `name`. */
  follow_round: { value: json(healthSchema), erase: 'json' },
  /** The same for one repository. `name` is empty for a backfill. */
  checked: { value: json(healthSchema), erase: 'json' },
  /** How carrying out the erasure whose id is `name` ended. */
  erased: { value: json(outcome), erase: 'never' },
  /** What an erasure did to one archive file. `name` starts with the erasure's id and a slash. */
  rewritten: { value: json(rewriteSchema), erase: 'never' },
} satisfies Record<string, Kind>

export const factKinds = { ...settingKinds, ...noteKinds }

export type SettingKind = keyof typeof settingKinds
export type FactKind = keyof typeof factKinds
export type ValueOf<K extends FactKind> = z.output<(typeof factKinds)[K]['value']>

/** Gives nothing for a kind that only a later release knows. */
export const findSetting = (kind: string): Setting | undefined =>
  Object.hasOwn(settingKinds, kind) ? settingKinds[kind as SettingKind] : undefined

export const wayOfKind = (kind: string): Kind['erase'] =>
  Object.hasOwn(factKinds, kind) ? factKinds[kind as FactKind].erase : 'text'

function checkName(name: string, value: string | null): void {
  // The field `name` tells apart several settings of one kind, and a repository may have only one of this kind.
  if (name) throw new InvalidEvent('must be empty for this kind of setting', ['name'])
  const fault = value !== null && nameFault(value)
  if (fault) throw new InvalidEvent(`is not a name for a repository: ${fault}`, ['value'])
}

function checkCauses(name: string, value: string | null): void {
  const ids = [name, ...(value ? value.split(' ', 101) : [])]
  if (ids.length > 101 || !ids.every((id) => /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(id)))
    throw new InvalidEvent("must have a commit's id as its name, and up to 100 ids as its value")
}

export function settingEvent(setting: {
  repo_key: string | null
  kind: SettingKind
  name?: string
  value: string | null
  time: number
}): Event<'setting'> {
  const { repo_key, kind, name = '', value, time } = setting
  return { type: 'setting', id: eventId('setting', repo_key, kind, name, value, time), ...setting }
}
