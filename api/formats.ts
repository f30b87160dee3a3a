// Questions and SQL answer in JSON or in Parquet.
import type { Readable } from 'node:stream'
import type { FastifyReply } from 'fastify'

export const formats = ['json', 'parquet'] as const
export const formatDescription = 'with `parquet`, the notices are a JSON array in the header Revtap-Notices'
export const parquetType = 'application/vnd.apache.parquet'

export function sendParquet(reply: FastifyReply, { bytes, notices }: { bytes: Readable; notices: string[] }) {
  // A header can hold ASCII only, and clients refuse one of over 16 KB.
  const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`
  const header = (texts: string[]) => JSON.stringify(texts).replace(/[^ -~]/g, escaped)
  const fitting = notices.filter((_, index) => header(notices.slice(0, index + 1)).length < 8000)
  return reply.type(parquetType).header('revtap-notices', header(fitting)).send(bytes)
}
