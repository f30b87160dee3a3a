#!/usr/bin/env node
// The hook's single file: the commands that run beside the repositories, needing only Node and git.
import { backfillCommand } from './backfill.ts'
import { hookCommand } from './hook.ts'
import { run } from './program.ts'
import { verifyCommand } from './verify.ts'

await run('revtap-hook', [hookCommand(new URL(import.meta.url)), backfillCommand, verifyCommand])
