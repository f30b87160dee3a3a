import { render } from 'preact'
import { useState } from 'preact/hooks'
import { type QuestionName, questions } from '../../queries/catalog.ts'
import { request, session, useRequest } from './api.ts'
import { SqlConsole } from './console.tsx'
import { Explorer } from './explorer.tsx'
import { Empty, Overview } from './overview.tsx'
import { QuestionView } from './question.tsx'
import { change, linkTo, useRoute, useWindowEvent } from './route.ts'

interface Self {
  role: string
  repos: string | null
}

function SignIn() {
  const [error, setError] = useState<string>()
  async function signIn(token: string) {
    const { role } = await request<Self>('tokens/self', undefined, undefined, token)
    if (role === 'ingest') throw new Error('an ingest token cannot ask questions')
    session.set(token)
  }
  return (
    <form
      class="sign-in"
      onSubmit={(event) => {
        event.preventDefault()
        signIn(event.currentTarget.querySelector('input')!.value.trim()).catch(({ message }: Error) =>
          setError(message),
        )
      }}
    >
      <h1>revtap</h1>
      <label>
        Token
        <input type="password" required autofocus autocomplete="current-password" />
      </label>
      <button>Sign in</button>
      {error && <p role="alert">{error}</p>}
      <p class="quiet">
        An admin makes one with <code>revtap token create --role read</code>.
      </p>
    </form>
  )
}

function Shell() {
  const { view, params } = useRoute()
  const self = useRequest<Self>('tokens/self').data
  const listed = useRequest<{ rows: { repo: string; hidden: boolean }[] }>('repos', undefined, 5)
  const repos = listed.data?.rows.flatMap(({ repo, hidden }) => (hidden ? [] : repo))
  const chosen = params.get('repo') ?? ''
  // The repository and the period go along to another view.
  const kept = [...params].filter(([key]) => ['repo', 'since', 'until'].includes(key))
  const link = (to: string, text = to) => (
    <a
      key={to}
      href={linkTo(to, to ? kept : kept.filter(([key]) => key === 'repo'))}
      aria-current={to === view ? 'page' : undefined}
    >
      {text}
    </a>
  )

  function content() {
    if (view === 'sql' && self?.role === 'admin') return <SqlConsole params={params} />
    if (!repos || !self) return listed.error && <p role="alert">{listed.error}</p>
    if (repos.length === 0) return <Empty />
    if (view === 'explorer')
      return <Explorer params={params} repo={repos.includes(chosen) ? chosen : repos[0]!} />
    if (Object.hasOwn(questions, view))
      return <QuestionView key={view} name={view as QuestionName} params={params} />
    return <Overview params={params} seesAll={self.repos === null} />
  }

  return (
    <>
      <button class="skip" onClick={() => document.querySelector('main')!.focus()}>
        Skip to the content
      </button>
      <nav>
        <strong>revtap</strong>
        <select
          aria-label="repository"
          value={chosen}
          onChange={(event) => change({ repo: event.currentTarget.value, a: undefined, b: undefined })}
        >
          <option value="">all repositories</option>
          {[...new Set([...(repos ?? []), chosen])].filter(Boolean).map((repo) => (
            <option key={repo} value={repo}>
              {repo}
            </option>
          ))}
        </select>
        {link('', 'Overview')}
        {link('explorer', 'Explorer')}
        {self?.role === 'admin' && link('sql', 'SQL')}
        <h2>Questions</h2>
        {Object.keys(questions).map((name) => link(name))}
        <button onClick={() => session.set(null)}>Sign out</button>
      </nav>
      <main tabIndex={-1}>{content()}</main>
    </>
  )
}

function App() {
  useWindowEvent('session')
  return session.token() ? <Shell /> : <SignIn />
}

render(<App />, document.body)
