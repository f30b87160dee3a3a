// Parquet comes from the server as it is. A command only has to see that it is whole.
import { pipeline } from 'node:stream/promises'
import type { Command } from 'commander'
import { UsageError } from '../runtime/errors.ts'
import { callApi } from './api.ts'
import { notice, printable } from './output.ts'

/** ClickHouse can only tell of a failure half way by stopping short. */
export async function* wholeParquet(parquet: AsyncIterable<Buffer>, failure: string) {
  let tail = Buffer.alloc(0)
  for await (const chunk of parquet) {
    tail = Buffer.concat([tail, chunk.subarray(-4)]).subarray(-4)
    yield chunk
  }
  if (tail.toString() !== 'PAR1') throw new Error(failure)
}

/** Asks a question or runs SQL, and writes the rows to stdout as Parquet. */
export async function printParquet(command: Command, path: string, body: object): Promise<void> {
  if (process.stdout.isTTY) throw new UsageError('Parquet is not text: send it to a file, with "> FILE"')
  await callApi(command, 'POST', path, {
    body: { ...body, format: 'parquet' },
    async save(answer) {
      const failure =
        "the answer was cut short, as when it takes longer than the server's REVTAP_QUERY_SECONDS"
      await pipeline(wholeParquet(answer, failure), process.stdout, { end: false })
      const notices = JSON.parse(String(answer.headers['revtap-notices'])) as string[]
      for (const text of notices) notice(printable(text))
    },
  })
}
