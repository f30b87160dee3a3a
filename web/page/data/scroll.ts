// Back and Forward return to where the reader was. The browser cannot do that, since the panels fill in later.
import { history } from './route.ts'

/** The page, and each table that scrolls by itself. */
const scrollers = () => [document.documentElement, ...document.querySelectorAll('.scroll')]

const positions = new Map<string | undefined, number[]>()
let restoring: { tops: number[] } | undefined

/** Holds the position until nothing has been loading for a few frames, or until the reader takes over. */
async function restore(tops: number[]): Promise<void> {
  const own = (restoring = { tops })
  for (let calmFrames = 0; calmFrames < 10;) {
    await new Promise(requestAnimationFrame)
    if (restoring !== own) return
    scrollers().forEach((scroller, at) => (scroller.scrollTop = tops[at] ?? 0))
    calmFrames = document.querySelector('[aria-busy=true]') ? 0 : calmFrames + 1
  }
  restoring = undefined
}

export function keepScrollPositions(): void {
  window.history.scrollRestoration = 'manual'
  for (const type of ['wheel', 'touchstart', 'pointerdown', 'keydown'])
    addEventListener(type, () => (restoring = undefined), { passive: true, capture: true })

  let left = history.location
  history.subscribe(({ location, action }) => {
    positions.set(left.state.key, restoring?.tops ?? scrollers().map(({ scrollTop }) => scrollTop))
    restoring = undefined
    // The entry that a plain link makes has no state. It needs one, to be known again.
    const isByLink = window.history.state === null
    if (isByLink) History.prototype.replaceState.call(window.history, location.state, '')
    const tops = positions.get(location.state.key)
    if (tops) void restore(tops)
    else if (isByLink || (action.type === 'PUSH' && subjectOf(location) !== subjectOf(left))) scrollTo(0, 0)
    left = location
  })
}

/** A change of options within one subject, such as a click on the heatmap, leaves the reader in place. */
const subjectOf = ({ pathname, search }: typeof history.location) =>
  `${pathname} ${new URLSearchParams(search).get('name')}`
