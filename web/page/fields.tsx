// Form fields, made from the definitions of a question's options.
import { useEffect, useRef, useState } from 'preact/hooks'
import type { OptionDefinition, OptionDefinitions } from '../../queries/options.ts'
import { change } from './route.ts'

interface FieldProps {
  name: string
  option: OptionDefinition
  params: URLSearchParams
}

const labelOf = (name: string) => name.replace('-file', ' file').replaceAll('-', ' ')

export function Field({ name, option, params }: FieldProps) {
  const { type, choices, repeats, description } = option
  if (type === 'flag') {
    return (
      <label class="flag" title={description}>
        <input
          type="checkbox"
          checked={params.has(name)}
          onChange={() => change({ [name]: params.has(name) ? undefined : 'true' })}
        />
        {labelOf(name)}
      </label>
    )
  }
  if (choices && !repeats) {
    return (
      <label title={description}>
        {labelOf(name)}
        <select
          value={params.get(name) ?? option.default ?? ''}
          onChange={(event) => change({ [name]: event.currentTarget.value })}
        >
          {[...(option.default ? [] : ['']), ...choices].map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      </label>
    )
  }
  const example =
    type === 'time'
      ? '2026-01-31, 2w'
      : (choices?.join(',') ?? option.default ?? option.alone ?? option.value)
  const lines = type === 'file' || (repeats && !choices)
  return (
    <label title={description}>
      {labelOf(name)}
      <Typed
        rows={lines ? 1 : undefined}
        placeholder={String(example ?? '')}
        value={params.getAll(name).join('\n')}
        onValue={(text) =>
          change(
            { [name]: type === 'file' ? text : text.split('\n').map((line) => line.trim()) },
            { typed: true },
          )
        }
      />
    </label>
  )
}

export const Fields = ({ options, params }: { options: OptionDefinitions; params: URLSearchParams }) => (
  <div class="fields">
    {Object.entries(options).map(([name, option]) => (
      <Field key={name} {...{ name, option, params }} />
    ))}
  </div>
)

interface TypedProps {
  value: string
  onValue(text: string): void
  placeholder: string
  /** The least height of a field of several lines. */
  rows?: number
}

/** Reports its text shortly after the last key, and keeps what is being typed whatever becomes of that. */
export function Typed({ value, onValue, placeholder, rows }: TypedProps) {
  const [draft, setDraft] = useState<string>()
  const timer = useRef<number | undefined>(undefined)
  useEffect(() => () => clearTimeout(timer.current), [])
  const text = draft ?? value
  function report(typed: string) {
    clearTimeout(timer.current)
    timer.current = undefined
    onValue(typed)
  }
  const props = {
    value: text,
    placeholder,
    spellcheck: false,
    onInput({ currentTarget: { value } }: { currentTarget: { value: string } }) {
      setDraft(value)
      clearTimeout(timer.current)
      timer.current = window.setTimeout(() => report(value), 300)
    },
    onBlur() {
      if (timer.current) report(text)
      setDraft(undefined)
    },
  }
  return rows ? (
    <textarea {...props} rows={Math.min(Math.max(rows, text.split('\n').length), 12)} />
  ) : (
    <input {...props} />
  )
}
