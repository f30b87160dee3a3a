// What git says of a repository, and what the views do, in one shape.
import { expect } from 'vitest'

export async function expectStoredAsInGit(revtap, repo, name) {
  const where = `WHERE repo = '${name}'`
  const reachable = repo.lines('rev-list --branches --tags')
  const stored = await revtap.sql(`SELECT commit, on_default_branch FROM commits ${where}`)
  const ids = stored.map((row) => row.commit)
  expect(new Set(ids).size).toBe(ids.length)
  expect(reachable.filter((id) => !ids.includes(id))).toEqual([])
  expect(
    stored
      .filter((row) => row.on_default_branch)
      .map((row) => row.commit)
      .sort(),
  ).toEqual(repo.lines('rev-list HEAD').sort())

  const log = repo.git(
    'log --branches --tags --raw -z --no-abbrev --no-renames --diff-merges=first-parent --format=%H',
  )
  const changes = []
  for (let commit, fields = log.split('\0').values(), field; (field = fields.next().value);) {
    if (!field.trim().startsWith(':')) commit = field
    else changes.push([commit, ...field.trim().split(' ').slice(2), fields.next().value].join(' '))
  }
  const rows = await revtap.sql(`SELECT commit, old_blob, new_blob, status, path FROM file_changes ${where}`)
  const wanted = new Set(reachable)
  expect(
    rows
      .filter((row) => wanted.has(row.commit))
      .map((row) => Object.values(row).join(' '))
      .sort(),
  ).toEqual(changes.sort())

  expect(await revtap.column(`SELECT concat(ref, ' ', rev) FROM refs ${where} ORDER BY ref`)).toEqual(
    repo.lines(['for-each-ref', '--format=%(refname) %(objectname)']),
  )
}

/** Every row of the views about repositories. */
export async function allAnswers(revtap, name) {
  const answers = {}
  for (const view of ['commits', 'file_changes', 'ref_updates', 'refs']) {
    answers[view] = (await revtap.sql(`SELECT * FROM ${view} WHERE repo = '${name}'`))
      .map((row) => JSON.stringify(row))
      .sort()
  }
  return answers
}

export const refUpdatesOf = (revtap, name) =>
  revtap.column(
    `SELECT concat(source, ' ', action, ' ', ref) FROM ref_updates WHERE repo = '${name}' ORDER BY time, ref`,
  )

/** For each commit that a push brought, the ref that it moved. */
export async function pushesOf(revtap, name) {
  const rows = await revtap.sql(`SELECT commit, arraySort(groupArray(ref)) AS refs FROM commits
    JOIN ref_updates USING (repo, push_id) WHERE repo = '${name}' GROUP BY commit`)
  return Object.fromEntries(
    rows.map(({ commit, refs }) => [commit, refs.join(' ').replaceAll('refs/heads/', '')]),
  )
}
