// The bar that holds the scope. It is drawn from the URL alone, and choices that exclude each other are one control.
import { useState } from 'preact/hooks'
import { historyOptions } from '../../../queries/catalog.ts'
import { ruleOptions } from '../../../queries/options.ts'
import { useRequest } from '../data/api.ts'
import {
  type Changes,
  change,
  cleared,
  moreKeys,
  ofOneRepository,
  ruleKeys,
  useRoute,
  viewersZone,
  withForm,
} from '../data/route.ts'
import { labelOf } from '../data/words.ts'
import { Choice, Field } from './fields.tsx'
import { Period } from './period.tsx'
import { Typed } from './typed.tsx'

function Rule({ params }: { params: URLSearchParams }) {
  const saved = useRequest<{ rows: { name: string }[] }>('rules').data?.rows.map(({ name }) => name) ?? []
  const own = [params.get('rules-file') ?? [], params.getAll('component')].flat().join('\n')
  const inUrl = own
    ? 'own'
    : (['depth', 'rules'].filter((key) => params.has(key)).map((key) => `${key}=${params.get(key)}`)[0] ?? '')
  const mode = inUrl || (params.getAll('form').includes('own') ? 'own' : '')
  const named = [
    'depth=1',
    'depth=2',
    'depth=3',
    ...saved.map((name) => `rules=${name}`),
    ...(saved.length > 0 ? ['rules=default'] : []),
    inUrl,
  ]
  const labels = named
    .filter((key) => key.includes('='))
    .map((key) => [key, key.replace('depth=', 'folders at depth ').replace('rules=', 'the saved rules ')])
  const set = (changes: Changes, isEmptyOwn: boolean) =>
    change({ ...cleared(ruleKeys), ...changes, ...withForm(params, ['own'], isEmptyOwn ? 'own' : undefined) })
  function choose(next: string) {
    const given = Object.fromEntries(new URLSearchParams(next === 'own' ? '' : next))
    set({ ...cleared(['include', 'within']), ...given }, next === 'own')
  }
  const choices = {
    '': 'the default',
    ...(Object.fromEntries(labels) as object),
    own: 'my own rules',
  }
  return (
    <>
      <Choice label="components" value={mode} choices={choices} onValue={choose} />
      {mode === 'own' && (
        <label class="wide">
          own rules, one NAME=GLOB a line{!own && ': none yet'}
          <Typed
            rows={2}
            placeholder={'api=src/api/**\nweb=src/web/**'}
            value={own}
            onValue={(text) => set({ 'rules-file': text.trim() && text }, !text.trim())}
          />
        </label>
      )}
    </>
  )
}

const assistance = ['assisted', 'unassisted']

export function ScopeBar() {
  const { params } = useRoute()
  const [isOpen, setOpen] = useState(false)
  // The zone is named beside the bar. Whatever else applies is named on the button while its field is hidden.
  const extras = [...params]
    .filter(([key]) => moreKeys.includes(key) && key !== 'tz')
    .map(([key, value]) => (value === 'true' ? labelOf(key) : `${labelOf(key)} ${value}`))
  const counted = ['merges', 'all-branches'].find((key) => params.has(key)) ?? ''
  const histories = {
    '': 'the default branch',
    merges: 'each merged branch as one',
    ...(!params.has('rev') && { 'all-branches': 'all that was ever pushed' }),
  }
  const isDefaultRule = !ruleKeys.some((key) => params.has(key) && params.get(key) !== 'default')
  return (
    <form class="scope fields" aria-label="scope" onSubmit={(event) => event.preventDefault()}>
      <Field name="repo" option={historyOptions.repo} onReplace={ofOneRepository(params)} />
      <Period params={params} />
      <Rule params={params} />
      {isOpen && (
        <>
          <Choice
            label="commits"
            value={counted}
            choices={histories}
            onValue={(key) =>
              change({ ...cleared(['merges', 'all-branches']), ...(key && { [key]: 'true' }) })
            }
          />
          {(isDefaultRule || params.has('include')) && <Field name="include" option={ruleOptions.include} />}
          <Field name="within" option={ruleOptions.within} />
          <Field name="exclude-bots" option={historyOptions['exclude-bots']} />
          <Choice
            label="coding agents"
            value={assistance.find((key) => params.has(key)) ?? ''}
            choices={{ '': 'with or without', assisted: 'only with their help', unassisted: 'only without' }}
            onValue={(key) => change({ ...cleared(assistance), ...(key && { [key]: 'true' }) })}
          />
          <Field name="time" option={historyOptions.time} />
          <Field name="tz" option={historyOptions.tz} fallback={viewersZone} />
        </>
      )}
      <button type="button" class="plain" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {isOpen ? 'Less' : `More${extras.length > 0 ? `: ${extras.join(', ')}` : ''}`}
      </button>
    </form>
  )
}
