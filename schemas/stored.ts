// What the API tells backfill and `verify` about what is stored.

/** The most commit ids that one request may ask about. */
export const idsPerRequest = 20_000

export interface Lookup {
  /** The key of the repository asked for or, if there is none, one that was never used. */
  key: string
  stored: StoredRepo | null
}

export interface StoredRepo {
  name: string
  hidden: boolean
  hooked: boolean
  /** When its refs were last read, or 0. */
  stamp: number
  /** Whether a list of all its refs and one of its whole default branch have landed. */
  listed: boolean
  holdsCommits: boolean
  /** The last backfill's completion mark, as it was sent. */
  mark: string | null
}

export interface Missing {
  /** The commits asked about that have no row at the wanted detail. */
  missing: string[]
  /** How many of those asked about the repository is known to hold, with or without a row. */
  held: number
}
