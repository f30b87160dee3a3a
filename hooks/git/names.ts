import { isUtf8 } from 'node:buffer'

const notAscii = /[\x80-\xff]/
// A UTF-8 sequence as its first byte announces it, or else one byte. A real U+FFFD before two hex digits
// would read as an escape, so the first branch picks that out to be escaped itself.
const sequence =
  /(\xef\xbf\xbd(?=[0-9A-F]{2}))|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g

/**
 * Turns a path or ref, given as one character for each byte, into text without losing anything:
 * a byte that is not UTF-8 becomes U+FFFD and two uppercase hex digits.
 */
export function nameText(bytes: string): string {
  if (!notAscii.test(bytes)) return bytes
  return bytes.replace(sequence, (found, lookalike) => {
    const encoded = Buffer.from(found, 'latin1')
    if (!lookalike && isUtf8(encoded)) return encoded.toString()
    return encoded.toString('hex').toUpperCase().replace(/../g, '\ufffd$&')
  })
}
