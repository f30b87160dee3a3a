// Asks about the consumer groups from outside, without being a member.
import kafkajs, { type Broker, type Cluster } from 'kafkajs'
import { errorMessage } from '../../../runtime/errors.ts'
import type { ConsumerName } from '../event-log.ts'
import { anyBroker, type FullBroker, ignoring, type KafkaSettings } from './client.ts'

export const groupName = ({ kafkaPrefix }: KafkaSettings, name: ConsumerName) => `${kafkaPrefix}.${name}`

export function findCoordinator(cluster: Cluster, groupId: string): Promise<Broker> {
  // kafkajs drops the cause of a failure, so this asks once more by itself.
  return cluster.findGroupCoordinator({ groupId }).catch(async () => {
    const broker = await anyBroker(cluster)
    const { coordinator } = await broker.findGroupCoordinator({ groupId, coordinatorType: 0 })
    return cluster.findBroker({ nodeId: String(coordinator.nodeId) })
  })
}

/**
 * Throws if Kafka would not let a consumer join. It asks under a member id that Kafka never gave out. Kafka checks
 * the right and the session timeout before it refuses the id, and does not rebalance.
 */
export async function checkAdmission(cluster: Cluster, settings: KafkaSettings, name: ConsumerName) {
  const groupId = groupName(settings, name)
  const sessionTimeout = settings.kafkaSessionSeconds * 1000
  const assigner = kafkajs.PartitionAssigners.roundRobin({ cluster, groupId } as never)
  try {
    const coordinator = (await findCoordinator(cluster, groupId)) as FullBroker
    await coordinator
      .joinGroup({
        groupId,
        memberId: 'not-a-member',
        sessionTimeout,
        rebalanceTimeout: sessionTimeout,
        groupProtocols: [assigner.protocol({ topics: [] })],
      })
      .catch(ignoring('UNKNOWN_MEMBER_ID'))
  } catch (cause) {
    const session = `REVTAP_KAFKA_SESSION_SECONDS=${settings.kafkaSessionSeconds}`
    throw new Error(`cannot join the group ${groupId} with ${session}: ${errorMessage(cause)}`, { cause })
  }
}
