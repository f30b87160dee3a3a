// One team: its work, and where that meets other teams'.
import { askOf } from '../data/api.ts'
import { type Changes, changed } from '../data/route.ts'
import { Figures } from '../parts/figures.tsx'
import { List } from '../parts/list.tsx'
import { InBusiest } from './busiest.tsx'
import {
  Activity,
  Commits,
  Components,
  crossings,
  People,
  type ScreenProps,
  totals,
  withRepo,
} from './common.tsx'
import { Heading, type ThingProps } from './subject.tsx'

const meetings = (params: URLSearchParams, more?: Changes) =>
  askOf('coupling', params, { 'cross-team': 'true', ...more })

const Meetings = ({ params }: ScreenProps) => (
  <List
    title="Where its work meets other teams'"
    ask={meetings(params, { limit: 0 })}
    first={10}
    show={withRepo(params, 'a', 'team_a', 'b', 'team_b', 'shared')}
    headings={{ shared: 'its commits to both' }}
    bars="shared"
    about="A component is owned by the team that made the most commits to it."
    empty="None of its commits touches components of two teams."
  />
)

export function Team({ params: scope, name }: ThingProps) {
  const params = changed(scope, { team: name })
  return (
    <>
      <Heading kind="team" params={scope}>
        {name}
      </Heading>
      <Figures from={[totals(params), crossings(params)]} />
      <InBusiest
        params={params}
        ranking={askOf('isolation', params, { by: 'repo', limit: 0, compare: undefined })}
        asks={{
          'pairs across teams': meetings(params),
          components: askOf('hotspots', params, { by: 'component' }),
        }}
      >
        {(some) => (
          <>
            <Meetings params={some} />
            <Components params={some} />
          </>
        )}
      </InBusiest>
      <div class="columns">
        <Activity params={params} />
        <People params={params} />
      </div>
      <Commits params={params} />
    </>
  )
}
