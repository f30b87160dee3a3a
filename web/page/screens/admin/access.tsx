// Who may sign in through the company's provider: the grants, the blocks, and the people so far.
import { useState } from 'preact/hooks'
import { useRequest } from '../../data/api.ts'
import { useSelf } from '../../data/session.ts'
import { inPageWords } from '../../data/words.ts'
import { ActionButton, ActionForm } from '../../parts/button.tsx'
import { Loading, Panel, Title } from '../../parts/panel.tsx'
import { act, Choice, everySeconds, Input, Listing, pathOf, State } from './common.tsx'

interface Rule {
  id: string
  kind: string
  who: string
  role: string | null
  repos: string | null
  created: string
  status: string
}

interface Person {
  id: string
  email: string
  verified: boolean
  name: string
  role: string | null
  repos: string[] | null
  blocked: boolean
  signed_in: string
  groups: string[]
}

const examples: Record<string, string> = {
  group: 'payments',
  email: 'lead@example.com',
  domain: 'example.com',
}

const Unblock = ({ who }: { who: string }) => (
  <ActionButton run={() => act('POST', 'access/unblock', { who })}>Unblock</ActionButton>
)

export function Access() {
  const rules = useRequest<{ rows: Rule[] }>('access', undefined, everySeconds)
  const provider = useRequest<{ sign_in_url: string | null }>('../session')
  return (
    <>
      <Title kind="who may sign in with a company account">Access</Title>
      {provider.data?.sign_in_url === null && (
        <Panel>
          Company sign-in is off, so people sign in with tokens. Grants take effect once the server is started
          with <code>REVTAP_OIDC_ISSUER</code> and the other settings in <code>docs/sign-in.md</code>.
        </Panel>
      )}
      <Panel title="Grants">
        <Loading loaded={rules}>
          {({ rows }) => <Grants rows={rows.filter(({ kind }) => kind !== 'block')} />}
        </Loading>
      </Panel>
      <NewGrant />
      <People />
      <Panel title="Blocks">
        <Loading loaded={rules}>
          {({ rows }) => (
            <Listing
              label="blocks"
              items={rows.filter(({ kind }) => kind === 'block')}
              keyOf={({ id }) => id}
              columns={{ who: {}, created: { heading: 'since', kind: 'time' } }}
              buttons={({ id }) => <Unblock who={id} />}
              none="Nobody is blocked. Block someone who leaves, since their provider does not tell revtap."
            />
          )}
        </Loading>
        <NewBlock />
      </Panel>
    </>
  )
}

function Grants({ rows }: { rows: Rule[] }) {
  const { person } = useSelf()
  const buttons = ({ id, role, status }: Rule) => (
    <>
      {status === 'suspended' && (
        <ActionButton run={() => act('POST', `${pathOf('access/grants', id)}/confirm`, {})}>
          Confirm
        </ActionButton>
      )}
      <ActionButton
        run={() => act('DELETE', pathOf('access/grants', id))}
        confirm={`It ends at once${role === 'admin' && person ? ', also if it is what makes you an admin' : ''}.`}
      >
        Revoke
      </ActionButton>
    </>
  )
  const status = ({ status }: Rule) =>
    status === 'active' ? <State is="good">active</State> : <State is="bad">suspended by a restore</State>
  return (
    <Listing
      label="grants"
      items={rows}
      keyOf={({ id }) => id}
      columns={{
        kind: {},
        who: {},
        role: {},
        repos: { none: 'all' },
        status: { draw: status },
        created: { kind: 'time' },
      }}
      buttons={buttons}
      none="There is no grant yet, and someone with none sees nothing."
    />
  )
}

function NewGrant() {
  const [kind, setKind] = useState('group')
  return (
    <Panel title="A new grant">
      <p class="quiet">Grants add up. To change one, give the new one and then revoke the old.</p>
      <ActionForm
        label="a new grant"
        submit="Grant"
        run={({ who, role, repos }) =>
          act('POST', 'access/grants', { [kind]: who, role, repos: repos?.trim() })
        }
        done={() => 'Granted.'}
      >
        <Choice
          label="to"
          name="kind"
          choices={{ group: 'a group', email: 'one person', domain: 'a domain' }}
          chosen={kind}
          onChoice={setKind}
        />
        <Input label={kind} name="who" placeholder={examples[kind]} required wide />
        <Choice label="role" name="role" choices={{ read: 'read', admin: 'admin' }} />
        <Input label="only these repositories" name="repos" placeholder="all, or team/*" />
      </ActionForm>
    </Panel>
  )
}

function NewBlock() {
  const [who, setWho] = useState('')
  async function block() {
    if (!who.trim()) throw new Error('Give an email.')
    const { notices = [] } = await act('POST', 'access/block', { who })
    setWho('')
    return notices
  }
  return (
    <div class="fields spaced">
      <Input
        label="email to block"
        name="who"
        value={who}
        onInput={(event) => setWho(event.currentTarget.value)}
        wide
      />
      <ActionButton
        run={block}
        confirm="Their sessions and own tokens end for good."
        done={(notices) => ['Blocked.', ...notices.map(inPageWords)].join(' ')}
      >
        Block the email
      </ActionButton>
    </div>
  )
}

function People() {
  const people = useRequest<{ rows: Person[] }>('access/people', undefined, everySeconds)
  const self = useSelf()
  const buttons = ({ id, blocked }: Person) =>
    blocked ? (
      <Unblock key="unblock" who={id} />
    ) : (
      <ActionButton
        run={() => act('POST', 'access/block', { who: id })}
        confirm={`${id === self.person?.id ? 'This is you. Your' : 'Their'} sessions and own tokens end for good.`}
      >
        Block
      </ActionButton>
    )
  return (
    <Panel title="People who have signed in">
      <Loading loaded={people}>
        {({ rows }) => (
          <Listing
            label="people"
            items={rows}
            keyOf={({ id }) => id}
            columns={{
              name: {},
              email: {
                draw: ({ email, verified }) => (
                  <>
                    {email} {email && !verified && <span class="tag">not verified</span>}
                  </>
                ),
              },
              groups: {},
              role: {
                draw: ({ role, blocked }) =>
                  role ?? <State is="bad">{blocked ? 'blocked' : 'no grant'}</State>,
              },
              repos: {
                draw: ({ role, repos }) => role && (repos?.join(', ') ?? <State is="quiet">all</State>),
              },
              signed_in: { heading: 'last sign-in', kind: 'time' },
            }}
            buttons={buttons}
            none="Nobody has yet."
          />
        )}
      </Loading>
    </Panel>
  )
}
