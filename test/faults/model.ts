// What was pushed to one repository, worked out from what the test itself wrote. It takes only the ids of commits
// and tags from git, and nothing from revtap.
import { createHash } from 'node:crypto'

export const zero = '0'.repeat(40)

export const blobId = (content) =>
  createHash('sha1')
    .update(`blob ${Buffer.byteLength(content)}\0${content}`)
    .digest('hex')

/** The changes between two trees, each a map from path to content. */
export function diff(before, after) {
  const idOf = (content) => (content === undefined ? zero : blobId(content))
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((path) => before.get(path) !== after.get(path))
    .map((path) => ({
      path,
      status: !before.has(path) ? 'A' : after.has(path) ? 'M' : 'D',
      old_blob: idOf(before.get(path)),
      new_blob: idOf(after.get(path)),
    }))
}

export class Model {
  /** Every commit that was made, pushed or not, by id. */
  commits = new Map()
  /** The commit of each annotated tag. */
  tags = new Map()
  refs = new Map()
  /** Each has its own `pusher`, and `moves`. */
  pushes = []
  /** Moves that no hook saw. A sync must infer them. */
  hookless = []
  /** For each commit that reached the server, the pushers who may be said to have brought it. Null is no push. */
  arrivals = new Map()
  /** The commits that first came on a wrong clock. A later push that lists one again may seem the earlier. */
  misdated = new Set()

  constructor(readonly name) {}

  peel = (rev) => this.tags.get(rev) ?? rev

  tree = (rev) => this.commits.get(this.peel(rev))?.tree ?? new Map()

  reachable(revs) {
    const found = new Set(revs.filter((rev) => rev !== zero).map(this.peel))
    for (const id of found) for (const parent of this.commits.get(id).parents) found.add(parent)
    return found
  }

  /** Moves refs to `targets`, a list of `[ref, rev]`, and returns the moves that this makes. */
  move(targets) {
    const moves = targets
      .map(([ref, rev]) => ({ ref, old: this.refs.get(ref) ?? zero, new: rev }))
      .filter((move) => move.old !== move.new)
    for (const move of moves) {
      if (move.new === zero) this.refs.delete(move.ref)
      else this.refs.set(move.ref, move.new)
    }
    return moves
  }

  /** A null `pusher` is a change without the hook. A `misdated` push ran on a wrong clock. */
  record(pusher, targets, { misdated } = {}) {
    const moves = this.move(targets)
    if (pusher) this.pushes.push({ pusher, moves })
    else this.hookless.push(...moves)
    for (const id of this.reachable([...new Set(moves.map((move) => move.new))])) {
      if (misdated && !this.arrivals.has(id)) this.misdated.add(id)
      if (!this.arrivals.has(id)) this.arrivals.set(id, [pusher])
      else if (misdated || this.misdated.has(id)) this.arrivals.get(id).push(pusher)
    }
  }

  /** All that was recorded is gone, and only what git still reaches can come back. */
  forget() {
    this.pushes = []
    this.hookless = []
    this.arrivals = new Map([...this.reachable([...this.refs.values()])].map((id) => [id, [null]]))
  }

  changesOf(id) {
    const { parents, tree } = this.commits.get(id)
    return diff(this.tree(parents[0]), tree)
  }

  actionOf(move) {
    if (move.old === zero) return 'create'
    if (move.new === zero) return 'delete'
    return move.ref.startsWith('refs/heads/') && this.reachable([move.new]).has(move.old) ? 'update' : 'force'
  }

  /** What `git_logs` says that a move changed. */
  changesBy(move) {
    if (move.new === zero) return []
    if (move.old === zero) return this.changesOf(this.peel(move.new))
    return diff(this.tree(move.old), this.tree(move.new))
  }
}
