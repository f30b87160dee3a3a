// The advice of `revtap review`, and how it is printed.
//
// Invariant: whatever a user wrote passes through the style's `quote`, and never starts a line.
//
// Example: a file named "@all /merge.ts" is set as code in Markdown, where no forge mentions anyone or obeys a command.
import { counted } from '../../runtime/text/counted.ts'
import { personName } from '../../runtime/text/names.ts'
import { printable, printableLines } from '../output.ts'

/** The lists are rows of the questions that they are named after. */
export interface Advice {
  repo: string
  range: string
  files: number
  related: { path: string; warning: boolean; evidence: string; given: string }[]
  reviewers: { author: string; author_email: string; evidence: string; emails: string[] }[]
  crossed: { component: string; team: string | null; files: number }[]
}

interface Style {
  quote: (text: string) => string
  heading: (text: string) => string
}

/** A forge refuses a comment of over 65,536 characters. */
const mostComponents = 30

function adviceText({ repo, range, files, related, reviewers, crossed }: Advice, { quote, heading }: Style) {
  const opening = `The range ${quote(range)} of ${quote(repo)} changes ${files === 0 ? 'no file' : counted(files, 'file')}.`
  if (files === 0) return `${opening} Only what is committed counts.\n`

  const section = (title: string, items: string[]) =>
    items.length === 0 ? [] : [heading(title), ...items.map((item) => `- ${item}`)].join('\n')
  const fileLines = (isWarning: boolean) =>
    related
      .filter(({ warning }) => warning === isWarning)
      .map(
        ({ path, evidence, given }) => `${quote(path)}: ${evidence.slice(0, -given.length)}${quote(given)}`,
      )
  const teams = new Set(crossed.flatMap(({ team }) => team ?? []))
  const components = crossed.map(
    ({ component, team, files }) =>
      `${quote(component)}: ${counted(files, 'file')}${team ? `, owned by ${quote(team)}` : ''}`,
  )
  const leftOver = components.splice(mostComponents).length
  const sections = [
    opening,
    section('Perhaps forgotten', fileLines(true)),
    section('Related files', fileLines(false)),
    section(
      'Who could review',
      reviewers.map(
        ({ author, author_email, evidence }) => `${quote(personName(author, author_email))}: ${evidence}`,
      ),
    ),
    section(
      `Touches ${counted(crossed.length, 'component')}${teams.size > 0 ? ` of ${counted(teams.size, 'team')}` : ''}`,
      leftOver > 0 ? [...components, `and ${leftOver.toLocaleString('en-US')} more`] : components,
    ),
  ]
  return `${sections.flat().join('\n\n')}\n`
}

/** Escapes would still leave mentions, links and references to issues. A span of code leaves none. */
function codeSpan(text: string): string {
  const shown = printable(text)
  const fence = '`'.repeat(1 + Math.max(0, ...(shown.match(/`+/g) ?? []).map(({ length }) => length)))
  const padding = /^[` ]|[` ]$/.test(shown) ? ' ' : ''
  return fence + padding + shown + padding + fence
}

export const adviceFormats = {
  text: (advice: Advice) => adviceText(advice, { quote: printable, heading: (text) => `${text}:` }),
  markdown: (advice: Advice) => adviceText(advice, { quote: codeSpan, heading: (text) => `**${text}**\n` }),
  json: (advice: Advice) => `${printableLines(JSON.stringify(advice, undefined, 2))}\n`,
}
