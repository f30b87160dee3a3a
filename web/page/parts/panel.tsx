// The frame of every answer: it says when it is loading, has failed, or could not be refreshed.
import type { ComponentChildren } from 'preact'
import { type Loaded, saysMoreRows } from '../data/api.ts'
import { withPageTimes } from '../data/times.ts'
import { inPageWords } from '../data/words.ts'
import { WithCommands } from './commands.tsx'
import { Failure } from './failures.tsx'

interface LoadingProps<T> {
  loaded: Loaded<T>
  children: (data: T) => ComponentChildren
}

export function Loading<T>({ loaded, children }: LoadingProps<T>) {
  const { data, error } = loaded
  const failure = error && <Failure {...{ loaded, error }} />
  if (data === undefined)
    return (
      failure ?? (
        <p class="quiet loading" aria-busy="true">
          Loading…
        </p>
      )
    )
  return (
    <>
      {failure}
      <div class={error ? 'old' : undefined}>{children(data)}</div>
    </>
  )
}

export const Panel = ({
  title,
  more,
  children,
}: {
  title?: ComponentChildren
  more?: ComponentChildren
  children: ComponentChildren
}) => (
  <section>
    {title && (
      <header>
        <h2>{title}</h2>
        {more}
      </header>
    )}
    {children}
  </section>
)

export function Notices({ notices }: { notices: string[] }) {
  const shown = [...new Set(notices)].filter((text) => !saysMoreRows(text))
  return shown.length > 0 ? (
    <p class="notice">
      <WithCommands text={withPageTimes(shown.map(inPageWords).join(' '))} />
    </p>
  ) : null
}

export const Title = ({ kind, children }: { kind?: ComponentChildren; children: ComponentChildren }) => (
  <h1>
    {children} {kind && <small>{kind}</small>}
  </h1>
)
