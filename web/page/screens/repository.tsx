// One repository: its components, which of them change together, and who changes what.
import { useEffect, useRef } from 'preact/hooks'
import { Trend } from '../charts/trend.tsx'
import { askOf } from '../data/api.ts'
import { Figures } from '../parts/figures.tsx'
import { Panel, Title } from '../parts/panel.tsx'
import { Commits, crossings, Hotspots, People, Pushes, type ScreenProps, totals, unitFor } from './common.tsx'
import { Coupling, MapPanel, Pairs } from './components.tsx'
import { Findings } from './findings.tsx'
import { Delivery, Knowledge } from './overview.tsx'
import { Heading } from './subject.tsx'

export function Repository({ params, pair }: ScreenProps & { pair: string[] }) {
  const list = useRef<HTMLDivElement>(null)
  const within = params.get('within')
  useEffect(() => void (pair.length > 0 && list.current?.scrollIntoView({ block: 'nearest' })), [pair.join()])

  return (
    <>
      {within ? (
        <Heading kind="split into its parts," params={params}>
          {within}
        </Heading>
      ) : (
        <Title kind="repository">{params.get('repo')}</Title>
      )}
      <Figures from={[totals(params), crossings(params)]} />
      <Findings params={params} />
      <Delivery params={params} />
      <MapPanel params={params} />
      <div class="columns">
        <Coupling params={params} />
        <Pairs params={params} />
      </div>
      <div ref={list}>
        <Commits
          params={params}
          title={
            pair.length > 0
              ? `Latest commits that touch ${pair.join(' and ')}`
              : 'Latest commits that cross components'
          }
          changes={{ between: pair }}
        />
      </div>
      <Knowledge params={params} />
      <div class="columns">
        <Hotspots params={params} />
        <People params={params} />
      </div>
      <Panel title="Commits to components, and the share that touch several">
        <Trend ask={askOf('isolation', params, { by: unitFor(params) })} />
      </Panel>
      {!within && <Pushes params={params} />}
    </>
  )
}
