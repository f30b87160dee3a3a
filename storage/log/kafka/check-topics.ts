// Says how existing topics could lose or refuse a record.
import kafkajs, { type Admin } from 'kafkajs'
import type { Finding } from '../../../runtime/finding.ts'
import { wantedReplicas } from './topics.ts'

interface Verdict {
  /** One for each topic that needs a change. */
  findings: Finding[]
  /** The topics that have several replicas, and go on taking records when only one is left. */
  acceptingOneCopy: string[]
}

export async function checkTopics(admin: Admin, names: string[]): Promise<Verdict> {
  const verdict: Verdict = { findings: [], acceptingOneCopy: [] }
  if (names.length === 0) return verdict
  const wanted = await wantedReplicas(admin)
  const { topics } = await admin.fetchTopicMetadata({ topics: names })
  const { resources } = await admin.describeConfigs({
    includeSynonyms: false,
    resources: names.map((name) => ({ type: kafkajs.ConfigResourceTypes.TOPIC, name })),
  })
  for (const name of names) {
    const { partitions } = topics.find((topic) => topic.name === name)!
    const { configEntries } = resources.find(({ resourceName }) => resourceName === name)!
    const valueOf = (key: string) => configEntries.find(({ configName }) => configName === key)?.configValue
    const faults: [fault: string, remedy: string][] = []
    const expect = (key: string, good: string, isGood = (value: string) => value === good) => {
      const value = valueOf(key)
      if (value != null && !isGood(value))
        faults.push([`${key} is ${value}, not ${good}`, `set ${key}=${good}`])
    }

    const replicas = Math.min(...partitions.map((partition) => partition.replicas.length))
    const inSync = Number(valueOf('min.insync.replicas'))
    if (replicas < wanted) faults.push([`it has ${replicas} replicas, not ${wanted}`, 'add replicas'])
    expect('cleanup.policy', 'delete')
    expect('retention.ms', '-1')
    expect('retention.bytes', '-1')
    expect('unclean.leader.election.enable', 'false')
    expect('compression.type', 'producer', (value) => !['snappy', 'lz4', 'zstd'].includes(value))
    expect('max.message.bytes', '1000000', (value) => +value >= 1_000_000)
    if (replicas > 2) expect('min.insync.replicas', '2', (value) => +value >= 2)
    else if (replicas === 1 || inSync === 1) expect('flush.messages', '1')
    if (replicas > 1 && inSync >= replicas) {
      faults.push([
        `min.insync.replicas is ${inSync} with ${replicas} replicas, so it takes no events while a broker restarts`,
        replicas > 2
          ? 'set min.insync.replicas=2'
          : 'add a third replica, or set flush.messages=1 and min.insync.replicas=1',
      ])
    }

    if (replicas > 1 && inSync === 1) verdict.acceptingOneCopy.push(name)
    if (faults.length === 0) continue
    verdict.findings.push({
      detail: `the topic ${name} can lose or refuse events: ${faults.map(([fault]) => fault).join('; ')}`,
      remedy: faults.map(([, remedy]) => remedy).join('; '),
    })
  }
  return verdict
}
