// The secrets that wait to be saved.
import { useEffect, useRef } from 'preact/hooks'
import { dismiss, type Secret, useSecrets } from '../data/secrets.ts'
import { Copyable } from './copyable.tsx'

function Shown({ secret }: { secret: Secret }) {
  const box = useRef<HTMLElement>(null)
  useEffect(() => box.current!.focus(), [])
  return (
    <section ref={box} class="secret" tabIndex={-1} aria-label={secret.title}>
      <h2>{secret.title}</h2>
      <p>Save it now, since it is shown only once. {secret.advice}</p>
      <Copyable text={secret.text} />
      <button onClick={() => dismiss(secret)}>I have saved it</button>
    </section>
  )
}

export const Secrets = () => (
  <>
    {useSecrets().map((secret) => (
      <Shown key={secret.text} secret={secret} />
    ))}
  </>
)
