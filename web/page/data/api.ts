// Everything that the page shows comes through here, from the public API.
import { QueryClient, useQuery } from '@tanstack/preact-query'
import { type Answer, type Question, type QuestionName, questions } from '../../../queries/catalog.ts'
import { remembered } from './refresh.ts'
import { type Changes, changed, viewersZone } from './route.ts'
import { inPageWords } from './words.ts'

export type Row = Answer['rows'][number]

export class Refusal extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message)
  }
}

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      staleTime: 10_000,
      networkMode: 'always',
      retry: (failures, error) => failures < 2 && (error as Refusal).status === 503,
    },
  },
})

/** The key of the query that says who is signed in. */
export const visitKey = ['visit']

/** Gives the answer if it is a success. Otherwise it throws a sentence for the reader. */
export async function send(
  path: string,
  body?: object,
  signal?: AbortSignal,
  { method = body ? 'POST' : 'GET', token, key }: { method?: string; token?: string; key?: string } = {},
): Promise<Response> {
  const response = await fetch(`v1/${path}`, {
    method,
    headers: {
      'revtap-origin': location.origin,
      ...(token && { authorization: `Bearer ${token}` }),
      ...(key && { 'idempotency-key': key }),
      ...(body && { 'content-type': 'application/json' }),
    },
    body: body && JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new Refusal(
      signal?.aborted ? 'The server does not answer in time.' : 'The server cannot be reached.',
    )
  })
  if (response.ok) return response
  const { error } = (await response.json().catch(() => ({}))) as { error?: string }
  const message = error
    ? inPageWords(error)
    : `The server cannot be reached: a proxy in front of it answered ${response.status}.`
  if (error && response.status === 401 && path !== 'tokens/self')
    void queryClient.invalidateQueries({ queryKey: visitKey }, { cancelRefetch: false })
  throw new Refusal(message, response.status)
}

export const cutOff = (): never => {
  throw new Refusal('The answer was cut off half way. Try again, or ask for less.')
}

export const request = async <T>(...args: Parameters<typeof send>) =>
  (await (await send(...args)).json().catch(cutOff)) as T

/** A refresh that takes longer fails, so that the page shows the answer as old. */
const refreshTimeout = 8000

/** Asks whenever the request or the data changes, and every `seconds` if that is given. No `path` asks nothing. */
export function useRequest<T>(path: string | undefined, body?: object, seconds?: number) {
  return useQuery({
    queryKey: [path, body],
    enabled: path !== undefined,
    refetchInterval: seconds && seconds * 1000,
    queryFn(context) {
      const { signal, queryKey } = context
      const isRefresh = seconds !== undefined && queryClient.getQueryData(queryKey) !== undefined
      const limited = isRefresh ? AbortSignal.any([signal, AbortSignal.timeout(refreshTimeout)]) : signal
      return remembered(context, request<T>(path!, body, limited))
    },
  })
}

export type Loaded<T> = ReturnType<typeof useRequest<T>>

/** A question with its options. */
export interface Ask {
  name: QuestionName
  params: URLSearchParams
}

export const takes = (name: QuestionName, option: string) => option in (questions[name] as Question).options

/**
 * The page sorts a list by its count alone, calls a thing gone if it was gone at the end of the period, and begins
 * days in the viewer's zone.
 */
export const pageDefaults: Record<string, string> = {
  order: 'count',
  living: 'end',
  ...(viewersZone !== 'UTC' && { tz: viewersZone }),
}

/** The page says by itself how many rows there are in all. */
export const saysMoreRows = (notice: string) => notice.startsWith('There are more rows')

/** Keeps the options that the question takes. */
export function askOf(name: QuestionName, params: URLSearchParams, changes: Changes = {}): Ask {
  const chosen = Object.entries(pageDefaults).map(([key, value]) => [key, params.get(key) ?? value] as const)
  const all = changed(params, { ...Object.fromEntries(chosen), ...changes })
  return { name, params: new URLSearchParams([...all].filter(([key]) => takes(name, key))) }
}

export const bodyOf = (params: URLSearchParams) =>
  Object.fromEntries([...new Set(params.keys())].sort().map((key) => [key, params.getAll(key)]))

export const useAnswer = (ask: Ask | undefined, seconds?: number) =>
  useRequest<Answer>(ask && `queries/${ask.name}`, ask && bodyOf(ask.params), seconds)

/** For a panel that shows notices only where it has no rows. */
export const useRows = (ask: Ask, seconds?: number) =>
  useAnswer({ ...ask, params: changed(ask.params, { brief: 'true' }) }, seconds)
