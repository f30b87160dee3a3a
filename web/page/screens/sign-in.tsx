import { useRequest } from '../data/api.ts'
import { useRoute } from '../data/route.ts'
import { keepLink, signIn, signInLink, signOut, useSelf } from '../data/session.ts'
import { ActionButton, useAction, working } from '../parts/button.tsx'

export function SignIn({ reason }: { reason?: string }) {
  const { href } = useRoute()
  const provider = useRequest<{ sign_in_url: string | null }>('../session').data?.sign_in_url
  const { start, error, isWorking } = useAction(async (pasted: string) => {
    // A token is often pasted with its header's name, or in the quotes of a chat or a document.
    const token = pasted.replace(/[\s"'`“”‘’\u200b]/g, '').replace(/^(authorization:)?bearer/i, '')
    if (!/^[!-~]+$/.test(token)) throw new Error('That is not a token: it has a character that no token has.')
    await signIn(token)
  })
  const problem = error?.message ?? reason
  return (
    <main class="sign-in">
      <form
        onSubmit={(event) => {
          event.preventDefault()
          void start(event.currentTarget.querySelector('input')!.value)
        }}
      >
        <h1>revtap</h1>
        {provider && (
          <a class="provider" href={signInLink(provider, href === '/' ? '' : `#${href}`)} onClick={keepLink}>
            Sign in with your company account
          </a>
        )}
        <label>
          Token
          <input type="password" required autofocus autocomplete="current-password" />
        </label>
        <button {...working(isWorking)}>{provider ? 'Use this token' : 'Sign in'}</button>
        {problem && <p role="alert">{problem}</p>}
        <p class="quiet">
          An admin makes one with <code>revtap token create --role read</code>.
        </p>
      </form>
    </main>
  )
}

export function SignOut() {
  const { person } = useSelf()
  return (
    <ActionButton run={signOut} title={person && (person.email || person.name)}>
      Sign out
    </ActionButton>
  )
}

export const NoAccess = ({ reason }: { reason?: string }) => (
  <main class="sign-in">
    <section>
      <h1>No access</h1>
      <p role="alert">{reason}</p>
      <p class="quiet">This page goes on by itself once you have a grant.</p>
      <SignOut />
    </section>
  </main>
)
