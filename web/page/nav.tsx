// The links at the top of every screen, and the search box.
import { go, linkTo, portable, scopeOf, useRoute } from './data/route.ts'
import { useSelf } from './data/session.ts'
import { useDraft } from './parts/typed.tsx'
import { isOpenTo, screenOf, screens } from './screens.tsx'
import { SignOut } from './screens/sign-in.tsx'

const adminScreens = Object.entries(screens).filter(([, { admin }]) => admin)

const Tab = ({ href, text, isHere }: { href: string; text: string; isHere: boolean }) => (
  <a href={href} aria-current={isHere ? 'page' : undefined}>
    {text}
  </a>
)

export function Nav() {
  const { view, params } = useRoute()
  const self = useSelf()
  const { value, onInput } = useDraft((view === 'search' && params.get('name')) || '', () => {}).props
  function search(event: SubmitEvent) {
    event.preventDefault()
    if (value.trim()) go(linkTo('search', portable(params), { name: value.trim() }))
  }
  return (
    <nav aria-label="screens">
      <a class="brand" href={linkTo('', portable(params))}>
        revtap
      </a>
      {Object.entries(screens).map(
        ([to, screen]) =>
          screen.nav &&
          isOpenTo(screen, self) && (
            <Tab key={to} href={linkTo(to, scopeOf(params))} text={screen.nav} isHere={to === view} />
          ),
      )}
      {self.role === 'admin' && (
        <Tab href={linkTo(adminScreens[0]![0], [])} text="Admin" isHere={Boolean(screenOf(view)?.admin)} />
      )}
      <form role="search" onSubmit={search}>
        <input
          type="search"
          aria-label="search"
          {...{ value, onInput }}
          placeholder="Repository, path, person, commit or blob id"
        />
      </form>
      <SignOut />
    </nav>
  )
}

export function AdminTabs() {
  const { view } = useRoute()
  if (useSelf().role !== 'admin' || !screenOf(view)?.admin) return null
  return (
    <nav class="tabs" aria-label="admin">
      {adminScreens.map(([to, { admin }]) => (
        <Tab key={to} href={linkTo(to, [])} text={admin!} isHere={to === view} />
      ))}
    </nav>
  )
}
