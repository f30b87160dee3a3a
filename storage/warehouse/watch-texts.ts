// Erases watches, and the messages that wait for them.
//
// Invariant: each option of a watch, and each column of a message, is erased as the field of an event that it names.
// So a watch matches the same pushes after an erasure as before, and a message says what its question would say.
//
// Example: the login "zoe" is erased. Her pushes now have the pusher "erased-1a2b3c4d", and so do the option
// `--pusher zoe` and the column `landed_by` of a message that waits.
import { unescape } from 'node:querystring'
import { parseJson } from '../../runtime/text/parse.ts'
import { escapePattern } from '../../runtime/auth/repo-glob.ts'
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import type { Fields } from '../../schemas/erasure/fields.ts'

type Erase = (eraser: Eraser, text: string) => string

const asRepo: Erase = (eraser, text) => eraser.repoName(text)
const asPath: Erase = (eraser, text) => eraser.key(text)
const asPusher: Erase = (eraser, text) => eraser.login(text)
const asText: Erase = (eraser, text) => eraser.text(text)

/** An option names a person by an email, by a name or, in a list of pushes, by a login. */
const asPerson: Erase = (eraser, text) =>
  asPusher(eraser, text.includes('@') ? eraser.identity('', text).email : eraser.identity(text, '').name)

/** In a pattern such as `zoe*`, the value stands between the stars. */
const betweenStars =
  (erase: Erase): Erase =>
  (eraser, pattern) =>
    erase(eraser, pattern).replace(/[^*]+/g, (piece) => erase(eraser, piece))

/** In a regular expression, a value is spelled with backslashes. A dot is left bare, as it may have been a wildcard. */
const asRegex: Erase = (eraser, pattern) =>
  asText(eraser, pattern).replace(/\\[a-z\d]|((?:\\[^a-z\d]|[^\\^$*+?()[\]{}|])+)/gi, (all, run?: string) => {
    const plain = run?.replace(/\\(.)/gs, '$1') ?? ''
    const erased = asText(eraser, plain)
    return erased === plain ? all : erased.split('.').map(escapePattern).join('.')
  })

const each = (names: string[], erase: Erase) => names.map((name) => [name, erase] as const)

/** An option or a column that is not listed is free text. */
const options = new Map([
  ...each(['repo'], asRepo),
  ...each(
    ['ref', 'tags', 'path', 'exclude-path', 'in', 'within', 'between', 'component', 'rules-file'],
    asPath,
  ),
  ...each(['pusher', 'who'], betweenStars(asPusher)),
  ...each(['author', 'exclude-author'], betweenStars(asPerson)),
  ...each(['grep'], asRegex),
])
const columns = new Map([
  ...each(['repo'], asRepo),
  ...each(['ref', 'branches', 'path', 'paths', 'components'], asPath),
  ...each(['pusher', 'landed_by'], asPusher),
])

function eraseEach(eraser: Eraser, ways: Map<string, Erase>, given: Fields): Fields {
  const entries = Object.entries(given).map(([name, value]) => {
    const erase = ways.get(name) ?? ways.get(name.replaceAll('_', '-')) ?? asText
    const one = (item: unknown) => (typeof item === 'string' ? erase(eraser, item) : item)
    return [name, Array.isArray(value) ? value.map(one) : one(value)]
  })
  return Object.fromEntries(entries) as Fields
}

type Erasable = { name: string; options: string; url?: string; secret?: string }

/** Only an erased text counts here, since the watch stops for it. */
const holdsText = (eraser: Eraser, text = '') =>
  [text, unescape(text)].some((spelling) => eraser.repoName(spelling) !== spelling)

/** The row of a watch that was removed has only a name. */
export function eraseWatch<T extends Erasable>(eraser: Eraser, watch: T): T {
  const given = parseJson(watch.options) as Fields | undefined
  return {
    ...watch,
    name: asPusher(eraser, asPath(eraser, watch.name)),
    options: given ? JSON.stringify(eraseEach(eraser, options, given)) : watch.options,
    // With a pseudonym in its URL, a watch would post to a stranger. So it is left with none, and fails where admins see it.
    ...((holdsText(eraser, watch.url) || holdsText(eraser, watch.secret)) && { url: '', secret: '' }),
  }
}

function eraseRow(eraser: Eraser, row: Fields): Fields {
  const { author, author_email: email } = row as Record<string, string | undefined>
  const person = eraser.identity(author ?? '', email ?? '')
  return {
    ...eraseEach(eraser, columns, row),
    ...(author && { author: person.name }),
    ...(email && { author_email: person.email }),
    // A subject joins the first lines of a commit's message and cuts off the rest, which can disguise a text. So it is
    // dropped, and is read from the erased commit when the message is sent.
    ...('subject' in row && { subject: null }),
  }
}

export function eraseMessage(eraser: Eraser, { rows, error }: Record<string, string>): Fields {
  return {
    rows: rows && JSON.stringify((JSON.parse(rows) as Fields[]).map((row) => eraseRow(eraser, row))),
    error: asText(eraser, error!),
    // A receiver may repeat a value in any spelling, or only a part of it. The next failure gives a new reason.
    reason: '',
  }
}
