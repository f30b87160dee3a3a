// What a grid does in the browser: it draws only the rows in view, fits its box, and is walked with the arrow keys.
import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from '@tanstack/virtual-core'
import type { RefObject } from 'preact'
import { useLayoutEffect, useReducer, useRef, useState } from 'preact/hooks'

type Box = RefObject<HTMLDivElement | null>

const mostAtOnce = 200

export function useVirtualRows(box: Box, count: number) {
  const [, redraw] = useReducer((times: number) => times + 1, 0)
  const options = {
    count,
    enabled: count > mostAtOnce,
    overscan: 20,
    estimateSize: () => 33,
    getScrollElement: () => box.current,
    onChange: () => redraw(undefined),
    ...{ observeElementRect, observeElementOffset, scrollToFn: elementScroll },
  }
  const [virtualizer] = useState(() => new Virtualizer<HTMLDivElement, HTMLTableRowElement>(options))
  virtualizer.setOptions(options)
  useLayoutEffect(() => virtualizer._didMount(), [])
  useLayoutEffect(() => virtualizer._willUpdate())
  if (!options.enabled) return { indexes: [...Array(count).keys()], above: 0, below: 0 }
  const items = virtualizer.getVirtualItems()
  return {
    indexes: items.map(({ index }) => index),
    above: items[0]?.start ?? 0,
    below: virtualizer.getTotalSize() - (items.at(-1)?.end ?? 0),
    measure: virtualizer.measureElement,
    scrollTo: (index: number) => virtualizer.scrollToIndex(index),
  }
}

/** The layouts of table.css, the widest first. The last fits any box. */
const fits = ['roomy', 'tight', 'cards']

/** Gives the table the widest layout in which nothing is cut. Scrolling to wider rows only ever narrows it. */
export function useFit(box: Box, headings: string): void {
  function narrow(from: number) {
    const element = box.current!
    for (const fit of fits.slice(from)) {
      element.dataset.fit = fit
      if (element.scrollWidth <= element.clientWidth) return
    }
  }
  useLayoutEffect(() => {
    const element = box.current!
    narrow(0)
    let width = element.offsetWidth
    const observer = new ResizeObserver(() => {
      if (element.offsetWidth === width) return
      width = element.offsetWidth
      // A change of layout within the observer's own call would be reported as a loop.
      requestAnimationFrame(() => element.isConnected && narrow(0))
    })
    observer.observe(element)
    return () => observer.disconnect()
  }, [headings])
  useLayoutEffect(() => narrow(fits.indexOf(box.current!.dataset.fit!)))
}

const controlsOf = (parent: Element) => [...parent.querySelectorAll<HTMLElement>('a[href], button')]

/**
 * Tab stops at one row of a table, so it takes a few keys to get past any number of them. The arrow keys choose that
 * row. The headings are the row -1.
 */
export function useRowKeys(box: Box, count: number, scrollTo?: (index: number) => void) {
  const state = useRef<{ row: number; wanted?: { column: number } }>({ row: 0 }).current
  const rowOf = (target: EventTarget | null) => (target as Element).closest('tr')

  function update() {
    state.row = Math.min(state.row, count - 1)
    for (const row of box.current!.querySelectorAll<HTMLTableRowElement>('tr[data-index]')) {
      const isCurrent = Number(row.dataset.index) === state.row
      for (const control of controlsOf(row)) control.tabIndex = isCurrent ? 0 : -1
      if (!isCurrent || !state.wanted) continue
      const [next = row] = [...controlsOf(row.cells[state.wanted.column]!), ...controlsOf(row)]
      state.wanted = undefined
      if (next === row) row.tabIndex = -1
      next.focus()
    }
  }
  useLayoutEffect(update)

  return {
    onFocusIn({ target }: FocusEvent) {
      const index = rowOf(target)?.dataset.index
      if (index === undefined || Number(index) === state.row) return
      state.row = Number(index)
      update()
    },
    onKeyDown(event: KeyboardEvent) {
      const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: count, Home: -state.row }
      const step = steps[event.key as keyof typeof steps] as number | undefined
      if (step === undefined || event.altKey || event.metaKey || event.shiftKey) return
      event.preventDefault()
      const isEntering = !rowOf(event.target) && event.key === 'ArrowDown'
      state.row = Math.max(-1, Math.min(state.row + (isEntering ? 0 : step), count - 1))
      state.wanted = {
        column: (event.target as Element).closest<HTMLTableCellElement>('td, th')?.cellIndex ?? 0,
      }
      update()
      if (state.wanted) scrollTo?.(state.row)
    },
  }
}
