// The one folder, outside the repositories, that holds the worker, its settings and the spool.
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { hostname } from 'node:os'
import { dirname, join } from 'node:path'
import { version } from '../../package.json'
import type { Connection } from '../../runtime/client.ts'
import { errorCode } from '../../runtime/errors.ts'
import { unlessMissing, versionedFile, writeDurably } from '../../runtime/files.ts'
import { withLock } from '../../runtime/lock.ts'
import type { Settings } from '../../runtime/settings.ts'
import { eventId } from '../../schemas/ids.ts'
import type { Exclusions } from '../git/exclusions.ts'
import { giteaDropIn } from '../hosts/gitea.ts'
import { launcherScript } from '../hosts/launcher.ts'
import type { Roots } from '../hosts/roots.ts'
import { fillScript, quoted } from '../hosts/script.ts'
import { type Address, addressUrl } from './address.ts'
import { Spool } from './spool.ts'
import wake from './wake.sh?raw'

/** What is read from a repository. */
export type ExtractionSettings = Pick<Settings, 'commitRefs' | 'lineStats' | 'sendMailmap'> & Exclusions

/** Hosts filter a hook's environment, so the worker's settings are a file. */
export interface HookSettings extends ExtractionSettings, Pick<Connection, 'token' | 'caFile' | 'proxy'> {
  collector: Address
  api: Address
  /** The Node that a launcher starts the worker with. Null where it only spools. */
  node: string | null
  /** The id of a group of OS users who push, and so may write to the spool. */
  pushers?: number
  /** The release of the hook's program. 0.1.0 did not save it. */
  version?: string
}

/** What the worker has failed at, and has not succeeded at since. */
export interface Failure {
  job: string
  message: string
  since: string
}

export class HookFolder {
  readonly spool: Spool
  readonly workerLock: string
  /** Held by a worker that runs as a service. */
  readonly serviceLock: string
  readonly wakeScript: string
  /** The launcher that git's config names, and the template that gives a new repository one. */
  readonly launcher: string
  readonly template: string
  readonly settingsFile
  readonly failuresFile
  private readonly rootsFile

  constructor(readonly path: string) {
    this.spool = new Spool(join(path, 'spool'))
    this.workerLock = join(path, 'worker.lock')
    this.serviceLock = join(path, 'service.lock')
    this.wakeScript = join(path, 'wake.sh')
    this.launcher = join(path, 'launcher.sh')
    this.template = join(path, 'template')
    this.settingsFile = versionedFile<HookSettings>(join(path, 'settings.json'), 1)
    this.failuresFile = versionedFile<{ failures: Failure[] }>(join(path, 'failures.json'), 1)
    this.rootsFile = versionedFile<Roots>(join(path, 'roots.json'), 1)
  }

  /** Creates the folder, or brings it up to date. It holds a copy of the hook's single file, so it outlives the package. */
  async setUp(settings: HookSettings, bundle: Buffer): Promise<void> {
    await mkdir(this.path, { recursive: true })
    await mkdir(join(this.path, 'repos'), { recursive: true, mode: 0o700 })
    await this.spool.create(settings.pushers)
    for (const file of [this.workerLock, this.serviceLock, join(this.path, 'worker.log')])
      await writeFile(file, '', { flag: 'a', mode: 0o600 })
    await this.settingsFile.write({ ...settings, version })
    await writeDurably(join(this.path, 'revtap-hook.mjs'), bundle, 0o755)
    for (const file of [this.launcher, join(this.template, giteaDropIn)]) {
      await mkdir(dirname(file), { recursive: true })
      await writeDurably(file, launcherScript({ file }, this.path), 0o755)
    }
    // Other users cannot read it, so their launchers only spool.
    const { node } = settings
    const script = node ? fillScript(wake, { FOLDER: quoted(this.path), NODE: quoted(node) }) : ''
    await writeDurably(this.wakeScript, script)
  }

  /** Read afresh each time, so that a new token or address needs no restart. */
  async settings(): Promise<HookSettings> {
    const settings = await this.settingsFile.read()
    if (!settings)
      throw new Error(`the hook's folder ${this.path} is not set up: run \`revtap hook install\``)
    return settings
  }

  /** The settings, unless the folder is not set up or belongs to another user. */
  readableSettings(): Promise<HookSettings | undefined> {
    return this.settingsFile.read().catch((error: unknown) => {
      if (errorCode(error) === 'EACCES') return undefined
      throw error
    })
  }

  async connection(role: 'collector' | 'api' = 'collector'): Promise<Connection> {
    const { [role]: address, token, caFile, proxy } = await this.settings()
    return { url: await addressUrl(address, role), token, caFile, proxy, gitHost: hostname() }
  }

  async roots(): Promise<Roots> {
    return (await this.rootsFile.read()) ?? { roots: [], leftOut: [] }
  }

  changeRoots(edit: (roots: Roots) => Roots): Promise<void> {
    return withLock(join(this.path, 'roots.lock'), async () => this.rootsFile.write(edit(await this.roots())))
  }

  /** The repositories that this folder serves. Only a list to go by: what counts is each one's ledger. */
  async repositories(): Promise<string[]> {
    const gitDirs: string[] = []
    for (const name of (await unlessMissing(readdir(join(this.path, 'repos')))) ?? []) {
      const gitDir = await unlessMissing(readFile(join(this.path, 'repos', name), 'utf8'))
      if (gitDir) gitDirs.push(gitDir)
    }
    return gitDirs.sort()
  }

  register(gitDir: string): Promise<void> {
    return writeFile(join(this.path, 'repos', eventId(gitDir)), gitDir)
  }

  unregister(gitDir: string): Promise<void> {
    return rm(join(this.path, 'repos', eventId(gitDir)), { force: true })
  }
}
