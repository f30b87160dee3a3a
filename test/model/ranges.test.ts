import fc from 'fast-check'
import { expect, test } from 'vitest'
import { reachable, walk } from '../../model/graph.ts'
import { rangesIn } from '../../model/ranges.ts'

test('a range is what its tip reaches and the others do not, however the commits are numbered', () => {
  const histories = fc.array(fc.tuple(fc.nat(), fc.array(fc.nat(), { maxLength: 3 })), {
    minLength: 1,
    maxLength: 40,
    size: 'max',
  })
  fc.assert(
    fc.property(histories, fc.nat(), fc.array(fc.nat(), { maxLength: 3 }), (commits, from, not) => {
      const numbers = [...commits.keys()].sort((a, b) => commits[a][0] - commits[b][0])
      const graph = []
      commits.forEach(([, parents], age) => {
        graph[numbers[age]] = parents.map((parent) => numbers[(parent % (age + 1)) - 1] ?? -1)
      })
      const [tip, ...others] = [from, ...not].map((commit) => commit % graph.length)
      expect(rangesIn(graph)(tip, others).sort()).toEqual(walk(graph, [tip], reachable(graph, others)).sort())
    }),
    { seed: 19, numRuns: 500 },
  )
})
