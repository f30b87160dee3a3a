// How to get a repository in: the page of a new server, and later a tab for admins.
import { quote } from 'shlex'
import { useState } from 'preact/hooks'
import { linkTo } from '../../data/route.ts'
import { requestSecret, serverUrl } from '../../data/secrets.ts'
import { useSelf } from '../../data/session.ts'
import { ActionButton } from '../../parts/button.tsx'
import { Panel, Title } from '../../parts/panel.tsx'
import { Copyable } from '../../parts/copyable.tsx'

export function Empty() {
  const { repos, person, role } = useSelf()
  if (repos) {
    return (
      <>
        <Title>No repository for {person ? 'you' : 'this token'}</Title>
        <Panel>
          {person ? 'You are' : 'This token is'} limited to <code>{[repos].flat().join(' and ')}</code>, and
          no recorded repository has such a name. Ask an admin for {person ? 'a grant' : 'a token'} that
          covers the ones that you need.
        </Panel>
      </>
    )
  }
  return (
    <>
      <Title kind="This page goes on by itself once something arrives.">Nothing is recorded yet</Title>
      {role === 'admin' ? <Ways /> : <Panel>An admin can add repositories: this page shows them how.</Panel>}
    </>
  )
}

export const AddRepositories = () => (
  <>
    <Title>Add repositories</Title>
    <Ways />
  </>
)

/** A command whose last word is the reader's own. */
function Command({ start, label, example }: { start: string; label: string; example: string }) {
  const [typed, setTyped] = useState('')
  // The shell expands a "~" only outside quotes.
  const [, home, rest] = /^(~\/)?(.*)$/s.exec(typed.trim() || example)!
  return (
    <>
      <div class="fields">
        <label class="wide">
          {label}
          <input
            placeholder={example}
            spellcheck={false}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        </label>
      </div>
      <Copyable text={`${start} ${home ?? ''}${quote(rest!)}`} />
    </>
  )
}

const requestSender = () =>
  requestSecret<{ token: string }>('tokens', { role: 'ingest', label: 'hook and backfill' }, ({ token }) => ({
    title: 'The token for the hook and backfill',
    text: `export REVTAP_URL=${quote(serverUrl())}\nexport REVTAP_TOKEN=${token}`,
    advice: 'Run these two lines on the other machine, and then the command, in the same shell.',
  }))

const Ways = () => (
  <>
    <Panel title="Look at one history">
      <p>The quickest start. It sends the commits of a clone or a URL once, and no later push.</p>
      <Command start="revtap backfill" label="a repository's folder or URL" example="." />
    </Panel>
    <Panel title="Your own git server: install the hook">
      <p>
        For plain git, Gitolite, Gitea, Forgejo and GitLab. It sends the history so far, and then every push
        within a second. Run it on the git server.
      </p>
      <Command
        start="revtap hook install"
        label="the folder that holds the repositories"
        example="/srv/git"
      />
    </Panel>
    <Panel title="GitHub, GitLab or Gitea: follow an organisation">
      <p>
        Where no hook can be installed, revtap mirrors the repositories and reads the forge's log of pushes.{' '}
        <a href={linkTo('follows', [])}>Follow one from this page</a>, or run this beside the server, with the
        forge's token in a file named <code>token</code>.
      </p>
      <Command
        start="revtap follow add --token-file token"
        label="the organisation's address"
        example="https://github.com/acme"
      />
    </Panel>
    <Panel title="From another machine">
      <p>
        Beside the server, commands find it through its data folder: set <code>REVTAP_DATA_DIR</code> if the
        server has that. Anywhere else, <code>backfill</code> and <code>hook install</code> first need its
        address and a token.
      </p>
      <ActionButton run={requestSender}>Create a token for them</ActionButton>
    </Panel>
  </>
)
