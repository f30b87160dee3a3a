import { GitError } from './run.ts'
import type { Repository } from './repository.ts'

/** The contents of objects, in the order asked, one at a time. */
export const readObjects = (repo: Repository, ids: string[]) =>
  parseObjects(repo.output(['cat-file', '--batch', '--buffer'], ids))

/** Splits what `cat-file --batch` prints: for each object, "ID TYPE SIZE\n", its bytes, and "\n". */
export async function* parseObjects(output: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let chunks: Buffer[] = []
  let lacking = 0 // joining chunks only once an object is whole keeps a huge one from being copied over and over
  for await (const chunk of output) {
    chunks.push(chunk)
    lacking -= chunk.length
    if (lacking > 0) continue
    const bytes = Buffer.concat(chunks)
    let position = 0
    for (let lineEnd; (lineEnd = bytes.indexOf(10, position)) >= 0;) {
      const [id, , size] = bytes.toString('latin1', position, lineEnd).split(' ')
      if (!size || !/^\d+$/.test(size)) throw new GitError(`object ${id} is missing`)
      const end = lineEnd + 1 + Number(size)
      lacking = end + 1 - bytes.length
      if (lacking > 0) break
      yield bytes.subarray(lineEnd + 1, end)
      position = end + 1
    }
    chunks = [bytes.subarray(position)]
  }
  if (chunks.some((chunk) => chunk.length > 0)) throw new GitError('git cat-file stopped within an object')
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
