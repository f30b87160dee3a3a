// Where this process builds every model, a wait for one need not ask the warehouse until a builder has published.

/** An erasure or a repair changes the models with no builder, so no look counts for longer than this. */
const longestMilliseconds = 500

/** It is undefined unless this process has all the builders. */
let count: number | undefined

export function hearPublications(hearsAll: boolean): void {
  count = hearsAll ? (count ?? 0) : undefined
}

export function notePublication(): void {
  if (count !== undefined) count++
}

/** Call before a look at the models. Gives what says whether another look could find anything new. */
export function watchPublications(): () => boolean {
  const [then, began] = [count, performance.now()]
  return () => count === undefined || count !== then || performance.now() - began > longestMilliseconds
}
