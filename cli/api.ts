// What the commands that talk to the `api` role share.
import { readFileSync } from 'node:fs'
import type { Command } from 'commander'
import { call, connect } from '../runtime/http/client.ts'
import { errorMessage, UsageError } from '../runtime/errors.ts'
import { decodeFile } from '../runtime/text/decode.ts'
import { settingsOf } from './options.ts'

export async function callApi<T>(
  command: Command,
  method: string,
  path: string,
  request: Parameters<typeof call>[3] = {},
) {
  // The server holds each query to its own time limit.
  return call<T>(await connect(settingsOf(command), 'api'), method, path, { timeout: 3_600_000, ...request })
}

/** Reads a file, or stdin for "-". */
export function readBytes(file: string): Buffer {
  try {
    return readFileSync(file === '-' ? 0 : file)
  } catch (error) {
    throw new UsageError(`cannot read ${file}: ${errorMessage(error)}`)
  }
}

/** The same, for a file that a user wrote. */
export const readText = (file: string) => decodeFile(readBytes(file), file)
