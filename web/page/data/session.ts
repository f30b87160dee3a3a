// Who is signed in. The session is a cookie that the page cannot read and that all tabs share, so the page asks.
import { useQuery } from '@tanstack/preact-query'
import { queryClient, Refusal, request, send, visitKey } from './api.ts'
import { go } from './route.ts'

export interface Self {
  id: string
  role: string
  repos: string | string[] | null
  person?: { id: string; name: string; email: string }
  session?: 'provider' | 'token'
}

interface Visit {
  self?: Self
  /** They are signed in, and have no grant. */
  isRefused?: boolean
  /** Why they see nothing, unless they have just come or have signed out themselves. */
  reason?: string
}

const lastVisit = () => queryClient.getQueryData<Visit>(visitKey)

let isSigningOut = false

async function readVisit(): Promise<Visit> {
  try {
    const { id, role, repos, person, session } = await request<Self>(
      'tokens/self',
      undefined,
      AbortSignal.timeout(20_000),
    )
    return { self: { id, role, repos, person, session } }
  } catch (error) {
    if (!(error instanceof Refusal) || (error.status !== 401 && error.status !== 403)) throw error
    if (error.status === 403) return { isRefused: true, reason: error.message }
    const last = lastVisit() ?? {}
    if (!last.self && !last.isRefused) return last
    // A browser drops the cookie when its time is over, or when another tab signs out.
    const cause = error.message.startsWith('No token') ? 'The session has ended.' : error.message
    return isSigningOut ? {} : { reason: `You were signed out. ${cause}` }
  }
}

export const useVisit = () =>
  useQuery<Visit>({
    queryKey: visitKey,
    staleTime: 0,
    refetchInterval: ({ state }) => (state.data?.self || state.data?.isRefused ? 5000 : false),
    async queryFn() {
      const visit = await readVisit()
      // No answer stays that was given to someone else, or under other grants.
      if (JSON.stringify(visit.self) !== JSON.stringify(lastVisit()?.self))
        queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== visitKey[0] })
      return visit
    },
  })

/** For the screens, which are drawn anew whenever this changes. */
export const useSelf = () => lastVisit()?.self ?? nobody
const nobody: Self = { id: '', role: '', repos: null }

const refreshVisit = () => queryClient.refetchQueries({ queryKey: visitKey })

export async function signIn(token: string): Promise<void> {
  const { role } = await request<Self>('tokens/self', undefined, undefined, { token })
  if (role === 'ingest') throw new Error('That is an ingest token, which cannot ask questions.')
  await send('../session', {}, undefined, { token })
  await refreshVisit()
  if (!lastVisit()?.self)
    throw new Error(
      "The browser did not keep the session. Allow cookies, and use the server's public address.",
    )
}

export async function signOut(): Promise<void> {
  isSigningOut = true
  await send('../session', undefined, undefined, { method: 'DELETE' }).finally(async () => {
    await refreshVisit()
    isSigningOut = false
    if (!lastVisit()?.self) go('#/', 'replace')
  })
}

/** The server keeps the link in a cookie during a sign-in. One that is too long for that waits in this tab. */
const isLong = (hash: string) => encodeURIComponent(hash).length > 1000

export const signInLink = (url: string, hash: string) =>
  hash && !isLong(hash) ? `${url}?next=${encodeURIComponent(hash)}` : url

export function keepLink(): void {
  if (isLong(location.hash)) sessionStorage.setItem('link', location.hash)
}

export function openKeptLink(): void {
  const link = sessionStorage.getItem('link')
  sessionStorage.clear()
  if (link && !location.hash) go(link, 'replace')
}
