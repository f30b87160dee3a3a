// The record of an erasure. It recognises the erased values by salted hashes, and holds none of them.
import { createHash, randomBytes } from 'node:crypto'
import * as z from 'zod'

/**
 * `text` is found anywhere, and `email` and `name` wherever they stand as words. The others only match a whole field:
 * a name of one `word`, a pusher's `login`, a repository's `key` or `repo` name, and the key of a `spared` namesake.
 */
const needleKinds = ['text', 'email', 'name', 'word', 'login', 'key', 'repo', 'spared'] as const
export type NeedleKind = (typeof needleKinds)[number]

/** A shorter text would turn up by chance. */
export const minTextBytes = 8
export const maxTextBytes = 65_536

const hint = z.int().min(0).max(0xffff)

export const erasureSchema = z.object({
  id: z.string().regex(/^[0-9a-f]{8}$/),
  kind: z.enum(['text', 'person', 'repo']),
  /** What stands in place of the value. */
  pseudonym: z.string().regex(/^erased-[0-9a-f]{8}$/),
  time: z.number(),
  /** The id and label of the admin's token. */
  by: z.string(),
  rows: z.number(),
  salt: z.string(),
  needles: z.array(
    z.object({
      kind: z.enum(needleKinds),
      length: z.int().positive(),
      head: hint,
      tail: hint,
      hash: z.string(),
    }),
  ),
  /** The tokens with `--repos` that covered an erased repository. No other such token may learn of it. */
  tokens: z.array(z.string()),
})

export type Erasure = z.infer<typeof erasureSchema>
export type Needle = Erasure['needles'][number]

export function newErasure(kind: Erasure['kind'], by: string, values: [NeedleKind, string][]): Erasure {
  const [id, salt] = [randomBytes(4).toString('hex'), randomBytes(16).toString('hex')]
  const needles = values.map(([kind, value]): Needle => {
    const bytes = Buffer.from(value)
    const width = windowOf(bytes.length)
    const [head, tail] = [hintAt(bytes, 0, width), hintAt(bytes, bytes.length - width, width)]
    return { kind, length: bytes.length, head, tail, hash: hashOf(salt, kind, bytes) }
  })
  const distinct = new Map(needles.map((needle) => [needle.kind + needle.hash, needle]))
  const pseudonym = `erased-${id}`
  return {
    id,
    kind,
    pseudonym,
    time: Date.now(),
    by,
    rows: 0,
    salt,
    needles: [...distinct.values()],
    tokens: [],
  }
}

export const lowerCase = Uint8Array.from({ length: 256 }, (_, byte) =>
  byte >= 65 && byte <= 90 ? byte + 32 : byte,
)

/** What identifies a person is found in any case of its ASCII letters. */
const ignoresCase = new Set<NeedleKind>(['email', 'name', 'word', 'login'])

export const hashOf = (salt: string, kind: NeedleKind, bytes: Uint8Array) =>
  createHash('sha256')
    .update(salt)
    .update(ignoresCase.has(kind) ? bytes.map((byte) => lowerCase[byte]!) : bytes)
    .digest('hex')

// A hint is 16 bits of a rolling hash over the first or last few bytes. It says where the real hash is worth taking.
export const windowOf = (length: number) => Math.min(length, 8)
export const rollingBase = 0x01000193
export const hintOf = (rolling: number) => Math.imul(rolling, 0x9e3779b1) >>> 16

export function hintAt(bytes: Uint8Array, start: number, width: number): number {
  let rolling = 0
  for (let at = start; at < start + width; at++)
    rolling = (Math.imul(rolling, rollingBase) + lowerCase[bytes[at]!]!) | 0
  return hintOf(rolling)
}

export const pseudonymDomain = '@erased.invalid'

/** Whether a stored text is the original, apart from the places where a pseudonym stands. */
export function standsFor(stored: string, original: string): boolean {
  if (stored === original) return true
  const [first, ...rest] = stored.split(/erased-[0-9a-f]{8}(?:-[0-9a-f]{8}|@erased\.invalid)?/)
  const last = rest.pop()
  if (last === undefined || !original.startsWith(first!)) return false
  let at = first!.length
  for (const piece of rest) {
    at = original.indexOf(piece, at + 1)
    if (at < 0) return false
    at += piece.length
  }
  return original.length - last.length > at && original.endsWith(last)
}
