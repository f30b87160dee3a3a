// The frame of every screen. The screens themselves are listed in screens.tsx.
import { QueryClientProvider, useIsFetching } from '@tanstack/preact-query'
import { type ComponentChildren, Fragment, type FunctionComponent, render } from 'preact'
import { useEffect } from 'preact/hooks'
import { queryClient, useRequest } from './data/api.ts'
import { refreshAnswers, type Repositories } from './data/refresh.ts'
import { isGlob, linkTo, scopeOf, useRoute, zoneOf } from './data/route.ts'
import { keepScrollPositions } from './data/scroll.ts'
import { openKeptLink, useSelf, useVisit } from './data/session.ts'
import { AdminTabs, Nav } from './nav.tsx'
import { SharedFailures } from './parts/failures.tsx'
import { Loading, Title } from './parts/panel.tsx'
import { ScopeBar } from './parts/scope.tsx'
import { Secrets } from './parts/secrets.tsx'
import { hasBar, isOfRepositories, isOpenTo, type Place, screenOf } from './screens.tsx'
import { Empty } from './screens/admin/empty.tsx'
import { NoAccess, SignIn } from './screens/sign-in.tsx'

const NotFound: FunctionComponent = ({ children }) => (
  <>
    <Title>Not found</Title>
    <p role="alert">{children}</p>
    <a href="#/">All repositories</a>
  </>
)

function UnknownRepository({ name, rows }: Pick<Place, 'rows'> & { name: string }) {
  const { view, params } = useRoute()
  const { person } = useSelf()
  const alike = rows.filter(({ repo }) => repo.toLowerCase().includes(name.toLowerCase())).slice(0, 5)
  const instead = (repo: string) => params.getAll('repo').map((given) => (given === name ? repo : given))
  return (
    <NotFound>
      No repository is named “{name}”, or {person ? 'your access' : 'this token'} does not cover it.
      {alike.map(({ repo }, at) => (
        <Fragment key={repo}>
          {at === 0 ? ' Did you mean ' : ' or '}
          <a href={linkTo(view, params, { repo: instead(repo) })}>{repo}</a>
        </Fragment>
      ))}
      {alike.length > 0 && '?'}
    </NotFound>
  )
}

function Content({ rows }: Pick<Place, 'rows'>) {
  const self = useSelf()
  const { view, params } = useRoute()
  const screen = screenOf(view)
  const nowhere = <NotFound>There is no screen at this address.</NotFound>
  if (!screen) return nowhere
  if (!isOpenTo(screen, self))
    return self.role === 'admin' || view === 'tokens' ? (
      nowhere
    ) : (
      <NotFound>This screen is for admins.</NotFound>
    )
  if (isOfRepositories(screen)) {
    if (rows.length === 0) return <Empty />
    const unknown = params
      .getAll('repo')
      .find((name) => !isGlob(name) && !rows.some(({ repo }) => repo === name))
    if (unknown && view !== 'search') return <UnknownRepository name={unknown} rows={rows} />
  }
  return <Fragment key={view}>{screen.draw({ params, scope: scopeOf(params), rows }) || nowhere}</Fragment>
}

function Shell() {
  const { view, params } = useRoute()
  const listed = useRequest<Repositories>('repos', undefined, 3)
  useEffect(() => refreshAnswers(queryClient), [listed.dataUpdatedAt])
  const subject = params.get('name') ?? (view || params.get('repo'))
  useEffect(() => {
    document.title = subject ? `${subject} · revtap` : 'revtap'
    return () => void (document.title = 'revtap')
  }, [subject])

  return (
    <>
      <header class="top">
        <button class="skip" onClick={() => document.querySelector('main')!.focus()}>
          Skip to the content
        </button>
        <Nav />
        <AdminTabs />
        {hasBar(view) && <ScopeBar />}
        {view !== 'sql' && <p class="zone">Times are in {zoneOf(params)}</p>}
      </header>
      <Main>
        <SharedFailures />
        <Secrets />
        <Loading loaded={listed}>
          {({ rows }) => <Content rows={rows.filter(({ hidden }) => !hidden)} />}
        </Loading>
      </Main>
    </>
  )
}

/** It is busy until every first answer has come, since a heading or a figure waits for its own without a sign. */
function Main({ children }: { children: ComponentChildren }) {
  const waiting = useIsFetching({ predicate: ({ state }) => state.data === undefined })
  return (
    <main tabIndex={-1} aria-busy={waiting > 0}>
      {children}
    </main>
  )
}

function App() {
  const visit = useVisit()
  const { data } = visit
  if (!data) {
    return (
      <main>
        <Loading loaded={visit}>{() => null}</Loading>
      </main>
    )
  }
  if (data.self) return <Shell key={JSON.stringify(data.self)} />
  return data.isRefused ? <NoAccess reason={data.reason} /> : <SignIn reason={data.reason} />
}

openKeptLink()
keepScrollPositions()
render(
  <QueryClientProvider client={queryClient}>
    <App />
  </QueryClientProvider>,
  document.body,
)
