// A screen's headline figures.
import type { ComponentChildren } from 'preact'
import type { Answer } from '../../../queries/catalog.ts'
import { type Ask, type Row, useAnswer, useRows } from '../data/api.ts'
import { viewLink } from '../data/links.ts'
import { Cell, Difference } from './cell.tsx'
import { Loading, Notices, Panel } from './panel.tsx'

export const Figure = ({ label, children }: { label: string; children: ComponentChildren }) => (
  <div class="figure">
    <span>{label}</span>
    <strong>{children}</strong>
  </div>
)

function spanText(hours: number): string {
  const [count, unit] =
    hours < 1 ? [60 * hours, 'minute'] : hours < 48 ? [hours, 'hour'] : [hours / 24, 'day']
  return count.toLocaleString('en', {
    style: 'unit',
    unit,
    unitDisplay: 'long',
    maximumFractionDigits: count < 10 ? 1 : 0,
  })
}

/** A column of hours, in the unit that suits its size. */
function Duration({ label, row, name }: { label: string; row: Row; name: string }) {
  const [hours, change] = [row[name], row[`${name}_change`]]
  return (
    <Figure label={label}>
      {typeof hours === 'number' ? spanText(hours) : '–'}
      {typeof change === 'number' && (
        <small class="difference">
          {change === 0 ? 'as before' : `${change > 0 ? '+' : '−'}${spanText(Math.abs(change))}`}
        </small>
      )}
    </Figure>
  )
}

interface RowProps {
  ask: Ask
  /** The label of each column to show. */
  labels: Record<string, string>
}

export const RowFigures = ({
  ask,
  row,
  columns,
  labels,
}: RowProps & { row: Row; columns: Answer['columns'] }) => (
  <>
    {Object.entries(labels).map(([name, label]) => {
      const { type } = columns.find((column) => column.name === name)!
      if (name.includes('_hours')) return <Duration key={name} {...{ label, row, name }} />
      return (
        <Figure key={name} label={label}>
          {(row[name] ?? null) === null && name !== 'team' ? '–' : <Cell {...{ ask, row, name, type }} />}
          <Difference {...{ ask, row, name, type }} />
        </Figure>
      )
    })}
  </>
)

export type Source = RowProps & {
  pick?: (row: Row) => boolean
  /** It goes without the notices that need a query of their own, which are about all the scope and not its row. */
  isBrief?: boolean
}

interface FiguresProps {
  from: Source[]
  /** Chooses the notices to show. */
  says?: RegExp
  /** With a title, it is a panel like the lists, and leads to the first question's own screen. */
  title?: string
  /** What the figures are, where their labels cannot say it all. */
  about?: string
  children?: ComponentChildren
}

/** Takes the figures of each question from its first row, or from the one that `pick` chooses. */
export const Figures = (props: FiguresProps) => <FixedFigures key={props.from.length} {...props} />

/** It has a hook for each source, so their number must not change. */
function FixedFigures({ from, says, title, about, children }: FiguresProps) {
  const answers = from.map(({ ask, isBrief }) => (isBrief ? useRows : useAnswer)(ask))
  const hasPushes = from.some(({ labels }) => 'pushes' in labels)
  const failed = answers.find(({ error }) => error)
  return (
    <Panel title={title} more={<a href={viewLink(from[0]!.ask)}>All options</a>}>
      <Loading loaded={failed ?? answers.find(({ data }) => !data) ?? answers[0]!}>
        {() => (
          <>
            <div class="figures">
              {children}
              {from.map(({ pick = () => true, ...props }, at) => {
                const answer = answers[at]!.data
                return (
                  answer && (
                    <RowFigures
                      key={at}
                      {...props}
                      row={answer.rows.find(pick) ?? {}}
                      columns={answer.columns}
                    />
                  )
                )
              })}
            </div>
            <Notices
              notices={answers
                .flatMap(({ data }) => data?.notices ?? [])
                .filter((text) => says?.test(text) ?? !text.includes('Line counts'))
                .filter((text) => hasPushes || !/\bpushes (are|is)\b/i.test(text))
                .concat(about ?? [])}
            />
          </>
        )}
      </Loading>
    </Panel>
  )
}
