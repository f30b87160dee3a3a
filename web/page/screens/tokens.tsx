// A person's own tokens, and the server's, which admins manage together with everyone's own.
import { useRequest } from '../data/api.ts'
import { requestToken } from '../data/secrets.ts'
import { useSelf } from '../data/session.ts'
import { ActionButton, ActionForm } from '../parts/button.tsx'
import { Loading, Panel, Title } from '../parts/panel.tsx'
import { act, Choice, everySeconds, Input, Listing, pathOf, refreshing, State } from './admin/common.tsx'

interface Token {
  id: string
  label: string | null
  role: string
  repos?: string | null
  person?: string
  status: string
  created: string
  expires: string | null
  last_used: string | null
}

const lifetimes = { '90d': 'in 90 days', '7d': 'in 7 days', '1y': 'in a year', '': 'never' }

const hasEnded = ({ status }: Token) => status === 'revoked' || status === 'expired'

/** `path` lists them, and has each under its id. */
function TokenList({ label, path }: { label: string; path: string }) {
  const self = useSelf()
  const listed = useRequest<{ rows: Token[] }>(path, undefined, everySeconds)
  const buttons = (token: Token) =>
    !hasEnded(token) && (
      <>
        {token.status === 'suspended' && path !== 'session/tokens' && (
          <ActionButton run={() => act('POST', `${pathOf(path, token.id)}/confirm`, {})}>
            Confirm
          </ActionButton>
        )}
        <ActionButton
          run={() => act('DELETE', pathOf(path, token.id))}
          confirm={
            token.id === self.id
              ? 'You are signed in with this token, and will be signed out for good.'
              : 'Whatever uses it stops working at once.'
          }
        >
          Revoke
        </ActionButton>
      </>
    )
  const status = (token: Token) => (
    <State is={token.status === 'active' ? 'good' : hasEnded(token) ? 'quiet' : 'bad'}>{token.status}</State>
  )
  return (
    <Loading loaded={listed}>
      {({ rows }) => (
        <Listing
          label={label}
          items={rows.toReversed().sort((a, b) => Number(hasEnded(a)) - Number(hasEnded(b)))}
          keyOf={({ id }) => id}
          columns={{
            ...(path === 'access/tokens' && { person: {} }),
            label: { heading: 'what it is for' },
            id: {
              draw: ({ id }) => (
                <>
                  {id}
                  {id === self.id && <span class="tag">signed in</span>}
                </>
              ),
            },
            role: {},
            status: { draw: status },
            ...(path === 'tokens' && { repos: { none: 'all' } }),
            created: { kind: 'time' },
            expires: { kind: 'time', none: 'never' },
            last_used: { kind: 'time', none: 'never' },
          }}
          buttons={buttons}
          none="There are none."
        />
      )}
    </Loading>
  )
}

/** Without `roles` the token only reads. */
const NewToken = ({ path, roles }: { path: string; roles?: Record<string, string> }) => (
  <ActionForm
    label="a new token"
    submit="Create the token"
    run={(fields) => refreshing(requestToken(path, fields))}
  >
    <Input label="what it is for" name="label" required maxLength={200} wide />
    {roles && <Choice label="role" name="role" choices={roles} />}
    {path === 'tokens' && <Input label="only these repositories" name="repos" placeholder="all, or team/*" />}
    <Choice label="expires" name="expires" choices={lifetimes} />
  </ActionForm>
)

export function Tokens() {
  const { person, role } = useSelf()
  return (
    <>
      <Title kind={person?.email || person?.name}>Your tokens</Title>
      <Panel title="A new token">
        <p class="quiet">
          A token is for the command line and notebooks. It never reaches further than you do, and it is
          paused when you have not signed in here for 30 days.
        </p>
        <NewToken
          path="session/tokens"
          roles={role === 'admin' ? { read: 'read', admin: 'admin' } : undefined}
        />
      </Panel>
      <Panel title="Tokens so far">
        <TokenList label="your tokens" path="session/tokens" />
      </Panel>
    </>
  )
}

export const ServerTokens = () => (
  <>
    <Title kind="for hooks, dashboards and scripts">Tokens</Title>
    <Panel title="A new token">
      <p class="quiet">
        A read token asks questions, an ingest token sends events, and an admin token does everything. A token
        cannot be changed: create another, and revoke the old one.
      </p>
      <NewToken path="tokens" roles={{ read: 'read', ingest: 'ingest', admin: 'admin' }} />
    </Panel>
    <Panel title="The server's tokens">
      <TokenList label="tokens" path="tokens" />
    </Panel>
    <Panel title="People's own tokens">
      <TokenList label="own tokens" path="access/tokens" />
    </Panel>
  </>
)
