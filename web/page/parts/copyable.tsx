// A text with a button that copies it.
import { useRef } from 'preact/hooks'
import { ActionButton } from './button.tsx'

export function Copyable({ text }: { text: string }) {
  const shown = useRef<HTMLPreElement>(null)
  async function copy() {
    getSelection()!.selectAllChildren(shown.current!)
    try {
      await navigator.clipboard.writeText(text)
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      throw new Error('It is selected: copy it with the keyboard.')
    }
  }
  return (
    <div class="copyable">
      <pre ref={shown}>{text}</pre>
      <ActionButton key={text} run={copy} done={() => 'Copied.'}>
        Copy
      </ActionButton>
    </div>
  )
}
