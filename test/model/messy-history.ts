// Seeded histories with rename chains, swaps, moves on both sides of a merge, back-merges, changes made in merges
// and a subtree. Each file has a number that no rename changes, so the right answers are known by construction.
import { join } from 'node:path'
import { scratchFolder } from '../support/folders.ts'
import { Random } from '../support/random.ts'
import { TestRepo } from '../support/repo.ts'

const data = (text) => `data ${Buffer.byteLength(text)}\n${text}\n`
const contentOf = (id, { edits }) =>
  [
    ...Array.from({ length: 40 }, (_, line) => `${id} ${(id + 1) * 7919 * (line + 1)} `.repeat(3)),
    ...edits,
    '',
  ].join('\n')

/** `onto` is a commit of `repo` to go on from. */
export function messyHistory(seed, { steps = 60, repo = undefined, onto = undefined } = {}) {
  repo ??= TestRepo.init(join(scratchFolder(), `messy-${seed}.git`), '--bare')
  const random = new Random(seed)
  const script = []
  /** Each has its `files` by number, the numbers that it `touched` itself, and later its `id`. */
  const commits = []
  let [clock, fileCount] = [0, 0]
  const newPath = () => `${random.pick(['core', 'core/deep', 'web', 'tools'])}/f${++clock}.ts`

  function commit(parents, files, touched) {
    const before = parents[0]?.files ?? new Map()
    const changed = [...new Set([...before.keys(), ...files.keys()])].filter(
      (id) => before.get(id) !== files.get(id),
    )
    const present = (tree) => changed.filter((id) => tree.get(id)?.path)
    const mark = commits.length + 1
    // Some commits are older than their parents, and some share a second.
    const time = 1_600_000_000 + (mark >> 1) * 5000 - (random.oneIn(8) ? 20_000 : 0)
    script.push(
      `reset refs/heads/draft\ncommit refs/heads/draft\nmark :${mark}\n`,
      `committer Person ${mark % 4} <p${mark % 4}@example.com> ${time} +0000\n${data(`${seed} ${mark}`)}`,
      ...parents.map((parent, index) => `${index ? 'merge' : 'from'} :${parent.mark}\n`),
      mark === 1 && onto ? `from ${onto}\n` : '',
      ...present(before).map((id) => `D ${before.get(id).path}\n`),
      ...present(files).map(
        (id) => `M 100644 inline ${files.get(id).path}\n${data(contentOf(id, files.get(id)))}`,
      ),
    )
    commits.push({ mark, files, touched: touched ?? changed, isMerge: parents.length > 1 })
    return commits.at(-1)
  }
  const change = (tip, changes) => commit(tip ? [tip] : [], new Map([...(tip?.files ?? []), ...changes]))
  const added = (path = newPath(), more = {}) => [fileCount++, { path, moved: 0, edits: [], ...more }]
  const edited = ([id, file]) => [id, { ...file, edits: [...file.edits, `edit ${++clock}`] }]
  const moved = ([id, file], path = newPath()) => [id, { ...file, path, moved: ++clock }]
  const living = ({ files }) => [...files].filter(([, file]) => file.path && !file.imported)
  const movable = (tip) => living(tip).filter(([, file]) => !file.swaps)

  /** Takes both sides' edits and the later move. A deletion stands. */
  function merge(ours, theirs, prefix) {
    const files = new Map(ours.files)
    for (const [id, their] of theirs.files) {
      const other = prefix ? { ...their, path: prefix + their.path } : their
      const our = files.get(id) ?? other
      const edits = [...new Set([...our.edits, ...other.edits])].sort()
      const placed = !our.path || (other.path && our.moved >= other.moved) ? our : other
      const same = files.has(id) && placed === our && edits.length === our.edits.length
      files.set(
        id,
        same
          ? our
          : {
              ...placed,
              edits: [our, other].find((one) => one.edits.length === edits.length)?.edits ?? edits,
            },
      )
    }
    const untouched = movable(ours).filter(
      ([id, file]) =>
        String(theirs.files.get(id)?.edits) === String(file.edits) && theirs.files.get(id).path === file.path,
    )
    const own = untouched.length > 0 && random.oneIn(3) ? [edited(random.pick(untouched))] : []
    return commit(
      [ours, theirs],
      new Map([...files, ...own]),
      own.map(([id]) => id),
    )
  }

  function work(tip) {
    const file = random.pick(movable(tip))
    switch (random.below(8)) {
      case 0:
        return change(tip, [added(), added()])
      case 1:
        return change(tip, [moved(file)])
      case 2:
      case 3:
        return change(tip, [edited(moved(file))])
      case 4:
        return movable(tip).length > 6 ? change(tip, [[file[0], { ...file[1], path: null }]]) : tip
      default:
        return change(tip, [edited(random.pick(movable(tip))), edited(file)])
    }
  }

  /** No other commit edits these two, as git would call that a conflict. */
  function swap(tip) {
    const [a, b] = living(tip).filter(([, file]) => file.swaps)
    return change(change(change(tip, [moved(a)]), [moved(b, a[1].path)]), [edited(moved(a, b[1].path))])
  }

  let main = change(undefined, [
    ...Array.from({ length: 8 }, () => added()),
    ...[1, 2].map(() => added(newPath(), { swaps: true })),
  ])
  let library = change(
    undefined,
    [1, 2, 3].map(() => added(newPath(), { imported: true })),
  )
  const topics = [main, main]
  const mains = [main]
  for (let step = 1; step <= steps; step++) {
    const topic = random.below(topics.length)
    const choice = random.below(10)
    if (step % 20 === 10) {
      library = change(library, [edited(random.pick([...library.files]))])
      main = merge(main, library, 'lib/')
    } else if (step % 25 === 0) {
      topics[0] = swap(merge(topics[0], main))
      main = topics[0] = merge(main, topics[0])
    } else if (step % 17 === 0) {
      // The path that a file has left goes to a new one.
      const file = random.pick(movable(main))
      main = change(change(main, [moved(file)]), [added(file[1].path)])
    } else if (choice < 3) main = work(main)
    else if (choice < 7) topics[topic] = work(topics[topic])
    else if (choice < 8 && topics[topic] !== main) topics[topic] = merge(topics[topic], main)
    else if (topics[topic] !== main) topics[topic] = main = merge(main, work(topics[topic]))
    if (main !== mains.at(-1)) mains.push(main)
  }
  const tips = { main, 'topic-0': topics[0], 'topic-1': topics[1] }
  script.push(
    ...Object.entries(tips).map(([name, { mark }]) => `reset refs/heads/${name}\nfrom :${mark}\n\n`),
  )
  script.push(...commits.map(({ mark }) => `get-mark :${mark}\n`))
  const ids = repo.git('fast-import --quiet --force', { input: script.join('') }).split('\n')
  repo.git('update-ref -d refs/heads/draft')
  commits.forEach((one, index) => (one.id = ids[index]))
  return { repo, commits, main, mains, random }
}
