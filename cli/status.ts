import { type Command, Option } from 'commander'
import type { Status } from '../queries/pipeline/status.ts'
import { call, connect, type Connection } from '../runtime/client.ts'
import { HttpError } from '../runtime/errors.ts'
import { localSpool } from './local-spool.ts'
import { type Format, formatOption, settingsOf, wholeNumber } from './options.ts'
import { notice, printRows } from './output.ts'

export const timeoutOption = () =>
  new Option('--timeout <seconds>', 'how long to wait').argParser(wholeNumber(0, 86_400)).default(60)

/** Calls a route that waits for a consumer for up to `seconds`. */
export function waitAt(api: Connection, path: '/v1/status/wait' | '/v1/archive/flush', seconds: number) {
  return call(api, 'POST', path, { body: { timeout: seconds }, timeout: (seconds + 60) * 1000 })
}

export function statusCommand(program: Command): void {
  const command = program
    .command('status')
    .description('show what went into and came out of each stage')
    .option(
      '--wait',
      "first wait until all that was accepted, or is in this machine's spool, can be queried; fail on a dead letter",
    )
    .addOption(timeoutOption())
    .addOption(formatOption())
  command.action(async ({ wait, timeout, format }: { wait?: true; timeout: number; format: Format }) => {
    const settings = settingsOf(command)
    const [api, spool] = await Promise.all([connect(settings, 'api'), localSpool(settings)])
    let timedOut: Error | undefined
    if (wait) {
      await call(api, 'GET', '/healthz') // or a server that is down would be waited for
      await spool?.drained(timeout).catch((error: Error) => (timedOut = error))
      await waitAt(api, '/v1/status/wait', timeout).catch((error: unknown) => {
        if (!(error instanceof HttpError && error.status === 504)) throw error
        timedOut = error // the counts will show where it is stuck
      })
    }
    const status = await call<Status>(api, 'GET', '/v1/status').catch((error: unknown) => {
      if (!(wait && error instanceof HttpError && error.status === 403)) throw error
      notice('this token may wait, but may not see counts or dead letters')
    })
    const rows = [...(spool ? [await spool.row()] : []), ...(status?.rows ?? [])]
    printRows(rows, format)
    status?.notices.forEach(notice)
    if (timedOut) throw timedOut

    if (wait && rows.find(({ stage }) => stage === 'warehouse')?.dead_letters === null) {
      throw new Error('the warehouse does not answer')
    }
    const letters = rows.reduce((total, row) => total + (row.dead_letters ?? 0), 0)
    if (!letters) return
    const message = `unresolved dead letters: ${letters} (see \`revtap dead-letters list\`)`
    if (wait) throw new Error(message)
    notice(message)
  })
}
