// Saved sets of component rules, and which repositories have one as their default.
import { useState } from 'preact/hooks'
import { counted } from '../../../../runtime/text/counted.ts'
import { decodeFile } from '../../../../runtime/text/decode.ts'
import { request, useRequest } from '../../data/api.ts'
import { linkTo } from '../../data/route.ts'
import { ActionButton, ActionForm } from '../../parts/button.tsx'
import { Loading, Notices, Panel, Title } from '../../parts/panel.tsx'
import { act, Choice, Editor, Input, Listing, pathOf, Upload } from './common.tsx'

interface RuleSet {
  name: string
  default_for: string[]
  rules: string
}

const few = (names: string[]) =>
  names.slice(0, 10).join(', ') + (names.length > 10 ? ` and ${names.length - 10} more` : '')

export function Rules() {
  const listed = useRequest<{ rows: RuleSet[] }>('rules')
  const [edited, setEdited] = useState<string>()
  const sets = listed.data?.rows ?? []
  const changing = sets.find(({ name }) => name === edited)
  const buttons = ({ name, default_for: { length } }: RuleSet) => (
    <>
      <a href={linkTo('components', [], { rules: name })}>What it finds</a>
      <button onClick={() => setEdited(name)}>Change</button>
      <ActionButton
        run={() => act('DELETE', pathOf('rules', name))}
        confirm={`Its rules will be lost${length > 0 ? `, and ${counted(length, 'repository', 'repositories')} will have the default rule` : ''}.`}
      >
        Remove
      </ActionButton>
    </>
  )
  return (
    <>
      <Title kind="say which files make up a component">Rules</Title>
      <Panel>
        <Loading loaded={listed}>
          {({ rows }) => (
            <Listing
              label="rule sets"
              items={rows}
              keyOf={({ name }) => name}
              columns={{
                name: {},
                default_for: { heading: 'the default of', draw: ({ default_for }) => few(default_for) },
              }}
              buttons={buttons}
              none="No set is saved, so every repository has the default rule, which finds components from the paths."
            />
          )}
        </Loading>
      </Panel>
      {changing ? (
        <Editor key={edited} title={`Change ${edited}`} onClose={() => setEdited(undefined)}>
          <SetForm set={changing} />
        </Editor>
      ) : (
        <Panel title="A new set">
          <SetForm />
        </Panel>
      )}
      {sets.length > 0 && <Use sets={sets} />}
    </>
  )
}

function SetForm({ set }: { set?: RuleSet }) {
  const [text, setText] = useState(set?.rules ?? '')
  const upload = async (file: File) =>
    setText(decodeFile(new Uint8Array(await file.arrayBuffer()), file.name))
  async function save({ name = set!.name }: Record<string, string>) {
    const isTaken =
      !set && (await request<{ rows: RuleSet[] }>('rules')).rows.some((other) => other.name === name.trim())
    if (isTaken) throw new Error(`A set is named “${name}” already. Change that one, or choose another name.`)
    const { notices = [] } = await act('PUT', pathOf('rules', name.trim()), { rules: text })
    if (!set) setText('')
    return notices
  }
  return (
    <ActionForm
      label="a set of rules"
      submit="Save the rules"
      keeps={set && true}
      run={save}
      done={(notices) => (
        <>
          Saved. <Notices notices={notices} />
        </>
      )}
    >
      {!set && <Input label="name" name="name" required />}
      <Upload label="from a file" onFile={upload} />
      <label class="whole">
        rules: one NAME=GLOB a line, where the first match wins
        <textarea
          class="sql"
          rows={8}
          required
          spellcheck={false}
          placeholder={'api=src/api\nweb=src/{pages,styles}'}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
      </label>
    </ActionForm>
  )
}

const Use = ({ sets }: { sets: RuleSet[] }) => (
  <Panel title="The default of a repository">
    <ActionForm
      label="a default"
      submit="Use it"
      run={({ name = '', repo = '' }) =>
        act<{ repos: string[] }>(
          'POST',
          `${pathOf('rules', name)}/use?${new URLSearchParams({ repo: repo.trim() })}`,
          {},
        )
      }
      done={({ repos }) => `It is now the default of ${few(repos)}.`}
    >
      <Choice
        label="set"
        name="name"
        choices={{ ...Object.fromEntries(sets.map(({ name }) => [name, name])), default: 'the default rule' }}
      />
      <Input label="repositories" name="repo" placeholder="shop, or team/*" required wide />
    </ActionForm>
  </Panel>
)
