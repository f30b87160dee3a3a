// The `warehouse` role: its consumer, and what runs beside it.
import { runWarehouseConsumer } from '../consumers/clickhouse/consumer.ts'
import { createLeadership } from '../consumers/clickhouse/leader.ts'
import { startTiers } from '../consumers/clickhouse/tiers.ts'
import { startErasures } from '../consumers/erasure/job.ts'
import type { ConsumerParts } from '../consumers/loop.ts'
import { shareOf } from '../model/store/share.ts'
import { startBuilder } from '../model/store/thread.ts'
import type { TokenFile } from '../runtime/auth/tokens.ts'
import type { Settings } from '../runtime/settings.ts'
import type { ObjectStore } from '../storage/archive/object-store.ts'
import type { Warehouse, WarehouseOptions } from '../storage/warehouse/warehouse.ts'
import { Watcher } from '../watches/watcher.ts'

interface RoleParts extends ConsumerParts {
  settings: Settings
  store: ObjectStore
  tokens: TokenFile
  openWarehouse: (options?: WarehouseOptions) => Warehouse
}

/** Runs until `signal` aborts. A shutdown waits only for the consumer: the rest goes on at the next start. */
export async function runWarehouseRole({ openWarehouse, ...parts }: RoleParts): Promise<void> {
  const { settings, logger } = parts
  const { onAssignment, ...leadership } = createLeadership()
  const unlimitedWarehouse = openWarehouse({ unlimited: true })
  const builder = startBuilder(settings, logger)
  const watcher = new Watcher({ ...parts, ...leadership, warehouse: openWarehouse() })
  const leading = { ...parts, ...leadership, warehouse: unlimitedWarehouse }
  const erasures = startErasures({ ...leading, wakeBuilder: builder.wake, onErased: watcher.onErased })
  const tiers = startTiers(leading, settings)

  await runWarehouseConsumer({
    ...parts,
    warehouse: openWarehouse({ readsLittle: true }),
    unlimitedWarehouse,
    onAssignment(assignment, partitions) {
      onAssignment(assignment)
      builder.setShare(shareOf(assignment, partitions, leadership.isLeader()))
      for (const job of [watcher.job, erasures, tiers]) job.wake()
    },
    withoutBuilder: builder.without,
    wakeBuilder: builder.wake,
    wakeErasures: () => erasures.wake(),
    wakeWatcher: () => watcher.job.wake(),
  }).finally(builder.stop)
}
