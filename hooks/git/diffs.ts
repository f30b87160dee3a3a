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
  '-M100%', // finds exact renames, which takes no blob
]

/** One diff for each line, in order. A line is "COMMIT" for its own changes, or "COMMIT OTHER" for those since OTHER. */
export async function* readDiffs(repo: Repository, lines: string[]): AsyncGenerator<Diff> {
  if (lines.length === 0) return
  let count = 0
  const skipped = () => new GitError(`git cannot read commit ${lines[count]}`)
  for await (const diff of parseDiffs(repo.output(diffTree, lines), repo.zero)) {
    // diff-tree passes over a missing commit in silence.
    if (!lines[count]?.startsWith(diff.commit)) throw skipped()
    count++
    yield diff
  }
  if (count < lines.length) throw skipped()
}

/**
 * Parses what `diff-tree -z --raw` prints. Every field ends in NUL: a commit's id, and then for each change
 * ":MODE MODE ID ID STATUS" and its path, or two paths for a rename.
 */
export async function* parseDiffs(output: AsyncIterable<Buffer>, zero: string): AsyncGenerator<Diff> {
  let diff: Diff | undefined
  let rest = ''
  const statusAt = 17 + 2 * zero.length
  for await (const chunk of output) {
    const fields = (rest + chunk.toString('latin1')).split('\0')
    const complete = fields.length - 1
    let index = 0
    while (index < complete) {
      const field = fields[index]!
      if (field.length === zero.length) {
        if (diff) yield diff
        diff = { commit: field, changes: [] }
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
        old_mode: Number(field.slice(1, 7)),
        new_mode: Number(field.slice(8, 14)),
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
  }
  if (rest) throw new GitError('git diff-tree stopped within a record')
  if (diff) yield diff
}

/** A rename is the two rows that it would be without rename detection. */
function renameRows(rename: Change, to: string, zero: string): Change[] {
  return [
    { ...rename, status: 'D', new_mode: 0, new_blob: zero },
    { ...rename, status: 'A', old_mode: 0, old_blob: zero, path: to, renamed_from: rename.path },
  ]
}
