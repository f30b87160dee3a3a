import type { FastifyReply } from 'fastify'
import { HttpError } from '../runtime/errors.ts'

/** Runs a request's work with a signal that aborts when the caller leaves, or the answer has been sent. */
export async function abortOnDisconnect<T>(reply: FastifyReply, work: (signal: AbortSignal) => Promise<T>) {
  const leaving = new AbortController()
  reply.raw.once('close', () => leaving.abort())
  try {
    return await work(leaving.signal)
  } catch (error) {
    throw leaving.signal.aborted ? new HttpError(499, 'the caller left') : error
  }
}
