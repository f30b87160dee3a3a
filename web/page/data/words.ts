// The server's messages are written for the command line. These put them in the words of the page's own fields.

const optionLabels: Record<string, string> = {
  repo: 'repositories',
  rev: 'range',
  until: 'last day',
  component: 'own rules',
  'rules-file': 'own rules',
  rules: 'saved rules',
  in: 'component',
  limit: 'rows',
  grep: 'message',
  period: 'calendar period',
  tz: 'time zone',
  time: 'dated by',
}

export const labelOf = (option: string) => optionLabels[option] ?? option.replaceAll('-', ' ')

/** A command in backticks is advice for an admin, and stays as it is. */
export function inPageWords(text: string): string {
  const plain = text.replace(/`[^`]*`|(?<![\w"-])--([a-z][a-z-]*)/g, (whole, option?: string) =>
    option ? `“${labelOf(option)}”` : whole,
  )
  // An email or a path keeps its case.
  return plain
    .replace(/^[a-z](?=[a-z']*(?:[\s,:]|$))/, (letter) => letter.toUpperCase())
    .replace(/[^.?]$/, '$&.')
}

export const whole = (count: number) => count.toLocaleString('en')

export const rowCount = (count: number) => (count === 1 ? '1 row' : `${whole(count)} rows`)
