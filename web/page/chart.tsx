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
import { useEffect, useRef } from 'preact/hooks'
import type { Row } from './api.ts'

use([
  BarChart,
  HeatmapChart,
  LineChart,
  DataZoomSliderComponent,
  GridComponent,
  LegendComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
  SVGRenderer,
])

export interface Drawing {
  /** What a screen reader says of it. */
  label: string
  height: number
  option: EChartsCoreOption & { tooltip?: object }
}

export const palette = ['#2f6fb3', '#e08a2e', '#4b9a6b', '#9aa7b6']

export function Chart({ label, height, option, onPick }: Drawing & { onPick?(value: unknown): void }) {
  const element = useRef<HTMLDivElement>(null)
  const pick = useRef(onPick)
  pick.current = onPick
  useEffect(() => {
    const chart = init(element.current, undefined, { renderer: 'svg' })
    // Tooltips are drawn, not written as HTML, so that names stay text.
    const tooltip = { trigger: 'axis', ...option.tooltip, renderMode: 'richText', confine: true }
    chart.setOption({ animation: false, useUTC: true, color: palette, ...option, tooltip })
    chart.on('click', ({ value }) => pick.current?.(value))
    const resizing = new ResizeObserver(() => chart.resize())
    resizing.observe(element.current!)
    return () => {
      resizing.disconnect()
      chart.dispose()
    }
  }, [JSON.stringify(option)])
  return <div ref={element} role="img" aria-label={label} style={{ height: `${height}px` }} />
}

/** The end of a path says more than its start. */
export const shortened = (text: string, most = 30) => (text.length > most ? `…${text.slice(1 - most)}` : text)

const grid = { left: 8, right: 24, top: 36, bottom: 8 }

/** The first of `columns` as bars. A second is a line, on an axis of its own. */
export function overTime(rows: Row[], columns: string[]): Drawing {
  const times = rows
    .flatMap((row) => (row.period ? [{ row, time: Date.parse(row.period as string) }] : []))
    .reverse()
  const gapBefore = (index: number) => times[index]!.time - (times[index - 1]?.time ?? NaN)
  const step = times.reduce(
    (least, _, index) => (gapBefore(index) < least ? gapBefore(index) : least),
    Infinity,
  )
  // A line breaks at a period that has no row.
  const dated = times.flatMap(({ row, time }, index) =>
    gapBefore(index) > 1.5 * step ? [{ period: time - step }, row] : [row],
  )
  return {
    label: `${columns.join(' and ')} over time`,
    height: 240,
    option: {
      grid,
      legend: { top: 0 },
      xAxis: { type: 'time', axisLabel: { hideOverlap: true } },
      yAxis: columns.map((column, index) => ({
        ...(column === 'share' ? { axisLabel: { formatter: '{value}%' } } : { minInterval: 1 }),
        splitLine: { show: index === 0 },
      })),
      series: columns.map((column, index) => ({
        name: column === 'share' ? '% that cross components' : column,
        ...(index === 0
          ? { type: 'bar', barMaxWidth: 24, color: '#9dbbdc' }
          : { type: 'line', symbol: 'circle', symbolSize: 4, showAllSymbol: true, color: palette[1] }),
        yAxisIndex: index,
        data: dated.map((row: Row) => [row.period, row[column]]),
      })),
    },
  }
}

/** The first rows, as one bar each. */
export function ranking(rows: Row[], nameOf: (row: Row) => string, column: string): Drawing {
  const top = rows.slice(0, 15)
  return {
    label: `${column} of the first ${top.length} rows`,
    height: 50 + 24 * top.length,
    option: {
      grid: { ...grid, top: 28 },
      legend: { top: 0, selectedMode: false },
      xAxis: { minInterval: 1 },
      yAxis: {
        type: 'category',
        inverse: true,
        data: top.map(nameOf),
        axisLabel: { formatter: (name: string) => shortened(name, 60) },
      },
      series: [{ name: column, type: 'bar', barMaxWidth: 16, data: top.map((row) => row[column]) }],
    },
  }
}
