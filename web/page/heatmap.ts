import type { Row } from './api.ts'
import { type Drawing, palette, shortened } from './chart.tsx'

/** More components than this are scrolled to, so that every label can be read. */
const atOnce = 25

/** A cell is the share of its row's commits that also touch its column. `names` are in order of activity. */
export function heatmap(names: string[], pairs: Row[]): Drawing {
  const indexOf = new Map(names.map((name, index) => [name, index]))
  const cells = pairs.flatMap(({ a, b, a_to_b, b_to_a, shared }) => {
    const [one, other] = [indexOf.get(a as string), indexOf.get(b as string)]
    if (one === undefined || other === undefined) return []
    return [
      [other, one, a_to_b, shared],
      [one, other, b_to_a, shared],
    ] as number[][]
  })
  const shown = Math.min(names.length, atOnce)
  const scrolls = names.length > atOnce
  // What all names start with says nothing about any.
  let start = names[0]?.replace(/[^/]*$/, '') ?? ''
  while (!names.every((name) => name.startsWith(start))) start = start.replace(/[^/]*\/$/, '')
  const axis = (more: object) => ({
    type: 'category',
    data: names,
    axisLine: { show: false },
    splitLine: { show: true, lineStyle: { color: '#eef1f5' } },
    axisLabel: { interval: 0, formatter: (name: string) => shortened(name.slice(start.length), 24), ...more },
  })
  const slider = {
    type: 'slider',
    endValue: atOnce - 1,
    zoomLock: true,
    showDetail: false,
    showDataShadow: false,
    brushSelect: false,
    filterMode: 'filter',
  }
  return {
    label: 'how often each two components change together; the table of pairs has the same figures',
    height: 150 + Math.max(24 * shown, Math.min(44 * shown, 440)),
    option: {
      grid: { left: 8, right: scrolls ? 40 : 16, top: 8, bottom: scrolls ? 32 : 8 },
      xAxis: { ...axis({ rotate: 45 }), position: 'top' },
      yAxis: { ...axis({}), inverse: true },
      dataZoom: scrolls
        ? [
            { ...slider, xAxisIndex: 0, height: 14, bottom: 6 },
            { ...slider, yAxisIndex: 0, width: 14, right: 8 },
          ]
        : [],
      visualMap: { show: false, dimension: 2, min: 0, max: 50, inRange: { color: ['#f0f5fb', palette[0]] } },
      tooltip: {
        trigger: 'item',
        formatter: ({ value: [x, y, share, shared] }: { value: number[] }) =>
          `${share}% of the commits of ${names[y!]}\nalso touch ${names[x!]} (${shared} commits)`,
      },
      series: [
        {
          type: 'heatmap',
          data: cells,
          progressive: 0,
          itemStyle: { borderColor: '#fff', borderWidth: 1 },
          label: {
            show: true,
            fontSize: 10,
            formatter: ({ value }: { value: number[] }) => (value[2]! < 0.5 ? '' : Math.round(value[2]!)),
          },
        },
      ],
    },
  }
}
