// What the screens of one commit and of one push share. Each is a question whose row holds tables.
import type { ComponentChildren } from 'preact'
import type { Answer } from '../../../queries/catalog.ts'
import { groupBy } from '../../../runtime/group.ts'
import type { Ask } from '../data/api.ts'
import { whole } from '../data/words.ts'
import { Figure, RowFigures } from '../parts/figures.tsx'
import { Notices, Panel } from '../parts/panel.tsx'
import { columnsOf, Table } from '../parts/table.tsx'

export interface RecordProps {
  ask: Ask
  answer: Answer
}

interface HeadlineProps extends RecordProps {
  labels: Record<string, string>
  counts: Record<string, number>
  children?: ComponentChildren
}

export const Headline = ({
  ask,
  answer: { rows, columns, notices },
  labels,
  counts,
  children,
}: HeadlineProps) => (
  <section>
    <div class="figures">
      <RowFigures {...{ ask, columns, labels }} row={rows[0]!} />
      {Object.entries(counts).map(([label, count]) => (
        <Figure key={label} label={label}>
          {whole(count)}
        </Figure>
      ))}
    </div>
    {children}
    <Notices notices={notices} />
  </section>
)

/** How many of some rows fall to each component, as bars. */
export function ByComponent({
  ask,
  repo,
  what,
  names,
}: {
  ask: Ask
  repo: unknown
  what: string
  names: string[]
}) {
  const rows = [...groupBy(names, (name) => name)]
    .map(([component, all]) => ({ repo, component, count: all.length }))
    .sort((a, b) => b.count - a.count)
  const columns = columnsOf({ component: 'text', count: 'number' })
  return rows.length === 0 ? null : (
    <Panel title="Components">
      <Table ask={ask} answer={{ rows, columns }} headings={{ count: what }} bars="count" />
    </Panel>
  )
}
