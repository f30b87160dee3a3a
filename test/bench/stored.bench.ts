// What a backfilled history takes on disk, and how long it takes to check it and to load it in other ways.
import { join } from 'node:path'
import { test } from 'vitest'
import { readSettings } from '../../runtime/settings.ts'
import { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { startKafka } from '../services/kafka.ts'
import {
  command,
  forkOf,
  gitLog,
  largeRepos,
  medians,
  megabytesIn,
  onServer,
  report,
  seconds,
  untilAnswered,
} from './measure.ts'

async function archiveMegabytes(revtap) {
  await revtap.run('archive flush')
  return megabytesIn(join(revtap.dataDir, 'archive'))
}

/** The bytes of id, people, times and message, as stored and in the table to compare with. */
async function columnMegabytes(revtap) {
  const warehouse = new Warehouse(readSettings(revtap.env))
  const texts = ['id', 'author_name', 'author_email', 'committer_name', 'committer_email', 'message']
  const columns = [...texts.map((name) => `${name} String`), 'author_time DateTime', 'sort_time DateTime']
  await warehouse.command(`CREATE TABLE compared (${columns.map((column) => `${column} CODEC(ZSTD(3))`)}) ENGINE = MergeTree
    ORDER BY (author_email, sort_time) SETTINGS min_bytes_for_wide_part = 0 AS SELECT ${texts}, coalesce(author_time, 0), sort_time FROM commit_rows`)
  const names = columns.map((column) => `'${column.split(' ')[0]}'`)
  const sizes = []
  for (const table of ['commit_rows', 'compared']) {
    await warehouse.command(`OPTIMIZE TABLE ${table} FINAL`)
    const [{ bytes }] = await warehouse.select(
      `SELECT sum(column_data_compressed_bytes) AS bytes FROM system.parts_columns WHERE active AND table = '${table}' AND column IN (${names})`,
    )
    sizes.push(bytes / 1e6)
  }
  await warehouse.close()
  return sizes
}

async function measureEmbedded(revtap, path, fork) {
  const embedded = await untilAnswered(revtap, ['backfill', path])
  const bytes = await archiveMegabytes(revtap)
  const verify = await seconds(() => command(revtap, ['verify', path]))
  const replay = await onServer({}, (empty) =>
    seconds(() => command(empty, ['archive', 'replay', join(revtap.dataDir, 'archive')])),
  )
  const archiveVerify = await seconds(() => command(revtap, ['archive', 'verify']))
  const [stored, compared] = await columnMegabytes(revtap)
  await untilAnswered(revtap, ['backfill', fork])
  const forkBytes = (await archiveMegabytes(revtap)) - bytes
  return { embedded, bytes, verify, replay, archiveVerify, stored, compared, forkBytes }
}

test('a stored history', async () => {
  for (const { name, path } of await largeRepos()) {
    const [fork, kafka] = [await forkOf(path), await startKafka()]
    const backfill = async (revtap) => (await revtap.settle(), untilAnswered(revtap, ['backfill', path]))
    const m = await medians({
      git: () => gitLog(path),
      embedded: () => onServer({}, (revtap) => measureEmbedded(revtap, path, fork)),
      throughKafka: () => onServer(kafka.another(), backfill),
    }).finally(kafka.stop)

    report(`${name}: a backfill through Kafka`, m.throughKafka, 's', m.embedded, 'embedded')
    report('  verify', m.verify, 's', m.git, 'git log --raw')
    report('  archive verify', m.archiveVerify, 's', m.embedded, 'backfill')
    report('  archive replay', m.replay, 's', m.embedded, 'backfill')
    report('  bytes in the archive for a fork with 1% new commits', m.forkBytes, 'MB', m.bytes, 'its home')
    report(
      '  warehouse bytes for id, people, times and message',
      m.stored,
      'MB',
      m.compared,
      'ZSTD(3) by author',
    )
  }
})
