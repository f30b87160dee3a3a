// The panels on delivery and on knowledge, which the fleet and a repository both have.
import { askOf } from '../data/api.ts'
import { Figures } from '../parts/figures.tsx'
import { List } from '../parts/list.tsx'
import { type ScreenProps, unheeded, withRepo } from './common.tsx'

const deliveryLabels = {
  deployments: 'deployments',
  changes: 'changes deployed',
  lead_hours_p50: 'median hours from commit to deployment',
  branch_hours_p50: 'median hours on a branch',
  failure_rate: 'deployments that failed',
  recovery_hours_p50: 'median hours to recover',
}

export function Delivery({ params }: ScreenProps) {
  // Deployments have dates and no ranges, so there is no range to compare them with.
  const ask = askOf('delivery', params, { by: 'total', ...(params.has('rev') && { compare: undefined }) })
  return <Figures title="Delivery" from={[{ ask, labels: deliveryLabels }]} about={unheeded(ask, params)} />
}

export const ownersMeaning =
  'The owner made the most commits, and the successor is the next among active people. The bus factor is the fewest people who made over half. Bots are left out.'

export const Knowledge = ({ params }: ScreenProps) => (
  <List
    title="Who knows what"
    ask={askOf('ownership', params, { limit: 0, compare: undefined })}
    first={10}
    show={withRepo(params, 'component', 'commits', 'author', 'successor', 'bus_factor', 'departed_share')}
    bars="commits"
    about={ownersMeaning}
  />
)
