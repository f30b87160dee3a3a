import { createHash, randomBytes } from 'node:crypto'
import { statSync } from 'node:fs'
import { dirname } from 'node:path'
import { UsageError } from './errors.ts'
import { versionedFile } from './files.ts'
import { withLock } from './lock.ts'
import { repoMatcher } from './repo-glob.ts'

export const roles = ['ingest', 'read', 'admin'] as const
export type Role = (typeof roles)[number]

export interface TokenInfo {
  /** Names the token in lists and logs. It is no secret. */
  id: string
  role: Role
  /** The repositories that it is limited to, as a glob. */
  repos: string | null
  created: string
}

/** Managing tokens, in the file or through a server. */
export interface TokenAdmin {
  /** Returns the token. Only its hash is kept. */
  create(role: Role, repos?: string | null): Promise<string>
  list(): Promise<TokenInfo[]>
  revoke(id: string): Promise<void>
}

type StoredToken = TokenInfo & { hash: string }

// A token is 256 random bits, so a fast hash is enough.
const hashOf = (token: string) => createHash('sha256').update(token).digest('hex')

/** The file of token hashes. It is read again whenever it changes, so several servers can share it. */
export class TokenFile implements TokenAdmin {
  private readonly file
  private cached?: { version: string; byHash: Map<string, StoredToken> }

  constructor(private readonly path: string) {
    this.file = versionedFile<{ tokens: StoredToken[] }>(path, 1)
  }

  async find(token: string): Promise<TokenInfo | undefined> {
    const stat = statSync(this.path, { throwIfNoEntry: false })
    const version = `${stat?.ino} ${stat?.ctimeMs} ${stat?.size}`
    if (this.cached?.version !== version) {
      this.cached = { version, byHash: new Map((await this.read()).map((stored) => [stored.hash, stored])) }
    }
    return this.cached.byHash.get(hashOf(token))
  }

  async create(role: Role, repos: string | null = null): Promise<string> {
    if (repos !== null) {
      if (role === 'admin') throw new UsageError('an admin token cannot be limited to some repositories')
      repoMatcher(repos)
    }
    const id = randomBytes(4).toString('hex')
    const token = `rvt_${id}_${randomBytes(32).toString('hex')}`
    const created = new Date().toISOString()
    await this.change((tokens) => [...tokens, { id, role, repos, created, hash: hashOf(token) }])
    return token
  }

  async list(): Promise<TokenInfo[]> {
    return (await this.read()).map(({ hash, ...info }) => info)
  }

  async revoke(id: string): Promise<void> {
    await this.change((tokens) => {
      const kept = tokens.filter((token) => token.id !== id)
      if (kept.length === tokens.length) throw new UsageError('no token has that id: see `revtap token list`')
      return kept
    })
  }

  private async read(): Promise<StoredToken[]> {
    return (await this.file.read())?.tokens ?? []
  }

  private change(edit: (tokens: StoredToken[]) => StoredToken[]): Promise<void> {
    return withLock(`${this.path}.lock`, async () => {
      // Under sudo the file must stay its owner's, or the running server could no longer read it.
      const current = statSync(this.path, { throwIfNoEntry: false }) ?? statSync(dirname(this.path))
      await this.file.write(
        { tokens: edit(await this.read()) },
        process.geteuid?.() === 0 ? current : undefined,
      )
    })
  }
}
