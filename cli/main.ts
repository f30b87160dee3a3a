#!/usr/bin/env node
// The `revtap` program. Commands import servers and storage clients only when they run, to start quickly.
import { run } from './program.ts'
import { tokenCommand } from './token.ts'

await run('revtap', [tokenCommand])
