// An archive can have a gap that nothing will ever fill. Once an admin has accepted it, it no longer fails a copy.
import type { Fault } from '../archive/verify.ts'

const describe = ({ where, detail }: Fault) => `${where}: ${detail}`

/** Splits faults into the gaps that are accepted, in the form that a snapshot keeps, and the rest. */
export function acceptGaps(faults: Fault[], accepted: string[] | 'all') {
  const isAccepted = (fault: Fault) =>
    fault.kind === 'gap' && (accepted === 'all' || accepted.includes(describe(fault)))
  return {
    acceptedGaps: faults.filter(isAccepted).map(describe),
    faults: faults.filter((fault) => !isAccepted(fault)),
  }
}
