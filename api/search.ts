import * as z from 'zod'
import { begin } from '../queries/answer.ts'
import { repoOptions, ruleOptions, searchKinds } from '../queries/options.ts'
import { search } from '../queries/search.ts'
import { optionsSchema } from '../queries/values.ts'
import { abortOnDisconnect, type App } from '../runtime/http/http-server.ts'
import { rowsOf } from '../runtime/http/route-schemas.ts'
import type { QuestionParts } from './questions.ts'

const options = {
  text: { type: 'text', description: 'a part of a name or the start of an id, as someone would paste it' },
  kind: { type: 'choice', choices: searchKinds, repeats: true, description: 'only things of this kind' },
  ...repoOptions,
  limit: {
    type: 'number',
    default: 20,
    minimum: 1,
    maximum: 1000,
    description: 'the most rows of each kind',
  },
  ...ruleOptions,
} as const

export function searchRoutes(app: App, parts: QuestionParts): void {
  app.post(
    '/v1/search',
    {
      config: { access: ['read'], audit: false },
      schema: {
        summary: 'Find repositories, components, files, people, pushers, releases, teams, commits and pushes',
        body: optionsSchema(options, 'json'),
        response: {
          200: rowsOf({
            kind: z.enum(searchKinds),
            repo: z.string().nullable(),
            name: z.string().describe('What a question takes it by.'),
            label: z.string(),
            note: z
              .string()
              .describe('What tells it from the others, or the former name by which it was found.'),
          }),
        },
      },
    },
    async ({ body, caller }, reply) => {
      const { context } = await begin(body, { ...parts, caller, signal: abortOnDisconnect(reply) })
      return { rows: await search(context, body.text ?? '', body.kind.length > 0 ? body.kind : searchKinds) }
    },
  )
}
