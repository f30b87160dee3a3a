// Saved rule sets and aliases. Only admins change them.
import type { FastifyReply } from 'fastify'
import * as z from 'zod'
import { begin } from '../queries/answer.ts'
import { suggestAliases } from '../queries/answers/alias-suggestions.ts'
import { parseRules } from '../model/components/rules-file.ts'
import { repoOptions } from '../queries/options.ts'
import type { Cache } from '../queries/scope/cache.ts'
import { folded, type Identity } from '../queries/scope/people.ts'
import { ofKind, readSaved, type Saved, visibleRuleSets } from '../queries/scope/saved.ts'
import { optionsSchema } from '../queries/values.ts'
import { HttpError, UsageError } from '../runtime/errors.ts'
import { abortOnDisconnect, type App } from '../runtime/http-server.ts'
import { listOf, nothing, optionalBody, refusal, rowsOf, streamOf } from '../runtime/route-schemas.ts'
import type { QuestionParts } from './questions.ts'
import { type Change, save } from './save.ts'

type Parts = QuestionParts & { cache: Cache }

/** Reads what is saved for the whole server, and for the repositories that `repo` names. */
async function open(parts: Parts, reply: FastifyReply, repo: string[] = []) {
  const { context } = await begin(
    { repo, limit: 0 },
    { ...parts, caller: reply.request.caller, signal: abortOnDisconnect(reply) },
  )
  return {
    context,
    saved: await readSaved(context),
    save: (changes: Change[]) => save(parts.log, context.select, changes).then(() => ({})),
  }
}

const text = z.string()
const byRepo = optionsSchema({ repo: repoOptions.repo }, 'url')
const byName = z.strictObject({ name: text })
const noSuchSet = refusal('No rule set has that name.')

export function savedRoutes(app: App, parts: Parts): void {
  ruleRoutes(app, parts)
  aliasRoutes(app, parts)
}

const usersOf = (saved: Saved[], name: string) =>
  ofKind(saved, 'default_rules')
    .filter(({ value }) => value === name)
    .map(({ repo_key }) => repo_key)

function mustExist(saved: Saved[], name: string): void {
  if (!ofKind(saved, 'rules').some((set) => set.name === name))
    throw new HttpError(404, `no rule set is named "${name}"`)
}

function ruleRoutes(app: App, parts: Parts): void {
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
    async ({ caller, query }, reply) => {
      const { context, saved } = await open(parts, reply, query.repo)
      const rows = visibleRuleSets(caller, saved).map(({ name, value }) => {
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
        response: { 200: nothing },
      },
    },
    async ({ params, body }, reply) => {
      parseRules(body.rules)
      return (await open(parts, reply)).save([{ kind: 'rules', name: params.name, value: body.rules }])
    },
  )

  app.delete(
    '/v1/rules/:name',
    { schema: { summary: 'Delete a rule set', params: byName, response: { 200: nothing, 404: noSuchSet } } },
    async ({ params: { name } }, reply) => {
      const { saved, save } = await open(parts, reply)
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
    async ({ params, query }, reply) => {
      const { context, saved, save } = await open(parts, reply, query.repo)
      const value = params.name === 'default' ? null : params.name
      if (value) mustExist(saved, value)
      await save(context.repos.map(({ key }) => ({ kind: 'default_rules', repo_key: key, value })))
      return { repos: context.repos.map(({ name }) => name) }
    },
  )
}

const aliasesOf = (saved: Saved[]) =>
  ofKind(saved, 'alias').map(({ name, value }) => ({ alias: name, ...(JSON.parse(value) as Identity) }))

const identityText = text
  .max(254)
  .refine((value) => !/[<>\p{Cc}]/u.test(value), 'must not hold "<", ">" or a control character')
const alias = { alias: text, name: text, email: text }

function aliasRoutes(app: App, parts: Parts): void {
  app.get(
    '/v1/aliases',
    { schema: { summary: 'List the emails that count as another', response: { 200: rowsOf(alias) } } },
    async (_, reply) => ({ rows: aliasesOf((await open(parts, reply)).saved) }),
  )

  app.get(
    '/v1/aliases/suggestions',
    {
      schema: {
        summary: 'List emails that are likely the same person as another',
        querystring: byRepo,
        response: { 200: streamOf(rowsOf({ ...alias, commits: z.number(), reason: text })) },
      },
    },
    async ({ query }, reply) => ({
      rows: await suggestAliases((await open(parts, reply, query.repo)).context),
    }),
  )

  app.post(
    '/v1/aliases',
    {
      schema: {
        summary: 'Count the commits of other emails as those of one',
        body: z.strictObject({
          email: identityText.min(1),
          aliases: listOf(identityText.min(1), 10_000),
          name: identityText.default(''),
        }),
        response: { 200: nothing },
      },
    },
    async ({ body: { email, aliases, name } }, reply) => {
      const { saved, save } = await open(parts, reply)
      // An alias leads straight to a person, never to another alias.
      const known = aliasesOf(saved)
      const moved = new Set(aliases.map(folded))
      const onward = known.find((row) => row.alias === folded(email) && folded(row.email) !== row.alias)
      if (onward && !moved.has(folded(onward.email))) {
        throw new UsageError(
          `${onward.alias} is itself an alias of ${onward.email}: use that, or remove the alias`,
        )
      }
      const followers = known.filter((row) => moved.has(folded(row.email))).map((row) => row.alias)
      const all = new Set([...moved, ...followers, ...(name ? [folded(email)] : [])])
      return save(
        [...all].map((alias) => ({ kind: 'alias', name: alias, value: JSON.stringify({ name, email }) })),
      )
    },
  )

  app.delete(
    '/v1/aliases',
    {
      schema: {
        summary: 'Count an email on its own again',
        querystring: z.strictObject({ alias: text }),
        response: { 200: nothing, 404: refusal('The email is not an alias.') },
      },
    },
    async ({ query }, reply) => {
      const { saved, save } = await open(parts, reply)
      const alias = folded(query.alias)
      if (!aliasesOf(saved).some((row) => row.alias === alias))
        throw new HttpError(404, `${alias} is not an alias`)
      return save([{ kind: 'alias', name: alias, value: null }])
    },
  )
}
