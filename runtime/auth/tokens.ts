// The token file: which tokens exist, and what a restore from a backup has done to them.
import { randomUUID } from 'node:crypto'
import { statSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { errorCode, errorMessage, HttpError, UsageError } from '../errors.ts'
import { versionedFile } from '../disk/files.ts'
import { withLock } from '../disk/lock.ts'
import { repoMatcher } from './repo-glob.ts'
import {
  hashOf,
  isSignedBy,
  newSigningKey,
  newToken,
  publicKeyOf,
  signatureOf,
  signIngestToken,
  tokenId,
  verifyIngestToken,
} from './token-text.ts'
import { TokenUse } from './token-use.ts'

export const roles = ['ingest', 'read', 'admin'] as const
export type Role = (typeof roles)[number]

export const maxLabelLength = 200

export interface TokenInfo {
  /** Names the token in lists and logs. It is no secret. */
  id: string
  role: Role
  /** The repositories that it is limited to, as a glob. */
  repos: string | null
  created: string
}

export const tokenStatuses = ['active', 'suspended', 'expired', 'revoked'] as const
export type TokenStatus = (typeof tokenStatuses)[number]

/** Whether the token works, or may work again. */
export const isLive = ({ status }: { status: string }) => status !== 'expired' && status !== 'revoked'

export interface ListedToken extends TokenInfo {
  label: string | null
  expires: string | null
  /** It may be up to a minute early. */
  last_used: string | null
  status: TokenStatus
}

/** A token that was let in. `restored` tells its holder what the server may have lost, and to send that again. */
export interface Authenticated extends TokenInfo {
  label?: string
  restored?: { id: string; since: number }
}

/** Manages tokens, in the file or through a server. */
export interface TokenAdmin {
  /** Returns the token. Only its hash is kept. */
  create(role: Role, repos?: string | null, label?: string | null, expires?: string | null): Promise<string>
  list(): Promise<ListedToken[]>
  revoke(id: string): Promise<void>
  /** Lets a token that a restore suspended be used again. */
  confirm(id: string): Promise<void>
}

interface StoredToken extends TokenInfo {
  hash: string
  label?: string | null
  expires?: string | null
  isSuspended?: boolean
}

interface Content {
  tokens: StoredToken[]
  /** The ids of the revoked tokens. One that is not in `tokens` is kept so that its signature cannot bring it back. */
  revoked: string[]
  signingKey?: string
  lastRestore?: { id: string; since: number; time: number; publicKeys: string[] }
}

/** What a backup keeps of the tokens. It holds no secret. */
export interface TokenBackup {
  tokens: StoredToken[]
  revoked: string[]
  publicKeys: string[]
  /** The `since` of an earlier restore, which some hook may not have heard of yet. */
  restoredSince?: number
}

/** How long after a restore the lost server's ingest tokens are recognized. Hooks keep what they sent for as long. */
const adoptionMilliseconds = 30 * 86_400_000

/** What a revoked token has for its hash. It is as long as one, to overwrite it where no new file can be written. */
const erasedHash = '-'.repeat(64)

/** The HTTP status that says a revocation could not be saved, and holds only in the process that was asked. */
export const notSavedStatus = 507

/** The file of token hashes. It is read again whenever it changes, so several servers can share it. */
export class TokenFile implements TokenAdmin {
  private readonly file
  readonly use
  private readonly unsavedRevocations = new Set<string>()
  private cached?: { version: string; content: Content; byHash: Map<string, StoredToken> }

  /** Times of last use are kept beside the file, or in `dataDir` where that place is read-only. */
  constructor(
    private readonly path: string,
    dataDir?: string,
  ) {
    this.file = versionedFile<Partial<Content>>(path, 3, undefined, { 1: fromFormat1, 2: (same) => same })
    this.use = new TokenUse([`${path}.used`, ...(dataDir ? [join(dataDir, 'tokens.json.used')] : [])])
  }

  /** Looks up an active token, and changes nothing. */
  async find(token: string): Promise<TokenInfo | undefined> {
    const stored = (await this.current()).byHash.get(hashOf(token))
    return stored && this.statusOf(stored) === 'active' ? infoOf(stored) : undefined
  }

  /** Decides whether a request with this token is let in, and notes the use. */
  async authenticate(token: string): Promise<Authenticated | undefined> {
    const info = (await this.find(token)) ?? (await this.adopt(token))
    const { content, byHash } = await this.current()
    if (info) {
      const { lastRestore } = content
      this.use.record(info.id)
      const label = byHash.get(hashOf(token))?.label ?? undefined
      return { ...info, label, restored: lastRestore && { id: lastRestore.id, since: lastRestore.since } }
    }
    const stored = byHash.get(hashOf(token))
    if (stored) explainRefusal(stored, this.statusOf(stored))
    return undefined
  }

  /** What opens a session that began with this token. */
  async stored(id: string): Promise<{ hash: string; isRevoked: boolean } | undefined> {
    const stored = (await this.current()).content.tokens.find((token) => token.id === id)
    return stored && { hash: stored.hash, isRevoked: this.statusOf(stored) === 'revoked' }
  }

  async lastRestoreId(): Promise<string | undefined> {
    return (await this.current()).content.lastRestore?.id
  }

  async create(
    role: Role,
    repos: string | null = null,
    label: string | null = null,
    expires: string | null = null,
  ): Promise<string> {
    if (repos !== null) {
      if (role === 'admin') throw new UsageError('an admin token cannot be limited to some repositories')
      repoMatcher(repos)
    }
    if (label && label.length > maxLabelLength) {
      throw new UsageError(`a label must have at most ${maxLabelLength} characters`)
    }
    return this.change((content) => {
      let token = newToken()
      if (role === 'ingest')
        token = signIngestToken(token, { repos, expires }, (content.signingKey ??= newSigningKey()))
      const created = new Date().toISOString()
      content.tokens.push({ id: tokenId(token)!, role, repos, label, created, expires, hash: hashOf(token) })
      return token
    })
  }

  async list(): Promise<ListedToken[]> {
    const rows: ListedToken[] = []
    for (const stored of (await this.read()).tokens) {
      rows.push({
        ...infoOf(stored),
        label: stored.label ?? null,
        expires: stored.expires ?? null,
        last_used: await this.use.lastUsed(stored.id),
        status: this.statusOf(stored),
      })
    }
    return rows
  }

  /** Where the file cannot be changed at all, this throws, refuses the token, and goes on trying to save. */
  async revoke(id: string): Promise<void> {
    const stored = (await this.read()).tokens.find((token) => token.id === id)
    if (!stored) throw new UsageError('no token has that id: see `revtap token list`')
    if (stored.hash === erasedHash) throw new UsageError(`the token ${id} is revoked already`)
    try {
      await this.change((content) => void content.revoked.push(id))
    } catch (error) {
      await this.eraseInPlace(stored.hash).catch(() => {
        if (this.unsavedRevocations.size === 0) this.saveLater()
        this.unsavedRevocations.add(id)
        const unsaved = `the revocation could not be saved in ${this.path}: ${errorMessage(error)}`
        throw new HttpError(notSavedStatus, `this server refuses ${id}, but ${unsaved}`, { unsaved })
      })
    }
  }

  confirm(id: string): Promise<void> {
    return this.change((content) => {
      const stored = content.tokens.find((token) => token.id === id)
      if (!stored || this.statusOf(stored) !== 'suspended')
        throw new UsageError(`no suspended token has the id ${id}: see \`revtap token list\``)
      stored.isSuspended = false
    })
  }

  /** A label may name a person, and stays in the list for good. The file is written only if one changes. */
  async eraseLabels(erase: (label: string) => string): Promise<void> {
    if (!(await this.read()).tokens.some(({ label }) => label && erase(label) !== label)) return
    await this.change(({ tokens }) => tokens.forEach((token) => (token.label &&= erase(token.label))))
  }

  /** Erases the globs of the tokens that have ended. A working one needs its own, so this gives the ids of those. */
  async eraseScopes(erase: (glob: string, created: number) => string): Promise<string[]> {
    const erased = ({ repos, created }: StoredToken) => repos && erase(repos, Date.parse(created))
    const works = (token: StoredToken) => isLive({ status: this.statusOf(token) })
    const holding = (await this.read()).tokens.filter((token) => erased(token) !== token.repos)
    if (!holding.every(works))
      await this.change(({ tokens }) => {
        for (const token of tokens) if (!works(token)) token.repos = erased(token)
      })
    return holding.filter(works).map(({ id }) => id)
  }

  /** Signs a text that a restored server must be able to trust. It gives null if the file has no key and is read-only. */
  async sign(text: string): Promise<string | null> {
    const { signingKey } = await this.withSigningKey()
    return signingKey ? signatureOf(text, signingKey) : null
  }

  /** Whether this server signed the text, or the one that it was restored from. */
  async hasSigned(text: string, signature: string): Promise<boolean> {
    const content = await this.read()
    return isSignedBy(text, signature, [...ownKeys(content), ...(content.lastRestore?.publicKeys ?? [])])
  }

  /** A salt that a server and one that was just restored from its backup agree on, and that no other server has. */
  async salt(): Promise<string | undefined> {
    const oldest = vouchingKeys(await this.withSigningKey()).at(-1)
    return oldest && hashOf(oldest).slice(0, 32)
  }

  async backUp(): Promise<TokenBackup> {
    // The key must exist before the backup, to vouch for the tokens made after it.
    const content = await this.withSigningKey()
    return {
      tokens: content.tokens,
      revoked: content.revoked,
      publicKeys: vouchingKeys(content),
      restoredSince: content.lastRestore?.since,
    }
  }

  /**
   * Takes a backup's tokens, which is whole up to the time `since`. Any of them may have been revoked later, so all
   * that can read are suspended. A file that outlived the data folder keeps its own tokens and revocations.
   */
  restore(backup: TokenBackup, since: number): Promise<void> {
    return this.change((content) => {
      const byId = new Map([...backup.tokens, ...content.tokens].map((token) => [token.id, token]))
      content.tokens = [...byId.values()].map((token) => ({ ...token, isSuspended: token.role !== 'ingest' }))
      content.revoked.push(...backup.revoked)
      content.lastRestore = {
        id: randomUUID(),
        since: Math.min(since, backup.restoredSince ?? since),
        time: Date.now(),
        publicKeys: backup.publicKeys,
      }
    })
  }

  private statusOf({ id, hash, expires, isSuspended }: StoredToken): TokenStatus {
    if (hash === erasedHash || this.unsavedRevocations.has(id)) return 'revoked'
    if (expires && Date.parse(expires) <= Date.now()) return 'expired'
    return isSuspended ? 'suspended' : 'active'
  }

  /** Makes the key if there is none yet. A read-only file stays without one. */
  private async withSigningKey(): Promise<Content> {
    if (!(await this.read()).signingKey) {
      await this.change((content) => (content.signingKey ??= newSigningKey())).catch((error: unknown) => {
        if (!['EROFS', 'EACCES', 'EPERM'].includes(errorCode(error) ?? '')) throw error
      })
    }
    return this.read()
  }

  /** Adds an ingest token that the lost server made after its last backup. */
  private async adopt(token: string): Promise<TokenInfo | undefined> {
    const { content } = await this.current()
    const claims = verifyIngestToken(token, adoptionKeys(content))
    if (!claims || content.revoked.includes(claims.id) || this.unsavedRevocations.has(claims.id)) return
    const label = 'made after the backup that was restored'
    const created = new Date().toISOString()
    await this.change(({ tokens }) => {
      if (tokens.some(({ id }) => id === claims.id)) return
      tokens.push({ ...claims, role: 'ingest', label, created, hash: hashOf(token) })
    })
    return this.find(token)
  }

  /** A full disk has no room for a new file, but most file systems can still overwrite bytes of the old one. */
  private eraseInPlace(hash: string): Promise<void> {
    return withLock(`${this.path}.lock`, async () => {
      const file = await open(this.path, 'r+')
      try {
        const position = (await file.readFile()).indexOf(hash)
        if (position >= 0) await file.write(erasedHash, position)
        await file.sync()
      } finally {
        await file.close()
      }
    })
  }

  private saveLater(): void {
    const save = () => {
      const ids = [...this.unsavedRevocations]
      void this.change(({ revoked }) => revoked.push(...ids))
        .then(() => ids.forEach((id) => this.unsavedRevocations.delete(id)))
        .catch(() => {})
        .then(() => this.unsavedRevocations.size > 0 && this.saveLater())
    }
    setTimeout(save, 1000).unref()
  }

  private async current() {
    const stat = statSync(this.path, { throwIfNoEntry: false })
    const version = `${stat?.ino} ${stat?.ctimeMs} ${stat?.size}`
    if (this.cached?.version === version) return this.cached
    const content = await this.read()
    const byHash = new Map(content.tokens.map((stored) => [stored.hash, stored]))
    return (this.cached = { version, content, byHash })
  }

  private async read(): Promise<Content> {
    return withRevocations({ tokens: [], revoked: [], ...(await this.file.read()) })
  }

  private change<T>(edit: (content: Content) => T): Promise<T> {
    return withLock(`${this.path}.lock`, async () => {
      const content = await this.read()
      const result = edit(content)
      // Under sudo the file must stay its owner's, or the running server could no longer read it.
      const owner = statSync(this.path, { throwIfNoEntry: false }) ?? statSync(dirname(this.path))
      await this.file.write(withRevocations(content), process.geteuid?.() === 0 ? owner : undefined)
      return result
    })
  }
}

/** Throws for a token whose holder can do something about its refusal. */
export function explainRefusal({ id, expires }: Pick<StoredToken, 'id' | 'expires'>, status: string): void {
  if (status === 'expired') throw new HttpError(401, `the token expired on ${expires}`)
  if (status !== 'suspended') return
  const remedy = `an admin can run \`revtap token confirm ${id}\``
  throw new HttpError(401, `the token is suspended since the server was restored from a backup: ${remedy}`)
}

const infoOf = ({ id, role, repos, created }: StoredToken): TokenInfo => ({ id, role, repos, created })

const adoptionKeys = ({ lastRestore }: Content) =>
  lastRestore && Date.now() < lastRestore.time + adoptionMilliseconds ? lastRestore.publicKeys : []

const ownKeys = ({ signingKey }: Content) => (signingKey ? [publicKeyOf(signingKey)] : [])

/** Newest first. */
const vouchingKeys = (content: Content) => [...ownKeys(content), ...adoptionKeys(content)]

function withRevocations(content: Content): Content {
  const erased = content.tokens.filter(({ hash }) => hash === erasedHash)
  const revoked = new Set([...content.revoked, ...erased.map(({ id }) => id)])
  const tokens = content.tokens.map((token) =>
    revoked.has(token.id) ? { ...token, hash: erasedHash } : token,
  )
  return { ...content, tokens, revoked: [...revoked] }
}

/** Format 1 has the suspended tokens in a list of their own. */
const fromFormat1 = ({
  tokens = [],
  suspended = [],
  ...rest
}: Partial<Content> & { suspended?: StoredToken[] }) => ({
  ...rest,
  tokens: [...tokens, ...suspended.map((token) => ({ ...token, isSuspended: true }))],
})
