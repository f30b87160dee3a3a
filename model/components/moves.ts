// Finds where the files and folders that are gone went, so that their history counts for today's components.
import { type File, lastNameOf } from './paths.ts'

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

/** The path that each file that is gone was renamed to. */
export function renamesOf(files: File[]): Map<string, string> {
  // If a path was renamed more than once, a living new name is set last, and so wins.
  const targets = files
    .filter(({ merged, origins }) => merged && origins.length > 0)
    .sort((a, b) => Number(a.living) - Number(b.living) || (a.path < b.path ? -1 : 1))
  const renames = new Map(targets.flatMap(({ path, origins }) => origins.map((origin) => [origin, path])))
  for (const { path, living } of files) if (living) renames.delete(path)
  return renames
}
