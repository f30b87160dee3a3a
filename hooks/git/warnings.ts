/** What an admin should hear of after commits were read. `warning` is the one that reading the `.mailmap` gave. */
export function warningsOf({
  renamesUnknown,
  warning,
}: {
  renamesUnknown: number
  warning?: string
}): string[] {
  const commits = `${renamesUnknown.toLocaleString('en-US')} ${renamesUnknown === 1 ? 'commit' : 'commits'}`
  const renames = `only exact renames were found in ${commits}, as git lacks a blob: backfill from a complete clone to find the rest`
  return [...(renamesUnknown > 0 ? [renames] : []), ...(warning ? [warning] : [])]
}
