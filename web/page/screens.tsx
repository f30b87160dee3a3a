// Every screen, by the name that it has in the URL. A question that is not listed gets the plain view of its rows.
import type { ComponentChildren, FunctionComponent } from 'preact'
import { type QuestionName, questions } from '../../queries/catalog.ts'
import type { Self } from './data/session.ts'
import { Access } from './screens/admin/access.tsx'
import { AddRepositories } from './screens/admin/empty.tsx'
import { Follows } from './screens/admin/follows.tsx'
import { Rules } from './screens/admin/rules.tsx'
import { Teams } from './screens/admin/teams.tsx'
import { Watches } from './screens/admin/watches.tsx'
import { Component } from './screens/component.tsx'
import { SqlConsole } from './screens/console.tsx'
import { File } from './screens/file.tsx'
import { Fleet } from './screens/fleet.tsx'
import { Person } from './screens/person.tsx'
import { Questions, QuestionView } from './screens/question.tsx'
import { Release } from './screens/release.tsx'
import { Repository } from './screens/repository.tsx'
import { Repositories, Search } from './screens/search.tsx'
import type { ThingProps } from './screens/subject.tsx'
import { Team } from './screens/team.tsx'
import { ServerTokens, Tokens } from './screens/tokens.tsx'

/** What a screen is drawn from. */
export interface Place {
  /** All the options in the URL. */
  params: URLSearchParams
  /** Those of them that the bar holds. */
  scope: URLSearchParams
  /** The repositories that the viewer can see. */
  rows: { repo: string }[]
}

export interface Screen {
  /** Gives nothing if the URL lacks what the screen needs. */
  draw(place: Place): ComponentChildren
  /** The text of its link at the top of the page. */
  nav?: string
  /** The text of its tab under Admin. Only admins see it, and it has no bar. */
  admin?: string
  /** Who has it, if not everyone. */
  isFor?(self: Self): boolean
  /** It has no bar, and opens before any repository is recorded. */
  unscoped?: true
}

const named = (Thing: FunctionComponent<ThingProps>): Screen => ({
  draw({ params, scope }) {
    const name = params.get('name')
    return name && <Thing key={name} params={scope} name={name} />
  },
})

function overview({ params, scope, rows }: Place) {
  const [repos, chosen] = [rows.map(({ repo }) => repo), params.getAll('repo')]
  if (chosen.length !== 1 || !repos.includes(chosen[0]!)) return <Fleet params={scope} repos={repos} />
  return <Repository params={scope} pair={['a', 'b'].flatMap((key) => params.get(key) ?? [])} />
}

export const screens: Record<string, Screen> = {
  '': { nav: 'Overview', draw: overview },
  explorer: { draw: overview },
  repositories: { draw: ({ scope, rows }) => <Repositories params={scope} rows={rows} /> },
  component: named(Component),
  file: named(File),
  person: named(Person),
  team: named(Team),
  release: named(Release),
  search: named(Search),
  questions: { nav: 'Questions', draw: ({ scope }) => <Questions params={scope} /> },
  sql: {
    nav: 'SQL',
    unscoped: true,
    isFor: ({ role }) => role === 'admin',
    draw: ({ params }) => <SqlConsole params={params} />,
  },
  tokens: {
    nav: 'Your tokens',
    unscoped: true,
    isFor: ({ session }) => session === 'provider',
    draw: () => <Tokens />,
  },

  watches: { admin: 'Watches', draw: () => <Watches /> },
  follows: { admin: 'Follows', draw: () => <Follows /> },
  start: { admin: 'Add repositories', draw: () => <AddRepositories /> },
  access: { admin: 'Access', draw: () => <Access /> },
  'server-tokens': { admin: 'Tokens', draw: () => <ServerTokens /> },
  teams: { admin: 'Teams', draw: () => <Teams /> },
  rules: { admin: 'Rules', draw: () => <Rules /> },
  audit: { admin: 'Audit', draw: ({ params }) => <QuestionView name="audit" params={params} /> },
}

/** A question may have a screen's name, as `release` does. Its plain view then takes the URLs that the screen does not. */
export function screenOf(view: string): Screen | undefined {
  const listed = Object.hasOwn(screens, view) ? screens[view] : undefined
  if (!Object.hasOwn(questions, view)) return listed
  return {
    ...listed,
    draw: (place) =>
      listed?.draw(place) || <QuestionView name={view as QuestionName} params={place.params} />,
  }
}

export const isOpenTo = (screen: Screen, self: Self) =>
  screen.admin ? self.role === 'admin' : (screen.isFor?.(self) ?? true)

/** It is about repositories that are recorded, and says so if there are none. */
export const isOfRepositories = (screen?: Screen) => !screen?.admin && !screen?.unscoped

/** A question has the bar even under Admin, for its period. */
export const hasBar = (view: string) => Object.hasOwn(questions, view) || isOfRepositories(screenOf(view))
