// What `status` says of watches and erasures. Neither makes an answer wrong, so neither fails it.
import { isFinished, readErasures } from '../../storage/warehouse/erasures.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { readStates } from '../../watches/watch.ts'

/** `status` already says so if the warehouse is down. */
export async function readJobNotices(warehouse: Warehouse): Promise<string[]> {
  const signal = AbortSignal.timeout(5000)
  const [watches, erasures] = await Promise.all([
    readStates(warehouse, signal).catch(() => []),
    readErasures(warehouse, signal).catch(() => []),
  ])
  return [
    ...watches
      .filter(({ failing, expired }) => failing + expired > 0)
      .map(
        ({ name, waiting, expired, last_error }) =>
          `the watch ${name} cannot deliver (${last_error}). Messages waiting: ${waiting}, given up on: ${expired}`,
      ),
    ...erasures
      .filter((one) => !isFinished(one))
      .map(({ erasure }) => `the erasure ${erasure.id} is not complete: see \`revtap erase list\``),
  ]
}
