import type { Change } from '../../schemas/records.ts'
import { nameText } from './names.ts'
import type { Repository } from './repository.ts'
import { GitError } from './run.ts'

export interface Diff {
  commit: string
  changes: Change[]
}

const diffTree = [
  ...['diff-tree', '--stdin', '-r', '-z', '--raw', '--root', '--always', '--no-abbrev'],
  ...['--diff-merges=first-parent', '--ignore-submodules=none'],
]

/**
 * Git looks for edited renames only while deletions times additions is at most the square of this. It is git's
 * own limit for merges: at the usual 1,000, a large move would cut the history of every file in it.
 */
const renameLimit = 7000
const findRenames = ['-M', `-l${renameLimit}`]

const flagsByDepth = {
  /** Reads no blob. */
  exactRenames: ['-M100%'],
  /** Reads blobs only for a commit that still has both a deletion and an addition after its exact renames. */
  editedRenames: findRenames,
  /** Reads every changed blob. */
  lineCounts: [...findRenames, '--numstat', '--diff-algorithm=myers', '--no-textconv'],
}

/** How much a diff finds out. Git aborts at the first blob that it needs and lacks. */
export type DiffDepth = keyof typeof flagsByDepth

/**
 * One diff for each line, in order. A line is "COMMIT" for its own changes, or "COMMIT OTHER" for those since OTHER.
 */
export async function* readDiffs(
  repo: Repository,
  lines: string[],
  depth: DiffDepth = 'exactRenames',
): AsyncGenerator<Diff[]> {
  if (lines.length === 0) return
  let count = 0
  const skipped = () => new GitError(`git cannot read commit ${lines[count]}`)
  for await (const diffs of parseDiffs(
    repo.output([...diffTree, ...flagsByDepth[depth]], lines),
    repo.zero,
  )) {
    // diff-tree skips a missing commit without an error.
    for (const { commit } of diffs) {
      if (!lines[count]?.startsWith(commit)) throw skipped()
      count++
    }
    yield diffs
  }
  if (count < lines.length) throw skipped()
}

/**
 * Parses what `diff-tree -z --raw` prints. Every field ends in NUL: a commit's id, and then for each change
 * ":MODE MODE ID ID STATUS" and its path, or two paths for a rename. With --numstat, each change then
 * comes again as "ADDED<tab>DELETED<tab>PATH", where a rename has no PATH, and two paths follow.
 */
export async function* parseDiffs(output: AsyncIterable<Buffer>, zero: string): AsyncGenerator<Diff[]> {
  let diff: Diff | undefined
  let byPath: Map<string, Change> | undefined
  let rest = ''
  const statusAt = 17 + 2 * zero.length
  for await (const chunk of output) {
    const fields = (rest + chunk.toString('latin1')).split('\0')
    const complete = fields.length - 1
    const whole: Diff[] = []
    let index = 0
    while (index < complete) {
      const field = fields[index]!
      const counts =
        field[0] === ':' || !field.includes('\t') ? null : /^(\d+|-)\t(\d+|-)\t(.*)$/s.exec(field)
      if (counts && diff) {
        const paths = counts[3] ? 0 : 2
        if (index + paths >= complete) break
        byPath ??= new Map(diff.changes.map((change) => [change.path, change]))
        addCounts(byPath, nameText(counts[3] || fields[index + 2]!), counts[1]!, counts[2]!)
        index += 1 + paths
        continue
      }
      if (field.length === zero.length) {
        if (diff) whole.push(diff)
        diff = { commit: field, changes: [] }
        byPath = undefined
        index++
        continue
      }
      const status = field[statusAt]
      if (!diff || field[0] !== ':' || !status || !'AMDTR'.includes(status)) {
        throw new GitError(`git diff-tree printed an unknown record: ${field.slice(0, 200)}`)
      }
      const paths = status === 'R' ? 2 : 1
      if (index + paths >= complete) break
      const change: Change = {
        path: nameText(fields[index + 1]!),
        status: status as Change['status'],
        old_mode: modeAt(field, 1),
        new_mode: modeAt(field, 8),
        old_blob: field.slice(15, 15 + zero.length),
        new_blob: field.slice(16 + zero.length, statusAt - 1),
        renamed_from: null,
        lines_added: null,
        lines_deleted: null,
      }
      if (status === 'R') diff.changes.push(...renameRows(change, nameText(fields[index + 2]!), zero))
      else diff.changes.push(change)
      index += 1 + paths
    }
    rest = fields.slice(index).join('\0')
    yield whole
  }
  if (rest) throw new GitError('git diff-tree stopped within a record')
  if (diff) yield [diff]
}

const modeAt = (field: string, at: number) =>
  field.startsWith('100644', at) ? 100644 : Number(field.slice(at, at + 6))

/** A rename is stored as a deletion and an addition, so the rows are the same with or without rename detection. */
function renameRows(rename: Change, to: string, zero: string): Change[] {
  return [
    { ...rename, status: 'D', new_mode: 0, new_blob: zero },
    { ...rename, status: 'A', old_mode: 0, old_blob: zero, path: to, renamed_from: rename.path },
  ]
}

/** Whether a file was both renamed and edited. Finding that out takes its blobs. */
export function hasEditedRename(changes: Change[]): boolean {
  const renames = changes.filter((change) => change.renamed_from)
  if (renames.length === 0) return false
  const oldBlobs = new Map(changes.map(({ path, old_blob }) => [path, old_blob]))
  return renames.some(({ renamed_from, new_blob }) => oldBlobs.get(renamed_from!) !== new_blob)
}

/** A binary file has no lines. A rename's lines are on its A row, so that sums equal git's. */
function addCounts(byPath: Map<string, Change>, path: string, added: string, deleted: string): void {
  const change = byPath.get(path)
  if (!change) throw new GitError(`git diff-tree counted the lines of an unchanged file: ${path}`)
  if (added === '-') return
  Object.assign(change, { lines_added: Number(added), lines_deleted: Number(deleted) })
  if (change.renamed_from)
    Object.assign(byPath.get(change.renamed_from)!, { lines_added: 0, lines_deleted: 0 })
}
