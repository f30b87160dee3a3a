// Form fields, made from the definitions of a question's options. Each shows what the URL has, and changes that.
import type { OptionDefinition, OptionDefinitions } from '../../../queries/options.ts'
import { pageDefaults } from '../data/api.ts'
import { type Changes, change, useRoute } from '../data/route.ts'
import { labelOf } from '../data/words.ts'
import { Picker, Typed } from './typed.tsx'

interface ChoiceProps {
  label: string
  value: string
  choices: Record<string, string>
  onValue(value: string): void
}

export const Choice = ({ label, value, choices, onValue }: ChoiceProps) => (
  <label>
    {label}
    <select value={value} onChange={(event) => onValue(event.currentTarget.value)}>
      {Object.entries(choices).map(([key, text]) => (
        <option key={key} value={key}>
          {text}
        </option>
      ))}
    </select>
  </label>
)

export function Field({
  name,
  option,
  fallback = option.default,
  onReplace,
}: {
  name: string
  option: OptionDefinition
  fallback?: string | number
  /** What else changes when a name that was picked is replaced or cleared. */
  onReplace?: Changes
}) {
  const { params } = useRoute()
  const { type, choices, repeats, names: kind, description } = option
  const values = params.getAll(name)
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
  function control() {
    if (choices && !repeats) {
      return (
        <select
          value={values[0] ?? fallback ?? ''}
          onChange={(event) => change({ [name]: event.currentTarget.value })}
        >
          {[...(fallback ? [] : ['']), ...choices].map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      )
    }
    if (kind) {
      // An option that repeats has a field for each value, and one more.
      const pickers = (repeats || values.length === 0 ? [...values, ''] : values).map((value, at) => (
        <Picker
          key={at}
          {...{ kind, value }}
          label={at > 0 ? `${labelOf(name)}, another` : undefined}
          placeholder={at > 0 ? '+ another' : 'any'}
          onValue={(text) =>
            change({ ...(value && text !== value && onReplace), [name]: values.toSpliced(at, 1, text) })
          }
        />
      ))
      return <span class="pickers">{pickers}</span>
    }
    const example =
      type === 'time' ? '2026-01-31, 2w' : (choices?.join(',') ?? fallback ?? option.alone ?? option.value)
    return (
      <Typed
        rows={type === 'file' || (repeats && !choices) ? 1 : undefined}
        placeholder={String(example ?? '')}
        value={values.join(choices ? ',' : '\n')}
        onValue={(text) =>
          change({ [name]: type === 'file' ? text : text.split('\n').map((line) => line.trim()) })
        }
      />
    )
  }
  return (
    <label title={description}>
      {labelOf(name)}
      {control()}
    </label>
  )
}

export const Fields = ({ options }: { options: OptionDefinitions }) => (
  <div class="fields">
    {Object.entries(options).map(([name, option]) => (
      <Field key={name} {...{ name, option }} fallback={pageDefaults[name]} />
    ))}
  </div>
)
