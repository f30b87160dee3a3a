// A model that is extended push by push, against one that is built from nothing after each.
import { expect, test } from 'vitest'
import { History } from '../../model/history.ts'
import { Model } from '../../model/model.ts'
import { Rows } from '../../model/rows.ts'
import { RowWriter } from '../../storage/warehouse/client/row-binary.ts'
import { randomPushes } from './random-pushes.ts'

const writer = new RowWriter()
const written = ({ write }, number) => (write(writer, number), writer.drain().toString('hex'))
const allOf = (table) => Array.from({ length: table.count }, (_, number) => written(table, number))

function start(history, pushes) {
  const model = new Model({ history, pushes, defaultRef: 'refs/heads/main', attributes: '' })
  const rows = new Rows(model, { key: 'shop', mailmap: (identity) => identity })
  /** The rows as the warehouse would have them, where only the new and the changed are written. */
  const stored = { model_commits: [], model_paths: [], model_signatures: [] }
  function update(branch) {
    const extension = model.update(branch)
    const tables = extension && rows.update(extension)
    for (const [name, table] of Object.entries(tables ?? {})) {
      for (const number of table.changed) stored[name][number] &&= written(table, number)
      while (stored[name].length < table.count) stored[name].push(written(table, stored[name].length))
    }
    return tables
  }
  return { model, rows, stored, update }
}

/** All that the rows say, with ids and paths in place of numbers. */
function meaningOf({
  model: { timeline, mergeChanges, mergedBy, branches, placements },
  rows: { places },
  stored,
}) {
  const { paths } = timeline.history
  const idOf = (commit) => (commit < 0 ? null : timeline.idOf(commit))
  const described = places.all.map(({ path, file, fileNumber, component, placement, living, successor }) =>
    JSON.stringify([
      paths[path],
      paths[file],
      paths[places.all[fileNumber].file],
      component,
      placement,
      living,
      paths[successor],
    ]),
  )
  const commits = Array.from({ length: timeline.graph.length }, (_, commit) => {
    const parents = timeline.graph.at(commit)
    const changes = []
    for (let change = timeline.starts[commit]; change < timeline.ends[commit]; change++)
      changes.push(`${described[places.numberOf[change]]} ${mergeChanges[change]}`)
    const line = [timeline.depths[commit], timeline.onBranch[commit], timeline.onLine[commit]]
    const merging = [mergedBy.of(commit), branches.isPull(commit), idOf(branches.heads[commit])]
    return JSON.stringify([idOf(commit), parents.map(idOf), line, merging, changes])
  })
  return {
    commits: commits.sort(),
    places: described.sort(),
    files: new Set(places.all.map(({ fileNumber }) => fileNumber)).size,
    signatures: stored.model_signatures.toSorted(),
    whole: [timeline.tips.map(idOf), timeline.gaps, placements.fellBack],
  }
}

function add(history, { id, parents, changes, ...commit }) {
  const numberOf = (hex) => history.ids.numberOf(Buffer.from(hex, 'hex'))
  history.add({ ...commit, id: numberOf(id), parents: parents.map(numberOf) }, changes)
}

function historyOf(commits) {
  const history = new History()
  for (const commit of commits) add(history, commit)
  return history
}

test('random pushes with merges, renames, rewinds, late events and restarts', () => {
  const counts = { extended: 0, rebuilt: 0 }
  for (let seed = 0; seed < Number(process.env.PROPERTY_RUNS ?? 25); seed++) {
    const [commits, pushes, late] = [[], [], []]
    let [history, kept, lastTip] = [new History(), undefined, undefined]
    for (const { commits: pushed, tip, update, random } of randomPushes(seed, 50)) {
      const arrivals = [
        ...pushed.map((commit) => () => commits.push(commit) && add(history, commit)),
        ...(update ? [() => pushes.push(update)] : []),
        ...(random.oneIn(2) ? late.splice(0) : []),
      ]
      for (const arrive of random.shuffle(arrivals)) void (random.oneIn(30) ? late.push(arrive) : arrive())
      if (random.oneIn(25)) [history, kept] = [historyOf(commits), undefined]

      const branch = { tips: [tip], standIns: lastTip && [lastTip] }
      let tables = kept?.update(branch)
      if (kept) counts[tables ? 'extended' : 'rebuilt']++
      tables ??= (kept = start(history, pushes)).update(branch)
      lastTip = kept.model.timeline.tips.map((commit) => kept.model.timeline.idOf(commit))[0]

      const where = `seed ${seed}, ${commits.length} commits`
      const anew = start(historyOf(random.shuffle(commits)), pushes.toReversed())
      anew.update(branch)
      expect(meaningOf(kept), where).toEqual(meaningOf(anew))
      for (const [name, table] of Object.entries(tables))
        expect(kept.stored[name], `${where}, ${name}`).toEqual(allOf(table))
    }
  }
  expect(counts.extended).toBeGreaterThan(3 * counts.rebuilt)
  expect(counts.rebuilt).toBeGreaterThan(0)
})
