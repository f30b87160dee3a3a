// Tells whether a commit is a squash of a branch, and of which of its commits.
//
// Invariant: the two change the same paths, and the squash has the blob that the branch ended with wherever both began
// from the same blob. Where they did not, the target branch had moved, and git merged the file.
//
// Example: a branch takes a.ts from blob 1 to 2, and b.ts from 5 to 6. Meanwhile main takes b.ts to 7. A commit that
// takes a.ts from 1 to 2 and b.ts from 7 to 8 is its squash. One that takes a.ts from 1 to 3 is not.

/** A path, with its blob before and after, each as a hash. */
export type Change = [path: number, before: number, after: number]

export interface Patch {
  parents: number[]
  /** Against its first parent. */
  changes: Change[]
}

export interface Fit {
  /** How many of the branch's last commits were squashed. Any before them had landed, as in a stack of branches. */
  length: number
  /** On how many paths the squash has the blob that those ended with, and the blob that they began from. */
  ended: number
  began: number
}

/** What some commits did to a path together. */
interface Net {
  before: number
  after: number
  /** A merge changed it, so the target branch may have. */
  isMerged: boolean
}

/** After so many commits to none of the squash's paths, a branch is other people's work. */
const mostStrays = 20

/** `line` follows the branch's first parents from its last commit. */
export function fitOf({ changes }: Patch, line: Iterable<Patch>): Fit | undefined {
  const paths = new Set(changes.map(([path]) => path))
  const net = new Map<number, Net>()
  // The paths that the branch changed and the squash did not.
  const extra = new Set<number>()
  let best: Fit | undefined
  let [length, strays] = [0, 0]
  for (const commit of line) {
    const isMerge = commit.parents.length > 1
    for (const [path, before, after] of commit.changes) {
      const later = net.get(path)
      const both = { before, after: later?.after ?? after, isMerged: isMerge || later?.isMerged === true }
      net.set(path, both)
      if (paths.has(path) || both.isMerged || both.before === both.after) extra.delete(path)
      else extra.add(path)
    }
    length++
    if (isMerge) continue
    if (!commit.changes.some(([path]) => paths.has(path))) {
      if (++strays > mostStrays) break
      // A branch may begin with what it later undid, but not with what has landed by itself.
      if (commit.changes.some(([path]) => net.get(path)!.isMerged)) continue
    }
    const blobs = extra.size === 0 && blobsInCommon(changes, net)
    if (blobs && blobs.began >= (best?.began ?? 0)) best = { length, ...blobs }
  }
  return best
}

function blobsInCommon(changes: Change[], net: Map<number, Net>) {
  let [ended, began] = [0, 0]
  for (const [path, before, after] of changes) {
    const branch = net.get(path)
    if (!branch || (branch.after !== after && [branch.before, branch.after].includes(before)))
      return undefined
    if (branch.after === after) ended++
    if (branch.before === before) began++
  }
  return { ended, began }
}
