// Searches every file below a folder for a text, also where it is compressed or in base64.
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { inflateRawSync } from 'node:zlib'
import { decompress } from 'fzstd'
import lz4 from 'lz4js'
import { readContainer } from '../../schemas/container.ts'

/** A ClickHouse file is a run of blocks: a checksum, the method, both sizes, and the data. */
function clickHouseBlocks(bytes) {
  const blocks = []
  for (let at = 0; at + 25 <= bytes.length && [0x02, 0x82, 0x90, 0x91].includes(bytes[at + 16]);) {
    const [method, size, inflated] = [
      bytes[at + 16],
      bytes.readUInt32LE(at + 17),
      bytes.readUInt32LE(at + 21),
    ]
    if (size < 9 || at + 16 + size > bytes.length) break
    const data = bytes.subarray(at + 25, at + 16 + size)
    if (method === 0x90) blocks.push(decompress(data))
    if (method === 0x82)
      lz4.decompressBlock(data, (blocks[blocks.length] = new Uint8Array(inflated)), 0, data.length, 0)
    at += 16 + size
  }
  return Buffer.concat(blocks)
}

function formsOf(path) {
  let bytes
  try {
    bytes = statSync(path).isFile() ? readFileSync(path) : Buffer.alloc(0)
  } catch {
    return [] // A merge has just removed it.
  }
  const inflated = path.endsWith('.avro')
    ? Buffer.concat(readContainer(bytes).blocks.map((block) => inflateRawSync(block.bytes)))
    : /\.(bin|cidx|idx2?|packed)$/.test(path) && clickHouseBlocks(bytes)
  const plain = inflated ? [bytes, inflated] : [bytes]
  const runs = /\.(json|bin)$/.test(path)
    ? (plain
        .at(-1)
        .toString('latin1')
        .match(/[A-Za-z0-9+/]{24,4000}/g) ?? [])
    : []
  return [
    ...plain,
    ...[0, 1, 2, 3].map((skip) => Buffer.concat(runs.map((run) => Buffer.from(run.slice(skip), 'base64')))),
  ]
}

/** The paths, from the folder, of the files that hold any of the texts. */
export function filesHolding(folder, ...texts) {
  const names = (path) => {
    try {
      return readdirSync(join(folder, path), { withFileTypes: true }).flatMap((entry) =>
        entry.isDirectory() ? names(join(path, entry.name)) : join(path, entry.name),
      )
    } catch {
      return []
    }
  }
  return names('').filter((name) =>
    formsOf(join(folder, name)).some((bytes) => texts.some((text) => bytes.includes(text))),
  )
}
