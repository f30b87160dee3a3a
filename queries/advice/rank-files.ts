// Ranks the files that a change may have forgotten. docs/review.md gives the signs, and how well they do.
//
// Invariant: each sign is a share of some commits, with one more commit counted that changed nothing else. So a single
// shared commit makes no rule, and a file warns only if both the change as a whole and one of its files point to it.
//
// Example: a.c had 9 commits, and 8 of them changed a.h and nothing else. For a change to a.c each share of a.h is
// 8 / (9 + 1), which is a warning. If a.c's only commit had changed a.h and two more files, the shares of a.h would be
// 1/2 and a third of that, which is none.
import { groupBy } from '../../runtime/group.ts'
import { stemOf } from './stems.ts'
import { addTo, commitsByPlace, type Evidence, fading, sum, type WeighedCommit } from './weights.ts'

export interface KnownFile {
  file: number
  path: string
}

export interface RankedFile {
  path: string
  score: number
  warning: boolean
  /** The given file that says most for this one, with its commits and those that the two share. */
  given: string
  commits: number
  shared: number
  isNamesake: boolean
}

/** What each sign adds to a score. These, the half-lives and `warnsAt` were fitted to the repositories that the docs name. */
const weights = { whole: 4, file: 1, folder: 0.5, stem: 0.17 }
const warnsAt = 0.46
/** A stem that more files have, such as "index", ties none of them to another. */
const mostNamesakes = 20

/** For each file, the share of these commits that changed it. `part` says how much of a commit one of its files gets. */
function sharesOf<Commit extends WeighedCommit>(
  commits: Commit[],
  weigh: (commit: Commit) => number,
  part: (commit: Commit) => number,
): Map<number, number> {
  const total = 1 + sum(commits.map(weigh))
  const shares = new Map<number, number>()
  for (const commit of commits) {
    const share = (weigh(commit) * part(commit)) / total
    for (const file of commit.files) addTo(shares, file, share)
  }
  return shares
}

type Places = ReturnType<typeof commitsByPlace<WeighedCommit>>

/** What one sign says of a file, and the given file that it says most through. */
interface Sign {
  share: number
  given: string
}

/** Adds up, for each file, the signs that come through the given files. The strongest one lends its other fields. */
function combined<S extends Sign>(signs: [number, S][], strengthOf = (sign: S) => sign.share) {
  return new Map(
    [...groupBy(signs, ([file]) => file)].map(([file, entries]) => {
      const all = entries.map(([, sign]) => sign)
      const strongest = all.reduce((best, sign) => (strengthOf(sign) > strengthOf(best) ? sign : best))
      return [file, { ...strongest, share: sum(all.map(({ share }) => share)), all }]
    }),
  )
}

/** How often a file changes with each given one. A small commit says more than a large one. */
function byFile(known: Places['files']) {
  const signs = known.flatMap(({ path, commits }) => {
    const counts = new Map<number, number>()
    for (const { files } of commits) for (const file of files) addTo(counts, file, 1)
    const lately = sharesOf(commits, fading(365), () => 1)
    return [...sharesOf(commits, fading(1460), ({ files }) => (files.length - 1) ** -0.5)].map(
      ([file, share]) => {
        const evidence = { given: path, shared: counts.get(file)!, commits: commits.length }
        return entry(file, { share: share / known.length, lately: lately.get(file)!, ...evidence })
      },
    )
  })
  // "30 of 100" tells a reader more than "1 of 2".
  return combined(signs, ({ shared, commits }) => shared / (commits + 10))
}

/** How often a file completes a commit that has nearly all the given files. That commit's other files share it. */
const byWholeChange = (touching: Places['touching'], count: number) =>
  sharesOf(
    [...touching.keys()],
    (commit) => fading(730)(commit) * (touching.get(commit)! / count) ** 4,
    (commit) => 1 / (commit.files.length - touching.get(commit)!),
  )

/** How often a file changes with anything in a given one's folder, which is all that is known of a new file. */
const byFolder = (folders: Places['folders'], count: number) =>
  combined(
    folders.flatMap(({ paths, commits }) =>
      [...sharesOf(commits, fading(365), ({ files }) => files.length ** -0.5)].map(([file, share]) =>
        entry(file, { share: (share * paths.length) / count, given: paths[0]! }),
      ),
    ),
  )

function byStem(paths: string[], living: KnownFile[]) {
  const withStem = groupBy(living, ({ path }) => stemOf(path))
  withStem.delete('')
  return combined(
    paths.flatMap((given) => {
      const namesakes = withStem.get(stemOf(given))?.filter(({ path }) => path !== given) ?? []
      if (namesakes.length >= mostNamesakes) return []
      return namesakes.map(({ file }) => entry(file, { share: 1 / namesakes.length, given }))
    }),
  )
}

const entry = <S extends Sign>(file: number, sign: S): [number, S] => [file, sign]

/** `living` has the files that may be named. Only the first can be a warning. */
export function rankFiles(evidence: Evidence<WeighedCommit>, living: KnownFile[]): RankedFile[] {
  const { touching, files, folders } = commitsByPlace(evidence)
  const paths = evidence.given.map(({ path }) => path)
  const known = files.filter(({ commits }) => commits.length > 0)
  const [wholes, pairs] = [byWholeChange(touching, known.length), byFile(known)]
  const [neighbours, namesakes] = [byFolder(folders, paths.length), byStem(paths, living)]
  const likenessOf = likenessTo(paths)
  const own = new Set(evidence.given.map(({ file }) => file))

  const ranked = living.flatMap(({ file, path }) => {
    const [pair, stem, folder] = [pairs.get(file), namesakes.get(file), neighbours.get(file)]
    const { given } = pair ?? stem ?? folder ?? {}
    if (given === undefined || own.has(file)) return []
    const whole = wholes.get(file) ?? 0
    const signs =
      weights.whole * whole +
      weights.file * (pair?.share ?? 0) +
      weights.stem * (stem?.share ?? 0) +
      weights.folder * (folder?.share ?? 0)
    const surest = Math.max(0, ...(pair?.all ?? []).map(({ lately }) => lately))
    return {
      path,
      score: signs * (1 + likenessOf(path)),
      warning: (whole + surest) / 2 >= warnsAt,
      given,
      commits: pair?.commits ?? 0,
      shared: pair?.shared ?? 0,
      isNamesake: stem !== undefined,
    }
  })
  return ranked
    .sort((a, b) => b.score - a.score)
    .map((row, index) => ({ ...row, warning: row.warning && index === 0 }))
}

/** The words of a path, without its suffix. */
const wordsOf = (path: string) =>
  new Set(
    path
      .replace(/\.\w+$/, '')
      .replace(/(?<=[a-z])(?=[A-Z])/g, ' ')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu),
  )

/** How like the nearest of these paths another is, from 0 to 1: the share of their words that both have. */
function likenessTo(paths: string[]): (path: string) => number {
  const all = paths.map(wordsOf)
  return (path) => {
    const words = [...wordsOf(path)]
    return all.reduce((most, others) => {
      const both = words.filter((word) => others.has(word)).length
      return both === 0 ? most : Math.max(most, both / (words.length + others.size - both))
    }, 0)
  }
}
