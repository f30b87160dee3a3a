// One release: its own commits whatever the period, and its files against the release before.
import { questions } from '../../../queries/catalog.ts'
import { type Ask, askOf, type Row } from '../data/api.ts'
import { changed, cleared, linkTo } from '../data/route.ts'
import { Figures, RowFigures } from '../parts/figures.tsx'
import { List } from '../parts/list.tsx'
import { Panel } from '../parts/panel.tsx'
import { columnsOf } from '../parts/table.tsx'
import { Activity, Commits, Components, crossings, People, type ScreenProps, totals } from './common.tsx'
import { Heading, InOneRepo, type ThingProps } from './subject.tsx'

const otherHistories = cleared(['since', 'until', 'period', 'rev', 'compare', 'merges', 'all-branches'])

export function Release({ params, name }: ThingProps) {
  const ask = askOf('release', params, { name })
  return (
    <InOneRepo {...{ ask, params, name }} kind="release" show={['release', 'date', 'commit']}>
      {(params, rows, notices) => (
        <InRepo
          {...{ ask, params, name }}
          row={rows?.[0]}
          isUsual={!notices.some((text) => text.includes('no release by default'))}
        />
      )}
    </InOneRepo>
  )
}

const labels = {
  date: 'released',
  previous: 'release before',
  median_days: 'median days to release',
  commit: 'tagged commit',
}

function InRepo({
  ask,
  params: given,
  name,
  row,
  isUsual,
}: ThingProps & { ask: Ask; row?: Row; isUsual: boolean }) {
  const scope = changed(given, otherHistories)
  const params = changed(scope, { release: name })
  const what = row?.released_component ? `release of ${row.released_component as string}` : 'release'
  return (
    <>
      <Heading kind={`${isUsual ? what : 'tag, among all tags'}, whatever the period,`} params={given}>
        {name}
      </Heading>
      <Figures from={[totals(params), crossings(params)]}>
        {row && <RowFigures {...{ ask, row, labels }} columns={columnsOf(questions.release.columns)} />}
      </Figures>
      {row ? (
        <Files params={scope} row={row} />
      ) : (
        <Panel>
          <p class="quiet loading" aria-busy="true">
            Loading…
          </p>
        </Panel>
      )}
      <div class="columns">
        <Components params={params} />
        <People params={params} />
      </div>
      <Activity params={params} />
      <Commits params={params} title="Its commits" />
    </>
  )
}

function Files({ params, row }: ScreenProps & { row: Row }) {
  const [release, previous] = [row.release as string, row.previous as string | null]
  // Between two releases of one component, the tree also has the changes to all the others.
  const range = row.released_component || !previous ? { release } : { rev: `${previous}..${release}` }
  const since = previous && (
    <>
      Files changed since <a href={linkTo('release', params, { name: previous })}>{previous}</a>
    </>
  )
  return (
    <List
      title={since ?? 'Files of this first release'}
      ask={askOf('changed-files', params, { ...range, limit: 10 })}
      show={['path', 'change', 'component', 'commits', 'authors']}
      bars="commits"
      empty="No file differs."
    />
  )
}
