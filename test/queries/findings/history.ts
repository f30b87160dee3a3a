// Writes commits as a real repository, and one history that has a finding of each kind in 2025-Q2.
import { join } from 'node:path'
import { scratchFolder } from '../../support/folders.ts'
import { Random } from '../../support/random.ts'
import { TestRepo } from '../../support/repo.ts'
import { day } from './noise.ts'

/** A bare repository with one line of these commits, each of which has `time`, `person` and `paths`. */
export function importHistory(name, commits) {
  const repo = TestRepo.init(join(scratchFolder(), `${name}.git`), '--bare')
  const data = (text) => `data ${Buffer.byteLength(text)}\n${text}\n`
  const stream = commits
    .toSorted((a, b) => a.time - b.time)
    .map(({ time, person, paths }, n) => {
      const changes = paths.map((path) => `M 100644 inline ${JSON.stringify(path)}\n${data(`${name} ${n}`)}`)
      const signature = `Person ${person} <${person}@example.com> ${time} +0000`
      return `commit refs/heads/main\ncommitter ${signature}\n${data(`Change ${n}`)}${changes.join('')}`
    })
  repo.git('fast-import --quiet', { input: stream.join('') })
  return repo
}

const [first, start, end] = ['01', '04', '07'].map((month) => Date.parse(`2025-${month}-01`) / 1000)
export const span = { first, start, end }

/** It has what a shell, a glob, HTML and Markdown each take for their own. */
export const stray = "mail/[tax] <img src=x>|$(id) 'é'.ts"

export function eventfulHistory() {
  const random = new Random('findings')
  const anyone = () => random.pick(['ada', 'ben', 'cyd', 'dov', 'eli'])
  const fileOf = (component) => `${component}/f${random.below(8)}.ts`
  /** `count` commits, spread evenly over 90 days. */
  const spread = (from, count, pathsOf, who = anyone) =>
    Array.from({ length: count }, (_, n) => ({
      time: from + Math.floor((90 * day * n) / count) + random.below(3600),
      person: who(n),
      paths: pathsOf(n),
    }))
  const components = ['cart', 'pay', 'search', 'mail', 'ledger', 'engine', 'attic']
  const everything = components.flatMap((name) => Array.from({ length: 8 }, (_, n) => `${name}/f${n}.ts`))
  const isShared = (n, percent) => Math.floor(((n + 1) * percent) / 100) > Math.floor((n * percent) / 100)
  const ownerOf = (n) => (n % 2 ? 'cart' : 'pay')

  return [
    { time: first - 1500 * day, person: 'ada', paths: [...everything, stray, 'search/rank.ts'] },
    ...spread(
      first - 500 * day,
      60,
      () => [fileOf('attic')],
      () => 'gone',
    ),
    ...[first, start].flatMap((from, isNow) => [
      ...spread(
        from,
        200,
        (n) => (isShared(n, isNow ? 30 : 5) ? ['cart', 'pay'] : [ownerOf(n)]).map(fileOf),
        (n) => random.pick(n % 2 ? ['ada', 'ben'] : ['cyd', 'dov']),
      ),
      ...spread(from, 40, (n) => [n < (isNow ? 40 : 1) && n % 5 < 4 ? 'search/rank.ts' : fileOf('search')]),
      ...spread(from, 30, () => [fileOf('mail')]),
      ...spread(from, 12, () => [stray, fileOf('ledger')]),
      // A declaration and an entry point are meant to change with code elsewhere, and a bot to repeat itself.
      ...spread(from, 12, () => ['mail/types.d.ts', 'search/search.ts', fileOf('ledger')]),
      ...spread(
        from,
        isNow ? 40 : 1,
        () => ['ledger/f0.ts'],
        () => 'renovate[bot]',
      ),
      ...spread(
        from,
        24,
        () => [fileOf('engine')],
        () => 'solo',
      ),
    ]),
    ...spread(start, 24, () => [fileOf('attic')]),
  ]
}
