import { useMutation } from '@tanstack/preact-query'
import { request, session } from '../data/api.ts'

export function SignIn() {
  const { mutate, error, isPending } = useMutation({
    async mutationFn(pasted: string) {
      // A token is often pasted with its header's name, or in the quotes of a chat or a document.
      const token = pasted.replace(/[\s"'`“”‘’\u200b]/g, '').replace(/^(authorization:)?bearer/i, '')
      if (!/^[!-~]+$/.test(token))
        throw new Error('That is not a token: it has a character that no token has.')
      const { role } = await request<{ role: string }>('tokens/self', undefined, undefined, token)
      if (role === 'ingest') throw new Error('That is an ingest token, which cannot ask questions.')
      session.set(token)
    },
  })
  const problem = error?.message ?? session.reason
  return (
    <main class="sign-in">
      <form
        onSubmit={(event) => {
          event.preventDefault()
          mutate(event.currentTarget.querySelector('input')!.value)
        }}
      >
        <h1>revtap</h1>
        <label>
          Token
          <input type="password" required autofocus autocomplete="current-password" />
        </label>
        <button disabled={isPending}>Sign in</button>
        {problem && <p role="alert">{problem}</p>}
        <p class="quiet">
          An admin makes one with <code>revtap token create --role read</code>.
        </p>
      </form>
    </main>
  )
}
