// What each route is for. A test fails when this table and the registered routes disagree.
import { type Question, questions } from '../queries/catalog.ts'
import type { RouteDoc, RouteDocs } from './openapi.ts'
import { roles } from '../runtime/tokens.ts'
import { eventTypes } from '../schemas/events.ts'
import {
  answerOf,
  eventSchema,
  flag,
  listOf,
  number,
  object,
  orNull,
  questionSchemas,
  rowsOf,
  text,
  time,
} from './json-schemas.ts'

const ok = object({ status: { const: 'ok' } })
const nothing = object()
const notices = listOf(text)
const event = { oneOf: eventTypes.map(eventSchema) }
const token = { id: text, role: { enum: roles }, repos: orNull(text) }
const repoGlob = { ...text, description: 'only the repositories of this name' }
const timeout = object({
  timeout: { ...number, minimum: 0, maximum: 86_400, default: 60, description: 'in seconds' },
})
const letters = {
  body: object({ ids: { anyOf: [listOf(text), { const: 'all' }] } }, ['ids']),
  answer: rowsOf({ id: text, state: { enum: ['open', 'replayed', 'dismissed'] }, reason: orNull(text) }),
}
const unknownRepo = { 404: 'No repository has that name.' }
const changedRepo = object({
  first_name: { ...text, description: "What an ingest token's `repos` must match." },
})
const asking = {
  404: 'No question or repository has that name.',
  422: 'The query met a limit on time, memory or size.',
}
const limited = { 403: 'The token has another role, or is limited to some repositories.' }

const namedQuestions = Object.entries<Question>(questions).flatMap(
  ([name, question]): [string, RouteDoc][] => {
    const { query, body, answer } = questionSchemas(question)
    const doc = {
      summary: question.summary.replace(/^./, (letter) => letter.toUpperCase()),
      answer,
      refusals: asking,
    }
    return [
      [`GET /v1/queries/${name}`, { ...doc, query }],
      [`POST /v1/queries/${name}`, { ...doc, body }],
    ]
  },
)

export const routeDocs: RouteDocs = {
  Events: {
    'POST /v1/events': {
      summary: 'Send events',
      description:
        'Takes one event, an array, or one event to a line, with or without `Content-Encoding: gzip`. It answers ' +
        'once the log has them durably. One bad event refuses the whole body. Sending an event again is harmless.',
      body: { anyOf: [event, listOf(event)] },
      answer: object({ accepted: number }),
      refusals: {
        400: 'An event is not valid. `event` is its place in the body, from 0.',
        403: 'The token does not cover an event.',
        409: 'An event is of a newer version than the collector knows.',
        413: 'The body is too large, or holds too many events.',
        415: 'The body has another encoding than gzip.',
        503: 'The log is down or the collector is busy: send again.',
      },
    },
  },
  Questions: {
    'GET /v1/queries': {
      summary: 'List the named questions, with their options and columns',
      answer: rowsOf({ name: text, summary: text, options: listOf(object()), columns: listOf(object()) }),
    },
    'GET /v1/queries/{name}': { summary: 'Ask a named question', answer: answerOf(), refusals: asking },
    'POST /v1/queries/{name}': {
      summary: 'Ask a named question, with options too long for a URL',
      body: object(),
      answer: answerOf(),
      refusals: asking,
    },
    ...Object.fromEntries(namedQuestions),
    'POST /v1/sql': {
      summary: 'Run one read-only SELECT',
      body: object({ sql: text }, ['sql']),
      answer: answerOf(),
      refusals: { 400: 'ClickHouse refuses the statement.', 422: asking[422] },
    },
    'GET /v1/export': {
      summary: 'Get each distinct commit once, sorted by author and time',
      answer: { ...text, format: 'binary' },
      mediaType: 'application/vnd.apache.parquet',
    },
  },
  'Rules and aliases': {
    'GET /v1/rules': {
      summary: 'List the saved sets of component rules',
      query: { repo: repoGlob },
      answer: rowsOf({ name: text, default_for: listOf(text), rules: text }),
    },
    'PUT /v1/rules/{name}': {
      summary: 'Save a rule set',
      body: object({ rules: { ...text, description: 'one NAME=GLOB a line' } }, ['rules']),
      answer: nothing,
    },
    'DELETE /v1/rules/{name}': {
      summary: 'Delete a rule set',
      answer: nothing,
      refusals: { 404: 'No rule set has that name.' },
    },
    'POST /v1/rules/{name}/use': {
      summary: 'Make a rule set the default of some repositories',
      description: 'The name `default` brings back the default rule.',
      query: { repo: { ...repoGlob, required: true } },
      answer: object({ repos: listOf(text) }),
    },
    'GET /v1/aliases': {
      summary: 'List the emails that count as another',
      answer: rowsOf({ alias: text, name: text, email: text }),
    },
    'GET /v1/aliases/suggestions': {
      summary: 'List emails that are likely the same person as another',
      query: { repo: repoGlob },
      answer: rowsOf({ alias: text, commits: number, name: text, email: text, reason: text }),
    },
    'POST /v1/aliases': {
      summary: 'Count the commits of other emails as those of one',
      body: object({ email: text, aliases: listOf(text), name: text }, ['email', 'aliases']),
      answer: nothing,
    },
    'DELETE /v1/aliases': {
      summary: 'Count an email on its own again',
      query: { alias: { ...text, required: true } },
      answer: nothing,
      refusals: { 404: 'The email is no alias.' },
    },
  },
  Repositories: {
    'GET /v1/repos': {
      summary: 'List the repositories',
      description: 'Only an admin sees the hidden ones.',
      answer: rowsOf({
        repo: text,
        first_name: orNull(text),
        hidden: flag,
        hooked: flag,
        default_ref: orNull(text),
        refs_read: orNull(time),
      }),
    },
    'POST /v1/repos/rename': {
      summary: "Change a repository's name, and keep its history",
      answer: changedRepo,
      refusals: { ...unknownRepo, 409: 'Another repository has the new name.' },
    },
    'POST /v1/repos/hide': {
      summary: 'Take a repository out of all answers',
      answer: changedRepo,
      refusals: unknownRepo,
    },
    'POST /v1/repos/unhide': {
      summary: 'Bring a hidden repository back',
      answer: changedRepo,
      refusals: unknownRepo,
    },
    'POST /v1/repos/lookup': {
      summary: "Find the keys that repositories' rows are stored under",
      description: 'For a name that is not in use, it gives a key that was never used.',
      answer: rowsOf({
        key: text,
        stored: orNull(object({ name: text, hidden: flag, hooked: flag })),
        error: text,
      }),
    },
    'POST /v1/repos/homes': {
      summary: 'Ask which of some commits another repository stores',
      answer: rowsOf({ key: text, detail: text, commits: listOf(text) }),
    },
    'POST /v1/repos/missing': {
      summary: 'Ask which of some commits are not yet stored',
      answer: object({ missing: listOf(text), held: number }),
    },
    'GET /v1/repos/state': {
      summary: "Get a repository's refs, and the commits on its default branch",
      answer: object({
        refs: listOf(object({ ref: text, rev: text, commit: orNull(text), is_default: flag })),
        on_default_branch: listOf(text),
      }),
    },
    'POST /v1/repos/commits': {
      summary: 'Get commits as they are stored, to compare with git',
      answer: object({
        data: listOf(object({ id: text, parents: listOf(text), message: text, changes: listOf(text) })),
      }),
    },
  },
  Pipeline: {
    'GET /v1/status': {
      summary: 'Count what went into and came out of each stage',
      answer: rowsOf(
        {
          stage: text,
          events_in: orNull(number),
          events_out: orNull(number),
          lag_events: number,
          lag_seconds: number,
          dead_letters: orNull(number),
        },
        { notices },
      ),
      refusals: limited,
    },
    'POST /v1/status/wait': {
      summary: 'Wait until all that was accepted can be queried',
      body: timeout,
      answer: ok,
      refusals: { 504: 'The time ran out.' },
    },
    'GET /v1/archive': {
      summary: "List the archive's files",
      answer: rowsOf(
        {
          file: text,
          type: text,
          hour: time,
          log: text,
          partition: number,
          first: number,
          last: number,
          bytes: number,
        },
        { notices },
      ),
    },
    'POST /v1/archive/flush': {
      summary: 'Wait until all that was accepted is in a sealed file',
      body: timeout,
      answer: ok,
      refusals: { 504: 'The time ran out.' },
    },
    'POST /v1/archive/verify': {
      summary: 'Check every archive file, and look for missing offsets',
      answer: object({
        files: number,
        rows: number,
        faults: listOf(object({ kind: text, where: text, detail: text })),
        notices,
      }),
    },
    'GET /v1/dead-letters': {
      summary: 'List the events that could not be stored',
      query: { bytes: { ...flag, description: 'also give their Avro bytes, in base64' } },
      answer: rowsOf({
        id: text,
        type: text,
        received: time,
        origin: text,
        events: number,
        reason: text,
        bytes: text,
      }),
    },
    'POST /v1/dead-letters/replay': { summary: 'Try to store dead letters again', ...letters },
    'POST /v1/dead-letters/dismiss': { summary: 'Give up on dead letters', ...letters },
  },
  Tokens: {
    'POST /v1/tokens': {
      summary: 'Create a token, which cannot be shown again',
      answer: object({ token: text }),
    },
    'GET /v1/tokens': { summary: 'List the tokens', answer: rowsOf({ ...token, created: time }) },
    'GET /v1/tokens/self': { summary: 'Describe the token that asks', answer: object(token) },
    'DELETE /v1/tokens/{id}': {
      summary: 'Revoke a token at once',
      answer: nothing,
      refusals: { 400: 'No token has that id.' },
    },
  },
  Server: {
    'GET /healthz': { summary: 'Tell that the process runs', answer: ok },
    'GET /readyz': {
      summary: 'Tell whether all that its roles depend on is usable',
      answer: ok,
      refusals: { 503: 'Something is not, and `error` names it.' },
    },
    'GET /metrics': {
      summary: 'Get the metrics, for Prometheus',
      answer: text,
      mediaType: 'text/plain',
      refusals: limited,
    },
    'GET /openapi.json': { summary: 'Describe these routes', answer: object() },
  },
}
