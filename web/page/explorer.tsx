// Which components change together: a heatmap, its trend, and the commits behind any cell.
import { useEffect, useRef } from 'preact/hooks'
import { historyOptions, mergesOption, ruleOptions } from '../../queries/options.ts'
import { useAnswer } from './api.ts'
import { Chart, overTime } from './chart.tsx'
import { Fields, Typed } from './fields.tsx'
import { heatmap } from './heatmap.ts'
import { change, linkTo } from './route.ts'
import { Panel, Table } from './table.tsx'

const { since, until, rev, 'exclude-bots': noBots } = historyOptions
const { depth, within, include, rules } = ruleOptions
const options = { since, until, rev, depth, within, include, rules, ...mergesOption, 'exclude-bots': noBots }

export function Explorer({ params, repo }: { params: URLSearchParams; repo: string }) {
  const scope = new URLSearchParams([...params].filter(([key]) => !['repo', 'limit', 'by'].includes(key)))
  scope.set('repo', repo)
  const pair = ['a', 'b'].flatMap((key) => params.get(key) ?? [])
  const components = useAnswer('components', scope, { limit: 0 })
  const coupling = useAnswer('coupling', scope, { limit: 20_000 })
  const trend = useAnswer('isolation', scope, { limit: 0, by: 'quarter' })
  const commits = useAnswer('cross-component', scope, { between: pair })

  const all = components.data?.rows ?? []
  const living = all.filter(({ files }) => files)
  const names = (living.length > 1 ? living : all).map(({ component }) => component as string)
  const list = useRef<HTMLDivElement>(null)
  useEffect(() => void (pair.length > 0 && list.current?.scrollIntoView({ block: 'nearest' })), [pair.join()])

  return (
    <>
      <h1>
        Cross-component explorer <span class="quiet">{repo}</span>
      </h1>
      <section class="rules">
        <Fields {...{ options, params }} />
        <label>
          your own components, one NAME=GLOB a line
          <Typed
            rows={3}
            placeholder={'api=src/api/**\nweb=src/web/**'}
            value={params.get('rules-file') ?? ''}
            onValue={(text) =>
              change({ 'rules-file': text.trim() && text, a: undefined, b: undefined }, { typed: true })
            }
          />
        </label>
      </section>
      <div class="columns">
        <Panel title="% of a row's commits that also touch the column" loaded={coupling}>
          {({ rows }) =>
            rows.length === 0 ? (
              <p class="quiet">No two components change together.</p>
            ) : (
              <Chart
                {...heatmap(names, rows)}
                onPick={(cell) => {
                  const [x, y] = cell as number[]
                  change({ a: names[y!], b: names[x!] })
                }}
              />
            )
          }
        </Panel>
        <div>
          <Panel title="Isolation by quarter" loaded={trend} silent>
            {({ rows }) => <Chart {...overTime(rows, ['commits', 'share'])} />}
          </Panel>
          <Panel title="Strongest pairs" loaded={coupling} silent>
            {({ rows }) => (
              <table>
                <thead>
                  <tr>
                    <th>pair</th>
                    <th class="number">shared</th>
                  </tr>
                </thead>
                <tbody>
                  {(rows.slice(0, 8) as { a: string; b: string; shared: number }[]).map(
                    ({ a, b, shared }) => (
                      <tr key={`${a}\n${b}`}>
                        <td>
                          <a href={linkTo('explorer', params, { a, b })}>
                            {a} + {b}
                          </a>
                        </td>
                        <td class="number">{shared.toLocaleString('en')}</td>
                      </tr>
                    ),
                  )}
                </tbody>
              </table>
            )}
          </Panel>
        </div>
      </div>
      <div ref={list}>
        <Panel
          loaded={commits}
          silent
          title={
            <>
              {pair.length > 0
                ? `Latest commits that touch ${pair.join(' and ')}`
                : 'Latest commits that cross components'}
              <a href={linkTo('cross-component', scope, { between: pair, a: undefined, b: undefined })}>
                all of them
              </a>
            </>
          }
        >
          {(answer) => <Table answer={answer} params={scope} hide={['repo']} />}
        </Panel>
      </div>
    </>
  )
}
