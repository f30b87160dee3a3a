// Reads a fix's patch, and picks the old lines that may hold the fault.
import { classifier } from '../../model/components/kinds.ts'
import type { Fix } from './fixes.ts'
import type { Repository } from './repository.ts'

export interface SuspectFile {
  /** Its path before the fix. */
  path: string
  /** How much each line counts, by its number before the fix. */
  weights: Map<number, number>
}

/** A larger change is a sweep with no single cause, and blame would take long on it. */
const limits = { patchBytes: 1e6, files: 20, lines: 1000 }

/** How much a line counts that is next to an edit which deletes no code. One deleted line counts 1. */
const neighbourWeight = 0.3

/** Blank lines, brackets and comments. */
const isTrivial = (line: string) => !/\w\w/.test(line) || /^\s*(\/\*|\*\s|\/\/|# )/.test(line)

export async function readSuspects(repo: Repository, { id, parent }: Fix): Promise<SuspectFile[]> {
  const command = [
    ...['-c', 'core.quotePath=false', '-c', 'diff.suppressBlankEmpty=false', 'diff-tree', '-p', '-U1'],
    ...['-M', '-l1000', '--diff-filter=MRD', '--diff-algorithm=myers', '--indent-heuristic'],
    ...['--no-textconv', '--ignore-submodules=all', parent, id],
  ]
  const chunks: Buffer[] = []
  let bytes = 0
  for await (const chunk of repo.output(command)) {
    if ((bytes += chunk.length) > limits.patchBytes) return []
    chunks.push(chunk)
  }
  const files = Buffer.concat(chunks).toString().split('\ndiff --git ').flatMap(suspectsInPatch)

  // A fix changes tests and docs to match the code, so they count only where it changes nothing else.
  const kindOf = classifier()
  const code = files.filter(({ path }) => !['tests', 'docs'].includes(kindOf(path)))
  const chosen = code.length > 0 ? code : files
  const lines = chosen.reduce((sum, { weights }) => sum + weights.size, 0)
  return chosen.length > limits.files || lines > limits.lines ? [] : chosen
}

/** Takes the patch of one file. */
function suspectsInPatch(patch: string): SuspectFile[] {
  const [header, ...hunks] = patch.split('\n@@ -')
  const path = oldPathIn(header!)
  const weights = new Map<number, number>()
  for (const hunk of hunks) {
    const lines = hunk.split('\n').filter((line, index) => index > 0 && /^[-+ ]/.test(line))
    let number = parseInt(hunk)
    const rows = lines.map((line) => ({
      sign: line[0],
      isTrivial: isTrivial(line.slice(1)),
      number: line[0] === '+' ? 0 : number++,
    }))
    const signs = rows.map(({ sign }) => sign).join('')
    for (const { 0: edit, index } of signs.matchAll(/[-+]+/g)) {
      const add = ({ number }: { number: number }, weight: number) =>
        weights.set(number, (weights.get(number) ?? 0) + weight)
      const deleted = rows.slice(index, index + edit.length).filter(({ sign }) => sign === '-')
      const code = deleted.filter((row) => !row.isTrivial)
      const blamed = code.length > 0 ? code : deleted
      // A long deletion counts for more than a short one, but not in proportion.
      for (const row of blamed) add(row, 1 / Math.sqrt(blamed.length))
      const neighbours = code.length > 0 ? [] : [rows[index - 1], rows[index + edit.length]]
      for (const row of neighbours) if (row && !row.isTrivial) add(row, neighbourWeight)
    }
  }
  return path && weights.size > 0 ? [{ path, weights }] : []
}

/** Undefined for a path that is not UTF-8, which cannot be an argument of a process that Node starts. */
function oldPathIn(header: string): string | undefined {
  const [, quote, text] = /\n--- ("?)a\/([^\n\t]*)\1/.exec(header) ?? []
  if (!text || text.includes('\ufffd')) return undefined
  const controls: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' }
  const unescape = (_: string, code: string) =>
    code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : (controls[code] ?? code)
  return quote ? text.replace(/\\([0-7]{3}|.)/g, unescape) : text
}
