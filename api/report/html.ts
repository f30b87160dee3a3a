// A report as one HTML file. It has no script, and fetches nothing.
import { escapeHtml as text } from '../../runtime/text/html.ts'
import { drawn, legend } from './charts.ts'
import type { Chart, Report } from './contents.ts'
import { figureTable, headingOf, nothingFound, titleOf } from './words.ts'

const style = `
@page { margin: 16mm; @bottom-center { content: counter(page); font: 9pt system-ui, sans-serif; color: #555 } }
body { max-width: 720px; margin: 2rem auto; padding: 0 1rem; font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff; overflow-wrap: anywhere }
@media print { body { max-width: none; margin: 0; padding: 0; font-size: 10.5pt } }
h1 { margin: 0 0 .4rem; font-size: 1.9em }
h2 { margin: 1.8rem 0 .6rem; padding-bottom: .2rem; border-bottom: 1px solid #c3c9d1; font-size: 1.25em; break-after: avoid }
h3, figcaption { margin: 0; font-size: 1em; font-weight: 600 }
p { margin: .2rem 0 }
header p, .notes { color: #555 }
code { display: block; margin-top: .25rem; font: .76em/1.4 ui-monospace, monospace; color: #555; white-space: pre-wrap }
code span { display: inline-block }
table { width: 100%; margin-bottom: .6rem; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem 0 .25rem 1rem; border-bottom: 1px solid #e4e7eb; text-align: right; overflow-wrap: normal }
tr > :first-child { padding-left: 0; text-align: left }
ol, ul { padding-left: 1.8em }
ol > li, figure { margin: 0 0 1.1rem }
ol > li::marker { font-weight: 600 }
li, figure, table { break-inside: avoid }
figcaption { display: flex; justify-content: space-between; gap: 1rem; margin-bottom: .4rem }
small { flex: none; font-weight: 400; color: #555 }
svg { overflow: visible }
svg text { font-size: 10px; fill: #333 }
.before { fill: #b8c0ca }
.now { fill: #1f5fa8 }
.time { display: block; text-anchor: middle }
.time line { stroke: #888 }
.ranking { display: grid; grid-template-columns: fit-content(50%) 1fr; gap: 5px 10px; align-items: center; font-size: .85em; line-height: 1.15 }
.ranking span { text-align: right }`

const each = <T>(items: T[], write: (item: T) => string) => items.map(write).join('\n')
/** A browser would break a line inside an option, after its dashes. */
const code = (command: string) => `<code>${text(command).replace(/[^ ]+/g, '<span>$&</span>')}</code>`

function table([headings, ...rows]: string[][]): string {
  const row = (tag: string, cells: string[]) =>
    `<tr>${cells.map((cell) => `<${tag}>${text(cell)}</${tag}>`).join('')}</tr>`
  return `<table>\n${row('th', headings!)}\n${each(rows, (cells) => row('td', cells))}\n</table>`
}

const figure = (chart: Chart) =>
  `<figure><figcaption>${text(chart.title)} <small>${legend}</small></figcaption>\n${drawn(chart)}\n${code(chart.command)}</figure>`

const section = (title: string, body: string) => (body ? `<h2>${title}</h2>\n${body}` : '')

export function htmlOf(report: Report): string {
  const findings = each(
    report.findings,
    (one) => `<li><h3>${text(headingOf(one))}</h3><p>${text(one.finding)}</p>${code(one.evidence)}</li>`,
  )
  const notes = each(report.notes, (note) => `<li>${text(note.replaceAll('`', ''))}</li>`)
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${text(titleOf(report))}</title>
<style>${style}
</style>
<header><h1>${text(titleOf(report))}</h1>
${each(report.about, (line) => `<p>${text(line)}</p>`)}</header>
<main>
${section('Findings', findings ? `<ol>\n${findings}\n</ol>` : `<p>${nothingFound}</p>`)}
${section('Main figures', `${table(figureTable(report))}\n${each(report.sources, code)}`)}
${section('Charts', each(report.charts, figure))}
${section('Notes', notes && `<ul class="notes">\n${notes}\n</ul>`)}
</main>
</html>
`
}
