// Saved sets of component rules. Only admins change them.
import * as z from 'zod'
import { doubtfulComments, parseRules } from '../model/components/rules-file.ts'
import { repoOptions } from '../queries/options.ts'
import { readRuleSets, type RuleSets } from '../queries/scope/saved.ts'
import { optionsSchema } from '../queries/values.ts'
import { HttpError } from '../runtime/errors.ts'
import type { App } from '../runtime/http/http-server.ts'
import { nothing, notices, optionalBody, refusal, rowsOf } from '../runtime/http/route-schemas.ts'
import type { QuestionParts } from './questions.ts'
import type { Change } from './save.ts'
import { byRepo, openSaved } from './saved.ts'

const text = z.string()
const byName = z.strictObject({ name: text })
const noSuchSet = refusal('No rule set has that name.')

const usersOf = (saved: RuleSets, name: string) =>
  saved.default_rules.filter(({ value }) => value === name).map(({ repo_key }) => repo_key)

function mustExist(saved: RuleSets, name: string): void {
  if (!saved.rules.some((set) => set.name === name))
    throw new HttpError(404, `no rule set is named "${name}"`)
}

export function ruleRoutes(app: App, parts: QuestionParts): void {
  app.get(
    '/v1/rules',
    {
      config: { access: ['read'] },
      schema: {
        summary: 'List the saved sets of component rules',
        querystring: byRepo,
        response: { 200: rowsOf({ name: text, default_for: z.array(text), rules: text }) },
      },
    },
    async ({ query }, reply) => {
      const { context } = await openSaved(parts, reply, query.repo)
      const saved = await readRuleSets(context)
      const rows = saved.rules.map(({ name, value }) => {
        const users = new Set(usersOf(saved, name))
        return {
          name,
          default_for: context.repos.filter(({ key }) => users.has(key)).map((repo) => repo.name),
          rules: value,
        }
      })
      return { rows }
    },
  )

  app.put(
    '/v1/rules/:name',
    {
      schema: {
        summary: 'Save a rule set',
        params: z.strictObject({
          name: text.refine(
            (name) => /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u.test(name) && name !== 'default',
            'must have up to 64 letters, digits, "_", "." and "-", and must not be "default"',
          ),
        }),
        body: z.strictObject({
          rules: text
            .refine((rules) => Buffer.byteLength(rules) <= 500_000, 'must be at most 500 KB')
            .describe('one NAME=GLOB a line'),
        }),
        response: { 200: z.object({ notices }) },
      },
    },
    async ({ params, body, audit }, reply) => {
      audit.note('rules save', params.name)
      parseRules(body.rules)
      await (await openSaved(parts, reply)).save([{ kind: 'rules', name: params.name, value: body.rules }])
      return { notices: doubtfulComments(body.rules) }
    },
  )

  app.delete(
    '/v1/rules/:name',
    { schema: { summary: 'Delete a rule set', params: byName, response: { 200: nothing, 404: noSuchSet } } },
    async ({ params: { name }, audit }, reply) => {
      audit.note('rules remove', name)
      const { context, save } = await openSaved(parts, reply)
      const saved = await readRuleSets(context)
      mustExist(saved, name)
      return save([
        { kind: 'rules', name, value: null },
        ...usersOf(saved, name).map((repo_key): Change => ({ kind: 'default_rules', repo_key, value: null })),
      ])
    },
  )

  app.post(
    '/v1/rules/:name/use',
    {
      schema: {
        summary: 'Make a rule set the default of some repositories',
        description: 'The name `default` brings back the default rule.',
        params: byName,
        querystring: optionsSchema({ repo: { ...repoOptions.repo, argument: true } }, 'url'),
        body: optionalBody({}),
        response: { 200: z.object({ repos: z.array(text) }), 404: noSuchSet },
      },
    },
    async ({ params, query, audit }, reply) => {
      audit.note(
        'rules use',
        params.name,
        query.repo.map((repo) => ['--repo', repo]),
      )
      const { context, save } = await openSaved(parts, reply, query.repo)
      const value = params.name === 'default' ? null : params.name
      if (value) mustExist(await readRuleSets(context), value)
      await save(context.repos.map(({ key }) => ({ kind: 'default_rules', repo_key: key, value })))
      return { repos: context.repos.map(({ name }) => name) }
    },
  )
}
