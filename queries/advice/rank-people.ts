// Ranks the people who could review a change.
import { folderOf } from '../../model/components/paths.ts'
import type { GivenFile } from './change.ts'

export interface ReviewedCommit<Person> {
  /** In days before the newest commit. */
  age: number
  files: number[]
  /** A merge has none, since its author wrote none of it. */
  author: Person | undefined
  reviewers: Person[]
}

const halfLife = 180

/** `folders` has the folder of each file that lies beside a given one, and `authors` are those of the change. */
export function rankPeople<Person>(
  given: GivenFile[],
  commits: ReviewedCommit<Person>[],
  folders: Map<number, string>,
  authors: Person[],
): Map<Person, number> {
  const scores = new Map<Person, number>()
  function share(
    weight: number,
    some: ReviewedCommit<Person>[],
    of: (commit: ReviewedCommit<Person>) => Person[],
  ) {
    const total = some.reduce((sum, commit) => sum + of(commit).length * 2 ** (-commit.age / halfLife), 0)
    if (total === 0) return
    for (const commit of some)
      for (const person of of(commit))
        scores.set(person, (scores.get(person) ?? 0) + (weight * 2 ** (-commit.age / halfLife)) / total)
  }
  const wrote = ({ author }: ReviewedCommit<Person>) => (author ? [author] : [])
  const reviewed = ({ reviewers }: ReviewedCommit<Person>) => reviewers
  for (const { path, file } of given) {
    const ofFile = commits.filter(({ files }) => files.includes(file!))
    share(1 / given.length, ofFile, reviewed)
    share(0.5 / given.length, ofFile, wrote)
    share(
      1 / given.length,
      commits.filter(({ files }) => files.some((one) => folders.get(one) === folderOf(path))),
      reviewed,
    )
  }
  share(1, commits, reviewed)
  share(0.3, commits, wrote)
  share(
    1,
    commits.filter(({ author }) => authors.includes(author!)),
    reviewed,
  )
  return scores
}
