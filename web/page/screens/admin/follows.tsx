// The organisations that are followed. Those of this server can be changed here, and those of other machines only seen.
import { useState } from 'preact/hooks'
import { useRequest } from '../../data/api.ts'
import { linkTo } from '../../data/route.ts'
import { inPageWords, whole } from '../../data/words.ts'
import { ActionButton } from '../../parts/button.tsx'
import { Loading, Panel, Title } from '../../parts/panel.tsx'
import { act, Editor, everySeconds, Listing, pathOf, State } from './common.tsx'
import { FollowForm, type Followed, type FollowHealth } from './follow-form.tsx'

const fewCauses = 3

function Health({ stale, failing, last_good_round }: FollowHealth) {
  const causes = failing.filter((cause) => !/its (check|first read) has not ended$/.test(cause))
  const isReading = !last_good_round || causes.length < failing.length
  const [look, state] = stale
    ? (['bad', 'has missed three rounds'] as const)
    : causes.length > 0
      ? (['bad', 'fails'] as const)
      : isReading
        ? (['quiet', 'is being read'] as const)
        : (['good', 'current'] as const)
  return (
    <>
      <State is={look}>{state}</State>
      {causes.slice(0, fewCauses).map((cause) => (
        <small key={cause} class="below">
          {cause}
        </small>
      ))}
      {causes.length > fewCauses && <small class="below">and {whole(causes.length - fewCauses)} more</small>}
    </>
  )
}

const columns = {
  name: {},
  url: { heading: 'address', none: 'a list' },
  stale: { heading: 'state', draw: Health },
  repositories: { kind: 'number' },
  last_good_round: { kind: 'time', none: 'none yet' },
} as const

export function Follows() {
  const own = useRequest<{ rows: Followed[]; can_add: boolean }>('followed', undefined, 3)
  const all = useRequest<{ rows: (FollowHealth & { host: string })[] }>('follows', undefined, everySeconds)
  const [opened, setOpened] = useState<{ name: string; isEdited?: true }>()
  const follow = own.data?.rows.find(({ name }) => name === opened?.name)
  const others =
    (own.data && all.data?.rows.filter(({ id }) => !own.data.rows.some((row) => row.id === id))) ?? []
  const close = () => setOpened(undefined)
  const buttons = ({ name }: Followed) => (
    <>
      <button onClick={() => setOpened({ name })}>Repositories</button>
      <ActionButton
        run={() => act<{ ended: boolean }>('POST', `${pathOf('followed', name)}/sync`, {})}
        done={({ ended }) => (ended ? 'The round has ended.' : 'The round goes on.')}
      >
        Check now
      </ActionButton>
      <button onClick={() => setOpened({ name, isEdited: true })}>Change</button>
      <ActionButton
        run={() => act('DELETE', pathOf('followed', name))}
        confirm="Its token, exclusions and mirrors will be deleted. What is recorded stays."
      >
        Remove
      </ActionButton>
    </>
  )
  return (
    <>
      <Title kind="on GitHub, GitLab, Gitea or any git host">Followed organisations</Title>
      <Panel>
        <Loading loaded={own}>
          {({ rows }) => (
            <Listing
              label="follows"
              items={rows}
              keyOf={({ id }) => id}
              columns={{ ...columns, left_out: { kind: 'number' }, every: {} }}
              buttons={buttons}
              none="This server follows nothing yet."
            />
          )}
        </Loading>
      </Panel>
      {follow && (
        <Editor
          key={JSON.stringify(opened)}
          title={opened!.isEdited ? `Change ${follow.name}` : `The repositories of ${follow.name}`}
          onClose={close}
        >
          {opened!.isEdited ? <FollowForm follow={follow} /> : <Repositories name={follow.name} />}
        </Editor>
      )}
      {own.data && !(follow && opened!.isEdited) && (
        <Panel title="A new follow">
          {own.data.can_add ? (
            <FollowForm />
          ) : (
            <p class="empty">
              This server runs no follows. Run <code>revtap follow add</code> where the role{' '}
              <code>follow</code> runs.
            </p>
          )}
        </Panel>
      )}
      {(others.length > 0 || all.error) && (
        <Panel title="Followed from other machines">
          <Loading loaded={all}>
            {() => (
              <Listing
                label="other follows"
                items={others}
                keyOf={({ id }) => id}
                columns={{ ...columns, host: { heading: 'machine' } }}
                buttons={({ id, host }) => (
                  <ActionButton
                    run={() => act('DELETE', pathOf('follows', id))}
                    confirm={`It comes back if it still runs on ${host}, so remove it there too.`}
                  >
                    Forget
                  </ActionButton>
                )}
                none="There are none."
              />
            )}
          </Loading>
        </Panel>
      )}
    </>
  )
}

interface Repo {
  repo: string
  checked: string | null
  failing: string | null
  left_out: string | null
}

function Repositories({ name }: { name: string }) {
  const listed = useRequest<{ rows: Repo[] }>(`${pathOf('followed', name)}/repos`, undefined, everySeconds)
  const recorded = new Set(
    useRequest<{ rows: { repo: string }[] }>('repos').data?.rows.map(({ repo }) => repo),
  )
  const state = ({ failing, left_out }: Repo) => (
    <State is={left_out ? 'quiet' : failing ? 'bad' : 'good'}>
      {left_out ? `Left out: ${left_out}.` : inPageWords(failing ?? 'current')}
    </State>
  )
  return (
    <Loading loaded={listed}>
      {({ rows }) => (
        <Listing
          label="repositories"
          items={rows}
          columns={{
            repo: {
              draw: ({ repo }) =>
                recorded.has(repo) ? (
                  <a href={linkTo('', [], { repo })}>{repo}</a>
                ) : (
                  repo || 'an erased repository'
                ),
            },
            failing: { heading: 'state', draw: state },
            checked: { kind: 'time', none: 'never' },
          }}
          none="None is listed yet."
        />
      )}
    </Loading>
  )
}
