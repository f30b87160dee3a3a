// Finds the signature, a name with the email beside it, that a place in a text belongs to.
//
// In a trailer or a .mailmap the line says where the name begins: in "Acked-by: Jo Ann <jo@x>" it is all of "Jo Ann".
// In prose, such as "thanks to Jo Ann <jo@x>", only a name that is already known can be told from the words before it.
//
// The text is read as Latin-1, so that its offsets are those of its bytes.

export interface Span {
  start: number
  end: number
}

export interface Signature {
  name: Span
  email?: Span
}

/** Gives the signatures of a line, which starts at `offset` in its text. */
export type LineReader = (line: string, offset: number) => Signature[]

/** A longer line is prose. The limit keeps a message of many megabytes quick. */
export const longestLine = 1000

export const trailerKey =
  /^[ \t>*#-]*(?:[\w-]+-(?:by|with|to)|cc|from|to|author|committer|reviewer|maintainer):/i

/** People type these by hand, so the brackets may be missing or unclosed. */
const address = /<(?:mailto:)?([^<>]*)>|(?:[<(]|(?<![^ \t:]))([^ \t\r<>()@:]+@[^ \t\r<>(),]+)/di

/** The text from `start` to `end`, without the spaces and quotes around it. */
function trimmed(line: string, start: number, end: number, offset: number): Span {
  while (start < end && ' \t"'.includes(line[start]!)) start++
  while (start < end && ' \t\r"'.includes(line[end - 1]!)) end--
  return { start: offset + start, end: offset + end }
}

/** The first email after `from`, and all that stands before it as the name. */
function signatureFrom(line: string, from: number, offset: number): Signature {
  const found = address.exec(line.slice(from))
  if (!found) return { name: trimmed(line, from, line.length, offset) }
  const [start, end] = (found.indices![1] ?? found.indices![2])!
  return {
    name: trimmed(line, from, from + found.index, offset),
    email: trimmed(line, from + start, from + end, offset),
  }
}

export const readTrailer: LineReader = (line, offset) => {
  const key = trailerKey.exec(line)
  return key ? [signatureFrom(line, key[0].length, offset)] : []
}

/** A line may list several people, and then its one email says nothing of the names before the last. */
export const isListOfNames = (name: string) => /[,;&]| and /.test(name)

/** Every name in a .mailmap belongs to the email after it. A comment is prose. */
export const readMailmapLine: LineReader = (line, offset) =>
  [...line.matchAll(/(?!^#)([^<>]*)<([^<>]*)>/dgy)].map(({ indices }) => ({
    name: trimmed(line, ...indices![1]!, offset),
    email: trimmed(line, ...indices![2]!, offset),
  }))

/** The signature that its line makes this place a part of. */
export function signatureAround(text: string, { start, end }: Span, read: LineReader): Signature | undefined {
  const from = Math.max(start - longestLine, 0)
  const lineStart = from + text.slice(from, start).lastIndexOf('\n') + 1
  const [line] = text.slice(lineStart, lineStart + longestLine).split('\n', 1) as [string]
  if (line.length === longestLine) return undefined
  return read(line, lineStart).find(({ name, email = name }) => name.start <= start && end <= email.end)
}

/** The signature that a known name forms with an email that follows it at once. */
export function signatureAfter(text: string, name: Span): Signature | undefined {
  const [rest] = text.slice(name.end, name.end + 300).split('\n', 1) as [string]
  if (!/^"?[ \t]*[<(][^<>()]*@/.test(rest)) return undefined
  const { name: between, email } = signatureFrom(rest, 0, name.end)
  return email && between.start === between.end ? { name, email } : undefined
}
