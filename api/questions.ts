// The HTTP routes for named questions, free SQL, and saved rules and aliases.
import { Readable } from 'node:stream'
import type { FastifyInstance } from 'fastify'
import type { Settings } from '../runtime/settings.ts'
import type { EventLog } from '../storage/log/event-log.ts'
import type { Warehouse } from '../storage/warehouse/warehouse.ts'
import { answer } from '../queries/answer.ts'
import { runSql } from './sql.ts'
import { abortOnDisconnect } from './disconnect.ts'
import { savedRoutes } from './saved-routes.ts'
import { describeQuestions } from '../queries/catalog.ts'
import { Cache } from '../queries/scope/cache.ts'

export interface QuestionParts {
  warehouse: Warehouse
  log: EventLog
  settings: Settings
}

export function questionRoutes(app: FastifyInstance, parts: QuestionParts): void {
  const cache = new Cache()

  app.get('/v1/queries', { config: { access: ['read'] } }, async () => ({ rows: describeQuestions() }))

  // POST takes the same options as a JSON object, for rules that are too long for a URL.
  app.route<{ Params: { name: string } }>({
    method: ['GET', 'POST'],
    url: '/v1/queries/:name',
    config: { access: ['read'] },
    async handler({ method, params, query, body, caller }, reply) {
      const options = method === 'POST' ? (body ?? {}) : { ...(query as object) }
      const text = await abortOnDisconnect(reply, (signal) =>
        answer(params.name, options, { ...parts, cache, caller, signal }),
      )
      return reply.type('application/json; charset=utf-8').send(Readable.from(text))
    },
  })

  app.post<{ Body?: { sql?: unknown } | null }>('/v1/sql', ({ body }, reply) =>
    abortOnDisconnect(reply, (signal) => runSql(body?.sql, { ...parts, signal })),
  )

  savedRoutes(app, { ...parts, cache })
}
