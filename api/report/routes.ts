// The findings of a period with its main figures and charts, as a file.
import type { FastifyReply } from 'fastify'
import * as z from 'zod'
import type { QueryParts } from '../../queries/answer.ts'
import { type Context, findingOptions } from '../../queries/findings/finding.ts'
import { optionsSchema } from '../../queries/values.ts'
import { abortOnDisconnect, type App } from '../../runtime/http/http-server.ts'
import { checkInput, refusal, streamOf } from '../../runtime/http/route-schemas.ts'
import { reportOn } from './contents.ts'
import { htmlOf } from './html.ts'
import { markdownOf } from './markdown.ts'

const options = {
  ...findingOptions,
  format: { type: 'choice', choices: ['html', 'markdown'], default: 'html', description: 'the kind of file' },
} as const

export function reportRoutes(app: App, parts: Pick<QueryParts, 'warehouse' | 'settings'>): void {
  async function send(given: unknown, reply: FastifyReply) {
    const { format, ...values } = given as Context['options'] & { format: 'html' | 'markdown' }
    const { caller, notices } = reply.request
    const report = await reportOn(values, { ...parts, caller, signal: abortOnDisconnect(reply) }, notices)
    const file = format === 'html' ? htmlOf(report) : markdownOf(report)
    const name = `revtap-report-${report.period.replace(/\W+/g, '-')}.${format === 'html' ? 'html' : 'md'}`
    return reply
      .type(`text/${format}; charset=utf-8`)
      .headers({
        'content-disposition': `attachment; filename="${name}"`,
        'x-content-type-options': 'nosniff',
      })
      .send(file)
  }

  const file = { schema: streamOf(z.string()) }
  const schema = {
    summary: "Write a period's findings, main figures and charts as one file",
    response: {
      200: { description: 'The report.', content: { 'text/html': file, 'text/markdown': file } },
      404: refusal('No repository, ref or rule set has that name.'),
    },
  }
  const route = {
    config: { access: ['read' as const], audit: false as const },
    validatorCompiler: checkInput('--'),
  }
  const [querystring, body] = [optionsSchema(options, 'url'), optionsSchema(options, 'json')]
  app.get('/v1/report', { ...route, schema: { ...schema, querystring } }, ({ query }, reply) =>
    send(query, reply),
  )
  app.post('/v1/report', { ...route, schema: { ...schema, body } }, ({ body }, reply) => send(body, reply))
}
