/** A commit's message is cut at this many bytes of UTF-8. docs/guarantees.md states the same. */
export const maxMessageBytes = 16 * 2 ** 20

/** A commit's `message` and `message_truncated` fields. The cut falls between two characters. */
export function cutMessage(text: string): { message: string; message_truncated: boolean } {
  // No UTF-16 unit takes more than three bytes, so most messages need no measuring.
  if (text.length * 3 <= maxMessageBytes) return { message: text, message_truncated: false }
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxMessageBytes))
  return { message: text.slice(0, read), message_truncated: read < text.length }
}
