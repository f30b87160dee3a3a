import pino from 'pino'

export type Logger = pino.Logger

/**
 * Logs JSON lines to stderr, since stdout is for results. `onProblem` is called with the logger's bound fields for
 * each warning and error, even one that `level` keeps out of the log.
 */
export function createLogger(level: string, onProblem?: (bindings: pino.Bindings) => void): Logger {
  const destination = pino.destination({ dest: 2, sync: true, maxLength: 1 << 20 })
  destination.on('error', () => {}) // A full disk under the log file must not end the program.
  const [least, warn] = [pino.levels.values[level] ?? Infinity, pino.levels.values.warn!]
  return pino(
    {
      level: least > warn ? 'warn' : level,
      base: { pid: process.pid },
      timestamp: pino.stdTimeFunctions.isoTime,
      hooks: {
        logMethod(args, write, severity) {
          if (severity >= warn) onProblem?.(this.bindings())
          if (severity >= least) write.apply(this, args)
        },
      },
    },
    destination,
  )
}
