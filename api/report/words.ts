// The wording that both formats of a report share.
import type { Chart, Figure, Report } from './contents.ts'

export const nothingFound = 'Nothing to report: nothing in this period stands out from chance.'

export const titleOf = ({ period }: Report) => `Report on ${period}`

const kindNames: Record<Report['findings'][number]['kind'], string> = {
  'coupling-rising': 'Rising coupling',
  'misplaced-file': 'Misplaced file',
  'hotspot-rising': 'Rising hotspot',
  'knowledge-risk': 'Knowledge risk',
  rewrite: 'Rewritten history',
  'delivery-slowing': 'Slowing delivery',
}

export const headingOf = ({ kind, repo, subject }: Report['findings'][number]) =>
  `${kindNames[kind]} in ${repo}: ${subject}`

export const largestIn = ({ bars }: Chart) =>
  Math.max(...bars.flatMap(({ before, now }) => [before ?? 0, now ?? 0]))

export function figureText(value: number | null, unit = ''): string {
  if (value === null) return '–'
  const digits = Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 1 ? 1 : 2
  const text = value.toLocaleString('en-US', { maximumFractionDigits: digits })
  return unit === '%' || !unit ? text + unit : `${text} ${text === '1' ? unit.slice(0, -1) : unit}`
}

/** A share changes by points, and any other figure by percent. */
function changeText({ before, now }: Figure, unit: string): string {
  if (before === null || now === null || (before === 0 && unit !== '%')) return '–'
  const change =
    unit === '%' ? Math.round(10 * (now - before)) / 10 : Math.round((100 * (now - before)) / before)
  if (change === 0) return 'none'
  return (change > 0 ? '+' : '−') + figureText(Math.abs(change), unit === '%' ? 'points' : '%')
}

/** The main figures as a table, whose first row is its headings. */
export const figureTable = ({ figures }: Report) => [
  ['Figure', 'Before', 'Now', 'Change'],
  ...figures.map(({ unit, ...figure }) => [
    figure.label,
    figureText(figure.before, unit),
    figureText(figure.now, unit),
    changeText(figure, unit),
  ]),
]
