// Real pushes through the launcher and the worker, as the views then show them.
import { cpSync, readdirSync, renameSync, writeFileSync } from 'node:fs'
import { userInfo } from 'node:os'
import { dirname, join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { readLedger, unfinishedPath, withLedger, writeLedger } from '../../../hooks/ledger/ledger.ts'
import { allAnswers, expectStoredAsInGit, pushesOf, refUpdatesOf } from '../../support/answers.ts'
import { zero } from '../../support/events.ts'
import { generateHistory } from '../../support/history.ts'
import { remoteAndWork, TestRepo } from '../../support/repo.ts'
import { startInstallation } from '../../support/server.ts'

let revtap
beforeAll(async () => void (revtap = await startInstallation()))
afterAll(() => revtap.stop())

async function hooked(name, ...flags) {
  const repos = remoteAndWork(name, ...flags)
  await revtap.run(['hook', 'install', repos.remote.path])
  return repos
}

/** Holds the worker back while `work` pushes. */
const workerLate = (remote, work) => withLedger(remote.path, async () => work())

const crossing = async (name, ...flags) =>
  (await revtap.rows(['query', 'cross-component', '--repo', name, ...flags])).map((row) => row.commit)

test("a new repository's first commit crosses components, and its push is a full row of git_logs", async () => {
  const { remote, work } = await hooked('first')
  const id = work.commit({ 'modA/a.txt': 'a', 'modB/b.txt': 'b' })
  work.git('push -q origin main')
  await revtap.settle()

  expect(await revtap.rows('query cross-component')).toMatchObject([
    { repo: 'first', commit: id, components: ['modA', 'modB'] },
  ])
  const [row, ...others] = await revtap.sql('SELECT * FROM git_logs')
  expect(others).toEqual([])
  expect(row).toEqual({
    time: expect.toSatisfy((time) => Math.abs(Date.parse(time) - Date.now()) < 120_000),
    author: userInfo().username,
    repo_id: 'first',
    action: 'create',
    rev_type: 'commit',
    ref_type: 'branch',
    ref_name: 'refs/heads/main',
    old_rev: zero,
    new_rev: id,
    blobs: remote.lines('rev-parse main:modA/a.txt main:modB/b.txt'),
    paths: ['modA/a.txt', 'modB/b.txt'],
  })
})

test('a branch that was rebased and squashed counts once, and a fast-forward and a rewind change what counts', async () => {
  const { remote, work } = await hooked('feature')
  const base = work.commit({ 'a/0': '0', 'b/0': '0' })
  work.git('checkout -q -b feature')
  const original = work.commit({ 'a/1': '1', 'b/1': '1' })
  work.git('checkout -q main')
  work.commit({ 'a/2': '2' })
  work.git('push -q origin main feature')
  work.git('rebase -q main feature')
  const rebased = work.git('rev-parse feature')
  work.git('push -q -f origin feature')
  work.git('checkout -q main')
  work.git('merge -q --squash feature')
  const squashed = work.commit({}, 'squashed')
  work.git('push -q origin main :feature')
  await revtap.settle()
  expect(await crossing('feature')).toEqual([squashed, base])
  expect(await crossing('feature', '--all-branches')).toEqual([squashed, rebased, original, base])

  const later = work.commit({ 'a/3': '3', 'b/3': '3' })
  work.git('push -q origin main:later')
  await revtap.settle()
  expect(await crossing('feature')).toEqual([squashed, base])
  work.git('push -q origin main')
  await revtap.settle()
  expect(await crossing('feature')).toEqual([later, squashed, base])
  work.git(`push -q -f origin ${base}:main`)
  await revtap.settle()
  expect(await crossing('feature')).toEqual([base])
  await expectStoredAsInGit(revtap, remote, 'feature')
})

test('no commit is lost or given to the wrong push when the worker runs late', async () => {
  const { remote, work } = await hooked('late')
  const a = work.commit({ a: '1' })
  work.git('push -q origin main')
  remote.git('symbolic-ref refs/heads/master refs/heads/main')
  await revtap.settle()
  const [b, c, e, f] = ['b', 'c', 'e', 'f'].map((name) => work.commit({ [name]: name }))
  work.git(`checkout -q --detach ${b}`)
  const d = work.commit({ d: '1' })
  await workerLate(remote, () => {
    work.git(`push -q origin ${c}:refs/heads/x ${d}:refs/heads/y`)
    work.git(`push -q origin ${e}:refs/heads/z`)
    work.git(`push -q origin ${f}:refs/heads/master`)
  })
  await revtap.settle()
  expect(await pushesOf(revtap, 'late')).toEqual({
    [a]: 'main',
    [b]: 'x y',
    [c]: 'x y',
    [d]: 'x y',
    [e]: 'z',
    [f]: 'master',
  })
  await expectStoredAsInGit(revtap, remote, 'late')
})

test('pushes that were spooled out of order are recorded in the order in which the ref moved', async () => {
  const { remote, work } = await hooked('swapped')
  const [a, b] = ['a', 'b'].map((name) => work.commit({ [name]: name }))
  const pushes = join(revtap.dataDir, 'hook/spool/pushes')
  await workerLate(remote, () => {
    work.git(`push -q origin ${a}:refs/heads/main ${a}:refs/heads/first`)
    work.git('push -q origin main')
    const [first, second] = readdirSync(pushes).sort()
    renameSync(join(pushes, first), join(pushes, `${second}0`))
  })
  await revtap.settle()
  expect(await pushesOf(revtap, 'swapped')).toEqual({ [a]: 'first main', [b]: 'main' })
  expect(await revtap.column(`SELECT DISTINCT source FROM ref_updates WHERE repo = 'swapped'`)).toEqual([
    'hook',
  ])
})

test('A to B, back to A and to B again are three updates, by the pusher that the host names', async () => {
  const { work } = await hooked('again')
  const [a, b] = ['a', 'b'].map((name) => work.commit({ [name]: name }))
  for (const id of [a, b, a, b])
    work.git(`push -q -f origin ${id}:refs/heads/main`, { env: { REMOTE_USER: "it's $(x)\né" } })
  await revtap.settle()
  expect(await refUpdatesOf(revtap, 'again')).toEqual(
    ['create', 'update', 'force', 'update'].map((action) => `hook ${action} refs/heads/main`),
  )
  expect(await revtap.column(`SELECT DISTINCT pusher FROM ref_updates WHERE repo = 'again'`)).toEqual([
    "it's $(x)\né",
  ])
})

test('what changed without the hook is inferred, and belongs to no push', async () => {
  const { remote, work } = await hooked('hookless')
  const a = work.commit({ a: '1' })
  work.git('push -q origin main main:doomed')
  await revtap.settle()
  work.commit({ b: '1' })
  remote.git(['fetch', '-q', work.path, 'main:main', 'main:fetched'])
  const c = work.commit({ c: '1' })
  work.git('push -q origin main')
  remote.git('update-ref -d refs/heads/doomed')
  remote.git('symbolic-ref HEAD refs/heads/fetched')
  await revtap.run(['hook', 'sync', remote.path])
  await revtap.run(['hook', 'sync', remote.path])
  await revtap.settle()

  expect((await refUpdatesOf(revtap, 'hookless')).slice(2)).toEqual([
    'sync update refs/heads/main',
    'hook update refs/heads/main',
    'sync delete refs/heads/doomed',
    'sync create refs/heads/fetched',
  ])
  expect(
    await revtap.column(
      `SELECT count() FROM ref_updates WHERE source = 'sync' AND (pusher IS NOT NULL OR push_id IS NOT NULL)`,
    ),
  ).toEqual([0])
  expect(await pushesOf(revtap, 'hookless')).toEqual({ [a]: 'doomed main', [c]: 'main' })
  await expectStoredAsInGit(revtap, remote, 'hookless')
})

test('history from before the hook has no pusher, even where skewed dates make git list it as new', async () => {
  const { remote, work } = remoteAndWork('before')
  const dated = (name, seconds) =>
    work.commit({ [name]: name }, name, { GIT_COMMITTER_DATE: `${seconds} +0000` })
  const root = dated('root', 1_800_000_000)
  for (let n = 0; n < 10; n++) dated(`old${n}`, 1_000_000_000 + n)
  work.git('push -q origin main')
  await revtap.run(['hook', 'install', '--no-backfill', remote.path])
  work.git(`checkout -q -b side ${root}`)
  const side = dated('side', 1_900_000_000)
  expect(work.lines('rev-list side ^main --')).toContain(root)
  work.git('push -q origin side')
  await revtap.settle()
  expect(await pushesOf(revtap, 'before')).toEqual({ [side]: 'side' })

  expect((await revtap.run(['backfill', remote.path])).stderr).toContain('sent 10 commits')
  await revtap.settle()
  await expectStoredAsInGit(revtap, remote, 'before')
  expect(await pushesOf(revtap, 'before')).toEqual({ [side]: 'side' })

  const answers = await allAnswers(revtap, 'before')
  expect((await revtap.run(['backfill', remote.path])).stderr).toContain('sent 0 commits')
  expect((await revtap.run(['backfill', '--full', remote.path])).stderr).toMatch(/sent 1[23] commits/)
  await revtap.run(['backfill', work.path, '--name', 'before']) // another clone, whose HEAD is elsewhere
  await revtap.settle()
  expect(await allAnswers(revtap, 'before')).toEqual(answers)
})

test('notes and namespaces are ref updates, and notes are not code', async () => {
  const { remote, work } = await hooked('spaces', '--object-format=sha256')
  const a = work.commit({ a: '1' })
  work.git('notes add -m note')
  work.git('push -q origin main refs/notes/commits')
  const b = work.commit({ b: '1' })
  work.git(['push', '-q', '--receive-pack=git --namespace=team receive-pack', 'origin', 'main'])
  await revtap.run(['hook', 'sync', remote.path])
  await revtap.settle()
  expect(
    await revtap.column(
      `SELECT (ref_type, ref, namespace) FROM ref_updates WHERE repo = 'spaces' ORDER BY time, ref`,
    ),
  ).toEqual([
    ['branch', 'refs/heads/main', null],
    ['note', 'refs/notes/commits', null],
    ['branch', 'refs/heads/main', 'team'],
  ])
  expect(
    await revtap.column(
      `SELECT (commit, on_default_branch) FROM commits WHERE repo = 'spaces' ORDER BY committer_time`,
    ),
  ).toEqual([
    [a, true],
    [b, false],
  ])
})

test('where HEAD names no branch, every branch counts', async () => {
  const { work } = await hooked('headless', '--initial-branch=trunk')
  const id = work.commit({ 'a/1': '1', 'b/1': '1' })
  work.git('push -q origin trunk:other')
  await revtap.settle()
  expect(await crossing('headless')).toEqual([id])
})

test('a moved repository keeps its name, and a copy gets its own', async () => {
  const { remote, work } = await hooked('original')
  const a = work.commit({ a: '1' })
  work.git('push -q origin main')
  await revtap.settle()
  const [moved, copy] = ['moved.git', 'copy.git'].map(
    (name) => new TestRepo(join(dirname(remote.path), name)),
  )
  renameSync(remote.path, moved.path)
  const b = work.commit({ b: '1' })
  work.git(['push', '-q', moved.path, 'main'])
  await revtap.settle()
  cpSync(moved.path, copy.path, { recursive: true })
  const c = work.commit({ c: '1' })
  work.git(['push', '-q', copy.path, 'main'])
  await revtap.settle()
  expect(await pushesOf(revtap, 'original')).toEqual({ [a]: 'main', [b]: 'main' })
  expect(await pushesOf(revtap, 'copy')).toEqual({ [c]: 'main' })
})

test('among many refs, a commit still belongs to the first push that brought it', async () => {
  const { remote, work } = await hooked('many-refs')
  const push = (refs, REMOTE_USER) => work.git(`push -q origin ${refs}`, { env: { REMOTE_USER } })
  const base = work.commit({ base: '' })
  work.git('update-ref --stdin', {
    input: Array.from({ length: 600 }, (_, n) => `create refs/tags/t${n} ${base}\n`).join(''),
  })
  push('main --tags', 'first')
  const feature = work.commit({ feature: '' })
  push('main:feature', 'second')
  const merged = work.commit({ merged: '' })
  push('main', 'third')
  await generateHistory(join(work.path, '.git'), { commits: 60, onto: merged })
  push('main', 'fourth')
  await revtap.settle()

  const pushers = (commit) =>
    revtap.column(
      `SELECT DISTINCT pusher FROM ref_updates JOIN commits USING (push_id) WHERE commit = '${commit}'`,
    )
  const commits = [base, feature, merged, work.git('rev-parse main~59')]
  expect((await Promise.all(commits.map(pushers))).flat()).toEqual(['first', 'second', 'third', 'fourth'])
  await revtap.run(['verify', remote.path])
})

test('a recording that was cut short never has its stamp used again, also where the ledger is ahead of the clock', async () => {
  const { remote, work } = await hooked('cut-short')
  const stamp = Date.now() + 3_600_000
  await withLedger(remote.path, async (ledger) => {
    await writeLedger(remote.path, { ...ledger, stamp })
    writeFileSync(unfinishedPath(remote.path), String(stamp + 1))
  })
  work.commit({ file: '1' })
  work.git('push -q origin main')
  await revtap.settle()
  expect((await readLedger(remote.path)).stamp).toBeGreaterThan(stamp + 1)
})
