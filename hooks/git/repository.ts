import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { readFile, realpath } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { unlessMissing } from '../../runtime/disk/files.ts'
import { nameText } from './names.ts'
import type { RefFilter } from './ref-filter.ts'
import { type GitCall, GitError, gitLines, gitOutput } from './run.ts'

export class NotARepository extends Error {}

/** A repository's git folder, found without git. A linked work tree has none of its own. */
export function gitDirOf(path: string): string | undefined {
  const inner = statSync(join(path, '.git'), { throwIfNoEntry: false })
  return inner?.isFile() ? undefined : realpathSync(inner ? join(path, '.git') : path)
}

export class Repository {
  private constructor(
    readonly gitDir: string,
    /** The id that stands for no object. */
    readonly zero: string,
    /** The commits whose parents a shallow clone lacks. */
    readonly boundary: Set<string>,
    readonly filter?: RefFilter,
    private readonly call?: Pick<GitCall, 'env' | 'background'>,
    /** Fetches those of the blobs that it lacks. Only revtap's own clones and mirrors have this. */
    readonly fetchBlobs?: (ids: string[]) => Promise<void>,
  ) {}

  /** Whether a ref is treated as if it did not exist. */
  readonly excludes = (ref: string): boolean => this.filter?.excludes(ref) ?? false

  /** The same repository, without the refs that the filter leaves out. */
  filtered(filter: RefFilter): Repository {
    return new Repository(this.gitDir, this.zero, this.boundary, filter, this.call, this.fetchBlobs)
  }

  /** The same repository, with a way to fetch the blobs that it lacks. */
  withBlobSource(fetchBlobs: Repository['fetchBlobs']): Repository {
    return new Repository(this.gitDir, this.zero, this.boundary, this.filter, this.call, fetchBlobs)
  }

  /** The same repository, in which git also finds the objects of these others. */
  withObjectsOf(others: Repository[]): Repository {
    const folders = others.map(({ gitDir }) => JSON.stringify(join(gitDir, 'objects')))
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: folders.join(':') }
    return new Repository(this.gitDir, this.zero, this.boundary, this.filter, { env })
  }

  /** The same repository, in which git writes to this folder of objects and leaves its own alone. */
  writingObjectsTo(folder: string): Repository {
    const env = { ...this.withObjectsOf([this]).call?.env, GIT_OBJECT_DIRECTORY: folder }
    return new Repository(this.gitDir, this.zero, this.boundary, this.filter, { ...this.call, env })
  }

  /** The same repository, in which git runs at a low priority. */
  inBackground(): Repository {
    return new Repository(this.gitDir, this.zero, this.boundary, this.filter, {
      ...this.call,
      background: true,
    })
  }

  /** Whether its packs hold so few objects that its history must be short. */
  isSmall(): boolean {
    const [packs, alternates] = ['pack', 'info/alternates'].map((path) => join(this.gitDir, 'objects', path))
    if (existsSync(alternates!) || !existsSync(packs!)) return false
    const sizeOf = (name: string) => statSync(join(packs!, name), { throwIfNoEntry: false })?.size ?? 0
    const indexes = readdirSync(packs!).filter((name) => name.endsWith('.idx'))
    return indexes.reduce((bytes, name) => bytes + sizeOf(name), 0) < 500_000 // 28 bytes for each object
  }

  /**
   * Whether it is a partial clone. There git goes through all its objects before it gives up on a missing one, which
   * takes seconds. So ask `findMissingBlobs` before reading a blob.
   */
  isPartial(): boolean {
    const packs = join(this.gitDir, 'objects/pack')
    return existsSync(packs) && readdirSync(packs).some((name) => name.endsWith('.promisor'))
  }

  /**
   * Opens a repository without starting git, if this user owns it and it is not shallow, linked or using extensions.
   */
  static openPlain(path: string): Repository | undefined {
    try {
      const gitDir = gitDirOf(path)
      const plain =
        gitDir &&
        [path, gitDir].every((folder) => statSync(folder).uid === process.geteuid?.()) &&
        !['commondir', 'shallow'].some((name) => existsSync(join(gitDir, name))) &&
        !/extensions/i.test(readFileSync(join(gitDir, 'config'), 'latin1'))
      return plain ? new Repository(gitDir, '0'.repeat(40), new Set()) : undefined
    } catch {
      return undefined // git will say what is wrong
    }
  }

  /** Starts git only if `openPlain` cannot do without. */
  static async openQuickly(path: string): Promise<Repository> {
    return Repository.openPlain(path) ?? Repository.open(path)
  }

  /** Opens the repository at exactly this path, bare or not. Git checks here that its owner is trusted. */
  static async open(path: string): Promise<Repository> {
    const real = await unlessMissing(realpath(path))
    if (!real) throw new NotARepository(`${path} does not exist`)
    const question = ['rev-parse', '--show-object-format', '--path-format=absolute', '--git-common-dir']
    const [format, ...lines] = await gitLines(['-C', real, '-c', 'safe.bareRepository=all', ...question], {
      env: { GIT_CEILING_DIRECTORIES: dirname(real) },
    }).catch((error: unknown) => {
      const absent = error instanceof GitError && /not a git repository|Not a directory/.test(error.message)
      throw absent ? new NotARepository(`${path} is not a git repository`) : error
    })
    if (lines[0] === '--path-format=absolute') throw new Error('revtap needs git 2.31 or later')
    const gitDir = nameText(lines.join('\n'))
    const shallow = await unlessMissing(readFile(join(gitDir, 'shallow'), 'latin1'))
    return new Repository(gitDir, '0'.repeat(format === 'sha256' ? 64 : 40), new Set(shallow?.match(/\w+/g)))
  }

  output(args: string[], input?: string[]): AsyncGenerator<Buffer> {
    return gitOutput([`--git-dir=${this.gitDir}`, ...args], { input, ...this.call })
  }

  lines(args: string[], input?: string[]): Promise<string[]> {
    return gitLines([`--git-dir=${this.gitDir}`, ...args], { input, ...this.call })
  }
}
