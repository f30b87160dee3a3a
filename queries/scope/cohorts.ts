// Brings into a query the groups of commits that a walk of the graph has found, such as those of each release.
import { inlineTable, type Sql, sql } from '../../storage/warehouse/sql.ts'

export interface Cohort {
  /** The repository's key. */
  key: string
  /** The number that the query knows the group by. */
  cohort: number
  commits: number[]
}

/** Gives a commit's row, with `cohort`, once for each cohort that it is in. The rows need `repo_key` and `number`. */
export function withCohorts(commits: Sql, cohorts: Cohort[]): Sql {
  // Neighbours are mostly in one cohort, so the query lists only where each run of them starts and ends.
  const rows = cohorts.map(({ key, cohort, commits }) => {
    const numbers = Uint32Array.from(commits).sort()
    const [firsts, lasts]: [number[], number[]] = [[], []]
    for (let at = 0; at < numbers.length; at++) {
      if (numbers[at - 1] !== numbers[at]! - 1) firsts.push(numbers[at]!)
      if (numbers[at + 1] !== numbers[at]! + 1) lasts.push(numbers[at]!)
    }
    return [key, cohort, firsts, lasts]
  })
  const types = { holder: 'String', cohort: 'UInt32', firsts: 'Array(UInt32)', lasts: 'Array(UInt32)' }
  // A row for each commit would make the join large, so a run has one for each block of 16 numbers that it reaches into.
  return sql`(
    SELECT c.*, cohort FROM ${commits} AS c
    JOIN (SELECT cityHash64(holder) + arrayJoin(range(intDiv(first, 16), intDiv(last, 16) + 1)) AS block, cohort, first, last
          FROM ${inlineTable(types, rows)} ARRAY JOIN firsts AS first, lasts AS last) AS m
      ON cityHash64(toString(c.repo_key)) + intDiv(c.number, 16) = m.block
    WHERE c.number BETWEEN m.first AND m.last)`
}
