// A person's own tokens, for the command line and notebooks.
import { useMutation } from '@tanstack/preact-query'
import { request, type Row, send, useRequest } from '../data/api.ts'
import { useSelf } from '../data/session.ts'
import { headingOf } from '../data/headings.ts'
import { Loading, Panel, Title } from '../parts/panel.tsx'
import { Grid } from '../parts/table.tsx'

const lifetimes = { '90d': 'in 90 days', '7d': 'in 7 days', '1y': 'in a year', '': 'never' }

export function Tokens() {
  const { person, role } = useSelf()
  const listed = useRequest<{ rows: Row[] }>('session/tokens')
  const onSettled = () => listed.refetch()
  const create = useMutation({
    mutationFn: (fields: object) => request<{ token: string }>('session/tokens', fields),
    onSettled,
  })
  const revoke = useMutation({
    mutationFn: (id: string) => send(`session/tokens/${id}`, undefined, undefined, { method: 'DELETE' }),
    onSettled,
  })
  const column = (name: string, show = (text: string) => text) => ({
    heading: headingOf(name),
    kind: 'text',
    draw: (row: Row) => row[name] !== null && show(row[name] as string),
  })
  const action = ({ id, status }: Row) =>
    status !== 'revoked' &&
    status !== 'expired' && (
      <button disabled={revoke.isPending} onClick={() => revoke.mutate(id as string)}>
        Revoke
      </button>
    )
  const columns = [
    ...['label', 'id', 'role', 'status'].map((name) => column(name)),
    ...['created', 'expires', 'last_used'].map((name) =>
      column(name, (time) => time.slice(0, 16).replace('T', ' ')),
    ),
    { heading: 'action', kind: 'text', draw: action },
  ]

  return (
    <>
      <Title kind={person?.email || person?.name}>Your tokens</Title>
      <Panel title="A new token">
        <p class="quiet">
          A token is for the command line and notebooks. It never reaches further than you do, and it is
          paused when you have not signed in here for 30 days.
        </p>
        <form
          class="fields"
          aria-label="a new token"
          onSubmit={(event) => {
            event.preventDefault()
            create.mutate(
              Object.fromEntries([...new FormData(event.currentTarget)].filter(([, value]) => value)),
            )
          }}
        >
          <label class="wide">
            what it is for <input name="label" required maxLength={200} />
          </label>
          <label>
            expires
            <select name="expires">
              {Object.entries(lifetimes).map(([value, words]) => (
                <option key={value} value={value}>
                  {words}
                </option>
              ))}
            </select>
          </label>
          {role === 'admin' && (
            <label>
              role
              <select name="role">
                <option>read</option>
                <option>admin</option>
              </select>
            </label>
          )}
          <button disabled={create.isPending}>Create the token</button>
        </form>
        {create.error && <p role="alert">{create.error.message}</p>}
        {create.data && (
          <div role="status">
            <p>Copy it now, since it cannot be shown again.</p>
            <pre
              tabIndex={0}
            >{`export REVTAP_URL=${new URL('.', location.href).href.slice(0, -1)}\nexport REVTAP_TOKEN=${create.data.token}`}</pre>
          </div>
        )}
      </Panel>
      <Panel title="Tokens so far">
        {revoke.error && <p role="alert">{revoke.error.message}</p>}
        <Loading loaded={listed}>
          {({ rows }) =>
            rows.length > 0 ? (
              <Grid label="your tokens" rows={rows} columns={columns} />
            ) : (
              <p class="quiet">You have none.</p>
            )
          }
        </Loading>
      </Panel>
    </>
  )
}
