import { errorMessage } from '../runtime/errors.ts'
import { notice, printable } from './output.ts'

/** Reports what went wrong with one repository, and lets the command go on with the others and then exit 1. */
export function reportFailure(path: string, cause: unknown): void {
  notice(`revtap: ${printable(path)}: ${errorMessage(cause)}`)
  process.exitCode = 1
}
