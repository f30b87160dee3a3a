import pino from 'pino'

export type Logger = pino.Logger

/** JSON lines on stderr, since stdout is for results. */
export function createLogger(level: string): Logger {
  const destination = pino.destination({ dest: 2, sync: true, maxLength: 1 << 20 })
  destination.on('error', () => {}) // a full disk under the log file must not end the program
  return pino({ level, base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime }, destination)
}
