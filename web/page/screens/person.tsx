// One person: their team, their work, and what rests on them.
import { nameAndEmail } from '../../../runtime/text/names.ts'
import { askOf, type Row, useAnswer } from '../data/api.ts'
import { changed } from '../data/route.ts'
import { Figures, type Source } from '../parts/figures.tsx'
import { List } from '../parts/list.tsx'
import { Loading, Panel } from '../parts/panel.tsx'
import {
  Activity,
  Commits,
  Components,
  crossingLabels,
  crossings,
  Hotspots,
  type ScreenProps,
  withRepo,
} from './common.tsx'
import { Heading, OutsideScope, type ThingProps, widest, WithTeams } from './subject.tsx'

const whoIs = (params: URLSearchParams) => askOf('authors', params, { 'include-bots': 'true' })

export function Person({ params: scope, name }: ThingProps) {
  const params = changed(scope, { author: name })
  const inScope = useAnswer(whoIs(params)).data?.rows
  const anywhere = useAnswer(inScope?.length === 0 ? whoIs(widest(params)) : undefined)
  const found = (inScope?.length === 0 ? anywhere.data?.rows : inScope) ?? []
  const person = found.length === 1 ? found[0] : undefined
  const [given, email] = (
    person ? [person.author, person.author_email] : (nameAndEmail(name) ?? [name])
  ) as string[]
  return (
    <>
      <Heading kind={email || 'person'} params={scope} tag={person?.bot === true && 'bot'}>
        {given || name}
      </Heading>
      {found.length > 1 ? (
        <List
          title={`${found.length} people go by this. Choose one.`}
          ask={whoIs(inScope!.length > 0 ? params : widest(params))}
          show={['author', 'author_email', 'commits', 'last_commit']}
        />
      ) : inScope?.length !== 0 ? (
        <Work {...{ scope, params, name, person }} />
      ) : (
        <Loading loaded={anywhere}>
          {() =>
            person ? (
              <OutsideScope view="person" name={name} params={widest(params)}>
                They made none of the commits that the bar chooses.
              </OutsideScope>
            ) : (
              <Panel>
                <p class="empty">Nobody of this name or email has a commit in these repositories.</p>
              </Panel>
            )
          }
        </Loading>
      )}
    </>
  )
}

const own = {
  commits: 'commits',
  co_authored: 'co-authored',
  repos: 'repositories',
  last_commit: 'last commit',
}

function Headline({ params }: ScreenProps) {
  const figures = [
    { ask: whoIs(params), labels: own },
    crossings(params, { crossing: crossingLabels.crossing }),
  ]
  const team: Source = {
    ask: askOf('authors', params, { by: 'team', 'include-bots': 'true', compare: undefined }),
    labels: { team: 'team' },
    isBrief: true,
  }
  return <WithTeams>{(hasTeams) => <Figures from={hasTeams ? [team, ...figures] : figures} />}</WithTeams>
}

function Work({ scope, params, name, person }: ThingProps & { scope: URLSearchParams; person?: Row }) {
  if (person?.commits === 0 && person.co_authored) {
    return (
      <>
        <Headline params={params} />
        <Commits
          params={changed(params, { 'co-authored': 'true' })}
          title="Latest commits that they co-authored"
        />
      </>
    )
  }
  return (
    <>
      <Headline params={params} />
      {person?.bot !== true && (
        <List
          title="At risk without them"
          ask={askOf('ownership', scope, { without: name, 'at-risk': 'true', compare: undefined, limit: 0 })}
          first={10}
          show={withRepo(scope, 'component', 'commits', 'active_owner', 'departed_share')}
          headings={{ active_owner: 'would know it best', departed_share: 'by them, or by people who left' }}
          bars="commits"
          about="Here they made over half of the commits of the people who are still active."
          empty="No component rests on them: in each, other active people made at least as many commits."
        />
      )}
      <div class="columns">
        <Activity params={params} isOfPerson />
        <Components params={params} />
      </div>
      <Hotspots params={params} />
      <Commits params={params} />
    </>
  )
}
