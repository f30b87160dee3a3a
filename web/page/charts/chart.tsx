import { BarChart, HeatmapChart, LineChart } from 'echarts/charts'
import {
  DataZoomSliderComponent,
  GridComponent,
  LegendComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
} from 'echarts/components'
import { type EChartsCoreOption, init, use } from 'echarts/core'
import { SVGRenderer } from 'echarts/renderers'
import { useSyncExternalStore } from 'preact/compat'
import { useLayoutEffect, useRef } from 'preact/hooks'

use([BarChart, HeatmapChart, LineChart, SVGRenderer])
use([DataZoomSliderComponent, GridComponent, LegendComponent, TooltipComponent, VisualMapContinuousComponent])

/** The page's own colours, and whether it is as narrow as a phone. */
export type Look = Record<
  'ink' | 'quiet' | 'line' | 'paper' | 'faint' | 'bar' | 'heat' | 'second',
  string
> & { isNarrow: boolean }

export interface Drawing {
  /** What a screen reader says of it. */
  label: string
  height: number
  option: EChartsCoreOption & { tooltip?: object }
  /** For a chart that holds only what is in view: what to set once each axis has been scrolled to a range. */
  scrolled?(ranges: Range[]): EChartsCoreOption
}

/** The first and the last item of an axis that are in view. */
export interface Range {
  startValue: number
  endValue: number
}

const media = ['(width < 700px)', '(prefers-color-scheme: dark)'].map((query) => matchMedia(query))

function onMediaChange(listener: () => void) {
  for (const one of media) one.addEventListener('change', listener)
  return () => media.forEach((one) => one.removeEventListener('change', listener))
}

export function useLook(): Look {
  useSyncExternalStore(onMediaChange, () => media.map(({ matches }) => matches).join())
  const style = getComputedStyle(document.documentElement)
  const colours = ['ink', 'quiet', 'line', 'paper', 'faint', 'bar', 'heat', 'second'].map((name) => [
    name,
    style.getPropertyValue(`--${name}`).trim(),
  ])
  return { ...(Object.fromEntries(colours) as Look), isNarrow: media[0]!.matches }
}

export interface Picked {
  name: string
  value: unknown
}

export function Chart({ draw, onPick }: { draw: (look: Look) => Drawing; onPick?(picked: Picked): void }) {
  const look = useLook()
  const { label, height, option, scrolled } = draw(look)
  const element = useRef<HTMLDivElement>(null)
  const latest = useRef({ onPick, scrolled })
  latest.current = { onPick, scrolled }
  useLayoutEffect(() => {
    const chart = init(element.current, undefined, { renderer: 'svg' })
    // Tooltips are drawn, not written as HTML, so that names stay text.
    const tooltip = { trigger: 'item', ...option.tooltip, renderMode: 'richText', confine: true }
    chart.setOption({ animation: false, useUTC: true, textStyle: { color: look.quiet }, ...option, tooltip })
    chart.on('click', ({ name, value }) => latest.current.onPick?.({ name, value }))
    chart.on('datazoom', () =>
      chart.setOption(latest.current.scrolled!(chart.getOption().dataZoom as Range[])),
    )
    const resizing = new ResizeObserver(
      () => chart.getWidth() !== element.current?.clientWidth && chart.resize(),
    )
    resizing.observe(element.current!)
    return () => {
      resizing.disconnect()
      chart.dispose()
    }
  }, [JSON.stringify([option, look, label])])
  return <div ref={element} role="img" aria-label={label} style={{ height: `${height}px` }} />
}

/** Shortens a path from its start, since the end tells more. */
export const shortened = (text: string, most: number) =>
  text.length > most ? `…${text.slice(1 - most)}` : text

/** A start that all the names share does not tell them apart, so labels leave it out. */
export function withoutCommonStart(names: string[]): (name: string) => string {
  let start = names[0]?.replace(/[^/]*$/, '') ?? ''
  while (!names.every((name) => name.startsWith(start))) start = start.replace(/[^/]*\/$/, '')
  return (name) => name.slice(start.length)
}
