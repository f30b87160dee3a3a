import { chmodSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

export default function setup(project) {
  const scratch = mkdtempSync(join(tmpdir(), 'revtap-'))
  chmodSync(scratch, 0o755) // some tests work in it as another user
  project.provide('scratch', scratch)
  return () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 })
}
