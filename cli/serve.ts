import { type Command, InvalidArgumentError } from 'commander'
import { UsageError } from '../runtime/errors.ts'
import { type Settings, SettingsError } from '../runtime/settings.ts'
import { shutdownSignal } from '../runtime/shutdown.ts'
import { type ServerRole, serverRoles } from '../runtime/roles.ts'
import { settingsOf, wholeNumber } from './options.ts'

const defaultPort = 7387

function parseRoles(list: string): ServerRole[] {
  const roles = list
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean) as ServerRole[]
  if (roles.length > 0 && roles.every((role) => serverRoles.includes(role))) return roles
  throw new InvalidArgumentError(`It must list some of ${serverRoles.join(', ')}.`)
}

/** Throws one error that lists every mistake: in the variables, in the files that they name, and in the port. */
async function checkedSettings(command: Command, host: string, port: number): Promise<Settings> {
  let settings: Settings
  const mistakes: string[] = []
  try {
    settings = settingsOf(command)
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error
    settings = error.rest
    mistakes.push(...error.mistakes)
  }
  const { findMistakes } = await import('../server/preflight.ts')
  mistakes.push(...(await findMistakes(settings, host, port)))
  if (mistakes.length > 0) throw new UsageError(mistakes.join('\n'))
  return settings
}

export function serveCommand(program: Command): void {
  const command = program
    .command('serve')
    .description('run the collector, both consumers and the API, or only some of them')
    .option(
      '--port <n>',
      `the port, 0 for any free one (default: ${defaultPort} with the collector, ${defaultPort + 1} with the API, else 0)`,
      wholeNumber(0, 65535),
    )
    .option('--host <host>', 'the address to listen on', '127.0.0.1')
    .option('--roles <list>', `the roles to run (default: ${serverRoles.join(',')})`, parseRoles)
    .action(async (options: { port?: number; host: string; roles?: ServerRole[] }) => {
      const roles = new Set(options.roles ?? serverRoles)
      const port =
        options.port ?? (roles.has('collector') ? defaultPort : roles.has('api') ? defaultPort + 1 : 0)
      const signal = shutdownSignal()
      const settings = await checkedSettings(command, options.host, port)
      const { runServer } = await import('../server/server.ts')
      await runServer({ settings, roles, host: options.host, port, signal })
    })
}
