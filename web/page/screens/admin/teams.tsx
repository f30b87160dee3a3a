// The saved teams. A file is read by the server, and saved only once the admin has seen what it changes.
import { useState } from 'preact/hooks'
import { groupBy } from '../../../../runtime/group.ts'
import { counted } from '../../../../runtime/text/counted.ts'
import { request, useRequest } from '../../data/api.ts'
import { linkTo } from '../../data/route.ts'
import { saveCsv } from '../../parts/actions.tsx'
import { ActionButton, ActionForm } from '../../parts/button.tsx'
import { Loading, Notices, Panel, Title } from '../../parts/panel.tsx'
import { act, Editor, Input, Listing, Upload } from './common.tsx'

type Member = {
  team: string
  name: string
  email: string
}

const keyOf = ({ team, name, email }: Member) => JSON.stringify([team, name, email]).toLowerCase()
const personOf = ({ name, email }: Member) => (email || name).toLowerCase()
const sizeOf = (members: Member[]) =>
  `${counted(members.length, 'member')} of ${counted(new Set(members.map(({ team }) => team.toLowerCase())).size, 'team')}`

const save = (members: Member[]) => act('PUT', 'teams', { members })

/** It starts from the list as it is now, which another admin may have changed since it was drawn. */
const edit = async (change: (members: Member[]) => Member[]) =>
  save(change((await request<{ rows: Member[] }>('teams')).rows))

function place({ team = '', name = '', email = '' }: Partial<Member>) {
  const member = { team, name: name.trim(), email: email.trim() }
  if (!personOf(member)) throw new Error('Give an email or a name.')
  return edit((all) => {
    const earlier = all.find((other) => personOf(other) === personOf(member))
    const others = all.filter((other) => personOf(other) !== personOf(member))
    return [...others, { ...member, name: member.name || (earlier?.name ?? '') }]
  })
}

export function Teams() {
  const listed = useRequest<{ rows: Member[] }>('teams')
  return (
    <>
      <Title kind="who is in which, in every repository">Teams</Title>
      <Loading loaded={listed}>
        {({ rows }) => (
          <>
            <TeamsFile saved={rows} />
            <Panel title="Add a member, or move one">
              <ActionForm label="a member" submit="Save the member" run={place} done={() => 'Saved.'}>
                <Input label="email" name="email" type="email" wide />
                <Input label="name" name="name" />
                <Input label="team" name="team" list="team-names" required />
                <datalist id="team-names">
                  {[...groupBy(rows, ({ team }) => team).keys()].map((team) => (
                    <option key={team} value={team} />
                  ))}
                </datalist>
              </ActionForm>
            </Panel>
            <Members rows={rows} />
          </>
        )}
      </Loading>
    </>
  )
}

const Members = ({ rows }: { rows: Member[] }) => (
  <Panel title={rows.length > 0 ? sizeOf(rows) : 'Members'}>
    {rows.length > 0 && (
      <div class="actions start">
        <button onClick={() => saveCsv('teams', rows, ['team', 'name', 'email'])}>Download as CSV</button>
        <ActionButton run={() => save([])} confirm={`All ${sizeOf(rows)} will be forgotten.`}>
          Remove all teams
        </ActionButton>
      </div>
    )}
    <Listing
      label="members"
      items={rows.map((member, at) => ({ ...member, at }))}
      keyOf={(member) => `${keyOf(member)} ${member.at}`}
      columns={{
        team: { draw: ({ team }) => <a href={linkTo('team', [], { name: team })}>{team}</a> },
        name: {},
        email: {},
      }}
      buttons={(member) => (
        <ActionButton
          run={() => edit((all) => all.filter((other) => keyOf(other) !== keyOf(member)))}
          confirm="They will be in no team."
        >
          Remove
        </ActionButton>
      )}
      none="No teams are saved yet."
    />
  </Panel>
)

async function readFile(file: File) {
  const bytes = new Uint8Array(await file.arrayBuffer())
  const content = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''))
  return request<{ rows: Member[]; notices: string[] }>('teams/read', { file: file.name, content })
}

function TeamsFile({ saved }: { saved: Member[] }) {
  const [data, setData] = useState<Awaited<ReturnType<typeof readFile>>>()
  const reset = () => setData(undefined)
  async function read(file: File) {
    reset()
    setData(await readFile(file))
  }
  const lacking = (from: Member[], among: Member[]) => {
    const keys = new Set(among.map(keyOf))
    return from.filter((member) => !keys.has(keyOf(member)))
  }
  const changes = data && [
    ...lacking(saved, data.rows).map((member) => ({ ...member, change: 'goes' })),
    ...lacking(data.rows, saved).map((member) => ({ ...member, change: 'is new' })),
  ]
  return (
    <>
      <Panel title="All teams, from a spreadsheet">
        <p class="quiet">
          It needs a column <code>team</code>, and <code>email</code> or <code>name</code>. It replaces all
          that is saved, once you have seen what that changes.
        </p>
        <ActionForm
          label="a file of teams"
          submit="Read the rows"
          keeps
          run={({ text = '' }) => read(new File([text], 'the pasted text'))}
        >
          <Upload label="a CSV file" onFile={read} />
          <label class="whole">
            or pasted rows
            <textarea
              name="text"
              class="sql"
              rows={4}
              required
              spellcheck={false}
              placeholder={'email,team\nann@example.com,Payments'}
            />
          </label>
        </ActionForm>
      </Panel>
      {data && (
        <Editor title={`It has ${sizeOf(data.rows)}`} onClose={reset}>
          <Notices notices={data.notices} />
          <div class="actions start">
            <ActionButton run={() => save(data.rows).then(reset)}>
              {saved.length > 0 ? `Replace the saved ${sizeOf(saved)}` : 'Save the teams'}
            </ActionButton>
          </div>
          <Listing
            label="changes"
            items={changes!}
            columns={{ change: {}, team: {}, name: {}, email: {} }}
            none="Those are the members that are saved already."
          />
        </Editor>
      )}
    </>
  )
}
