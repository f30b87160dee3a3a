// The settings of a follow, for a new one and for one that is changed.
import { ActionForm } from '../../parts/button.tsx'
import { Copyable } from '../../parts/copyable.tsx'
import { act, Choice, Flag, Input, Lines, linesOf, pathOf } from './common.tsx'

export interface FollowHealth {
  id: string
  name: string
  url: string
  repositories: number
  last_good_round: string | null
  stale: boolean
  failing: string[]
}

export interface Followed extends FollowHealth {
  every: string
  left_out: number
  has_token: boolean
  app_id: string | null
  line_stats: boolean
  causes: boolean
  exclude_repos: string[]
  exclude_refs: string[]
}

interface Saved {
  name: string
  webhook: { address: string; secret: string } | null
}

const kinds = {
  '': 'automatic',
  github: 'GitHub',
  gitlab: 'GitLab',
  gitea: 'Gitea, Forgejo',
  git: 'one repository',
}

function save({ key, token, forgets, ...fields }: Record<string, string>, follow?: Followed): Promise<Saved> {
  const flag = (name: string) => (fields[name] ? true : follow && false)
  const body = {
    ...fields,
    token: key ?? token ?? (forgets && null),
    ...{ line_stats: flag('line_stats'), causes: flag('causes') },
    ...{ exclude_repos: linesOf(fields.exclude_repos), exclude_refs: linesOf(fields.exclude_refs) },
  }
  return follow ? act('PUT', pathOf('followed', follow.name), body) : act('POST', 'followed', body)
}

const Outcome = ({ name, webhook }: Saved) => (
  <>
    <p>
      {name} is saved, and a round has begun.{' '}
      {webhook &&
        'To see each push at once, give the forge this address and secret, as a webhook for pushes, tags and deleted branches. Saving a follow shows them again.'}
    </p>
    {webhook && [webhook.address, webhook.secret].map((text) => <Copyable key={text} text={text} />)}
  </>
)

export const FollowForm = ({ follow }: { follow?: Followed }) => (
  <ActionForm
    label="a follow"
    submit={follow ? 'Save' : 'Follow'}
    keeps={follow && true}
    run={(fields) => save(fields, follow)}
    done={Outcome}
  >
    {!follow && <Input label="address" name="url" placeholder="https://github.com/acme" required wide />}
    {!follow && <Choice label="kind" name="kind" choices={kinds} />}
    <Input
      label="the forge's token"
      name="token"
      type="password"
      autocomplete="new-password"
      placeholder={follow?.has_token ? 'as before' : 'none, for public repositories'}
      wide
    />
    <Input label="check every" name="every" placeholder="5m" defaultValue={follow?.every} />
    <p class="quiet whole">
      The token needs only to read. It is kept in the server's data folder, and is never shown.{' '}
      {!isSecureContext && (
        <strong class="bad">This page is not on HTTPS, so the token would travel in the clear.</strong>
      )}
    </p>
    <Lines
      label="leave out repositories"
      name="exclude_repos"
      placeholder="secret-*"
      defaultValue={follow?.exclude_repos.join('\n')}
    />
    <Lines
      label="leave out refs"
      name="exclude_refs"
      placeholder="refs/heads/private/*"
      defaultValue={follow?.exclude_refs.join('\n')}
    />
    <details class="whole">
      <summary>More settings</summary>
      <div class="fields">
        {!follow && <Input label="name" name="name" placeholder="the owner's" />}
        <Input label="GitHub App's id" name="app_id" placeholder={follow?.app_id ?? undefined} />
        <Lines label="the App's private key" name="key" />
        {follow?.has_token && <Flag label="forget the token" name="forgets" />}
        <Flag label="count lines" name="line_stats" defaultChecked={follow?.line_stats} />
        <Flag label="find the cause of each fix" name="causes" defaultChecked={follow?.causes} />
        <p class="quiet whole">With either of the last two, the server's mirrors hold all the source code.</p>
      </div>
    </details>
  </ActionForm>
)
