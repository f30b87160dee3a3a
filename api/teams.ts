// Who is in which team. For admins only.
import * as z from 'zod'
import { checkMembers } from '../model/people/teams.ts'
import { parseTeams } from '../model/people/teams-file.ts'
import { readMembers } from '../queries/scope/teams.ts'
import { UsageError } from '../runtime/errors.ts'
import type { App } from '../runtime/http/http-server.ts'
import { listOf, nothing, notices, rowsOf } from '../runtime/http/route-schemas.ts'
import { counted } from '../runtime/text/counted.ts'
import { comparable } from '../runtime/text/unicode.ts'
import type { QuestionParts } from './questions.ts'
import { openSaved } from './saved.ts'

const text = z.string().trim().max(254)
const member = z
  .strictObject({ team: text.min(1), name: text.default(''), email: text.default('') })
  .refine(({ name, email }) => name || email, 'must have a name or an email')

const listed = rowsOf({ team: z.string(), name: z.string(), email: z.string() })

export function teamRoutes(app: App, parts: QuestionParts): void {
  app.get(
    '/v1/teams',
    {
      schema: {
        summary: 'List the members of the saved teams',
        response: { 200: listed },
      },
    },
    async (_, reply) => ({ rows: await readMembers((await openSaved(parts, reply)).context.select) }),
  )

  app.post(
    '/v1/teams/read',
    {
      config: { audit: false },
      bodyLimit: 2 ** 22,
      schema: {
        summary: 'Read a file of teams as `revtap teams save` does, and save nothing',
        body: z.strictObject({
          file: text.describe("The file's name, for messages."),
          content: z
            .base64('must be base64')
            .describe("The file's bytes, since a spreadsheet may save UTF-16."),
        }),
        response: { 200: listed.extend({ notices }) },
      },
    },
    async ({ body }) => {
      const notices: string[] = []
      const rows = parseTeams(Buffer.from(body.content, 'base64'), body.file, (text) => notices.push(text))
      checkMembers(rows)
      return { rows, notices }
    },
  )

  app.put(
    '/v1/teams',
    {
      schema: {
        summary: 'Save the teams, in place of those saved before',
        description: 'An empty list removes them.',
        body: z.strictObject({ members: listOf(member, 10_000) }),
        response: { 200: nothing },
      },
    },
    async ({ body, audit }, reply) => {
      // A team is spelled as in its first row.
      const spellings = new Map(body.members.toReversed().map(({ team }) => [comparable(team), team]))
      const members = body.members.map((row) => ({ ...row, team: spellings.get(comparable(row.team))! }))
      checkMembers(members)
      const value = members.length > 0 ? JSON.stringify(members) : null
      if (value && Buffer.byteLength(value) > 800_000)
        throw new UsageError('the teams must take at most 800 KB')
      if (value)
        audit.note('teams save', `${counted(members.length, 'member')} in`, [...spellings.values()].sort())
      else audit.note('teams remove')
      return (await openSaved(parts, reply)).save([{ kind: 'teams', value }])
    },
  )
}
