// Ranks the people who could review a change. docs/review.md gives the signs, and how well they do.
//
// Invariant: a review counts as a share of all the commits in some place, and not only of the reviewed ones. So where
// trailers are rare or absent, the ranking goes by who wrote the files.
//
// Example: Ann wrote 9 of a file's 10 commits, and Bo reviewed one, which is the only one with a trailer. The file adds
// about 0.5 × 0.9 for Ann, and 1 × 0.1 for Bo.
import {
  addTo,
  commitsByPlace,
  type Evidence,
  fading,
  recentCommits,
  sum,
  type WeighedCommit,
} from './weights.ts'

export interface ReviewedCommit<Person> extends WeighedCommit {
  /** A merge has none, since its author wrote none of it. */
  author: Person | undefined
  reviewers: Person[]
}

/** What it adds to a score to have reviewed or written all the commits of a place. Knowing a file lasts, and being busy does not. */
const signs = {
  file: { reviewed: 1, wrote: 0.5, halfLife: 540 },
  folder: { reviewed: 1, wrote: 0.5, halfLife: 180 },
  repository: { reviewed: 1, wrote: 0.4, halfLife: 60 },
  sameAuthor: { reviewed: 1.5, wrote: 0, halfLife: 180 },
}

/** Counted beside a place's commits, so that a place says little if all of them are old. */
const doubt = 0.1

/** `authors` are those of the change. Each person comes with their part in the commits to the given files, and in the newest. */
export function rankPeople<Person>(evidence: Evidence<ReviewedCommit<Person>>, authors: Person[]) {
  const scores = new Map<Person, number>()
  function add(
    { reviewed, wrote, halfLife }: typeof signs.file,
    commits: ReviewedCommit<Person>[],
    part = 1,
  ) {
    const weigh = fading(halfLife)
    const total = doubt + sum(commits.map(weigh))
    for (const commit of commits) {
      const share = (part * weigh(commit)) / total
      if (commit.author) addTo(scores, commit.author, wrote * share)
      for (const person of commit.reviewers) addTo(scores, person, reviewed * share)
    }
  }
  const { touching, files, folders } = commitsByPlace(evidence)
  const recent = evidence.commits.slice(0, recentCommits)
  for (const { commits } of files) add(signs.file, commits, 1 / files.length)
  for (const { paths, commits } of folders) add(signs.folder, commits, paths.length / files.length)
  add(signs.repository, recent)
  add(
    signs.sameAuthor,
    recent.filter(({ author }) => author && authors.includes(author)),
  )

  const [inFiles, inRecent] = [partsIn([...touching.keys()]), partsIn(recent)]
  return [...scores]
    .map(([person, score]) => {
      const parts = { inFiles: inFiles(person), inRecent: inRecent(person) }
      // Someone who sent one patch last week has a fair share of a quiet month, and is still no reviewer.
      const done = Math.max(1, ...Object.values(parts).map(({ wrote, reviewed }) => wrote + reviewed))
      return { person, score: (score * done) / (done + 2), ...parts }
    })
    .sort((a, b) => b.score - a.score)
}

/** How many of some commits a person wrote, and how many they reviewed. */
export type Part = Record<'commits' | 'wrote' | 'reviewed', number>

function partsIn<Person>(commits: ReviewedCommit<Person>[]): (person: Person) => Part {
  const [wrote, reviewed] = [new Map<Person | undefined, number>(), new Map<Person, number>()]
  for (const { author, reviewers } of commits) {
    addTo(wrote, author, 1)
    for (const person of reviewers) addTo(reviewed, person, 1)
  }
  return (person) => ({
    commits: commits.length,
    wrote: wrote.get(person) ?? 0,
    reviewed: reviewed.get(person) ?? 0,
  })
}
