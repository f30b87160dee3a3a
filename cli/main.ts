#!/usr/bin/env node
// The `revtap` program. Commands import servers and storage clients only when they run, to start quickly.
import { builtFile } from '../runtime/package.ts'
import { accessCommand } from './access.ts'
import { aliasCommand } from './alias.ts'
import { archiveCommand } from './archive.ts'
import { archiveMoveCommand } from './archive-move.ts'
import { backfillCommand } from './backfill.ts'
import { backupCommand, restoreCommand } from './backup.ts'
import { deadLettersCommand } from './dead-letters.ts'
import { deployedCommand } from './deployed.ts'
import { doctorCommand } from './doctor.ts'
import { eraseCommand } from './erase.ts'
import { exportCommand } from './export.ts'
import { followCommand } from './follow.ts'
import { hookCommand } from './hook.ts'
import { mcpCommand } from './mcp.ts'
import { run } from './program.ts'
import { queryCommand } from './query.ts'
import { repoCommand } from './repo.ts'
import { reportCommand } from './report.ts'
import { reviewCommand } from './review/command.ts'
import { rulesCommand } from './rules.ts'
import { serveCommand } from './serve.ts'
import { sqlCommand } from './sql.ts'
import { statusCommand } from './status.ts'
import { teamsCommand } from './teams.ts'
import { tokenCommand } from './token.ts'
import { verifyCommand } from './verify.ts'
import { watchCommand } from './watch.ts'

await run('revtap', [
  serveCommand,
  hookCommand(builtFile('revtap-hook.mjs')),
  followCommand,
  backfillCommand,
  deployedCommand,
  queryCommand,
  reportCommand,
  reviewCommand,
  sqlCommand,
  mcpCommand,
  rulesCommand,
  aliasCommand,
  teamsCommand,
  watchCommand,
  statusCommand,
  doctorCommand,
  verifyCommand,
  archiveCommand,
  archiveMoveCommand,
  backupCommand,
  restoreCommand,
  deadLettersCommand,
  repoCommand,
  eraseCommand,
  exportCommand,
  tokenCommand,
  accessCommand,
])
