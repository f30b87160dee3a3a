// Commits over time. It asks for every period, so no limit on rows ever cuts it.
import { type Ask, type Row, useRows } from '../data/api.ts'
import { countLink } from '../data/links.ts'
import { changed, go, uncompared } from '../data/route.ts'
import { NoRows } from '../parts/list.tsx'
import { Loading } from '../parts/panel.tsx'
import { Chart, type Drawing, type Look } from './chart.tsx'

const columnsOf = ({ name }: Ask) => ['commits', name === 'isolation' ? 'share' : 'authors']

/** The first of the `columns` is drawn as bars, and a second as a line on an axis of its own. */
export function Trend({ ask: given, columns = columnsOf(given) }: { ask: Ask; columns?: string[] }) {
  const ask = { ...given, params: changed(uncompared(given.params), { limit: 0 }) }
  const { params } = ask
  const open = (period: string) => {
    const link = countLink(ask, { period }, 'commits')
    if (link) go(link)
  }
  return (
    <Loading loaded={useRows(ask)}>
      {(answer) =>
        answer.rows.some(({ commits }) => commits) ? (
          <Chart
            draw={(look) =>
              overTime(params.has('release') ? withCommits(answer.rows) : answer.rows, columns, look)
            }
            onPick={({ value }) => open((value as string[])[2]!)}
          />
        ) : (
          <NoRows {...{ ask, answer }} />
        )
      }
    </Loading>
  )
}

/** The periods from the first commit to the last. Those of a repository's pushes may go on long after a release. */
function withCommits(rows: Row[]): Row[] {
  const hasCommits = ({ period, commits }: Row) => period && commits
  return rows.slice(rows.findIndex(hasCommits), rows.findLastIndex(hasCommits) + 1)
}

function overTime(rows: Row[], columns: string[], look: Look): Drawing {
  // The axis shows what the zone's clocks did, so a period's offset is dropped.
  const times = rows
    .flatMap((row) =>
      row.period ? [{ row, time: Date.parse(`${(row.period as string).slice(0, 19)}Z`) }] : [],
    )
    .reverse()
  const gapBefore = (index: number) => times[index]!.time - (times[index - 1]?.time ?? NaN)
  const step = times.reduce((least, _, index) => Math.min(gapBefore(index) || least, least), Infinity)
  // A line breaks at a period that has no row.
  const dated = times.flatMap((point, index): typeof times =>
    gapBefore(index) > 1.5 * step ? [{ time: point.time - step, row: {} }, point] : [point],
  )
  const names = columns.map((column) => (column === 'share' ? '% that cross components' : column))
  const compact = new Intl.NumberFormat('en', { notation: 'compact' })
  return {
    label: `${names.join(' and ')} in ${times.length} periods`,
    height: 220,
    option: {
      grid: { left: 4, right: 4, top: 32, bottom: 28 },
      tooltip: { trigger: 'axis' },
      xAxis: {
        type: 'time',
        minInterval: Math.min(step, 86_400_000),
        axisLabel: { hideOverlap: true, color: look.quiet, formatter: { day: '{d} {MMM}' } },
        splitNumber: look.isNarrow ? 3 : 6,
      },
      yAxis: names.map((name, index) => ({
        name,
        nameTextStyle: {
          align: index === 0 ? 'left' : 'right',
          color: index === 0 ? look.quiet : look.second,
        },
        minInterval: 1,
        axisLabel: { color: look.quiet, formatter: compact.format },
        splitLine: { show: index === 0, lineStyle: { color: look.line } },
      })),
      series: columns.map((column, index) => ({
        name: names[index],
        ...(index === 0
          ? { type: 'bar', barMaxWidth: 24, color: look.bar }
          : {
              type: 'line',
              symbol: 'circle',
              // Many dots would hide the line, but a point with no neighbour is on no line.
              symbolSize: (_: unknown, { dataIndex }: { dataIndex: number }) =>
                times.length <= 60 ||
                [-1, 1].every((side) => (dated[dataIndex + side]?.row[column] ?? null) === null)
                  ? 4
                  : 0,
              showAllSymbol: true,
              color: look.second,
              lineStyle: { width: 1.5 },
            }),
        yAxisIndex: index,
        data: dated.map(({ time, row }) => [time, row[column], row.period]),
      })),
    },
  }
}
