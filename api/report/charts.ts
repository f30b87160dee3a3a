// Draws a report's bars as SVG, which prints whatever the browser does about backgrounds. Names stay HTML, so they wrap.
import { escapeHtml as text } from '../../runtime/text/html.ts'
import type { Chart } from './contents.ts'
import { figureText, largestIn } from './words.ts'

const periods = ['before', 'now'] as const

const percent = (part: number) => `${part.toFixed(2)}%`

export const legend = periods
  .map(
    (period) =>
      `<svg width="10" height="10"><rect class="${period}" width="10" height="10"/></svg> ${period}`,
  )
  .join(' &nbsp; ')

function overTime(chart: Chart): string {
  const [step, most, base] = [100 / chart.bars.length, largestIn(chart), 116]
  const labelEvery = Math.ceil(chart.bars.length / 7)
  const columns = chart.bars.map(({ label, before, now }, at) => {
    const [value, middle] = [now ?? before, percent((at + 0.5) * step)]
    const height = Math.round((100 * (value ?? 0)) / most)
    return [
      `<rect class="${now === null ? 'before' : 'now'}" x="${percent((at + 0.15) * step)}" width="${percent(0.7 * step)}" y="${base - height}" height="${height}"/>`,
      `<text x="${middle}" y="${base - height - 4}">${figureText(value)}</text>`,
      at % labelEvery === labelEvery >> 1 && (labelEvery < 3 || at < chart.bars.length - 1)
        ? `<text x="${middle}" y="${base + 14}">${text(label)}</text>`
        : '',
    ].join('')
  })
  const spoken = chart.bars
    .map(({ label, before, now }) => `${label}: ${figureText(now ?? before)}`)
    .join('; ')
  return `<svg class="time" width="100%" height="${base + 18}" role="img" aria-label="${text(spoken)}">
${columns.join('\n')}
<line x2="100%" y1="${base}" y2="${base}"/></svg>`
}

function ranking(chart: Chart): string {
  const most = largestIn(chart)
  const rows = chart.bars.map((bar) => {
    const pair = periods.map((period, at) => {
      const length = percent((88 * (bar[period] ?? 0)) / most)
      return `<rect class="${period}" y="${11 * at}" height="10" width="${length}"/><text x="${length}" dx="4" y="${11 * at + 9}">${figureText(bar[period])}</text>`
    })
    const spoken = periods.map((period) => `${figureText(bar[period])} ${period}`).join(', ')
    return `<span>${text(bar.label)}</span><svg width="100%" height="22" role="img" aria-label="${spoken}">${pair.join('')}</svg>`
  })
  return `<div class="ranking">\n${rows.join('\n')}\n</div>`
}

export const drawn = (chart: Chart) => (chart.shape === 'time' ? overTime(chart) : ranking(chart))
