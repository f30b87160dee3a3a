import { spawn } from 'node:child_process'
import { chmodSync, mkdtempSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

export default function setup(project) {
  const scratch = mkdtempSync(join(tmpdir(), 'revtap-'))
  chmodSync(scratch, 0o755) // some tests work in it as another user
  project.provide('scratch', scratch)
  // Deleting all that the suite wrote takes 20 s, which nobody need wait for.
  return () => spawn('rm', ['-rf', scratch], { detached: true, stdio: 'ignore' }).unref()
}
