// A screen's headline figures.
import type { ComponentChildren } from 'preact'
import type { Answer } from '../../../queries/catalog.ts'
import { type Ask, type Row, useAnswer } from '../data/api.ts'
import { Cell, Difference } from './cell.tsx'
import { Loading, Notices } from './panel.tsx'

export const Figure = ({ label, children }: { label: string; children: ComponentChildren }) => (
  <div class="figure">
    <span>{label}</span>
    <strong>{children}</strong>
  </div>
)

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
      return (
        <Figure key={name} label={label}>
          {(row[name] ?? null) === null ? '–' : <Cell {...{ ask, row, name, type }} />}
          <Difference {...{ row, name, type }} />
        </Figure>
      )
    })}
  </>
)

export type Source = RowProps & { pick?: (row: Row) => boolean }

/** Takes the figures of each question from its first row, or from the one that `pick` chooses. */
export function Figures({ from, children }: { from: Source[]; children?: ComponentChildren }) {
  const answers = from.map(({ ask }) => useAnswer(ask))
  const hasPushes = from.some(({ labels }) => 'pushes' in labels)
  const failed = answers.find(({ error }) => error)
  return (
    <section>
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
                .filter((text) => hasPushes || !/\bpushes (are|is)\b/i.test(text))}
            />
          </>
        )}
      </Loading>
    </section>
  )
}
