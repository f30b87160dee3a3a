// Edited renames, and the blobs that finding them takes, on every supported git.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { extractCommits } from '../../../hooks/git/commits.ts'
import { noRootFiles, readRootFiles } from '../../../hooks/git/root-files.ts'
import { readRefs } from '../../../hooks/git/refs.ts'
import { withClone } from '../../../hooks/git/remote.ts'
import { Repository } from '../../../hooks/git/repository.ts'
import { scratchFolder } from '../../support/folders.ts'
import { gitsWithOldest } from '../../support/gits.ts'
import { renamesByGit, renamingHistory, textOf } from '../../support/renames.ts'
import { TestRepo } from '../../support/repo.ts'

async function extract(repo, options = {}) {
  const [events, unknown] = [[], []]
  await extractCommits([await repo.lines(['rev-list', '--all'])], {
    ...{ repo, key: 'k', jobs: 1, ...options },
    emit: (event) => void events.push(event),
    onRenamesUnknown: (id) => unknown.push(id),
  })
  const renames = events.flatMap(({ id, changes }) =>
    changes.flatMap(({ path, renamed_from }) => (renamed_from ? `${id} ${renamed_from} ${path}` : [])),
  )
  return { events, unknown, renames: renames.sort() }
}

const mailmapOf = async (repo) =>
  readRootFiles({ repo, key: 'k', stamp: 1, refs: await readRefs(repo) }, noRootFiles)
const filesOf = (gitDir) => readdirSync(join(gitDir, 'objects'), { recursive: true }).sort()
const blobsIn = (gitDir) =>
  new TestRepo(gitDir)
    .lines('cat-file --batch-all-objects --batch-check')
    .filter((line) => / blob /.test(line))
const fetchOptions = { commitRefs: [], excludeRefs: [], silenceSeconds: 60, blobs: false }

let origin, ids, expected
beforeAll(() => {
  ;({ repo: origin, ids } = renamingHistory('renames'))
  expected = renamesByGit(origin)
  expect(expected).toHaveLength(5)
})

function bloblessClone() {
  const path = join(scratchFolder(), 'clone.git')
  origin.git(`clone -q --bare --filter=blob:none file://${origin.path} ${path}`)
  return new TestRepo(path)
}

describe.each(gitsWithOldest)('on git $version', (git) => {
  beforeAll(() => void vi.stubEnv('PATH', git.PATH))
  afterAll(() => void vi.unstubAllEnvs())

  test.each([{}, { lineStats: true }, { sharesProcesses: true }])(
    'renames equal git log -M: %j',
    async (options) => {
      expect(await extract(await Repository.open(origin.path), options)).toMatchObject({
        renames: expected,
        unknown: [],
      })
    },
  )

  test.each([{}, { lineStats: true }, { sharesProcesses: true }])(
    'a partial clone downloads nothing, and only commits that lack blobs go without: %j',
    async (options) => {
      const clone = bloblessClone()
      for (const rev of [`${ids.edited}~:a`, `${ids.edited}:a2`, `${ids.plain}:a`, `${ids.plain}~:a`])
        clone.object('blob', `${origin.git(['cat-file', 'blob', rev])}\n`)
      clone.git('config attr.tree HEAD')
      const before = filesOf(clone.path)

      const repo = await Repository.open(clone.path)
      const { events, renames, unknown } = await extract(repo, options)
      expect(await mailmapOf(repo)).toMatchObject({ events: [], warning: expect.stringContaining('lacks') })
      expect(filesOf(clone.path)).toEqual(before)
      expect(events.map(({ id }) => id).sort()).toEqual(Object.values(ids).sort())
      expect(unknown.sort()).toEqual([ids.side, ids.merge, ids.unrelated].sort())
      expect(renames).toEqual(expected.filter((line) => !unknown.includes(line.slice(0, 40))))
      expect(events.filter(({ detail }) => detail === 'line_counts').map(({ id }) => id)).toEqual(
        options.lineStats ? [ids.plain] : [],
      )
    },
  )

  test('in a partial clone git is asked for no blob that it lacks, since it is slow to refuse', async () => {
    const repo = await Repository.open(bloblessClone().path)
    const [output, lines] = [vi.spyOn(repo, 'output'), vi.spyOn(repo, 'lines')]
    expect((await extract(repo)).unknown).toContain(ids.edited)
    await mailmapOf(repo)
    expect(output.mock.calls.filter(([args]) => args.includes('-M'))).toEqual([])
    expect(lines.mock.settledResults.filter(({ type }) => type === 'rejected')).toEqual([])
  })

  test('a URL gives up only the blobs that are compared, in one fetch', async () => {
    await withClone({ url: `file://${origin.path}` }, fetchOptions, async (repo) => {
      expect(await extract(repo)).toMatchObject({ renames: expected, unknown: [] })
      expect(blobsIn(repo.gitDir)).toHaveLength(6)
      expect(filesOf(repo.gitDir).filter((name) => name.endsWith('.pack'))).toHaveLength(2)
      expect((await mailmapOf(repo)).events).toMatchObject([
        { value: 'Real Name <author@example.com>\n' },
        { kind: 'attributes', value: null },
      ])
    })
  })

  test('a host that gives out no single blobs is cloned whole', async () => {
    const host = new TestRepo(join(scratchFolder(), 'host.git'))
    origin.git(`clone -q --bare -c uploadpack.allowFilter=true ${origin.path} ${host.path}`)
    const config = { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'protocol.version', GIT_CONFIG_VALUE_0: '0' }
    for (const setting of Object.entries(config)) vi.stubEnv(...setting)
    onTestFinished(() => void vi.stubEnv('GIT_CONFIG_COUNT', '0'))
    await withClone({ url: `file://${host.path}` }, fetchOptions, async (repo) => {
      expect(blobsIn(repo.gitDir)).toEqual([])
      expect(await extract(repo)).toMatchObject({ renames: expected, unknown: [] })
    })
  })

  test('a partial clone that is given as a file:// URL downloads nothing', async () => {
    const { path } = bloblessClone()
    const before = filesOf(path)
    await expect(
      withClone({ url: `file://${path}` }, { ...fetchOptions, blobs: true }, extract),
    ).rejects.toThrow()
    expect(filesOf(path)).toEqual(before)
  })
})

test("a move of more files than git's usual limit is followed, whatever the settings", async () => {
  const repo = TestRepo.init(scratchFolder(), '--bare')
  const commit = (suffix, more) => [
    `commit refs/heads/main\ncommitter C <c@x> 1 +0000\ndata 0\ndeleteall\n`,
    ...Array.from(
      { length: 1001 },
      (_, n) => `M 100644 inline ${n}.${suffix}\ndata <<.\n${textOf(n, 3)}${more}.\n`,
    ),
  ]
  repo.git('fast-import --quiet', { input: [...commit('js', ''), ...commit('ts', 'edit\n')].join('') })
  repo.git('config diff.renameLimit 1')
  const { renames } = await extract(await Repository.open(repo.path))
  expect(renames.filter((line) => / (\d+)\.js \1\.ts$/.test(line))).toHaveLength(1001)
})

test('a .mailmap past the bound is never read, and that is said', async () => {
  const repo = TestRepo.init(scratchFolder())
  repo.commit({ '.mailmap': 'x'.repeat(800_001) })
  // Only the start of the object is left, which gives its size. Reading it would fail.
  const file = join(repo.path, '.git/objects', repo.git('rev-parse HEAD:.mailmap').replace(/../, '$&/'))
  const start = readFileSync(file).subarray(0, 200)
  rmSync(file)
  writeFileSync(file, start)
  expect(await mailmapOf(await Repository.open(repo.path))).toMatchObject({
    events: [{ kind: 'mailmap', value: null }],
    warning: 'its .mailmap is over 800 kB, and is not applied',
  })
})
