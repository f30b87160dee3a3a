// What cannot be in an Avro file is kept as an object of its own, in JSON.
import type { Rejected } from '../log/validate.ts'

export const rejectBytes = ({ reason, header, block }: Rejected) =>
  Buffer.from(JSON.stringify({ reason, header, bytes: block.toString('base64') }))

export function readReject(json: Buffer): Rejected {
  const { reason, header, bytes } = JSON.parse(json.toString()) as Record<
    'reason' | 'header' | 'bytes',
    string
  >
  return { reason, header, block: Buffer.from(bytes, 'base64') }
}
