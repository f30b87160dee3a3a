import type { Command } from 'commander'
import { call, connect } from '../runtime/client.ts'
import { UsageError } from '../runtime/errors.ts'
import type { DeadLetter, Outcome } from '../storage/warehouse/dead-letters.ts'
import { type Format, formatOption, settingsOf } from './options.ts'
import { printRows } from './output.ts'

const actions = {
  replay: 'try to store them again; fail if any is still refused',
  dismiss: 'give up on them, so that `status --wait` passes again',
}

export function deadLettersCommand(program: Command): void {
  const letters = program.command('dead-letters').description('see to events that could not be stored')
  const api = () => connect(settingsOf(letters), 'api')

  letters
    .command('list')
    .description('list the unresolved dead letters, oldest first')
    .option('--bytes', 'also show their bytes, in base64')
    .addOption(formatOption())
    .action(async ({ bytes, format }: { bytes?: true; format: Format }) => {
      const { rows } = await call<{ rows: DeadLetter[] }>(await api(), 'GET', '/v1/dead-letters', {
        query: { bytes },
      })
      printRows(rows, format, [
        'id',
        'type',
        'received',
        'origin',
        'events',
        'reason',
        ...(bytes ? ['bytes'] : []),
      ])
    })

  for (const [action, description] of Object.entries(actions)) {
    letters
      .command(action)
      .description(description)
      .argument('[ids...]', 'ids from `dead-letters list`')
      .option('--all', 'every unresolved one')
      .addOption(formatOption())
      .action(async (ids: string[], { all = false, format }: { all?: boolean; format: Format }) => {
        if (all === ids.length > 0) throw new UsageError('give either ids or --all')
        const request = { body: { ids: all ? 'all' : ids }, timeout: 3_600_000 }
        const { rows } = await call<{ rows: Outcome[] }>(
          await api(),
          'POST',
          `/v1/dead-letters/${action}`,
          request,
        )
        printRows(rows, format, ['id', 'state', 'reason'])
        const open = rows.filter(({ state }) => state === 'open').length
        if (open > 0) throw new Error(`${open} of ${rows.length} still cannot be stored`)
      })
  }
}
