import { expect, test } from 'vitest'
import { emptyState, modelFormat, Progress } from '../../model/store/state.ts'

/** `counts` has each key's landings and generation. */
function progressOf(counts, fork) {
  const states = [{ ...emptyState('fork'), format: modelFormat, homes: ['home'], ...fork }]
  const rows = Object.entries(counts).map(([repo_key, [landings, generation]]) => ({
    repo_key,
    landings,
    generation,
    known: true,
  }))
  const select = async ({ text }) =>
    text.includes('model_landings') ? rows.filter(({ repo_key }) => text.includes(`'${repo_key}'`)) : states
  return Progress.read(select, ['fork'])
}

test.each([
  ['nothing has landed', { fork: [5, 1], home: [41, 2] }, {}, []],
  ['it was pushed to', { fork: [6, 1], home: [41, 2] }, {}, ['fork']],
  ['its home was pushed to', { fork: [5, 1], home: [42, 2] }, {}, []],
  ["its home's rows were replaced", { fork: [5, 1], home: [42, 3] }, {}, ['fork']],
  ['its home was erased', { fork: [5, 1] }, {}, ['fork']],
  [
    'a home that it waits for was pushed to',
    { fork: [5, 1], home: [42, 2] },
    { awaited: 1, watermarks: [5, 0, 41] },
    ['fork'],
  ],
  ['its format is an older one', { fork: [5, 1], home: [41, 2] }, { format: 0 }, ['fork']],
])("a fork's model where %s", async (_, counts, fork, stale) => {
  expect((await progressOf(counts, { watermarks: [5, 0, 2], ...fork })).stale()).toEqual(stale)
})

test.each([
  ['has reached its start, though more has landed', { fork: [7, 1], home: [41, 2] }, [6, 0, 2], []],
  ['has not', { fork: [7, 1], home: [41, 2] }, [5, 0, 2], ['fork']],
  [
    'lacks rows of a home that was not known at its start',
    { fork: [6, 1], home: [42, 3] },
    [6, 0, 2],
    ['fork'],
  ],
  ['was erased', {}, [], []],
])('a wait for a model that %s', async (_, counts, watermarks, behind) => {
  const start = await progressOf({ fork: [6, 1] }, { homes: [], watermarks: [5, 0] })
  expect((await progressOf(counts, { watermarks })).stale(start)).toEqual(behind)
})
