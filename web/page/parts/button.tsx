// Buttons and forms that ask the server to do something. Each shows that it is working, says why it failed, and does
// nothing more until it has the answer. None waits for the network to come back, when nobody may be looking.
import type { ComponentChildren } from 'preact'
import { useRef, useState } from 'preact/hooks'

export function useAction<Input, Result>(run: (input: Input) => Promise<Result>) {
  const [state, setState] = useState<{ isWorking?: true; error?: Error; done?: { result: Result } }>({})
  // Two clicks can come before the next drawing, so the state alone would let both through.
  const isWorking = useRef(false)
  async function start(input: Input) {
    if (isWorking.current) return
    isWorking.current = true
    // The last result stays until there is a new one, since it may be a secret that is shown only once.
    setState(({ done }) => ({ done, isWorking: true }))
    try {
      setState({ done: { result: await run(input) } })
    } catch (error) {
      setState(({ done }) => ({ done, error: error as Error }))
    } finally {
      isWorking.current = false
    }
  }
  return { ...state, start }
}

/** A disabled button would lose the keyboard's focus. */
export const working = (isWorking?: true) => ({ 'aria-disabled': isWorking, 'aria-busy': isWorking })

/** The second click of a double click may come after a quick answer to the first. */
const isRepeat = (event: MouseEvent) => event.detail > 1

interface ButtonProps<Result> {
  run(): Promise<Result>
  /** What to show beside the button once it has worked. */
  done?: (result: Result) => ComponentChildren
  /** A question to answer first, for what cannot be undone. */
  confirm?: string
  title?: string
  children: ComponentChildren
}

export function ActionButton<Result>({ run, done, confirm, title, children }: ButtonProps<Result>) {
  const action = useAction<void, Result>(run)
  const [isAsking, setAsking] = useState(false)
  function click(event: MouseEvent) {
    if (isRepeat(event) || action.isWorking) return
    setAsking(Boolean(confirm) && !isAsking)
    if (!confirm || isAsking) void action.start()
  }
  return (
    <span class="action">
      {isAsking && <span role="status">{confirm}</span>}
      <button type="button" title={title} onClick={click} {...working(action.isWorking)}>
        {isAsking && 'Yes: '}
        {children}
      </button>
      {isAsking && (
        <button type="button" onClick={() => setAsking(false)}>
          Cancel
        </button>
      )}
      {action.error && <span role="alert">{action.error.message}</span>}
      {done && action.done && !action.error && !action.isWorking && (
        <span role="status">{done(action.done.result)}</span>
      )}
    </span>
  )
}

interface FormProps<Result> {
  /** The form's name, for a screen reader. */
  label: string
  /** The text of its button. */
  submit: string
  /** Gets the fields that are filled in, by their names. */
  run(fields: Record<string, string>): Promise<Result>
  /** What to show below the form once it has worked. */
  done?: (result: Result) => ComponentChildren
  /** The fields keep their text after it has worked, as those of an editor do. */
  keeps?: true
  /** It works once, and then only `done` is shown. */
  once?: true
  class?: string
  children: ComponentChildren
}

export function ActionForm<Result>({
  label,
  submit,
  run,
  done,
  keeps,
  once,
  children,
  ...rest
}: FormProps<Result>) {
  const action = useAction(async (form: HTMLFormElement) => {
    const filled = [...new FormData(form)].filter(([, value]) => value !== '')
    const result = await run(Object.fromEntries(filled) as Record<string, string>)
    if (!keeps) form.reset()
    return result
  })
  return (
    <>
      {!(once && action.done) && (
        <form
          class={rest.class ?? 'fields'}
          aria-label={label}
          onSubmit={(event) => {
            event.preventDefault()
            void action.start(event.currentTarget)
          }}
        >
          {children}
          <button
            onClick={(event) => isRepeat(event) && event.preventDefault()}
            {...working(action.isWorking)}
          >
            {submit}
          </button>
          {action.error && <p role="alert">{action.error.message}</p>}
        </form>
      )}
      {done && action.done && (
        <div role="status" class="outcome">
          {done(action.done.result)}
        </div>
      )}
    </>
  )
}
