// A fork sends tips of its home in place of every id behind them. This gives each of those commits its row in
// `memberships`, so that nothing else, from a view to an erasure, needs to know of tips.
//
// Invariant: a tip stays open, as a fact, until all behind it has such a row. The fact is stored before the home's
// commits are read, and open tips are looked for after commits have landed. So events may come in any order. The fact
// names the home by a hash, since the home may be erased.
//
// Example: a replay lands the fork's tip C, and of the home's commits A-B-C only C. The fork gets C, and the tip stays
// open. When A and B land, the fork gets those too, and the tip is closed.
import { groupBy } from '../../../runtime/group.ts'
import type { Detail } from '../../../schemas/events.ts'
import { RowWriter } from '../client/row-binary.ts'
import { inputOf, isIn, sql } from '../sql.ts'
import type { Warehouse } from '../warehouse.ts'
import { details, SharedGraph } from './shared-graph.ts'

interface OpenTip {
  repo_key: string
  /** The detail, a space, and the tip's id. */
  name: string
  time: number
  home: string
}

/** Takes up the open tips of these forks or homes. `onGained` is told of a fork's new rows before its tips are closed. */
export async function expandTips(
  warehouse: Warehouse,
  keys: string[],
  onGained: (fork: string) => Promise<void>,
): Promise<void> {
  if (keys.length === 0) return
  const anyOpen = sql`FROM facts FINAL WHERE kind = 'open_tip' AND value IS NOT NULL`
  if ((await warehouse.select(sql`SELECT 1 ${anyOpen} LIMIT 1`)).length === 0) return
  const open = await warehouse.select<OpenTip>(sql`
    SELECT repo_key, name, time, home FROM (SELECT repo_key, name, time, value ${anyOpen}) AS t
    JOIN (SELECT DISTINCT repo_key AS home FROM facts WHERE kind = 'lends') AS h ON t.value = toString(cityHash64(home))
    WHERE ${isIn(sql`repo_key`, keys)} OR ${isIn(sql`home`, keys)}`)

  const detailOf = ({ name }: OpenTip) => name.split(' ')[0] as Detail
  for (const ofHome of groupBy(open, (tip) => `${detailOf(tip)} ${tip.home}`).values()) {
    const [{ home }, detail] = [ofHome[0]!, detailOf(ofHome[0]!)]
    const graph = await SharedGraph.read(warehouse, home, detail)
    for (const [fork, tips] of groupBy(ofHome, ({ repo_key }) => repo_key)) {
      const { commits, isWhole } = graph.behind(tips.map(({ name }) => name.split(' ')[1]!))
      const ids = new RowWriter()
      for (const commit of commits) ids.key(graph.ids, commit)
      if (commits.length > 0) await addMemberships(warehouse, fork, `${details.indexOf(detail)}${home}`, ids)
      await onGained(fork)
      const closed = tips.map(({ name, time }) => ({
        repo_key: fork,
        kind: 'open_tip',
        name,
        value: null,
        time: time + 1,
      }))
      if (isWhole) await warehouse.insert('facts', closed)
    }
  }
}

async function addMemberships(warehouse: Warehouse, fork: string, home: string, ids: RowWriter) {
  await warehouse.command(
    sql`INSERT INTO memberships (repo_key, id, home) SELECT ${fork}, id, ${home} FROM ${inputOf({ id: 'String' })} FORMAT RowBinary`,
    [ids.drain()],
  )
}
