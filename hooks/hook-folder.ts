// The one folder, outside the repositories, that holds the worker, its settings and the spool.
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { type Connection, readLine, Unreachable } from '../runtime/client.ts'
import { unlessMissing, versionedFile, writeDurably } from '../runtime/files.ts'
import type { Settings } from '../runtime/settings.ts'
import { eventId } from '../schemas/ids.ts'
import { fillScript } from './script.ts'
import { Spool } from './spool.ts'
import wake from './wake.sh?raw'

/** What is read from a repository. */
export type ExtractionSettings = Pick<Settings, 'commitRefs' | 'lineStats' | 'sendMailmap'>

/** Hosts filter a hook's environment, so the worker's settings are a file. */
export interface HookSettings extends ExtractionSettings, Omit<Connection, 'url'> {
  /** The collector, or the file in its data folder that says where it listens now. */
  collector: { url: string } | { addressFile: string }
}

export class HookFolder {
  readonly spool: Spool
  readonly workerLock: string
  readonly wakeScript: string
  readonly settingsFile

  constructor(readonly path: string) {
    this.spool = new Spool(join(path, 'spool'))
    this.workerLock = join(path, 'worker.lock')
    this.wakeScript = join(path, 'wake.sh')
    this.settingsFile = versionedFile<HookSettings>(join(path, 'settings.json'), 1)
  }

  /** Creates the folder, or brings it up to date. It holds a copy of `bundle`, so it outlives the package. */
  async setUp(settings: HookSettings, bundle: URL): Promise<void> {
    await mkdir(join(this.path, 'repos'), { recursive: true })
    await this.spool.create()
    await writeFile(this.workerLock, '', { flag: 'a' })
    await this.settingsFile.write(settings)
    await writeDurably(join(this.path, 'revtap-hook.mjs'), await readFile(bundle), 0o755)
    await writeDurably(
      this.wakeScript,
      fillScript(wake, { FOLDER: this.path, NODE: process.execPath }),
      0o644,
    )
  }

  /** Read afresh each time, so that a new token or address needs no restart. */
  async settings(): Promise<HookSettings> {
    const settings = await this.settingsFile.read()
    if (!settings)
      throw new Error(`the hook's folder ${this.path} is not set up: run \`revtap hook install\``)
    return settings
  }

  async connection(): Promise<Connection> {
    const { collector, token, caFile, proxy } = await this.settings()
    const url = 'url' in collector ? collector.url : await readLine(collector.addressFile)
    if (!url) throw new Unreachable('the collector has not started yet: run `revtap serve`')
    return { url, token, caFile, proxy }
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
