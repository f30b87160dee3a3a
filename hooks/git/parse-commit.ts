// Reads a commit object. Real histories hold every kind of broken one, so nothing here refuses a commit.
import { earliestTime, latestTime } from '../../schemas/events.ts'

export interface Person {
  name: string
  email: string
  time: number | null
  offset: number | null
}

export interface ParsedCommit {
  parents: string[]
  author: Person
  committer: Person
  message: string
}

export function parseCommit(object: Buffer): ParsedCommit {
  const asUtf8 = splitCommit(object.toString())
  const encoding = headerValue(asUtf8.header, 'encoding')
  const { header, message } = (encoding && recode(object, encoding)) || asUtf8
  // Like git, this takes as parents only the lines that directly follow the tree.
  const parentLines = /^tree \w+\n((?:parent (?:[0-9a-f]{64}|[0-9a-f]{40})\n)*)/i.exec(header)?.[1] ?? ''
  return {
    parents: parentLines.toLowerCase().match(/[0-9a-f]{40,}/g) ?? [],
    author: parsePerson(headerValue(header, 'author')),
    committer: parsePerson(headerValue(header, 'committer')),
    message,
  }
}

function splitCommit(text: string) {
  const end = text.indexOf('\n\n')
  return end < 0
    ? { header: `${text}\n`, message: '' }
    : { header: text.slice(0, end + 1), message: text.slice(end + 2) }
}

/** Gives undefined for an encoding that is unknown, or that the object cannot be in. */
function recode(object: Buffer, encoding: string) {
  try {
    const text = new TextDecoder(encoding).decode(object)
    return text.startsWith('tree ') ? splitCommit(text) : undefined
  } catch {
    return undefined
  }
}

/** The last such line, as `git log` shows. The further lines of a signature start with a space, and never match. */
function headerValue(header: string, name: string): string {
  const start = header.lastIndexOf(`\n${name} `)
  return start < 0 ? '' : header.slice(start + name.length + 2, header.indexOf('\n', start + 1))
}

function parsePerson(line: string): Person {
  const open = line.indexOf('<')
  const close = open < 0 ? -1 : line.indexOf('>', open)
  if (close >= 0) {
    const [seconds, zone] = line
      .slice(line.lastIndexOf('>') + 1)
      .trim()
      .split(/\s+/, 2)
    return person(line.slice(0, open).trimEnd(), line.slice(open + 1, close), seconds, zone)
  }
  const date = / (-?\d{1,20}) ([+-]\d{1,8})$/.exec(line)
  return person(line.slice(0, date?.index), '', date?.[1], date?.[2])
}

function person(name: string, email: string, seconds = '', zone = ''): Person {
  const instant = /^-?\d+$/.test(seconds) ? Number(seconds) * 1000 : NaN
  const time = instant >= earliestTime && instant <= latestTime ? instant : null
  if (time === null || !/^[+-]([01]\d|2[0-3])[0-5]\d$/.test(zone)) return { name, email, time, offset: null }
  const minutes = Number(zone.slice(1, 3)) * 60 + Number(zone.slice(3))
  return { name, email, time, offset: zone[0] === '-' ? 0 - minutes : minutes }
}
