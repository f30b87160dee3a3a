/** What the collector takes. docs/http.md states the same. */
export const limits = {
  /** Of one body, both as sent and after gzip is undone. */
  bodyBytes: 16 * 2 ** 20,
  /** JSON events in one body. */
  events: 50_000,
  /** Batches in one body from the hook. Each becomes a record in the log. */
  batches: 10_000,
  /** Values in one JSON event. A commit has about ten for each path that it changes. */
  values: 1_000_000,
  /** Fields of one JSON object, such as the dimensions of a custom event. */
  fields: 10_000,
  /** Levels of JSON arrays and objects. The deepest valid body has four. */
  nesting: 8,
  /** How long a request waits for the log. */
  appendMilliseconds: 20_000,
  /** Git hosts that get a series of their own in the metrics, and how many of them one limited token may name. */
  gitHosts: 500,
  gitHostsOfLimitedToken: 50,
  /** What tokens with the same `--repos` may store, since all questions read the list of repositories and settings. */
  reposInScope: 5000,
  settingBytesInScope: 16 * 2 ** 20,
}
