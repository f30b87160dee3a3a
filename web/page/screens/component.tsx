// One component: who knows it, where it is heading, and what changes with it.
import { askOf, type Row, useRows } from '../data/api.ts'
import { changed, linkTo } from '../data/route.ts'
import { Figures, type Source } from '../parts/figures.tsx'
import { List } from '../parts/list.tsx'
import { busiest, InBusiest } from './busiest.tsx'
import {
  Activity,
  Commits,
  goneIn,
  hasPeriod,
  Hotspots,
  isOfOne,
  ownTotals,
  People,
  type ScreenProps,
} from './common.tsx'
import { ownersMeaning } from './overview.tsx'
import { Heading, type ThingProps } from './subject.tsx'

/** Swaps the two sides of a pair. */
const turned = (row: Row): Row => ({
  ...row,
  a: row.b,
  b: row.a,
  a_to_b: row.b_to_a,
  a_to_b_before: row.b_to_a_before,
  a_to_b_change: row.b_to_a_change,
})

export function Component({ params: scope, name }: ThingProps) {
  const params = changed(scope, { in: name })
  return isOfOne(scope) ? <InOne {...{ scope, params, name }} /> : <InSeveral {...{ scope, params, name }} />
}

const Changes = ({ params }: ScreenProps) => (
  <>
    <div class="columns">
      <Hotspots params={params} />
      <People params={params} />
    </div>
    <Commits params={params} />
  </>
)

type Props = ThingProps & { scope: URLSearchParams }

const kindOf = (scope: URLSearchParams) =>
  scope.has('within') ? `part of ${scope.get('within')}` : 'component'

function InOne({ scope, params, name }: Props) {
  const pick = ({ component }: Row) => component === name
  const components = askOf('components', scope, { limit: 0 })
  const all = useRows(components).data
  const [gone, files] = [goneIn(all), Number(all?.rows.find(pick)?.files)]
  // The trend is that of the period, or else of the last year.
  const lately = hasPeriod(scope) ? params : changed(params, { since: '1y' })
  const canCompare = !scope.has('rev') && (lately.has('since') || lately.has('period'))
  const trend = changed(lately, { compare: scope.get('compare') ?? (canCompare ? 'previous' : undefined) })
  const figures: Source[] = [
    ownTotals(hasPeriod(scope) ? trend : params),
    ...(hasPeriod(scope) ? [] : [{ ...ownTotals(trend), labels: { commits: 'commits in the last year' } }]),
    { ask: components, pick, labels: { files: 'files' }, isBrief: true },
    {
      ask: askOf('isolation', scope, { limit: 0, by: 'component' }),
      pick,
      labels: { crossing: 'commits that touch another too' },
      isBrief: true,
    },
  ]
  const owners = {
    author: 'owner',
    successor: 'successor',
    bus_factor: 'bus factor',
    active_bus_factor: 'bus factor among active people',
    departed_share: 'written by people who left',
  }
  return (
    <>
      <Heading kind={kindOf(scope)} params={scope} tag={files === 0 && 'gone'}>
        {name}
      </Heading>
      <div class="columns">
        <Figures title="Size and trend" from={figures} />
        <Figures
          title="Who knows it"
          from={[{ ask: askOf('ownership', params), labels: owners, isBrief: true }]}
          says={/departed/}
          about={ownersMeaning}
        />
      </div>
      <div class="columns">
        <Activity params={params} />
        <List
          title="Changes together with"
          ask={askOf('coupling', params, { limit: 0 })}
          first={10}
          show={['b', 'shared', 'a_to_b']}
          headings={{ b: 'component', shared: 'commits to both', a_to_b: 'share of its commits' }}
          bars="shared"
          adorn={(row) => ({ ...(row.a === name ? row : turned(row)), gone })}
          action={
            files !== 1 &&
            scope.get('within') !== name && <a href={linkTo('', scope, { within: name })}>Its own parts</a>
          }
        />
      </div>
      <Changes params={params} />
    </>
  )
}

/** Each repository's component of this name is a thing of its own, with its own owners and neighbours. */
function InSeveral({ scope, params, name }: Props) {
  const ranking = askOf('hotspots', params, { by: 'component', limit: 0 })
  return (
    <>
      <Heading kind={kindOf(scope)} params={scope}>
        {name}
      </Heading>
      <Figures from={[ownTotals(params)]} />
      <div class="columns">
        <Activity params={params} />
        <List
          title="Repositories that have it"
          ask={ranking}
          first={busiest}
          show={['repo', 'component', 'commits', 'authors']}
          bars="commits"
        />
      </div>
      <InBusiest
        {...{ params, ranking }}
        asks={{
          files: askOf('hotspots', params),
          people: askOf('authors', params),
          commits: askOf('commits', params),
        }}
      >
        {(some) => <Changes params={some} />}
      </InBusiest>
    </>
  )
}
