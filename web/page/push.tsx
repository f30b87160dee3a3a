import { type Answer, questions } from '../../queries/catalog.ts'
import type { Row } from './api.ts'
import { columnsOf, Table } from './table.tsx'

/** One push: who made it and what it touched, and then its refs and commits. */
export function Push({ answer, params }: { answer: Answer; params: URLSearchParams }) {
  const push = answer.rows[0]!
  const table = (name: 'refs' | 'commits') => ({
    rows: (push[name] as Row[]).map((row) => ({ ...row, repo: push.repo })),
    columns: columnsOf(questions.push.columns[name]),
  })
  return (
    <>
      <Table answer={answer} params={params} hide={['push_id', 'refs', 'commits']} />
      <h2>Refs</h2>
      <Table answer={table('refs')} params={params} />
      <h2>Commits that it brought</h2>
      <Table answer={table('commits')} params={params} />
    </>
  )
}
