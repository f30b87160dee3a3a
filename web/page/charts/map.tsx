// A repository's components as tiles. A tile's area is its files, and its colour its recent commits.
import { hierarchy, treemap } from 'd3-hierarchy'
import type { Row } from '../data/api.ts'
import { whole } from '../data/words.ts'
import { useLook } from './chart.tsx'

/** The Tab key reaches this many of the largest tiles. The table of components has them all. */
const tabStops = 10

interface MapProps {
  living: Row[]
  recent: Row[]
  linkOf(component: string): string
}

export function ComponentMap({ living, recent, linkOf }: MapProps) {
  const [width, height] = useLook().isNarrow ? [350, 300] : [1000, 280]
  const commitsOf = new Map(recent.map(({ component, commits }) => [component, commits as number]))
  const most = Math.max(1, ...living.map(({ component }) => commitsOf.get(component) ?? 0))
  const root = hierarchy<Row>({ children: living })
    .sum(({ files }) => Number(files ?? 0))
    .sort((a, b) => b.value! - a.value!)
  const percent = (length: number, all: number) => `${(100 * length) / all}%`
  return (
    <div class="map" role="group" aria-label="a map of the components" style={{ height: `${height}px` }}>
      {treemap<Row>()
        .size([width, height])(root)
        .leaves()
        .map(({ data, x0, x1, y0, y1 }, index) => {
          const [name, files] = [data.component as string, data.files as number]
          const commits = commitsOf.get(name) ?? 0
          const size = `${whole(files)} ${files === 1 ? 'file' : 'files'}`
          const heat = `${whole(commits)} ${commits === 1 ? 'commit' : 'commits'}`
          const cut = name.lastIndexOf('/') + 1
          const style = {
            left: percent(x0, width),
            top: percent(y0, height),
            width: percent(x1 - x0, width),
            height: percent(y1 - y0, height),
            '--share': percent(commits, most),
          }
          // The last part of a name tells components apart, so it has a line of its own, and is the last to go.
          return (
            <a
              key={name}
              href={linkOf(name)}
              title={`${name}: ${size}, ${heat}`}
              tabIndex={index < tabStops ? 0 : -1}
              style={style}
            >
              <small class="folder">
                <bdi>{name.slice(0, cut)}</bdi>
              </small>
              <b>
                <bdi>{name.slice(cut)}</bdi>
              </b>
              <small>{size}</small>
              <small>{heat}</small>
            </a>
          )
        })}
    </div>
  )
}
