// /healthz says that the process runs, and /readyz that what its roles depend on is usable.
import type { FastifyInstance } from 'fastify'
import { shared, withinDeadline } from '../runtime/deadline.ts'
import { errorMessage } from '../runtime/errors.ts'
import type { Logger } from '../runtime/logger.ts'

/** Each throws while its dependency is unusable. */
export type Checks = Record<string, () => Promise<unknown>>

/** Tells which dependencies are up. */
export type Probe = () => Promise<{ name: string; up: boolean }[]>

const checkMilliseconds = 4000

/** It logs a cause only when that changes, since probes come every few seconds. */
export function createProbe(checks: Checks, logger: Logger): Probe {
  const probes = Object.entries(checks).map(([name, check]) => {
    const run = shared(check)
    let lastCause: string | undefined
    return async () => {
      const cause = await withinDeadline(run(), checkMilliseconds).then(() => undefined, errorMessage)
      if (cause !== lastCause) {
        if (cause === undefined) logger.info(`the ${name} is ready again`)
        else logger.warn(`the ${name} is not ready: ${cause}`)
      }
      lastCause = cause
      return { name, up: cause === undefined }
    }
  })
  return () => Promise.all(probes.map((probe) => probe()))
}

export function healthRoutes(app: FastifyInstance, probe: Probe): void {
  app.get('/healthz', { config: { access: 'public' } }, async () => ({ status: 'ok' }))
  app.get('/readyz', { config: { access: 'public' } }, async (_, reply) => {
    const down = (await probe()).filter(({ up }) => !up).map(({ name }) => name)
    if (down.length === 0) return { status: 'ok' }
    return reply.status(503).send({ error: `not ready: ${down.sort().join(', ')}` })
  })
}
