// The watches: how each is doing, and adding, testing and removing them.
import { useState } from 'preact/hooks'
import { type Question, type QuestionName, questions } from '../../../../queries/catalog.ts'
import { counted } from '../../../../runtime/text/counted.ts'
import { watchedQuestions } from '../../../../watches/kinds.ts'
import { useRequest } from '../../data/api.ts'
import { linkTo } from '../../data/route.ts'
import { requestWatch } from '../../data/secrets.ts'
import { timeText } from '../../data/times.ts'
import { labelOf } from '../../data/words.ts'
import { ActionButton, ActionForm } from '../../parts/button.tsx'
import { Loading, Panel, Title } from '../../parts/panel.tsx'
import {
  act,
  Choice,
  everySeconds,
  Flag,
  Input,
  Lines,
  linesOf,
  Listing,
  pathOf,
  refreshing,
  State,
} from './common.tsx'

interface Watch {
  name: string
  question: QuestionName
  options: string
  format: string
  created: string
  waiting: number
  failing: number
  expired: number
  paused: boolean
  waits_until: string | null
  last_error: string
}

const formats = { json: 'signed JSON', slack: 'Slack' }

function Asks({ question, options }: Watch) {
  const given = Object.entries(JSON.parse(options) as Record<string, unknown>)
    .map(([key, value]) => [key, [value ?? []].flat().map(String)] as const)
    .filter(([, values]) => values.length > 0 && values[0] !== 'false')
  const words = given.map(([key, values]) =>
    values[0] === 'true' ? labelOf(key) : `${labelOf(key)} ${values.join(', ').slice(0, 80)}`,
  )
  return (
    <>
      <a href={linkTo(question, [], Object.fromEntries(given))}>{question}</a>
      <small class="below">{words.join('; ')}</small>
    </>
  )
}

function Health({ paused, failing, waits_until, last_error }: Watch) {
  if (!paused && failing === 0 && !waits_until) return <State is="good">no failure</State>
  const next = waits_until ? `, and tries again at ${timeText(waits_until)}` : ''
  return (
    <>
      <State is="bad">{paused ? 'paused until a test succeeds' : `fails${next}`}</State>
      <small class="below">{last_error}</small>
    </>
  )
}

export function Watches() {
  const listed = useRequest<{ rows: Watch[] }>('watches', undefined, everySeconds)
  const buttons = ({ name, waiting }: Watch) => (
    <>
      <ActionButton
        run={() => act('POST', `${pathOf('watches', name)}/test`, {})}
        done={() => 'The receiver took it.'}
      >
        Test
      </ActionButton>
      <ActionButton
        run={() => act('DELETE', pathOf('watches', name))}
        confirm={`Its secret${waiting > 0 ? ` and ${counted(waiting, 'waiting message')}` : ''} will be lost.`}
      >
        Remove
      </ActionButton>
    </>
  )
  return (
    <>
      <Title kind="post a question's new rows to a URL as they come">Watches</Title>
      <Panel>
        <Loading loaded={listed}>
          {({ rows }) => (
            <Listing
              label="watches"
              items={rows}
              keyOf={({ name }) => name}
              columns={{
                name: {},
                question: { heading: 'asks', draw: Asks },
                format: {},
                failing: { heading: 'state', draw: Health },
                waiting: { heading: 'messages waiting', kind: 'number' },
                expired: { heading: 'given up', kind: 'number' },
                created: { heading: 'added', kind: 'time' },
              }}
              buttons={buttons}
              none="There is no watch yet."
            />
          )}
        </Loading>
      </Panel>
      <NewWatch />
    </>
  )
}

const usualOptions = ['repo', 'ref', 'pusher', 'path', 'between', 'who', 'action']

function NewWatch() {
  const [question, setQuestion] = useState<QuestionName>('force-pushes')
  const { summary, options }: Question = questions[question]
  const watchable = Object.entries(options).filter(([, { unwatched, arranges }]) => !unwatched && !arranges)
  const fields = (isUsual: boolean) =>
    watchable
      .filter(([key, { argument = false }]) => (argument || usualOptions.includes(key)) === isUsual)
      .map(([key, { type, repeats, argument, value }]) => {
        const field = { key, label: labelOf(key), name: `option-${key}` }
        if (type === 'flag') return <Flag {...field} />
        if (repeats || type === 'file') return <Lines {...field} placeholder="one a line" />
        return <Input {...field} required={argument} placeholder={value} />
      })
  async function add({ name, url, format, ...given }: Record<string, string>) {
    const chosen = watchable.flatMap(([key, { type }]) => {
      const text = given[`option-${key}`]
      return text?.trim() ? [[key, type === 'file' ? [text] : linesOf(text)] as const] : []
    })
    await refreshing(requestWatch({ name, url, format, question, options: Object.fromEntries(chosen) }))
  }
  return (
    <Panel title="A new watch">
      <ActionForm label="a new watch" submit="Add the watch" run={add}>
        <Input label="name" name="name" required />
        <Input label="URL to post to" name="url" type="url" required wide />
        <Choice label="format" name="format" choices={formats} />
        <Choice
          label="question"
          name="question"
          choices={Object.fromEntries(watchedQuestions.map((name) => [name, name]))}
          chosen={question}
          onChoice={(name) => setQuestion(name as QuestionName)}
        />
        <p class="quiet whole">It posts {summary}. Only what happens from now on is sent.</p>
        {fields(true)}
        {fields(false).length > 0 && (
          <details class="whole">
            <summary>More filters</summary>
            <div class="fields">{fields(false)}</div>
          </details>
        )}
      </ActionForm>
    </Panel>
  )
}
