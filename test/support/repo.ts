// Builds real git repositories, with fixed people and dates.
import { execFileSync } from 'node:child_process'
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { scratchFolder } from './folders.ts'

export const gitEnvironment = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'Author',
  GIT_AUTHOR_EMAIL: 'author@example.com',
  GIT_COMMITTER_NAME: 'Committer',
  GIT_COMMITTER_EMAIL: 'committer@example.com',
  // Reading a machine's extra certificates doubles the time that Node takes to start, in hooks and commands alike.
  NODE_EXTRA_CA_CERTS: '',
}

let clock = 1_700_000_000

export class TestRepo {
  constructor(readonly path) {}

  static init(path, ...flags) {
    mkdirSync(path, { recursive: true })
    const repo = new TestRepo(path)
    repo.git(['init', '-q', '--initial-branch=main', ...flags])
    return repo
  }

  /** Runs git here, and returns its output without the last newline. Each call is a minute after the last. */
  git(args, { input, env } = {}) {
    const date = `${(clock += 60)} +0000`
    return execFileSync('git', ['-C', this.path, ...(typeof args === 'string' ? args.split(' ') : args)], {
      input,
      encoding: 'utf8',
      stdio: 'pipe',
      maxBuffer: 1 << 30,
      env: { ...process.env, ...gitEnvironment, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date, ...env },
    }).replace(/\n$/, '')
  }

  lines(args) {
    return this.git(args).split('\n').filter(Boolean)
  }

  /** Commits these files in a work tree, and returns the commit's id. A null deletes the file. */
  commit(files, message = `change ${Object.keys(files).join(', ')}`, env = {}) {
    for (const [name, content] of Object.entries(files)) {
      const file = join(this.path, name)
      mkdirSync(dirname(file), { recursive: true })
      if (content === null) rmSync(file)
      else writeFileSync(file, content)
    }
    this.git('add -A')
    this.git(['commit', '-q', '--allow-empty', '-m', message], { env })
    return this.git('rev-parse HEAD')
  }

  /** Stores an object as given, however broken. */
  object(type, content) {
    return this.git(['hash-object', '-w', '--literally', '--stdin', '-t', type], { input: content })
  }

  /** Stores a tree of `[name, id, mode]`, where a name may be a Buffer. */
  tree(entries) {
    const typeOf = (mode) => ({ '040000': 'tree', 160000: 'commit' })[mode] ?? 'blob'
    const lines = entries.flatMap(([name, id, mode = '100644']) => [
      `${mode} ${typeOf(mode)} ${id}\t`,
      name,
      '\0',
    ])
    return this.git('mktree -z --missing', { input: Buffer.concat(lines.map((piece) => Buffer.from(piece))) })
  }
}

export const workRepo = (...flags) => TestRepo.init(join(scratchFolder(), 'work'), ...flags)

/** A bare repository named NAME.git, and a work tree whose `origin` it is. */
export function remoteAndWork(name, ...flags) {
  const remote = TestRepo.init(join(scratchFolder(), `${name}.git`), '--bare', ...flags)
  const work = workRepo(...flags)
  work.git(['remote', 'add', 'origin', remote.path])
  return { remote, work }
}
