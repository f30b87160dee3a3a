// What the commands that talk to the `api` role share.
import { readFileSync } from 'node:fs'
import type { Command } from 'commander'
import { call, connect } from '../runtime/client.ts'
import { errorMessage, UsageError } from '../runtime/errors.ts'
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

/** Reads a file that a user wrote, or stdin for "-". */
export function readText(file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file === '-' ? 0 : file))
  } catch (error) {
    const cause = error instanceof TypeError ? 'it is not UTF-8 text: save it as that' : errorMessage(error)
    throw new UsageError(`cannot read ${file}: ${cause}`)
  }
}
