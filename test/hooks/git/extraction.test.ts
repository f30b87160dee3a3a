import { chownSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { extractCommits } from '../../../hooks/git/commits.ts'
import { refUpdateEvents } from '../../../hooks/git/ref-updates.ts'
import { readRefs, tipsOf } from '../../../hooks/git/refs.ts'
import { Repository } from '../../../hooks/git/repository.ts'
import { walk } from '../../../hooks/git/walk.ts'
import { maxMessageBytes } from '../../../schemas/message.ts'
import { zero } from '../../support/events.ts'
import { scratchFolder } from '../../support/folders.ts'
import { gitsWithOldest, isRecent } from '../../support/gits.ts'
import { TestRepo, workRepo } from '../../support/repo.ts'

/** The events of these commits, or of all that branches and tags reach, by id. */
async function extract({ path }, ids) {
  const repo = await Repository.open(path)
  const blocks = ids ? [ids] : walk(repo, { tips: tipsOf((await readRefs(repo)).revs, []), known: [] })
  const events = {}
  await extractCommits(blocks, { repo, key: 'k', jobs: 2, emit: (event) => void (events[event.id] = event) })
  return events
}

async function refUpdates({ path }, moves) {
  const context = { id: 'x', repo_key: 'k', time: 1, source: 'hook', push_id: null, pusher: null }
  const events = {}
  const asMoves = Object.entries(moves).map(([ref, [old, rev]]) => ({ ref, old, new: rev }))
  for await (const event of refUpdateEvents(await Repository.open(path), context, asMoves)) {
    events[event.ref] = [event.action, event.rev_type, ...event.changes.map(({ path }) => path)].join(' ')
  }
  return events
}

const person = 'A U Thor <a@example.com> 1700000000 +0100'
const rawCommit = (repo, headers, message = 'm\n', tree = repo.tree([])) =>
  repo.object('commit', Buffer.from(`tree ${tree}\n${headers}\n\n${message}`, 'latin1'))
const commitOf = (repo, tree, parent) =>
  rawCommit(repo, `${parent ? `parent ${parent}\n` : ''}author ${person}\ncommitter ${person}`, 'm\n', tree)
const rows = (event) => event.changes.map(({ status, path }) => `${status} ${path}`)

describe.each(gitsWithOldest)('on git $version', (git) => {
  beforeAll(() => void vi.stubEnv('PATH', git.PATH))
  afterAll(() => void vi.unstubAllEnvs())

  test('odd paths are stored as they are, and those that are not UTF-8 stay distinct', async () => {
    const repo = workRepo()
    const blob = repo.object('blob', 'x')
    const plain = [
      ' ',
      'a\nb',
      'a\tb',
      '"q"',
      'a,b',
      'a|b',
      '{a => b}',
      '-n',
      ':x',
      'é😀',
      '\ufffd',
      'a'.repeat(40),
    ]
    const bad = ['caf\xe9', 'caf\xe8'].map((name) => Buffer.from(name, 'latin1'))
    const id = commitOf(repo, repo.tree([...plain, ...bad, 'caf\ufffdE9'].map((name) => [name, blob])))
    expect((await extract(repo, [id]))[id].changes.map(({ path }) => path).sort()).toEqual(
      [...plain, 'caf\ufffdE9', 'caf\ufffdE8', 'caf\ufffdEF\ufffdBF\ufffdBDE9'].sort(),
    )
  })

  test('refs that are not UTF-8 stay distinct', async () => {
    const repo = workRepo()
    const id = repo.commit({ a: '1' })
    repo.git('update-ref --stdin', {
      input: Buffer.from(`create refs/heads/\xe9 ${id}\ncreate refs/heads/\xe8 ${id}\n`, 'latin1'),
    })
    const { revs, head } = await readRefs(await Repository.open(repo.path))
    expect([...revs.keys()]).toEqual(['refs/heads/main', 'refs/heads/\ufffdE8', 'refs/heads/\ufffdE9'])
    expect(head).toBe('refs/heads/main')
  })

  test('every odd commit is kept, with what can be read of it', async () => {
    const repo = workRepo()
    const by = (author, more = '') => `author ${author}\ncommitter ${person}${more}`
    const at = (date) => by(`A <a@x> ${date}`)
    const cases = [
      [
        by('Ren\xe9 <r@x> 1 +0000', '\nencoding ISO-8859-1'),
        'caf\xe9\n',
        { author_name: 'René', message: 'café\n' },
      ],
      [by(person, '\nencoding Shift_JIS'), '\x93\xfa\x96\x7b\n', { message: '日本\n' }],
      [by(person, '\nencoding nonsense'), 'caf\xc3\xa9\n', { message: 'café\n' }],
      [by(person, '\nencoding UTF-16'), 'plain\n', { message: 'plain\n' }],
      [
        by('A\xffB\0C <a@x> 1 +0000'),
        'a\xffb\0c\n',
        { author_name: 'A\ufffdB\0C', message: 'a\ufffdb\0c\n' },
      ],
      [
        by(person, '\nmergetag object 1\n author X <x> 1 +0000\n \n text\ngpgsig BEGIN\n \n END'),
        'm\n',
        { author_name: 'A U Thor', message: 'm\n' },
      ],
      [by(person), 'm\n\nauthor X <x> 1 +0000\n', { author_email: 'a@example.com', author_offset: 60 }],
      [by('A <a@x>'), 'm\n', { author_email: 'a@x', author_time: null, author_offset: null }],
      [at('0 -0500'), 'm\n', { author_time: 0, author_offset: -300 }],
      [at('-86400 +0000'), 'm\n', { author_time: -86_400_000 }],
      [at('-9999999999 +0000'), 'm\n', { author_time: null }],
      [at('1700000000000 +0000'), 'm\n', { author_time: null }],
      [at('18446744073709551617 +0000'), 'm\n', { author_time: null }],
      ...['+051800', '+9999', 'EST', ''].map((zone) => [
        at(`5 ${zone}`),
        'm\n',
        { author_time: 5000, author_offset: null },
      ]),
      [by('A <> 5 +0000'), 'm\n', { author_name: 'A', author_email: '', author_time: 5000 }],
      [by('No Email 5 +0000'), 'm\n', { author_name: 'No Email', author_email: '', author_time: 5000 }],
      [`author First <1@x> 1 +0000\n${by('Second <2@x> 2 +0000')}`, 'm\n', { author_name: 'Second' }],
      [`committer ${person}`, '', { author_name: '', author_time: null, message: '' }],
    ]
    const ids = cases.map(([headers, message]) => rawCommit(repo, headers, message))
    const events = await extract(repo, ids)
    for (const [index, [headers, , expected]] of cases.entries())
      expect(events[ids[index]], headers).toMatchObject(expected)
  })

  test('root, empty and merge commits, renames, modes and submodules', async () => {
    const repo = workRepo()
    const [one, two] = ['1', '2'].map((content) => repo.object('blob', content))
    const submodule = 'f'.repeat(40)
    const root = commitOf(
      repo,
      repo.tree([
        ['a', one],
        ['b', two],
        ['c', two],
      ]),
    )
    const tree = repo.tree([
      ['moved', one],
      ['b', two, '100755'],
      ['c', two, '120000'],
      ['sub', submodule, '160000'],
    ])
    const changed = commitOf(repo, tree, root)
    const empty = commitOf(repo, tree, changed)
    const octopus = commitOf(repo, tree, `${root}\nparent ${changed}\nparent ${empty}`)
    const events = await extract(repo, [root, changed, empty, octopus])

    expect(rows(events[root])).toEqual(['A a', 'A b', 'A c'])
    expect(events[changed].changes).toMatchObject([
      { path: 'b', status: 'M', old_mode: 100644, new_mode: 100755, old_blob: two, new_blob: two },
      { path: 'c', status: 'T', new_mode: 120000 },
      { path: 'a', status: 'D', old_blob: one, new_blob: zero, new_mode: 0, renamed_from: null },
      { path: 'moved', status: 'A', old_blob: zero, new_blob: one, old_mode: 0, renamed_from: 'a' },
      { path: 'sub', status: 'A', new_mode: 160000, new_blob: submodule },
    ])
    expect(events[empty].changes).toEqual([])
    expect(events[octopus]).toMatchObject({
      parents: [root, changed, empty],
      changes: events[changed].changes,
    })
  })

  test('no setting, replacement or graft changes the events', async () => {
    const repo = workRepo()
    const [first, second, third] = [{ 'é/a': '1' }, { 'é/a': null, b: '1', c: '2' }, { c: '3' }].map(
      (files) => repo.commit(files),
    )
    const before = await extract(repo)
    repo.git(`replace ${second} ${first}`)
    writeFileSync(join(repo.path, '.git/info/grafts'), `${third}\n`)
    writeFileSync(join(repo.path, 'order'), 'c\n')
    const settings = {
      'diff.renames': 'copies',
      'diff.renameLimit': '1',
      'diff.orderFile': join(repo.path, 'order'),
      'core.abbrev': '7',
      'log.showRoot': 'false',
      'i18n.logOutputEncoding': 'UTF-16',
      'color.ui': 'always',
      'safe.bareRepository': 'explicit',
      'core.useReplaceRefs': 'true',
    }
    for (const setting of Object.entries(settings)) repo.git(['config', ...setting])
    expect(await extract(repo)).toEqual(before)
    expect(Object.keys(before)).toHaveLength(3)
  })

  test('ref updates name their action, type and changes', async () => {
    const repo = workRepo()
    const [a, b, c] = [{ a: '1' }, { b: '1' }, { c: '2' }].map((files) => repo.commit(files))
    repo.git(`checkout -q -b side ${a}`)
    const side = repo.commit({ side: '3' })
    const tagOf = (id, type) =>
      repo.object('tag', `object ${id}\ntype ${type}\ntag t\ntagger ${person}\n\nm\n`)
    const [tree, blob] = [repo.git(`rev-parse ${a}^{tree}`), repo.git(`rev-parse ${a}:a`)]
    const pruned = '1'.repeat(40)
    expect(
      await refUpdates(repo, {
        'refs/heads/forward': [a, c],
        'refs/heads/same': [a, c],
        'refs/heads/new': [zero, c],
        'refs/heads/rewound': [c, b],
        'refs/heads/forced': [b, side],
        'refs/heads/gone': [c, zero],
        'refs/heads/from-pruned': [pruned, c],
        'refs/heads/to-pruned': [c, pruned],
        'refs/tags/moved': [a, b],
        'refs/tags/nested': [zero, tagOf(tagOf(b, 'commit'), 'tag')],
        'refs/tags/of-tree': [zero, tagOf(tree, 'tree')],
        'refs/tags/tree': [zero, tree],
        'refs/tags/blob': [zero, blob],
      }),
    ).toEqual({
      'refs/heads/forward': 'update commit b c',
      'refs/heads/same': 'update commit b c',
      'refs/heads/new': 'create commit c',
      'refs/heads/rewound': 'force commit c',
      'refs/heads/forced': 'force commit b side',
      'refs/heads/gone': 'delete commit',
      'refs/heads/from-pruned': 'force commit',
      'refs/heads/to-pruned': 'force ',
      'refs/tags/moved': 'force commit b',
      'refs/tags/nested': 'create tag b',
      'refs/tags/of-tree': 'create tag',
      'refs/tags/tree': 'create tree',
      'refs/tags/blob': 'create blob',
    })
  })

  test('commits are walked from branches and tags that peel to one, and not from notes', async () => {
    const repo = workRepo()
    const main = repo.commit({ a: '1' })
    const tagged = commitOf(repo, repo.tree([]))
    repo.git(`tag -a -m m inner ${tagged}`)
    repo.git('-c advice.nestedTag=false tag -a -m m outer inner')
    repo.git('tag -d inner')
    repo.git('tag tree HEAD^{tree}')
    repo.git('tag -a -m m blob HEAD:a')
    repo.git('notes add -m note')
    expect(Object.keys(await extract(repo)).sort()).toEqual([main, tagged].sort())
  })

  test('a SHA-256 repository has ids of 64 digits', async () => {
    const repo = workRepo('--object-format=sha256')
    const id = repo.commit({ a: '1' })
    const next = repo.commit({ a: '2' })
    const events = await extract(repo)
    expect(events[id].changes).toMatchObject([
      { old_blob: '0'.repeat(64), new_blob: repo.git(`rev-parse ${id}:a`) },
    ])
    expect(events[next].parents).toEqual([id])
  })

  test('a shallow boundary is flagged and has no changes', async () => {
    const origin = workRepo()
    const [first, second, third] = ['a', 'b', 'c'].map((name) => origin.commit({ [name]: name }))
    const clone = new TestRepo(join(scratchFolder(), 'clone'))
    origin.git(`clone -q --depth 2 file://${origin.path} ${clone.path}`)
    expect(await extract(clone)).toMatchObject({
      [second]: { detail: 'shallow', parents: [first], changes: [] },
      [third]: { detail: 'plain', changes: [{ path: 'c' }] },
    })
  })

  test('a missing commit or tree is an error, never an empty success', async () => {
    const repo = workRepo()
    const id = repo.commit({ 'folder/a': '1' })
    await expect(extract(repo, [id, '1'.repeat(40)])).rejects.toThrow('1'.repeat(40))
    const tree = repo.git('rev-parse HEAD:folder')
    rmSync(join(repo.path, '.git/objects', tree.slice(0, 2), tree.slice(2)))
    await expect(extract(repo)).rejects.toThrow(tree)
  })

  test('a tree 2,100 deep is read whole, or is an error that names the cause', async () => {
    const repo = workRepo()
    const path = `${'d/'.repeat(2100)}f`
    const stream = `commit refs/heads/main\ncommitter ${person}\ndata 0\nM 100644 inline ${path}\ndata 0\n`
    repo.git('fast-import --quiet', { input: stream })
    if (isRecent(git)) await expect(extract(repo)).rejects.toThrow('tree depth')
    else expect(Object.values(await extract(repo)).map(rows)).toEqual([[`A ${path}`]])
  })

  // Git has checked the owner since 2.31.2, and the oldest one here is 2.31.0.
  test.runIf(process.getuid() === 0 && git.version !== '2.31')(
    "another user's repository is refused, with the cause",
    async () => {
      const repo = TestRepo.init(scratchFolder(), '--bare')
      chownSync(repo.path, 12345, 12345)
      await expect(Repository.open(repo.path)).rejects.toThrow('dubious ownership')
    },
  )

  test('a folder inside a repository is no repository', async () => {
    const repo = workRepo()
    repo.commit({ 'folder/a': '1' })
    await expect(Repository.open(join(repo.path, 'folder'))).rejects.toThrow('is not a git repository')
  })
})

test('a message past the bound is cut and flagged, and the next commit is read as usual', async () => {
  const repo = workRepo()
  const ids = ['x'.repeat(4 * maxMessageBytes), 'm\n'].map((text) =>
    rawCommit(repo, `author ${person}`, text),
  )
  const events = await extract(repo, ids)
  expect(ids.map((id) => [events[id].message.length, events[id].message_truncated])).toEqual([
    [maxMessageBytes, true],
    [2, false],
  ])
})
