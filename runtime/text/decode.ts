import { UsageError } from '../errors.ts'

/** The text of a file that a user wrote, without its byte order mark. The page reads an upload with this too. */
export function decodeFile(bytes: Uint8Array, file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes)
  } catch {
    throw new UsageError(`cannot read ${file}: it is not UTF-8 text: save it as that`)
  }
}
