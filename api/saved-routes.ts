// Saved rule sets and aliases. Only admins change them.
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify'
import { HttpError, UsageError } from '../runtime/errors.ts'
import { begin } from '../queries/answer.ts'
import type { QueryContext } from '../queries/context.ts'
import { parseRules } from '../queries/components/rules-file.ts'
import { repoOptions } from '../queries/options.ts'
import type { QuestionParts } from './questions.ts'
import type { Cache } from '../queries/scope/cache.ts'
import { folded, type Identity } from '../queries/scope/people.ts'
import { ofKind, readSaved, type Saved, visibleRuleSets } from '../queries/scope/saved.ts'
import { suggestAliases } from '../queries/answers/alias-suggestions.ts'
import { abortOnDisconnect } from './disconnect.ts'
import { type Change, save } from './save.ts'

type Request = FastifyRequest<{
  Params: { name: string }
  Querystring: Record<string, string>
  Body?: Record<string, unknown> | null
}>
interface Context {
  request: Request
  context: QueryContext
  saved: Saved[]
  save: (changes: Change[]) => Promise<void>
}

export function savedRoutes(app: FastifyInstance, parts: QuestionParts & { cache: Cache }): void {
  const handler =
    (work: (context: Context) => Promise<object | void>) => (request: Request, reply: FastifyReply) =>
      abortOnDisconnect(reply, async (signal) => {
        const { context } = await begin(
          repoOptions,
          { repo: request.query.repo },
          { ...parts, caller: request.caller, signal },
        )
        const saved = await readSaved(context)
        return (
          (await work({
            request,
            context,
            saved,
            save: (changes) => save(parts.log, context.select, changes),
          })) ?? {}
        )
      })

  app.get('/v1/rules', { config: { access: ['read'] } }, handler(listRules))
  app.put('/v1/rules/:name', handler(saveRules))
  app.delete('/v1/rules/:name', handler(deleteRules))
  app.post('/v1/rules/:name/use', handler(useRules))
  app.get('/v1/aliases', handler(listAliases))
  app.get(
    '/v1/aliases/suggestions',
    handler(async ({ context }) => ({ rows: await suggestAliases(context) })),
  )
  app.post('/v1/aliases', handler(saveAliases))
  app.delete('/v1/aliases', handler(deleteAlias))
}

const usersOf = (saved: Saved[], name: string) =>
  ofKind(saved, 'default_rules')
    .filter(({ value }) => value === name)
    .map(({ repo_key }) => repo_key)

async function listRules({ context, saved }: Context) {
  const rows = visibleRuleSets(context.caller, saved).map(({ name, value }) => {
    const users = new Set(usersOf(saved, name))
    return {
      name,
      default_for: context.repos.filter(({ key }) => users.has(key)).map((repo) => repo.name),
      rules: value,
    }
  })
  return { rows }
}

async function saveRules({ request: { params, body }, save }: Context) {
  if (!/^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u.test(params.name) || params.name === 'default') {
    throw new UsageError(
      'the name of a rule set has up to 64 letters, digits, "_", "." and "-", and is not "default"',
    )
  }
  if (typeof body?.rules !== 'string' || Buffer.byteLength(body.rules) > 500_000) {
    throw new UsageError('give up to 500 KB of rules, as {"rules": "NAME=GLOB\\n..."}')
  }
  parseRules(body.rules)
  await save([{ kind: 'rules', name: params.name, value: body.rules }])
}

function mustExist(saved: Saved[], name: string): void {
  if (!ofKind(saved, 'rules').some((set) => set.name === name))
    throw new HttpError(404, `no rule set is named "${name}"`)
}

async function deleteRules({ request: { params }, saved, save }: Context) {
  mustExist(saved, params.name)
  await save([
    { kind: 'rules', name: params.name, value: null },
    ...usersOf(saved, params.name).map((repo_key) => ({
      kind: 'default_rules' as const,
      repo_key,
      value: null,
    })),
  ])
}

async function useRules({ request: { params, query }, context, saved, save }: Context) {
  if (!query.repo) throw new UsageError('name the repositories, as ?repo=GLOB')
  const value = params.name === 'default' ? null : params.name
  if (value) mustExist(saved, value)
  await save(context.repos.map(({ key }) => ({ kind: 'default_rules', repo_key: key, value })))
  return { repos: context.repos.map(({ name }) => name) }
}

const aliasesOf = (saved: Saved[]) =>
  ofKind(saved, 'alias').map(({ name, value }) => ({ alias: name, ...(JSON.parse(value) as Identity) }))

const listAliases = async ({ saved }: Context) => ({ rows: aliasesOf(saved) })

/** Takes `{"aliases": ["old@example.com"], "email": "new@example.com", "name": "..."}`. The name may be left out. */
async function saveAliases({ request: { body }, saved, save }: Context) {
  const isText = (value: unknown): value is string =>
    typeof value === 'string' && /^[^<>\p{Cc}]{0,254}$/u.test(value)
  const { aliases, email, name = '' } = body ?? {}
  if (
    !Array.isArray(aliases) ||
    ![...(aliases as unknown[]), email].every((text) => isText(text) && text) ||
    !isText(name)
  ) {
    throw new UsageError(
      'give "aliases" as a list of emails, "email", and perhaps "name", each without "<" or ">"',
    )
  }
  // An alias leads straight to a person, never to another alias.
  const known = aliasesOf(saved)
  const moved = (aliases as string[]).map(folded)
  const onward = known.find((row) => row.alias === folded(email as string) && folded(row.email) !== row.alias)
  if (onward && !moved.includes(folded(onward.email))) {
    throw new UsageError(
      `${onward.alias} is itself an alias of ${onward.email}: use that, or remove the alias`,
    )
  }
  const followers = known.filter((row) => moved.includes(folded(row.email))).map((row) => row.alias)
  const all = new Set([...moved, ...followers, ...(name ? [folded(email as string)] : [])])
  await save(
    [...all].map((alias) => ({ kind: 'alias', name: alias, value: JSON.stringify({ name, email }) })),
  )
}

async function deleteAlias({ request: { query }, saved, save }: Context) {
  const alias = folded(String(query.alias))
  if (!aliasesOf(saved).some((row) => row.alias === alias))
    throw new HttpError(404, `${alias} is not an alias`)
  await save([{ kind: 'alias', name: alias, value: null }])
}
