// The panels about all the components of one repository: their map, and which of them change together.
import type { Answer } from '../../../queries/catalog.ts'
import { Chart } from '../charts/chart.tsx'
import { heatmap, namesIn } from '../charts/heatmap.ts'
import { ComponentMap } from '../charts/map.tsx'
import { askOf, useRows } from '../data/api.ts'
import { change, linkTo } from '../data/route.ts'
import { whole } from '../data/words.ts'
import { List, NoRows } from '../parts/list.tsx'
import { Loading, Panel } from '../parts/panel.tsx'
import { goneIn, type ScreenProps } from './common.tsx'

const recentDays = 90

const useComponents = (params: URLSearchParams) => useRows(askOf('components', params, { limit: 0 }))

export const MapPanel = ({ params }: ScreenProps) => (
  <Panel
    title={params.has('within') ? 'Parts' : 'Components'}
    more={<a href={linkTo('components', params)}>As a table</a>}
  >
    <Loading loaded={useComponents(params)}>{(answer) => <Tiles {...{ params, answer }} />}</Loading>
  </Panel>
)

function Tiles({ params, answer }: ScreenProps & { answer: Answer }) {
  const living = answer.rows.filter(({ files }) => files)
  // Without a period, "recent" runs up to the last change, so that a quiet repository has colours too.
  const last = Math.max(0, ...answer.rows.map(({ last_change }) => Date.parse(last_change as string) || 0))
  const since = ['since', 'period', 'rev'].some((key) => params.has(key))
    ? undefined
    : new Date(last - recentDays * 86_400_000).toISOString().slice(0, 10)
  const recent = useRows(askOf('components', params, { limit: 0, ...(since && { since }) }))
  if (living.length === 0) return <NoRows ask={askOf('components', params)} answer={answer} />
  const gone = answer.rows.length - living.length
  return (
    <Loading loaded={recent}>
      {({ rows }) => (
        <>
          <ComponentMap
            living={living}
            recent={rows}
            linkOf={(name) => linkTo('component', params, { name })}
          />
          <p class="tally">
            The area is files, and the colour is commits {since ? `since ${since}` : 'in the period'}.{' '}
            {gone > 0 && (
              <a href={linkTo('components', params, { limit: 0 })}>
                {whole(gone)} more {gone === 1 ? 'is' : 'are'} gone
              </a>
            )}
          </p>
        </>
      )}
    </Loading>
  )
}

export function Coupling({ params }: ScreenProps) {
  const ask = askOf('coupling', params, { limit: 0, compare: undefined })
  const [components, pairs] = [useComponents(params), useRows(ask)]
  return (
    <Panel title="Commits that two components share">
      {/* It is drawn once it is known which of them are gone. */}
      <Loading loaded={components.data ? pairs : components}>
        {(answer) =>
          answer.rows.length === 0 ? (
            <NoRows {...{ ask, answer }} />
          ) : (
            <Chart
              key={ask.params.toString()}
              draw={(look) => heatmap(answer.rows, goneIn(components.data), look)}
              onPick={({ value }) => {
                const [b, a] = (value as number[]).slice(0, 2).map((index) => namesIn(answer.rows)[index])
                change({ a, b })
              }}
            />
          )
        }
      </Loading>
    </Panel>
  )
}

export function Pairs({ params }: ScreenProps) {
  const gone = goneIn(useComponents(params).data)
  return (
    <List
      title="Most often changed together"
      ask={askOf('coupling', params, { limit: 0 })}
      first={12}
      show={['a', 'b', 'shared', 'degree']}
      bars="shared"
      adorn={(row) => ({ ...row, gone })}
    />
  )
}
