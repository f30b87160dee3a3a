// Finds where the files and folders that are gone went, so that their history counts for today's components.
import { type File, fileNameOf, lastNameOf, tally } from './paths.ts'

/** For each folder name, the living folder that holds over nine tenths of the source under that name. */
export function foldersByName(sizes: Map<string, number>): Map<string, string> {
  const totals = new Map<string, number>()
  for (const [folder, size] of sizes)
    totals.set(lastNameOf(folder), (totals.get(lastNameOf(folder)) ?? 0) + size)
  return new Map(
    [...sizes]
      .filter(([folder, size]) => folder && size > 0.9 * totals.get(lastNameOf(folder))!)
      .map(([folder]) => [lastNameOf(folder), folder]),
  )
}

/**
 * Returns a function that gives what a file that is gone became: the file that it was renamed to, or else the
 * only living source file of the same name.
 */
export function successorFinder(files: File[], livingSource: string[]): (path: string) => string | undefined {
  const gone = new Set(files.filter(({ living }) => !living).map(({ path }) => path))
  const spelling = (path: string) => fileNameOf(path).toLowerCase().replace(/[-_]/g, '')
  const spellings = livingSource.map(spelling)
  const counts = tally(spellings)
  const byName = new Map(spellings.map((name, index) => [name, livingSource[index]!]))

  // If a file was renamed more than once, a living new name is set last, and so wins.
  const renamedTo = new Map<string, string>()
  const targets = files
    .filter(({ merged, origins }) => merged && origins.length > 0)
    .sort((a, b) => Number(a.living) - Number(b.living) || (a.path < b.path ? -1 : 1))
  for (const { path, origins } of targets) for (const origin of origins) renamedTo.set(origin, path)

  return (path) => {
    if (!gone.has(path)) return undefined
    const name = spelling(path)
    return renamedTo.get(path) ?? (counts.get(name) === 1 ? byName.get(name) : undefined)
  }
}
