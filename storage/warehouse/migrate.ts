import tables from './migrations/001-tables.sql?raw'
import firstViews from './migrations/002-views.sql?raw'
import pipeline from './migrations/003-pipeline.sql?raw'
import splitEvents from './migrations/004-split-events.sql?raw'
import model from './migrations/005-model.sql?raw'
import timeBounds from './migrations/006-time-bounds.sql?raw'
import completeness from './migrations/007-completeness.sql?raw'
import causes from './migrations/008-causes.sql?raw'
import indexes from './migrations/009-indexes.sql?raw'
import erasuresAndWatches from './migrations/010-erasures-and-watches.sql?raw'
import watchHolds from './migrations/011-watch-holds.sql?raw'
import watermarks from './migrations/012-watermarks.sql?raw'
import authorship from './migrations/013-authorship.sql?raw'
import audit from './migrations/014-audit.sql?raw'
import placements from './migrations/015-placements.sql?raw'
import people from './migrations/016-people.sql?raw'
import mergedBranches from './migrations/017-merged-branches.sql?raw'
import reachability from './migrations/018-reachability.sql?raw'
import signatures from './migrations/019-signatures.sql?raw'
import forgePushes from './migrations/020-forge-pushes.sql?raw'
import awaited from './migrations/021-awaited.sql?raw'
import days from './migrations/022-days.sql?raw'
import messageClues from './migrations/023-message-clues.sql?raw'
import { statementsOf } from './sql-file.ts'
import { type Database, syncEveryTable } from './health/syncs.ts'
import views from './views.sql?raw'

// ClickHouse has no transactions over DDL. So every statement must be safe to run twice: that lets a
// migration be cut short, and lets two servers start at once. The last number applied is the format version.
// A statement that is a SELECT is a condition: the rest of its file is skipped if its `result` is 0.
const migrations = [
  tables,
  firstViews,
  pipeline,
  splitEvents,
  model,
  timeBounds,
  completeness,
  causes,
  indexes,
  erasuresAndWatches,
  watchHolds,
  watermarks,
  authorship,
  audit,
  placements,
  people,
  mergedBranches,
  reachability,
  signatures,
  forgePushes,
  awaited,
  days,
  messageClues,
]

/** Released migrations also make views. Those are passed over, since views.sql has them all as they are now. */
export const makesView = (statement: string) => /^(\s*--.*)*\s*CREATE (OR REPLACE )?VIEW/.test(statement)

export async function migrate({ command, ask }: Database): Promise<void> {
  const applied = await lastApplied({ command, ask })
  if (applied > migrations.length) {
    throw new Error(
      `the warehouse has format ${applied}, and this revtap reads up to ${migrations.length}: upgrade it`,
    )
  }
  // This comes first since a migration may rewrite parts, and last since it may make tables.
  await syncEveryTable({ command, ask })
  if (applied === migrations.length) return
  for (let number = applied + 1; number <= migrations.length; number++) {
    await apply({ command, ask }, migrations[number - 1]!).catch(async (error: unknown) => {
      // A server that is further on has applied this one, and may since have dropped a column that it names.
      if ((await lastApplied({ command, ask })) < number) throw error
    })
    // The number is stored after the views, so a start that is cut short among them makes them again.
    if (number === migrations.length) for (const view of statementsOf(views)) await command(view)
    await command(`INSERT INTO migrations (number) VALUES (${number})`)
  }
  await syncEveryTable({ command, ask })
}

async function apply({ command, ask }: Database, migration: string): Promise<void> {
  for (const query of statementsOf(migration)) {
    if (makesView(query)) continue
    if (!/^(\s*--.*)*\s*SELECT/.test(query)) await command(query)
    else if (!(await numberOf(ask(query)))) return
  }
}

const numberOf = async (results: Promise<unknown[]>) => Number((await results)[0])

/** It writes nothing to a warehouse that has the table, so that a user who may only read can open one. */
async function lastApplied({ command, ask }: Database): Promise<number> {
  if (await numberOf(ask('EXISTS TABLE migrations')))
    return numberOf(ask('SELECT max(number) AS result FROM migrations'))
  await command(`
    CREATE TABLE IF NOT EXISTS migrations (number UInt32, applied DateTime('UTC') DEFAULT now())
    ENGINE = ReplacingMergeTree ORDER BY number`)
  return 0
}
