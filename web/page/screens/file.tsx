// One file, under all its names.
import { literalGlob } from '../../../runtime/text/names.ts'
import { type Ask, askOf, type Row, useRows } from '../data/api.ts'
import { changed } from '../data/route.ts'
import { Figures, RowFigures } from '../parts/figures.tsx'
import { List } from '../parts/list.tsx'
import { Panel } from '../parts/panel.tsx'
import { columnsOf, Table } from '../parts/table.tsx'
import { Activity, Commits, ownTotals, People } from './common.tsx'
import { Heading, InOneRepo, OutsideScope, type ThingProps, widest } from './subject.tsx'

export function File({ params, name }: ThingProps) {
  const ask = askOf('file', params, { name })
  return (
    <InOneRepo {...{ ask, params, name }} kind="file" show={['path', 'last_change']}>
      {(params, names) => <InRepo {...{ ask, params, name, names }} />}
    </InOneRepo>
  )
}

const columns = columnsOf({ path: 'text', component: 'text', first_change: 'time', last_change: 'time' })

function InRepo({ ask, params: scope, name, names = [] }: ThingProps & { ask: Ask; names?: Row[] }) {
  const params = changed(scope, { path: literalGlob(name) })
  const figures = ownTotals(params)
  const [counts] = useRows(figures.ask).data?.rows ?? []
  const [latest, ...earlier] = names
  const isMerged = names.some(({ on_default_branch }) => on_default_branch)
  // Lists mark what was gone at the end of the period, which can differ from this.
  const gone = ['until', 'period', 'rev'].some((key) => scope.has(key)) ? 'gone by now' : 'gone'
  const tag = latest && !latest.living && (isMerged ? gone : 'only on a branch')
  const advised = { params: scope, name }
  return (
    <>
      <Heading kind={earlier.length > 0 ? 'file, under all its names,' : 'file'} params={scope} tag={tag}>
        {(latest?.path as string | undefined) ?? name}
      </Heading>
      {counts?.commits === 0 && !counts.commits_before ? (
        <OutsideScope view="file" name={name} params={widest(params)}>
          No commit that the bar chooses changed this file.
        </OutsideScope>
      ) : (
        <>
          <Figures from={[figures]}>
            {latest?.component ? (
              <RowFigures {...{ ask, columns }} row={latest} labels={{ component: 'component' }} />
            ) : null}
          </Figures>
          <div class="columns">
            <Activity params={params} />
            <People params={params} />
          </div>
          <div class="columns">
            <Related {...advised} />
            <Reviewers {...advised} />
          </div>
          <Commits params={params} />
        </>
      )}
      {earlier.length > 0 && (
        <Panel title="Earlier names">
          <Table
            ask={ask}
            answer={{ rows: earlier.map((row) => ({ ...row, living: null })), columns }}
            show={['path', 'first_change', 'last_change']}
          />
        </Panel>
      )}
    </>
  )
}

const Related = ({ params, name }: ThingProps) => (
  <List
    title="What changes with it"
    ask={askOf('related', params, { path: name, limit: 0 })}
    first={5}
    show={['path', 'shared']}
    headings={{ path: 'file', shared: 'commits to both' }}
    about="The likeliest come first: recent commits and similar names count for more. Sweeping commits are left out."
    empty="No file that is still there changes with it."
  />
)

const Reviewers = ({ params, name }: ThingProps) => (
  <List
    title="Who should review it"
    ask={askOf('reviewers', params, { path: name, limit: 0 })}
    first={5}
    show={['author', 'evidence']}
    headings={{ author: 'person', evidence: 'why' }}
    about="Only active people are listed, and recent work counts for more. Sweeping commits are left out."
    empty="Nobody who is still active has worked on it or near it."
  />
)
