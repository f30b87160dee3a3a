import { mkdtempSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { inject } from 'vitest'

/** A new empty folder, removed when the whole run ends. */
export const scratchFolder = () => realpathSync(mkdtempSync(join(inject('scratch'), 'test-')))
