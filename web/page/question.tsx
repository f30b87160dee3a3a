// Any named question: a form from its options, a chart where one helps, and its rows.
import { useState } from 'preact/hooks'
import { type Answer, type Question, type QuestionName, questions } from '../../queries/catalog.ts'
import { historyOptions, ruleOptions } from '../../queries/options.ts'
import { optionsFor, request, type Row, useRequest } from './api.ts'
import { Chart, type Drawing, overTime, ranking } from './chart.tsx'
import { Commit } from './commit.tsx'
import { Fields } from './fields.tsx'
import { Push } from './push.tsx'
import { download, Panel, Table } from './table.tsx'

const common = ['since', 'until', 'rev', 'limit']
const isRare = (key: string) => !common.includes(key) && (key in historyOptions || key in ruleOptions)

function chartOf(name: QuestionName, { rows }: Answer): Drawing | undefined {
  const [first] = rows
  if (!first || rows.length < 2 || 'repo_a' in first) return undefined
  if ('period' in first) return overTime(rows, ['commits', name === 'isolation' ? 'share' : 'authors'])
  const inRepo = (row: Row, text: string) =>
    rows.some(({ repo }) => repo !== first.repo) ? `${row.repo as string}: ${text}` : text
  if (name === 'coupling') return ranking(rows, (row) => inRepo(row, [row.a, row.b].join(' + ')), 'shared')
  const subject = ['path', 'component', 'author', 'team', 'release', 'repo'].find((column) => column in first)
  if (!subject || !('commits' in first) || name === 'ownership') return undefined
  return ranking(
    rows,
    (row) => inRepo(row, row[subject] as string),
    name === 'isolation' ? 'share' : 'commits',
  )
}

export function QuestionView({ name, params }: { name: QuestionName; params: URLSearchParams }) {
  const { summary, options }: Question = questions[name]
  const entries = Object.entries(options).filter(([key]) => key !== 'repo')
  const [usual, rare] = [false, true].map((wanted) =>
    Object.fromEntries(entries.filter(([key]) => isRare(key) === wanted)),
  )
  const lacking = entries.find(([key, { argument }]) => argument && !params.has(key))
  const body = optionsFor(name, params)
  const loaded = useRequest<Answer>(lacking ? undefined : `queries/${name}`, body)
  const Rows = name === 'commit' ? Commit : name === 'push' ? Push : Table
  const [failure, setFailure] = useState<string>()
  const save = () =>
    request<Answer>(`queries/${name}`, { ...body, limit: 0 }).then(
      (answer) => (setFailure(undefined), download(name, answer)),
      (error: Error) => setFailure(error.message),
    )

  return (
    <>
      <h1>
        {name} <span class="quiet">{summary}</span>
      </h1>
      <section>
        <Fields options={usual!} params={params} />
        <details open={Object.keys(rare!).some((key) => params.has(key)) || undefined}>
          <summary>More filters</summary>
          <Fields options={rare!} params={params} />
        </details>
      </section>
      {lacking ? (
        <p class="quiet">
          Give the {lacking[0]}: {lacking[1].description}.
        </p>
      ) : (
        <Panel loaded={loaded}>
          {(answer) => {
            const chart = chartOf(name, answer)
            return (
              <>
                <button class="download" onClick={() => void save()}>
                  Download all as CSV
                </button>
                {failure && <p role="alert">{failure}</p>}
                {chart && <Chart {...chart} />}
                <Rows {...{ answer, params }} />
              </>
            )
          }}
        </Panel>
      )}
    </>
  )
}
