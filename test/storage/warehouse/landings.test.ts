import { expect, test } from 'vitest'
import { periodsLanded } from '../../../storage/warehouse/landing/landings.ts'

const counts = (byDay, undated = 1) => ({
  byDay: new Map(Object.entries(byDay).map(([day, count]) => [Number(day), count])),
  undated,
})
const daysOf = (periods) => periods?.map(({ start, end }) => [start / 86_400_000, end / 86_400_000])

test.each([
  ['nothing has landed', counts({ 10: 1, 20: 2 }), []],
  [
    'a push has an old commit',
    counts({ 3: 1, 10: 1, 20: 3, 21: 1 }),
    [
      [3, 4],
      [20, 22],
    ],
  ],
  ['a landing has no days', counts({ 10: 1, 20: 2 }, 2), undefined],
  ['a repair has emptied the counts', counts({ 20: 2 }), undefined],
])('the days to read again where %s', (_, now, days) => {
  expect(daysOf(periodsLanded(counts({ 10: 1, 20: 2 }), now))).toEqual(days)
})

test('many scattered days are read as a few periods that hold them all', () => {
  const days = Array.from({ length: 100 }, (_, n) => 1 + 2 * n)
  const periods = daysOf(periodsLanded(counts({}), counts(Object.fromEntries(days.map((day) => [day, 1])))))
  expect(periods.length).toBeLessThan(50)
  expect(days.filter((day) => !periods.some(([start, end]) => start <= day && day < end))).toEqual([])
})
