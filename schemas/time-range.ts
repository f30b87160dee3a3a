/** The times that an event can carry, in milliseconds. ClickHouse would silently clamp any other. */
export const earliestTime = Date.UTC(1900, 0, 1, 0, 0, 1)
export const latestTime = Date.UTC(2299, 11, 31, 23, 59, 59)
