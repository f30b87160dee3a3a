// The answer to `GET /v1/status`.

export interface StageRow {
  stage: string
  events_in: number | null
  events_out: number | null
  lag_events: number
  /** How long the oldest waiting event has waited. */
  lag_seconds: number
  /** Null for a stage that has none, or that cannot be asked. */
  dead_letters: number | null
}

export interface Status {
  rows: StageRow[]
  notices: string[]
}
