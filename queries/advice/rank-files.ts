// Ranks the files that a change may have forgotten.
import { fileNameOf, folderOf } from '../../model/components/paths.ts'
import type { GivenFile } from './change.ts'

export interface PastCommit {
  /** In days before the newest commit. */
  age: number
  files: number[]
}

export interface Candidate {
  file: number
  path: string
  /** Its commits, each weighed by its age. */
  activity: number
}

export const activityHalfLife = 730

export const stemOf = (path: string) =>
  fileNameOf(path)
    .toLowerCase()
    .replace(/(?<=.)\..*/s, '')
    .replace(/^(test|spec)[_-](?=.)|(?<=.)[_-](test|spec)s?$/, '')

export const searchedWords = (path: string) => [stemOf(path)]

export function rankFiles(given: GivenFile[], commits: PastCommit[], candidates: Candidate[]) {
  const ranked = []
  const own = new Set(given.map(({ file }) => file))
  for (const { file, path } of candidates) {
    if (own.has(file)) continue
    let [score, best] = [0, { given: given[0]!.path, shared: 0, commits: 0, score: 0 }]
    for (const one of given) {
      const ofOne = commits.filter(({ files }) => files.includes(one.file!))
      const shared = ofOne.filter(({ files }) => files.includes(file)).length
      const part =
        shared / (ofOne.length + 1) +
        (stemOf(path) === stemOf(one.path) ? 0.1 : folderOf(path) === folderOf(one.path) ? 0.001 : 0)
      score += part
      if (part > best.score) best = { given: one.path, shared, commits: ofOne.length, score: part }
    }
    if (score > 0) ranked.push({ ...best, path, score, warning: best.shared >= 3 && best.score > 0.8 })
  }
  return ranked.sort((a, b) => b.score - a.score)
}
