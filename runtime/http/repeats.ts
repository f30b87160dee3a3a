// Lets a caller repeat a request whose answer is a secret that is shown once, if that answer was lost on the way.
//
// Invariant: requests of one caller with the same `Idempotency-Key`, path and body make one thing, and get one answer.
//
// Example: a laptop goes offline just after it has asked for a token. The page asks again with the same key, and gets
// the token that was made, and no second one. The answers are only in this process's memory, for an hour.
import { hash } from 'node:crypto'
import type { FastifyInstance } from 'fastify'
import { LRUCache } from 'lru-cache'

declare module 'fastify' {
  interface FastifyContextConfig {
    /** A repeat with the same `Idempotency-Key` gets the first answer. */
    idempotent?: true
  }
}

const description =
  'A repeat within an hour with the same `Idempotency-Key` header and body gets the same answer, and makes nothing new.'

/** Call after `auditRoutes`, so that a repeat, which changes nothing, is not recorded. */
export function answerRepeats(app: FastifyInstance): void {
  const answers = new LRUCache<string, Promise<unknown>>({ max: 1000, ttl: 3_600_000, ttlAutopurge: true })
  app.addHook('onRoute', (route) => {
    if (!route.config?.idempotent) return
    const { handler } = route
    route.schema = { ...route.schema, description }
    route.handler = function (request, reply) {
      const { headers, caller, url, body } = request
      const given = headers['idempotency-key']
      if (!given) return handler.call(this, request, reply)
      const key = hash('sha256', JSON.stringify([caller.id, caller.role, given, url, body]))
      const answer = answers.get(key) ?? Promise.resolve(handler.call(this, request, reply))
      answers.set(key, answer, { noUpdateTTL: true })
      answer.catch(() => answers.delete(key))
      return answer
    }
  })
}
