// All the repositories in the scope.
import { askOf } from '../data/api.ts'
import { linkTo } from '../data/route.ts'
import { useSelf } from '../data/session.ts'
import { whole } from '../data/words.ts'
import { Figure, Figures } from '../parts/figures.tsx'
import { List } from '../parts/list.tsx'
import { Title } from '../parts/panel.tsx'
import { busiest, InBusiest } from './busiest.tsx'
import { Activity, hasPeriod, Pushes, type ScreenProps, totals } from './common.tsx'
import { Findings } from './findings.tsx'
import { Delivery, deliveryOf, Knowledge } from './overview.tsx'
import { Pipeline } from './pipeline.tsx'
import { WithTeams } from './subject.tsx'

const Teams = ({ params }: ScreenProps) => (
  <List
    title="Teams"
    ask={askOf('activity', params, { by: 'team', limit: 0 })}
    first={10}
    show={['team', 'commits', 'authors']}
    bars="commits"
    about="Bots are left out."
  />
)

export function Fleet({ params, repos }: ScreenProps & { repos: string[] }) {
  const chosen = params.getAll('repo')
  const ranking = askOf('activity', params, { by: 'repo', limit: 0 })
  return (
    <>
      <Title kind={chosen.join(', ')}>{chosen.length > 0 ? 'Repositories' : 'All repositories'}</Title>
      <Figures from={[totals(params, { pushes: 'pushes' })]}>
        {chosen.length === 0 && (
          <Figure label="repositories">
            <a href={linkTo('repositories', params)}>{whole(repos.length)}</a>
          </Figure>
        )}
      </Figures>
      <InBusiest
        {...{ params, ranking }}
        asks={{
          findings: askOf('findings', params),
          delivery: deliveryOf(params),
          'who knows what': askOf('ownership', params),
        }}
      >
        {(some) => (
          <>
            <Findings params={some} scope={params} />
            <Delivery params={some} />
            <Knowledge params={some} />
          </>
        )}
      </InBusiest>
      <div class="columns">
        <Activity params={params} />
        <List
          title="Repositories"
          ask={ranking}
          first={busiest}
          about={
            hasPeriod(params) ? 'Those in which nothing happened in this period are left out.' : undefined
          }
          show={['repo', 'commits', 'authors']}
          bars="commits"
        />
      </div>
      <WithTeams>{(hasTeams) => hasTeams && <Teams params={params} />}</WithTeams>
      <Pushes params={params} />
      {useSelf().repos === null && <Pipeline />}
    </>
  )
}
