// A report as Markdown. Its charts are tables with bars of text, which every viewer shows.
import { escapeMarkdown as text } from '../../runtime/text/markdown.ts'
import type { Chart, Report } from './contents.ts'
import { figureTable, figureText, headingOf, largestIn, nothingFound, titleOf } from './words.ts'

/** Nothing in an indented block can end it. */
const code = (...commands: string[]) => commands.join('\n').replace(/^/gm, '    ')

function table([headings, ...rows]: string[][]): string {
  const line = (cells: string[]) => `| ${cells.join(' | ')} |`
  const sides = headings!.map((heading, at) => (at > 0 && heading ? '--:' : '---'))
  return [line(headings!), line(sides), ...rows.map((cells) => line(cells.map(text)))].join('\n')
}

function chartBlocks(chart: Chart): string[] {
  const [{ title, shape, bars, command }, most] = [chart, largestIn(chart)]
  const bar = (value: number | null, block: string) => block.repeat(Math.ceil((20 * (value ?? 0)) / most))
  const rows = bars.map(({ label, before, now }) => [
    label,
    ...[before, now].map((value) => (value === null && shape === 'time' ? '' : figureText(value))),
    now === null ? bar(before, '░') : bar(now, '█'),
  ])
  return [
    `### ${title}`,
    table([[shape === 'time' ? 'From' : 'Name', 'Before', 'Now', ''], ...rows]),
    code(command),
  ]
}

export function markdownOf(report: Report): string {
  const findings = report.findings.flatMap((one, at) => [
    `### ${at + 1}. ${text(headingOf(one))}`,
    text(one.finding),
    code(one.evidence),
  ])
  const section = (title: string, blocks: string[]) =>
    blocks.some(Boolean) ? [`## ${title}`, ...blocks] : []
  const blocks = [
    `# ${text(titleOf(report))}`,
    text(report.about.join(' ')),
    ...section('Findings', findings.length > 0 ? findings : [nothingFound]),
    ...section('Main figures', [table(figureTable(report)), code(...report.sources)]),
    ...section('Charts', report.charts.flatMap(chartBlocks)),
    ...section('Notes', [report.notes.map((note) => `- ${text(note.replaceAll('`', ''))}`).join('\n')]),
  ]
  return `${blocks.join('\n\n')}\n`
}
