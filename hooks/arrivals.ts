// Which commits a push brought: its new tips minus the ledger's. Subtracting live refs, or a snapshot of them,
// would lose commits when pushes overlap.
import type { Move } from './git/ref-updates.ts'
import { tipsOf } from './git/refs.ts'
import { walk, walkIfShort } from './git/walk.ts'
import type { Recording } from './record.ts'

/** Git takes about 10 µs to subtract each tip. */
const manyRefs = 500

/** Lists them in blocks. It may list some that came earlier, which is harmless: the earliest claim stands. */
export async function* arrivals({ repo, settings, ledger }: Recording, moves: Move[], time: number) {
  const tipsIn = (revs: [string, string | undefined][]) =>
    tipsOf(
      revs.filter((pair): pair is [string, string] => (pair[1] ?? repo.zero) !== repo.zero),
      settings.commitRefs,
    )
  const tips = tipsIn(moves.map((move) => [move.ref, move.new]))

  // Most pushes are a few commits ahead of their own refs or the default branch. After the clock went back,
  // this push's claim could be the earliest.
  if (time > ledger.latest && Object.keys(ledger.refs).length > manyRefs) {
    const near = [...moves.map(({ ref }) => ref), ledger.branch?.ref ?? '']
    const few = await walkIfShort(
      repo,
      { tips, known: tipsIn(near.map((ref) => [ref, ledger.refs[ref]])) },
      50,
    )
    if (few) return yield* few.length > 0 ? [few] : []
  }
  yield* walk(repo, { tips, known: tipsOf(Object.entries(ledger.refs), settings.commitRefs) })
}
