// The frame of every screen. The screens themselves are listed in screens.tsx.
import { QueryClientProvider } from '@tanstack/preact-query'
import { Fragment, type FunctionComponent, render } from 'preact'
import { useEffect } from 'preact/hooks'
import { queryClient, useRequest } from './data/api.ts'
import { isGlob, scopeOf, useRoute } from './data/route.ts'
import { openKeptLink, useSelf, useVisit } from './data/session.ts'
import { AdminTabs, Nav } from './nav.tsx'
import { Loading, Title } from './parts/panel.tsx'
import { ScopeBar } from './parts/scope.tsx'
import { hasBar, isOpenTo, type Place, screenOf } from './screens.tsx'
import { Empty } from './screens/fleet.tsx'
import { NoAccess, SignIn } from './screens/sign-in.tsx'

const NotFound: FunctionComponent = ({ children }) => (
  <>
    <Title>Not found</Title>
    <p role="alert">{children}</p>
    <a href="#/">All repositories</a>
  </>
)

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
  if (hasBar(screen)) {
    if (rows.length === 0) return <Empty />
    const unknown = params
      .getAll('repo')
      .find((name) => !isGlob(name) && !rows.some(({ repo }) => repo === name))
    if (unknown && view !== 'search')
      return (
        <NotFound>
          No repository is named “{unknown}”, or {self.person ? 'your access' : 'this token'} does not cover
          it.
        </NotFound>
      )
  }
  return <Fragment key={view}>{screen.draw({ params, scope: scopeOf(params), rows }) || nowhere}</Fragment>
}

function Shell() {
  const { view, params } = useRoute()
  const listed = useRequest<{ rows: { repo: string; hidden: boolean }[] }>('repos', undefined, 5)
  const subject = params.get('name') ?? (view || params.get('repo'))
  useEffect(() => {
    document.title = subject ? `${subject} · revtap` : 'revtap'
    scrollTo(0, 0)
    return () => void (document.title = 'revtap')
  }, [subject])

  return (
    <>
      <header class="top">
        <button class="skip" onClick={() => document.querySelector('main')!.focus()}>
          Skip to the content
        </button>
        <Nav />
        {hasBar(screenOf(view)) ? <ScopeBar /> : <AdminTabs />}
      </header>
      <main tabIndex={-1}>
        <Loading loaded={listed}>
          {({ rows }) => <Content rows={rows.filter(({ hidden }) => !hidden)} />}
        </Loading>
      </main>
    </>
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
render(
  <QueryClientProvider client={queryClient}>
    <App />
  </QueryClientProvider>,
  document.body,
)
