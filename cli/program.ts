import { Command, CommanderError } from 'commander'
import { version } from '../package.json'
import { errorCode, errorMessage, HttpError } from '../runtime/errors.ts'
import { notice } from './output.ts'

/** Runs a program made of the given commands. Exit 0 is success, 1 failure, 2 wrong usage. */
export async function run(name: string, commands: ((program: Command) => void)[]): Promise<void> {
  // Other users can read a process's arguments, and a URL may hold a password. Setting the title overwrites them.
  if (process.argv.some((argument) => /:\/\/.*@/.test(argument))) process.title = name

  const program = new Command(name)
    .description('Records every push to a git server, keeps it for good, and answers questions about it.')
    .version(version)
    .option('--data-dir <folder>', 'the data folder (default: $REVTAP_DATA_DIR, or ~/.local/share/revtap)')
    .configureHelp({ showGlobalOptions: true })
    .exitOverride()
  for (const register of commands) register(program)

  // A reader such as `head` may leave early.
  process.stdout.on('error', (error: Error) => {
    if (errorCode(error) !== 'EPIPE') notice(`revtap: cannot write the result: ${error.message}`)
    process.exit(errorCode(error) === 'EPIPE' ? 0 : 1)
  })
  try {
    await program.parseAsync()
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : 2
      return
    }
    notice(errorMessage(error).replace(/^/gm, 'revtap: '))
    process.exitCode = error instanceof HttpError && error.status === 400 ? 2 : 1
  }
}
