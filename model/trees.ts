// A commit's tree is the replay of the changes along its first-parent line. One tree is kept, and is moved from commit
// to commit by undoing and redoing changes. That finds what each change replaced, and what a merge's other parents had.
//
// Example: the tree is at main's tip, and a push brings T on top of main's last commit but one. The tree undoes the
// tip's changes and takes T's. Whatever it held at their paths is what they replaced.
import { grown, integers } from './columns.ts'
import { missing } from './graph.ts'
import { none } from './history.ts'
import type { Timeline } from './timeline.ts'

/** Added to a change, or to `none`, so that 0 is left for a change that is in no merge. */
const shift = 2

export class Trees {
  /** For each change, the one before it to the same path on its first-parent line. That may be a deletion. */
  previous: Int32Array = new Int32Array(0)
  // Nearly every merge has one other parent, which then needs no list.
  private onlyOther: Int32Array = new Int32Array(0)
  private readonly allOthers = new Map<number, number[]>()
  private pathOf: Int32Array = new Int32Array(0)
  private blobOf: Int32Array = new Int32Array(0)
  /** The latest change to each path, at the commit `at`. */
  private tree: Int32Array = new Int32Array(0)
  private at = missing

  constructor(private readonly timeline: Timeline) {}

  /** For a change of a merge, the latest change to its path in each other parent that is stored. */
  readonly theirs = (change: number): number[] | undefined => {
    const other = this.onlyOther[change]!
    if (other !== 0) return [other - shift]
    return this.allOthers.size > 0 ? this.allOthers.get(change) : undefined
  }

  /** Replays the commits from the number `first` on. */
  extend(first: number, pathOf: Int32Array): void {
    const { timeline } = this
    const { graph } = timeline
    this.pathOf = pathOf
    this.blobOf = timeline.history.changes.blobOf
    this.previous = grown(this.previous, pathOf.length)
    this.onlyOther = grown(this.onlyOther, pathOf.length)
    this.tree = grown(this.tree, timeline.history.paths.length, none)

    // Going depth first, the tree takes and undoes each commit once. A line can be too long for recursion.
    const [children, mergedBy] = [new Lists(first, graph.length), new Lists(first, graph.length)]
    const stack: number[] = []
    const mergesOfOld: [parent: number, merge: number][] = []
    for (let commit = first; commit < graph.length; commit++) {
      const parent = timeline.lineParentOf(commit)
      if (parent >= first) children.prepend(parent, commit)
      else stack.push(commit)
      if (graph.countParents(commit) < 2) continue
      const parents = graph.at(commit)
      for (let nth = 1; nth < parents.length; nth++) {
        if (parents[nth]! >= first) mergedBy.prepend(parents[nth]!, commit)
        else if (parents[nth] !== missing) mergesOfOld.push([parents[nth]!, commit])
      }
    }
    const [push, meet] = [(commit: number) => stack.push(commit), (merge: number) => this.meet(merge)]
    for (let commit; (commit = stack.pop()) !== undefined;) {
      this.treeAt(commit)
      mergedBy.forEach(commit, meet)
      children.forEach(commit, push)
    }
    for (const [parent, merge] of mergesOfOld) {
      this.treeAt(parent)
      meet(merge)
    }
  }

  /** The latest change to each path at this commit. It stands until the next call. */
  treeAt(commit: number): Int32Array {
    const { timeline, tree, pathOf, blobOf, previous } = this
    const { starts, ends, depths } = timeline
    const ahead: number[] = []
    for (let target = commit; this.at !== target;) {
      if (target === missing || (this.at !== missing && depths[this.at]! >= depths[target]!)) {
        for (let change = ends[this.at]! - 1; change >= starts[this.at]!; change--)
          tree[pathOf[change]!] = previous[change]!
        this.at = timeline.lineParentOf(this.at)
      } else {
        ahead.push(target)
        target = timeline.lineParentOf(target)
      }
    }
    for (let next; (next = ahead.pop()) !== undefined; this.at = next) {
      for (let change = starts[next]!; change < ends[next]!; change++) {
        const before = (previous[change] = tree[pathOf[change]!]!)
        // Under an import's prefix, both ends of a rename can have one path. The file is then still there.
        if (blobOf[change] !== 0 || before < starts[next]! || before > change) tree[pathOf[change]!] = change
      }
    }
    return tree
  }

  /** Notes what the tree, which is at one of this merge's other parents, has at the merge's paths. */
  private meet(merge: number): void {
    const { tree, pathOf, onlyOther, allOthers, timeline } = this
    const others = timeline.graph.at(merge).filter((parent, nth) => nth > 0 && parent !== missing)
    for (let change = timeline.starts[merge]!; change < timeline.ends[merge]!; change++) {
      const latest = tree[pathOf[change]!]!
      if (others.length === 1) onlyOther[change] = latest + shift
      else {
        const known = allOthers.get(change)
        allOthers.set(
          change,
          others.map((parent, nth) => (parent === this.at ? latest : (known?.[nth] ?? none))),
        )
      }
    }
  }
}

/** A list of numbers for each commit from `first` on. They are linked lists, since an array for each would be slow to collect. */
class Lists {
  private readonly firsts: Int32Array
  private readonly items
  private readonly nexts

  constructor(
    private readonly first: number,
    end: number,
  ) {
    this.firsts = new Int32Array(end - first).fill(-1)
    this.items = integers(end - first)
    this.nexts = integers(end - first)
  }

  prepend(commit: number, item: number): void {
    this.nexts.push(this.firsts[commit - this.first]!)
    this.firsts[commit - this.first] = this.items.length
    this.items.push(item)
  }

  forEach(commit: number, visit: (item: number) => void): void {
    for (let at = this.firsts[commit - this.first]!; at >= 0; at = this.nexts.at(at)) visit(this.items.at(at))
  }
}
