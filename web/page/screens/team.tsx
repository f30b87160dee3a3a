// One team: its work, and where that meets other teams'.
import { askOf } from '../data/api.ts'
import { changed } from '../data/route.ts'
import { Figures } from '../parts/figures.tsx'
import { List } from '../parts/list.tsx'
import { Activity, Commits, Components, crossings, People, totals, withRepo } from './common.tsx'
import { Heading, type ThingProps } from './subject.tsx'

export function Team({ params: scope, name }: ThingProps) {
  const params = changed(scope, { team: name })
  return (
    <>
      <Heading kind="team" params={scope}>
        {name}
      </Heading>
      <Figures from={[totals(params), crossings(params)]} />
      <List
        title="Where its work meets other teams'"
        ask={askOf('coupling', params, { 'cross-team': 'true', limit: 0 })}
        first={10}
        show={withRepo(params, 'a', 'team_a', 'b', 'team_b', 'shared')}
        headings={{ shared: 'its commits to both' }}
        bars="shared"
        about="A component is owned by the team that made the most commits to it."
        empty="None of its commits touches components of two teams."
      />
      <div class="columns">
        <Activity params={params} />
        <People params={params} />
      </div>
      <Components params={params} />
      <Commits params={params} />
    </>
  )
}
