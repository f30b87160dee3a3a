import type { Row } from '../data/api.ts'
import { type Drawing, type Look, type Range, shortened, withoutCommonStart } from './chart.tsx'

/** The components of some pairs, those of the strongest first, so that no strong pair is out of view. */
export const namesIn = (pairs: Row[]) => [...new Set(pairs.flatMap(({ a, b }) => [a, b] as string[]))]

const isIn = ({ startValue, endValue }: Range, index: number) => startValue <= index && index <= endValue

/** A cell counts the commits that touch both its row and its column. */
export function heatmap(pairs: Row[], gone: string[], look: Look): Drawing {
  const names = namesIn(pairs)
  const indexOf = new Map(names.map((name, index) => [name, index]))
  // Hundreds of components have tens of thousands of cells, so the chart gets only those in view.
  function cellsIn([columns, rows]: Range[]) {
    const cells: unknown[][] = []
    for (const { a, b, a_to_b, b_to_a, shared } of pairs) {
      const [one, other] = [indexOf.get(a as string)!, indexOf.get(b as string)!]
      if (isIn(columns!, other) && isIn(rows!, one)) cells.push([other, one, shared, a_to_b])
      if (isIn(columns!, one) && isIn(rows!, other)) cells.push([one, other, shared, b_to_a])
    }
    return cells
  }
  // More components than this are scrolled to, so that every label can be read.
  const atOnce = look.isNarrow ? 7 : 16
  const [shown, scrolls] = [Math.min(names.length, atOnce), names.length > atOnce]
  const tail = withoutCommonStart(names)
  const labelOf = (name: string) =>
    shortened(tail(name), look.isNarrow ? 12 : 22) + (gone.includes(name) ? ' (gone)' : '')
  const axis = (more: object) => ({
    type: 'category',
    data: names,
    axisLine: { show: false },
    splitLine: { show: true, lineStyle: { color: look.line } },
    axisLabel: { interval: 0, color: look.quiet, formatter: labelOf, ...more },
  })
  const first = { startValue: 0, endValue: atOnce - 1 }
  const slider = {
    type: 'slider',
    ...first,
    zoomLock: true,
    showDetail: false,
    showDataShadow: false,
    brushSelect: false,
  }
  const compact = new Intl.NumberFormat('en', { notation: 'compact' })
  return {
    label: `the commits that each two of ${names.length} components share, ${names.filter((name) => gone.includes(name)).length} of them gone; the table of pairs has the same figures`,
    height: 130 + Math.max(26 * shown, Math.min(44 * shown, look.isNarrow ? 200 : 400)),
    scrolled: (ranges) => ({ series: [{ data: cellsIn(ranges) }] }),
    option: {
      grid: { left: 4, right: scrolls ? 36 : 16, top: 4, bottom: scrolls ? 30 : 4 },
      xAxis: { ...axis({ rotate: 45 }), position: 'top' },
      yAxis: { ...axis({}), inverse: true },
      dataZoom: scrolls
        ? [
            { ...slider, xAxisIndex: 0, height: 14, bottom: 6 },
            { ...slider, yAxisIndex: 0, width: 14, right: 6 },
          ]
        : [],
      visualMap: {
        show: false,
        dimension: 2,
        min: 0,
        max: pairs[0]!.shared,
        inRange: { color: [look.faint, look.heat] },
      },
      tooltip: {
        formatter: ({ value: [x, y, shared, share] }: { value: number[] }) =>
          `${shared} commits touch ${names[y!]} and ${names[x!]},\nwhich is ${share}% of those of the first`,
      },
      series: [
        {
          type: 'heatmap',
          data: cellsIn([first, first]),
          progressive: 0,
          itemStyle: { borderColor: look.paper, borderWidth: 1 },
          label: {
            show: true,
            fontSize: 10,
            color: look.ink,
            formatter: ({ value }: { value: number[] }) => compact.format(value[2]!),
          },
        },
      ],
    },
  }
}
