#!/usr/bin/env node
// The hook's single file: the commands that run beside the repositories, needing only Node and git.
import { run } from './program.ts'

await run('revtap-hook', [])
