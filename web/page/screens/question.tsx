// The plain view of any question: a form from its options, and its rows.
import { useState } from 'preact/hooks'
import {
  type Answer,
  historyOptions,
  type Question,
  type QuestionName,
  questions,
} from '../../../queries/catalog.ts'
import { Trend } from '../charts/trend.tsx'
import { type Ask, askOf, bodyOf, takes, useAnswer } from '../data/api.ts'
import { changed, linkTo, scopeKeys, scopeOf } from '../data/route.ts'
import { labelOf } from '../data/words.ts'
import { Downloads, WatchThis } from '../parts/actions.tsx'
import { Fields } from '../parts/fields.tsx'
import { NoRows, Tally } from '../parts/list.tsx'
import { Loading, Notices, Panel, Title } from '../parts/panel.tsx'
import { Table } from '../parts/table.tsx'
import { Commit } from './commit.tsx'
import type { ScreenProps } from './common.tsx'
import { Push } from './push.tsx'

const isRare = (key: string) =>
  (key in historyOptions && key !== 'limit') || /^(m(in|ax)-|every-|once|order|living|tags)/.test(key)

export function QuestionView({ name, params }: ScreenProps & { name: QuestionName }) {
  const { summary, options }: Question = questions[name]
  const own = Object.entries(options).filter(([key]) => !scopeKeys.includes(key))
  const [usual, rare] = [false, true].map((wanted) =>
    Object.fromEntries(own.filter(([key]) => isRare(key) === wanted)),
  )
  const [isOpen, setOpen] = useState(Object.keys(rare!).some((key) => params.has(key)))
  const lacking = own.find(([key, { argument }]) => argument && !params.has(key))
  const ask = askOf(name, params, name === 'pushes' ? { 'count-commits': 'true' } : {})
  const loaded = useAnswer(lacking ? undefined : ask)
  const Record = name === 'commit' ? Commit : name === 'push' ? Push : undefined
  const unused = [...new Set(scopeOf(params).keys())].filter((key) => !takes(name, key))

  const form = (
    <section>
      <Fields options={usual!} />
      {Object.keys(rare!).length > 0 && (
        <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
          <summary>More filters</summary>
          <Fields options={rare!} />
        </details>
      )}
      {unused.length > 0 && (
        <p class="notice">
          This question does not go by {unused.map((key) => `“${labelOf(key)}”`).join(' or ')}.
        </p>
      )}
    </section>
  )
  const actions = (
    <div class="actions" key={ask.params.toString()}>
      <Downloads
        name={name}
        path={`queries/${name}`}
        body={bodyOf(changed(ask.params, { limit: takes(name, 'limit') ? 0 : undefined }))}
      />
      <WatchThis ask={ask} />
    </div>
  )
  if (Record && !lacking) {
    return (
      <>
        <Title kind={name}>
          {(loaded.data?.rows[0]?.subject as string | undefined) ??
            (name === 'push' ? params.get('id')!.slice(-8) : params.get('id'))}
        </Title>
        <Loading loaded={loaded}>
          {(answer) =>
            answer.rows.length > 0 ? <Record {...{ ask, answer }} /> : <NoRows {...{ ask, answer }} />
          }
        </Loading>
        {form}
        {actions}
      </>
    )
  }
  return (
    <>
      <Title kind={summary}>{name}</Title>
      {form}
      {lacking ? (
        <p class="quiet">
          Give the {lacking[0]}: {lacking[1].description}.
        </p>
      ) : (
        <section>
          {actions}
          <Loading loaded={loaded}>{(answer) => <Rows {...{ ask, answer }} />}</Loading>
        </section>
      )}
    </>
  )
}

function Rows({ ask, answer }: { ask: Ask; answer: Answer }) {
  const [first] = answer.rows
  if (!first) return <NoRows {...{ ask, answer }} />
  const bars =
    answer.rows.length > 1 && ask.name !== 'pushes'
      ? ['shared', 'commits'].find((name) => name in first)
      : undefined
  return (
    <>
      <Notices notices={answer.notices} />
      {'period' in first && <Trend ask={ask} />}
      <Tally {...{ ask, answer }} />
      <Table {...{ ask, answer, bars }} />
    </>
  )
}

export const Questions = ({ params }: ScreenProps) => (
  <>
    <Title>Questions</Title>
    <Panel>
      <ul class="choices">
        {Object.entries<Question>(questions).map(([name, { summary }]) => (
          <li key={name}>
            <a href={linkTo(name, params)}>{name}</a> <span class="quiet">{summary}</span>
          </li>
        ))}
      </ul>
    </Panel>
  </>
)
