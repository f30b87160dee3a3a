import { expect, test } from 'vitest'
import { carriedBy, countDeployments, deploymentsIn, hour } from '../../model/deployments.ts'
import { Random } from '../support/random.ts'

/** From texts such as "9 B! job": the hour, the commit, a mark if it failed, and perhaps the pipeline's name for it. */
const reportsOf = (text) =>
  text.split(', ').map((report) => {
    const [time, [letter, mark], name = ''] = report.split(' ')
    return { time: time * hour, commit: letter.charCodeAt(0) - 65, failed: mark === '!', name }
  })
const textOf = ({ time, commit, failed, recoveryHours }) =>
  `${time / hour} ${String.fromCharCode(65 + commit)}${failed ? '!' : ''}${recoveryHours === undefined ? '' : ` (${recoveryHours})`}`

test.each([
  ['a repeat within the hour is no deployment', '9 A, 9.5 A, 12 A', '9 A, 12 A'],
  ['names tell a redeploy from a repeat', '9 A one, 9.5 A two, 20 A two', '9 A, 9.5 A'],
  ['a failure within a day marks the last deployment', '9 A, 10 B, 20 B!, 22 A', '9 A, 10 B! (12), 22 A'],
  ['a later failure is another attempt', '9 A, 40 A!, 41 A', '9 A, 40 A! (1), 41 A'],
  ['a name marks any deployment', '9 A one, 10 B two, 90 A! one', '9 A! (1), 10 B'],
  ['a job that fails and is run again has recovered', '9 A! one, 9.5 A one', '9 A! (0.5), 9.5 A'],
  ['an old job that is run again is a rollback', '9 A one, 10 B! two, 11 A one', '9 A, 10 B! (1), 11 A'],
  ['failures in a row are one outage', '9 A!, 10 B!, 12 C, 13 D!', '9 A! (3), 10 B!, 12 C, 13 D! (null)'],
])('%s, in any order and with every report sent twice', (name, reports, expected) => {
  const twice = new Random(name).shuffle([...reportsOf(reports), ...reportsOf(reports)])
  for (const given of [reportsOf(reports), twice])
    expect(deploymentsIn(given).map(textOf).join(', ')).toBe(expected)
})

test('a rollback carries nothing, and what failed is carried again', () => {
  const carried = carriedBy([[], [0], [1], [2]], reportsOf('1 A!, 2 A, 3 B!, 4 A, 5 C, 6 A, 7 D'))
  expect(carried).toEqual([[], [0], [1], [], [2, 1], [], [3]])
})

test('deployments of unknown commits are counted by the same rules', () => {
  const reports = reportsOf('9 A, 9.1 A, 10 B, 30 A').map((report) => ({
    ...report,
    revision: `c${report.commit}`,
  }))
  expect(countDeployments(['shop', 'api'].flatMap((repo) => reports.map((one) => ({ ...one, repo }))))).toBe(
    6,
  )
})
