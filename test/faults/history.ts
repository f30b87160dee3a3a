// Makes a random history, pushes it with the real git, and keeps the model in step.
import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect } from 'vitest'
import { scratchFolder } from '../support/folders.ts'
import { gitEnvironment, TestRepo } from '../support/repo.ts'
import { diff, Model, zero } from './model.ts'

export const main = 'refs/heads/main'

const folders = ['api', 'web', 'web/deep', 'lib', 'sp ace', 'é']
const data = (text) => `data ${Buffer.byteLength(text)}\n${text}\n`

/** Never blocks, since the proxies run in this process. */
export function git(repo, args, { input, env } = {}) {
  const options = { env: { ...process.env, ...gitEnvironment, ...env }, maxBuffer: 1 << 30 }
  const running = promisify(execFile)('git', ['-C', repo.path, ...args], options)
  running.child.stdin.on('error', () => {}).end(input)
  return running
}

export class History {
  made = 0
  /** Set while the git server's clock is wrong: the variables that give a push that clock. */
  wrongClock

  constructor(name, random) {
    this.random = random
    this.model = new Model(name)
    this.remote = TestRepo.init(join(scratchFolder(), `${name}.git`), '--bare')
    this.local = TestRepo.init(join(scratchFolder(), 'local.git'), '--bare')
    // A commit is pruned only where a fault says so.
    this.remote.git('config receive.autogc false')
  }

  get tip() {
    return this.model.refs.get(main)
  }

  fresh = (kind) => `refs/${kind}/n${++this.made}`

  /** Without `files`, it changes a few at random. A null removes the file. */
  async commit(parents, { files, message = `change ${this.made}\n\nof ${this.model.name}\n` } = {}) {
    const { random, model } = this
    const serial = ++this.made
    const change = () => [`${random.pick(folders)}/f${random.below(6)}`, random.oneIn(5) ? null : `${serial}`]
    const tree = new Map(parents.toReversed().flatMap((parent) => [...model.tree(parent)]))
    for (const [path, content] of files ?? Array.from({ length: random.below(5) }, change)) {
      if (content === null) tree.delete(path)
      else tree.set(path, content)
    }
    const author = `person${random.below(5)}@example.com`
    const time = 1_700_000_000 + serial * 60 - (random.oneIn(8) ? 10_000_000 : 0) // skewed now and then
    const script = [
      `commit refs/made/${serial}\nmark :1\ncommitter Person <${author}> ${time} +0000\n${data(message)}`,
      ...parents.map((parent, index) => `${index === 0 ? 'from' : 'merge'} ${parent}\n`),
      ...diff(model.tree(parents[0]), tree).map(({ path, status }) =>
        status === 'D' ? `D ${path}\n` : `M 100644 inline ${path}\n${data(tree.get(path))}`,
      ),
      '\nget-mark :1\n',
    ]
    const id = (await git(this.local, ['fast-import', '--quiet'], { input: script.join('') })).stdout.trim()
    model.commits.set(id, { parents, tree, author, time, message })
    return id
  }

  /** One to three commits on top of `base`. */
  async grow(base) {
    for (let left = this.random.below(3); left >= 0; left--) base = await this.commit(base ? [base] : [])
    return base
  }

  async annotate(commit) {
    const input = `object ${commit}\ntype commit\ntag t${++this.made}\ntagger T <t@example.com> 1 +0000\n\nnote\n`
    const id = (await git(this.local, ['mktag'], { input })).stdout.trim()
    this.model.tags.set(id, commit)
    return id
  }

  /** Pushes a list of `[ref, rev]` under a name of its own. Whatever else is failing, the push must succeed and print no error. */
  async push(targets, { from = this.local, args, hookless } = {}) {
    args ??= targets.map(([ref, rev]) => `+${rev === zero ? '' : rev}:${ref}`)
    const pusher = `pusher-${++this.made}`
    const env = { REMOTE_USER: pusher, ...this.wrongClock }
    const { stderr } = await git(from, ['push', '-q', this.remote.path, ...args], { env })
    expect(stderr).toBe('')
    this.model.record(hookless ? null : pusher, targets, { misdated: Boolean(this.wrongClock) })
  }

  async advance() {
    await this.push([[main, await this.grow(this.tip)]])
  }

  /** A commit that travels in parts. Its branch is left alone afterwards. */
  async pushHuge() {
    const files = Array.from({ length: 7000 }, (_, n) => [`huge/${n % 70}/${n}`, `${n % 3}`])
    const message = Array.from({ length: 100_000 }, (_, n) => `${this.made} é ${n}\n`).join('')
    const id = await this.commit([this.tip], this.random.pick([{ files }, { message }]))
    await this.push([[this.fresh('heads/huge'), id]])
  }

  /** Takes one random step, such as a push or a rewind. */
  async step() {
    const { random, model, tip } = this
    if (random.oneIn(60)) return this.pushHuge()
    const named = (kind) => [...model.refs].filter(([ref]) => ref.startsWith(`refs/${kind}/n`))
    const [branch, branchTip] = random.pick(named('heads')) ?? [this.fresh('heads'), tip]
    const [tag] = random.pick(named('tags')) ?? [this.fresh('tags')]
    const older = (id) => model.commits.get(id).parents[0] ?? id
    const anyCommit = () => random.pick([...model.commits].filter(([, { tree }]) => tree.size < 100))[0]
    const steps = {
      advance: async () => [[main, await this.grow(tip)]],
      branch: async () => [[this.fresh('heads'), await this.grow(older(tip))]],
      extend: async () => [[branch, await this.grow(branchTip)]],
      merge: async () => [[main, await this.commit([...new Set([tip, branchTip])])]],
      adoptBranch: () => [[main, branchTip]],
      rebase: async () => [[branch, await this.grow(tip)]],
      rewrite: async () => [[main, await this.grow(older(older(tip)))]],
      rewind: () => [[main, older(tip)]],
      revive: () => [[branch, anyCommit()]],
      orphan: async () => [[this.fresh('heads'), await this.grow()]],
      remove: () => [branch, tag].filter((ref) => model.refs.has(ref)).map((ref) => [ref, zero]),
      tag: async () => [[random.oneIn(3) ? tag : this.fresh('tags'), await this.grow(tip)]],
      annotatedTag: async () => [[random.oneIn(3) ? tag : this.fresh('tags'), await this.annotate(tip)]],
      fork: async () => {
        const shared = await this.grow(tip)
        return [
          [main, await this.grow(shared)],
          [branch, await this.grow(shared)],
        ]
      },
    }
    const targets = await random.pick([steps.advance, steps.advance, ...Object.values(steps)])()
    if (targets.length > 0) await this.push(targets)
  }
}
