// Fields for text. What is typed is a draft, which acts once: on Enter, on a pick from the list, or when the field is left.
// None uses `onChange`, which preact/compat fires at every key.
import { useEffect, useId, useLayoutEffect, useReducer, useRef, useState } from 'preact/hooks'
import { ruleOptions, type SearchKind } from '../../../queries/options.ts'
import type { Found } from '../../../queries/search.ts'
import { bodyOf, useRequest } from '../data/api.ts'
import { history, only, useRoute } from '../data/route.ts'

type TextField = HTMLInputElement | HTMLTextAreaElement

/** Gives the props of a field that shows `value`. Any change of the URL, as by Back, drops its draft at that moment. */
export function useDraft(value: string, onValue: (text: string) => void) {
  const draft = useRef<string>(undefined)
  const [, redraw] = useReducer((times: number) => times + 1, 0)
  function set(text?: string) {
    draft.current = text
    redraw(undefined)
  }
  useLayoutEffect(() => history.subscribe(() => set()), [])
  function apply() {
    const text = draft.current
    set()
    if (text !== undefined && text !== value) onValue(text)
  }
  const text = draft.current ?? value
  const props = {
    value: text,
    spellcheck: false,
    autocomplete: 'off',
    'data-draft': text !== value || undefined,
    onInput: ({ currentTarget }: { currentTarget: TextField }) => set(currentTarget.value),
    // A field keeps the focus while the reader is in another window, perhaps to copy the rest.
    onBlur: ({ currentTarget }: { currentTarget: TextField }) =>
      document.activeElement !== currentTarget && apply(),
    onKeyDown(event: KeyboardEvent) {
      const needsControl = event.currentTarget instanceof HTMLTextAreaElement
      if (event.key !== 'Enter' || event.isComposing || (needsControl && !event.ctrlKey && !event.metaKey))
        return
      event.preventDefault()
      apply()
    },
  }
  return { props, apply }
}

interface TypedProps {
  value: string
  onValue(text: string): void
  placeholder?: string
}

export const heightOf = (text: string, least: number) =>
  Math.min(Math.max(least, text.split('\n').length), 14)

/** With `rows`, it is a field of several lines that has at least this height. */
export function Typed({ value, onValue, placeholder, rows }: TypedProps & { rows?: number }) {
  const { props } = useDraft(value, onValue)
  return rows ? (
    <textarea {...props} placeholder={placeholder} rows={heightOf(props.value, rows)} />
  ) : (
    <input {...props} placeholder={placeholder} />
  )
}

function useOncePaused(text: string): string {
  const [paused, setPaused] = useState(text)
  useEffect(() => {
    const timer = setTimeout(() => setPaused(text), 150)
    return () => clearTimeout(timer)
  }, [text])
  return paused
}

interface PickerProps extends TypedProps {
  kind: SearchKind
  /** For one that is not the first in its `label` element. */
  label?: string
}

/** Offers the names that hold what is typed. */
export function Picker({ kind, value, onValue, placeholder, label }: PickerProps) {
  const { params } = useRoute()
  const { props, apply } = useDraft(value, (text) => onValue(text.trim()))
  const [id, [hasFocus, setFocus]] = [useId(), useState(false)]
  const scope = kind === 'repo' ? [] : kind === 'component' ? ['repo', ...Object.keys(ruleOptions)] : ['repo']
  const text = useOncePaused(props.value.trim())
  const found = useRequest<{ rows: Found[] }>(hasFocus ? 'search' : undefined, {
    ...bodyOf(only(params, scope)),
    ...(text && { text }),
    kind,
    limit: 100,
  })
  // The list would close each time that it is empty, so it keeps its names until the next ones come.
  const choices = useRef(new Map<string, string>())
  if (found.data) choices.current = new Map(found.data.rows.map(({ name, label }) => [name, label]))
  return (
    <>
      <input
        {...props}
        list={id}
        aria-label={label}
        placeholder={placeholder}
        onFocus={() => setFocus(true)}
        onBlur={(event) => {
          setFocus(false)
          props.onBlur(event)
        }}
        onInput={(event) => {
          props.onInput(event)
          // Browsers report a pick from the list as a replacement, or as an input of no type.
          const isPick = !event.inputType || event.inputType === 'insertReplacementText'
          if (isPick && choices.current.has(event.currentTarget.value)) apply()
        }}
      />
      <datalist id={id}>
        {[...choices.current].map(([name, label]) => (
          // Firefox shows the label alone, and looks for the typed text only there.
          <option
            key={name}
            value={name}
            label={label && label !== name ? `${label} <${name}>` : undefined}
          />
        ))}
      </datalist>
    </>
  )
}
