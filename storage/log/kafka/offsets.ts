// Reads the partitions' offsets, and moves their starts.
import { errorMessage } from '../../../runtime/errors.ts'
import { eventTypes } from '../../../schemas/events.ts'
import { byPartition, type Partition, partitionName, type Position, type Survey } from '../event-log.ts'
import { type FullBroker, tryEach } from './client.ts'
import type { Session } from './connection.ts'

/** Partitions in the shape of kafkajs's requests. */
export const byTopic = (session: Session, partitions: Partition[]) =>
  eventTypes
    .map((type) => ({
      topic: session.topic(type),
      partitions: partitions
        .filter((one) => one.type === type)
        .map(({ partition }) => ({ partition, offset: '' })),
    }))
    .filter((topic) => topic.partitions.length > 0)

/** The offset is -1 where no record is as late as `fromTimestamp`. */
export async function offsetsAt(
  session: Session,
  partitions: Partition[],
  when: { fromBeginning: boolean } | { fromTimestamp: number },
): Promise<Position[]> {
  const found = await session.cluster.fetchTopicsOffset(
    byTopic(session, partitions).map((topic) => ({ ...topic, ...when })),
  )
  return found.flatMap(({ topic, partitions }) =>
    partitions.map(({ partition, offset }) => ({
      type: session.type(topic),
      partition,
      offset: Number(offset),
    })),
  )
}

export async function survey(session: Session): Promise<Survey> {
  // What is known may be some seconds old, and a leader may be back.
  if (!session.partitions().every(session.hasLeader)) await session.cluster.refreshMetadata()
  const led = session.partitions().filter(session.hasLeader)
  const leaderless = session.partitions().filter((partition) => !session.hasLeader(partition))
  const starts = byPartition(await offsetsAt(session, led, { fromBeginning: true }))
  const ends = await offsetsAt(session, led, { fromBeginning: false })
  const extents = ends.map(({ offset, ...at }) => ({
    ...at,
    start: starts.get(partitionName(at))!.offset,
    end: offset,
  }))
  return { extents, leaderless }
}

/** Deletes the records before each position. One that fails does not keep the others from being tried. */
export async function deleteBefore(session: Session, cuts: Position[]): Promise<void> {
  const failed = await tryEach(cuts, partitionName, async (cut) => {
    const partitions = [{ partition: cut.partition, offset: String(cut.offset) }]
    const broker = (await session.cluster.findBroker({ nodeId: session.leader(cut) })) as FullBroker
    await broker.deleteRecords({ topics: [{ topic: session.topic(cut.type), partitions }] })
  })
  if (!failed) return
  const { names, cause } = failed
  throw new Error(`cannot delete records of ${names}, which takes the right Delete: ${errorMessage(cause)}`, {
    cause,
  })
}
