import type { Row } from '../data/api.ts'
import { whole } from '../data/words.ts'
import { type Drawing, type Look, withoutCommonStart } from './chart.tsx'

/** A component's area is its files, and its colour its recent commits. */
export function componentMap(living: Row[], recent: Row[], look: Look): Drawing {
  const commitsOf = new Map(recent.map(({ component, commits }) => [component, commits as number]))
  const tail = withoutCommonStart(living.map(({ component }) => component as string))
  const allFiles = living.reduce((sum, { files }) => sum + (files as number), 0)
  const most = Math.max(1, ...commitsOf.values())
  const describe = ({ name, value: [files, commits] }: { name: string; value: number[] }) =>
    `${tail(name)}\n${whole(files!)} ${files === 1 ? 'file' : 'files'}, ${whole(commits!)} recent`
  return {
    label:
      'a map of the components, by their files and recent commits; the table of components has the same figures',
    height: look.isNarrow ? 300 : 340,
    option: {
      tooltip: { formatter: describe },
      series: [
        {
          type: 'treemap',
          ...{
            left: 0,
            right: 0,
            top: 0,
            bottom: 0,
            roam: false,
            nodeClick: false,
            breadcrumb: { show: false },
          },
          label: { color: look.ink, formatter: describe, lineHeight: 16 },
          itemStyle: { borderColor: look.paper, gapWidth: 2 },
          levels: [
            {
              colorMappingBy: 'value',
              visualDimension: 1,
              visualMin: 0,
              visualMax: most,
              color: [look.faint, look.heat],
            },
          ],
          data: living.map(({ component, files }) => ({
            name: component,
            // A label that would be cut to a few letters is left to the tooltip.
            label: { show: (files as number) / allFiles > (look.isNarrow ? 0.04 : 0.012) },
            value: [files, commitsOf.get(component) ?? 0],
          })),
        },
      ],
    },
  }
}
