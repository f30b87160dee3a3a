// The panels on delivery and on knowledge, which the fleet and a repository both have.
import { askOf, useAnswer } from '../data/api.ts'
import { Figures } from '../parts/figures.tsx'
import { List } from '../parts/list.tsx'
import { type ScreenProps, unheeded, withRepo } from './common.tsx'

const deliveryLabels = {
  deployments: 'deployments',
  changes: 'changes deployed',
  lead_hours_p50: 'median time from commit to deployment',
  branch_hours_p50: 'median time on a branch',
  failure_rate: 'deployments that failed',
  recovery_hours_p50: 'median time to recover',
}

/** Deployments have dates and no ranges, so there is no range to compare them with. */
export const deliveryOf = (params: URLSearchParams) =>
  askOf('delivery', params, { by: 'total', ...(params.has('rev') && { compare: undefined }) })

export function Delivery({ params }: ScreenProps) {
  const ask = deliveryOf(params)
  const { rows = [], notices = [] } = useAnswer(ask).data ?? {}
  // Releases never fail, and a branch's age is known only from its pushes.
  const labels = Object.fromEntries(
    Object.entries(deliveryLabels).filter(([name]) => rows[0]?.[name] !== null),
  )
  if (notices.some((text) => text.includes('releases stand in')))
    labels.deployments = 'deployments or releases'
  return <Figures title="Delivery" from={[{ ask, labels }]} about={unheeded(ask, params)} />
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
