import { GitError } from './run.ts'
import type { Repository } from './repository.ts'

/** The contents of objects, in the order asked. Of each, only the first `maxBytes` are kept. */
export const readObjects = (repo: Repository, ids: string[], maxBytes?: number) =>
  parseObjects(repo.output(['cat-file', '--batch', '--buffer'], ids), maxBytes)

/** Splits what `cat-file --batch` prints: for each object, "ID TYPE SIZE\n", its bytes, and "\n". */
export async function* parseObjects(
  output: AsyncIterable<Buffer>,
  maxBytes = Infinity,
): AsyncGenerator<Buffer[]> {
  let chunks: Buffer[] = []
  let lacking = 0 // joining chunks only once an object is whole keeps a huge one from being copied over and over
  let toSkip = 0 // what is still to come of an object that was cut
  for await (const chunk of output) {
    const skipped = Math.min(toSkip, chunk.length)
    toSkip -= skipped
    if (skipped === chunk.length) continue
    chunks.push(chunk.subarray(skipped))
    lacking -= chunk.length - skipped
    if (lacking > 0) continue
    const bytes = Buffer.concat(chunks)
    const whole: Buffer[] = []
    let position = 0
    for (let lineEnd; (lineEnd = bytes.indexOf(10, position)) >= 0;) {
      const size = numberBefore(bytes, lineEnd)
      if (size === undefined)
        throw new GitError(`object ${bytes.toString('latin1', position, lineEnd).split(' ')[0]} is missing`)
      const end = lineEnd + 1 + Math.min(size, maxBytes)
      lacking = end + 1 - bytes.length
      if (lacking > 0) break
      whole.push(bytes.subarray(lineEnd + 1, end))
      position = lineEnd + size + 2
    }
    toSkip = Math.max(0, position - bytes.length)
    chunks = [bytes.subarray(position)]
    yield whole
  }
  if (toSkip > 0 || chunks.some((chunk) => chunk.length > 0))
    throw new GitError('git cat-file stopped within an object')
}

/** The number that stands between a space and `end`, if one does. */
function numberBefore(bytes: Buffer, end: number): number | undefined {
  let [number, at] = [0, end - 1]
  for (let scale = 1; bytes[at]! >= 48 && bytes[at]! <= 57; scale *= 10) number += (bytes[at--]! - 48) * scale
  return bytes[at] === 32 && at < end - 1 ? number : undefined
}

export interface Peeled {
  /** Null for an object that git does not have. */
  type: 'commit' | 'tag' | 'tree' | 'blob' | null
  /** The commit that it peels to, if any. */
  commit: string | null
}

export async function peel(repo: Repository, revs: Iterable<string>): Promise<Map<string, Peeled>> {
  const ids = [...new Set(revs)]
  if (ids.length === 0) return new Map()
  const lines = await repo.lines(
    ['cat-file', '--batch-check=%(objectname) %(objecttype)', '--buffer'],
    ids.flatMap((id) => [id, `${id}^{}`]),
  )
  return new Map(
    ids.map((id, index) => {
      const [, type] = lines[index * 2]!.split(' ')
      const [target, targetType] = lines[index * 2 + 1]!.split(' ')
      const peeled = {
        type: type === 'missing' ? null : type,
        commit: targetType === 'commit' ? target : null,
      }
      return [id, peeled as Peeled]
    }),
  )
}
