// Secrets that the server shows once, such as a new token.
//
// Invariant: whatever makes a secret also shows it, until its owner says that it is saved or signs out.
//
// Example: the answer to "Create the token" is lost on the way. A second click sends the same key, by which the server
// knows to give the same token. It is then on every screen, and the browser asks before it leaves the page.
import { useSyncExternalStore } from 'preact/compat'
import { request } from './api.ts'
import { useSelf } from './session.ts'

export interface Secret {
  /** Whose it is, as in "The secret of the watch rewrites". */
  title: string
  text: string
  /** What to do with it. */
  advice: string
}

let kept: (Secret & { owner: string })[] = []
const listeners = new Set<() => void>()

function keep(secrets: typeof kept): void {
  kept = secrets
  for (const listener of listeners) listener()
}

function subscribe(listener: () => void) {
  listeners.add(listener)
  return () => void listeners.delete(listener)
}

/** Someone else who signs in on this page sees none of them. */
export const useSecrets = () =>
  useSyncExternalStore(subscribe, () => kept).filter(({ owner }) => owner === useSelf().id)

export const dismiss = (secret: Secret) => keep(kept.filter((other) => other !== secret))

/** The key of each request that has had no answer yet. */
const keys = new Map<string, string>()
let underWay = 0

addEventListener('beforeunload', (event) => {
  if (underWay > 0 || kept.some(({ owner }) => owner === useSelf().id)) event.preventDefault()
})

/** Posts a request that makes something, and keeps the secret that `secretOf` finds in the answer. */
export async function requestSecret<Answer>(
  path: string,
  body: object,
  secretOf: (answer: Answer) => Secret,
): Promise<Answer> {
  const [asked, owner] = [JSON.stringify([path, body]), useSelf().id]
  // A page that is served over plain HTTP has no `randomUUID`.
  const key = keys.get(asked) ?? crypto.getRandomValues(new Uint32Array(4)).join('-')
  keys.set(asked, key)
  underWay++
  const answer = await request<Answer>(path, body, undefined, { key }).finally(() => underWay--)
  keys.delete(asked)
  keep([...kept, { ...secretOf(answer), owner }])
  return answer
}

/** The server as the command line must name it, with any path prefix. */
export const serverUrl = () => new URL('.', location.href).href.slice(0, -1)

export const requestToken = (path: string, fields: Record<string, string>) =>
  requestSecret<{ token: string }>(path, fields, ({ token }) => ({
    title: `The token “${fields.label}”`,
    text: `export REVTAP_URL=${serverUrl()}\nexport REVTAP_TOKEN=${token}`,
    advice: 'With these two lines, the command line uses it. Over HTTP, send it as a Bearer token.',
  }))

export const requestWatch = (watch: Record<string, unknown>) =>
  requestSecret<{ secret: string }>('watches', watch, ({ secret }) => ({
    title: `The secret of the watch “${String(watch.name)}”`,
    text: secret,
    advice: 'The receiver can check the signature of each message with it. Slack does not need it.',
  }))
