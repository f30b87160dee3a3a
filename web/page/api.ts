import { useEffect, useState } from 'preact/hooks'
import { type Answer, type Question, type QuestionName, questions } from '../../queries/catalog.ts'

export type Row = Answer['rows'][number]

/** The token stays in this tab, and out of the URL. */
export const session = {
  token: () => sessionStorage.getItem('token'),
  set(token: string | null) {
    if (token) sessionStorage.setItem('token', token)
    else sessionStorage.removeItem('token')
    dispatchEvent(new Event('session'))
  },
}

export async function request<T>(path: string, body?: object, signal?: AbortSignal, token = session.token()) {
  const response = await fetch(`v1/${path}`, {
    headers: { authorization: `Bearer ${token}`, ...(body && { 'content-type': 'application/json' }) },
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
    signal,
  })
  const answer = (await response.json()) as T & { error?: string }
  if (response.status === 401) session.set(null)
  if (!response.ok) throw new Error(answer.error)
  return answer as T
}

export interface Loaded<T> {
  /** The last answer, which stays while the next one loads. */
  data?: T
  error?: string
  loading: boolean
}

/** Asks again whenever the request or `attempt` changes, and every `seconds` if that is given. No `path` asks nothing. */
export function useRequest<T>(
  path: string | undefined,
  body?: object,
  seconds?: number,
  attempt = 0,
): Loaded<T> {
  const key = JSON.stringify([path, body, attempt])
  const [state, setState] = useState<{ key?: string; data?: T; error?: string }>({})
  useEffect(() => {
    const left = new AbortController()
    let timer: number | undefined
    async function load(path: string) {
      const result = await request<T>(path, body, left.signal).then(
        (data) => ({ data }),
        (error: Error) => ({ error: error.message }),
      )
      if (left.signal.aborted) return
      setState({ key, ...result })
      if (seconds) timer = window.setTimeout(() => void load(path), seconds * 1000)
    }
    if (path) void load(path)
    return () => {
      left.abort()
      clearTimeout(timer)
    }
  }, [key])
  return path ? { ...state, loading: state.key !== key } : { loading: false }
}

/** Those of the parameters that a question takes, as the body that asks it. */
export function optionsFor(name: QuestionName, params: URLSearchParams) {
  const { options }: Question = questions[name]
  return Object.fromEntries(
    Object.keys(options).flatMap((key) => (params.has(key) ? [[key, params.getAll(key)]] : [])),
  )
}

export const useAnswer = (name: QuestionName, params: URLSearchParams, more: object = {}, seconds?: number) =>
  useRequest<Answer>(`queries/${name}`, { ...optionsFor(name, params), ...more }, seconds)
