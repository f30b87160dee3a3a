/** What the collector takes. docs/http.md states the same. */
export const limits = {
  /** Of one body, both as sent and after gzip is undone. */
  bodyBytes: 16 * 2 ** 20,
  /** JSON events in one body. */
  events: 50_000,
  /** Levels of JSON arrays and objects. The deepest valid body has four. */
  nesting: 8,
  requestsInFlight: 256,
  bytesInFlight: 256 * 2 ** 20,
  /** How long a request waits for the log. */
  appendMilliseconds: 20_000,
  /** Git hosts that get a series of their own in the metrics. */
  gitHosts: 500,
}
