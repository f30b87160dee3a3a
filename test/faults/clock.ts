// A wall clock that the test can set, for the processes that are started with its variables.
import { execFileSync } from 'node:child_process'
import { renameSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { scratchFolder } from '../support/folders.ts'

export const hour = 3_600_000

export class Clock {
  constructor() {
    const folder = scratchFolder()
    this.file = join(folder, 'offset')
    this.step(0)
    const preload = pathToFileURL(join(import.meta.dirname, 'clock-preload.js'))
    this.nodeEnv = { NODE_OPTIONS: `--import=${preload}`, CLOCK_OFFSET_FILE: this.file }

    // The launcher asks `date`.
    const date = execFileSync('sh', ['-c', 'command -v date'], { encoding: 'utf8' }).trim()
    const script = `#!/bin/sh\nexec ${date} -d "$(($(cat '${this.file}') / 1000)) seconds" "$@"\n`
    writeFileSync(join(folder, 'date'), script, { mode: 0o755 })
    this.shellEnv = { PATH: folder + delimiter + process.env.PATH }
  }

  now() {
    return Date.now() + this.offset
  }

  step(milliseconds) {
    if (milliseconds < 0) this.leftAt = Math.max(this.leftAt ?? 0, this.now())
    this.offset = (this.offset ?? 0) + milliseconds
    writeFileSync(`${this.file}.new`, String(this.offset))
    renameSync(`${this.file}.new`, this.file)
  }
}
