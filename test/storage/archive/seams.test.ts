// An erasure finds a value that the end of a part has cut in two, wherever in the archive the halves lie.
import { expect, test, vi } from 'vitest'
import { Eraser } from '../../../schemas/erasure/eraser.ts'
import { newErasure } from '../../../schemas/erasure/record.ts'
import { splitEvent } from '../../../schemas/parts.ts'
import { compress, fileBytes } from '../../../storage/archive/file.ts'
import { FolderStore } from '../../../storage/archive/folder-store.ts'
import { fileKey } from '../../../storage/archive/names.ts'
import { eraseArchive } from '../../../storage/erase/files.ts'
import { archivedRecords, joined } from '../../support/archive.ts'
import { commitEvent } from '../../support/events.ts'
import { scratchFolder } from '../../support/folders.ts'
import { batchesOf } from '../log/support.ts'

const secret = 'pass🔑wörd\nsecond line'
const eraser = new Eraser([
  newErasure('text', '', [['text', secret]]),
  newErasure('person', '', [
    ['email', 'ann@example.com'],
    ['name', 'Ann Lee'],
  ]),
])
const partBytes = 9000

/** Each part goes to a partition of its own, as Kafka may send it. */
async function archiveOf(commits) {
  const store = new FolderStore(scratchFolder())
  const parts = commits.flatMap((commit) => splitEvent(commit, partBytes / 0.9))
  for (const partition of new Set(parts.map(({ part }) => part))) {
    const batches = batchesOf(parts.filter(({ part }) => part === partition))
    const bytes = fileBytes('commit', await Promise.all(batches.map(compress)))
    const range = { type: 'commit', partition, logId: 'ab', hour: '2026-12-30T10', first: 0, last: 0 }
    await store.put(fileKey(range, bytes), bytes)
  }
  return store
}

async function stored({ location }, commits, field = 'message') {
  const parts = await archivedRecords(location, 'commit')
  return commits.map((commit) =>
    joined(
      parts.filter(({ id }) => id === commit.id),
      field,
    ),
  )
}

/** A commit whose message has the text twice, each time with this many of its bytes before a part's end. */
function cutAt(bytes, text) {
  const filler = (size) => '😀'.repeat(size >> 2) + '.'.repeat(size & 3)
  const between = filler(partBytes - Buffer.byteLength(text))
  return commitEvent(bytes, { message: filler(partBytes - bytes) + text + between + text + filler(3000) })
}

test.each([secret, '\nAcked-by: Ann Lee <ann@example.com>\n', ' as Ann Lee said '])(
  'the parts join to the erased message, wherever %j is cut',
  async (text) => {
    const commits = Array.from({ length: Buffer.byteLength(text) + 1 }, (_, bytes) => cutAt(bytes, text))
    const store = await archiveOf(commits)
    expect((await eraseArchive(store, eraser)).remains).toEqual([])
    expect(await stored(store, commits)).toEqual(commits.map(({ message }) => eraser.text(message)))
    expect(await eraseArchive(store, eraser)).toEqual({ rewritten: 0, remains: [] })
  },
)

test('no half is lost sight of when the file of the other cannot be stored at first', async () => {
  const commit = cutAt(4, secret)
  const store = await archiveOf([commit])
  vi.spyOn(store, 'put').mockRejectedValueOnce(new Error('the disk is full'))
  expect((await eraseArchive(store, eraser)).remains).toMatchObject([{ cause: 'the disk is full' }])
  expect(await eraseArchive(store, eraser)).toEqual({ rewritten: 3, remains: [] })
  expect(await stored(store, [commit])).toEqual([eraser.text(commit.message)])
})

test('the author of a commit in parts goes by the email, so a namesake stays and another name goes', async () => {
  const by = (author_name, author_email) =>
    commitEvent(author_email, { author_name, author_email, message: 'x'.repeat(20_000) })
  const commits = [by('Ann Lee', 'lee@example.org'), by('Ann Married', 'ann@example.com')]
  const store = await archiveOf(commits)
  await eraseArchive(store, eraser)
  expect(await stored(store, commits, 'author_name')).toEqual(['Ann Lee', eraser.erasures[1].pseudonym])
})
