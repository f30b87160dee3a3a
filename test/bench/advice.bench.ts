// Judges `related` and `reviewers` by what real projects did next, so it needs real repositories. docs/review.md gives
// the protocol. The server is sent only the ancestors of the cut-off, and each case is a question over HTTP.
import pMap from 'p-map'
import { expect, test } from 'vitest'
import { literalGlob, personName } from '../../runtime/text/names.ts'
import { TestRepo } from '../support/repo.ts'
import {
  busiestReviewers,
  commitsIn,
  fileCases,
  isFlattering,
  isSamePerson,
  reviewCases,
  rose,
} from './advice-cases.ts'
import { defaultBranchOf, onServer, report, untilAnswered } from './measure.ts'

/** Stores a history up to the cut-off, and gives `judge` a way to ask about it. */
function withHistory(source, { cutOff, living }, judge) {
  const { path } = defaultBranchOf(source)
  const repo = new TestRepo(path)
  repo.git(['update-ref', 'HEAD', cutOff])
  return onServer({}, async (revtap) => {
    await untilAnswered(revtap, ['backfill', path])
    const leftOut = [...living].filter(isFlattering).map((path) => `./${literalGlob(path)}`)
    const ask = async (name, options) =>
      (await revtap.api(`/v1/queries/${name}`, { ...options, 'exclude-path': leftOut, limit: 5 })).rows
    return judge(ask, commitsIn(repo, 'HEAD'))
  })
}

const percentOf = (cases, holds) => (100 * cases.filter(holds).length) / cases.length

/** For the first 1, 3 and 5 rows, how often one of them is right. */
const hitsOf = (what, cases, isRight) =>
  [1, 3, 5].map((count) => [
    `${what} is in the first ${count}`,
    percentOf(cases, (one) => one.rows.slice(0, count).some((row) => isRight(row, one))),
  ])

const answered = (cases, rank) =>
  pMap(cases, async (one) => ({ ...one, rows: await rank(one) }), { concurrency: 2 })

async function judgeFiles(cases, rank) {
  const incomplete = await answered(cases.incomplete, ({ given }) => rank(given))
  const complete = await answered(cases.complete, ({ given }) => rank(given))
  return Object.fromEntries([
    ...hitsOf('a hidden file', incomplete, ({ path }, { hidden }) => path === hidden),
    ['warnings about complete commits', percentOf(complete, ({ rows }) => rows[0]?.warning)],
    [
      'hidden files that a warning names',
      percentOf(incomplete, ({ rows, hidden }) => rows[0]?.warning && rows[0].path === hidden),
    ],
  ])
}

async function judgeReviewers({ reviewed }, rank) {
  const isReviewer = (row, { reviewers }) => reviewers.some((one) => isSamePerson(one, row))
  return Object.fromEntries(hitsOf('a real reviewer', await answered(reviewed, rank), isReviewer))
}

const protocols = [
  {
    name: 'files',
    baseline: 'ROSE',
    casesOf: fileCases,
    judge: async (cases, ask, history) => [
      await judgeFiles(cases, (path) => ask('related', { path })),
      await judgeFiles(cases, rose(history, cases.living)),
    ],
  },
  {
    name: 'reviewers',
    baseline: 'the busiest reviewers',
    casesOf: reviewCases,
    async judge(cases, ask, history) {
      const busiest = busiestReviewers(history)
      const asked = async ({ paths, author }) =>
        (await ask('reviewers', { path: paths, for: personName(author.name, author.email) })).map((row) => ({
          name: row.author,
          email: row.author_email.toLowerCase(),
        }))
      return [
        await judgeReviewers(cases, asked),
        await judgeReviewers(cases, ({ author }) => busiest.filter((one) => !isSamePerson(one, author))),
      ]
    },
  },
]

test.each(protocols)('$name', async ({ name, baseline, casesOf, judge }) => {
  const { large } = JSON.parse(process.env.BENCH)
  const results = []
  function reportMeans(title, some) {
    process.stderr.write(`  ${name}: ${title}\n`)
    const mean = (what, side) => some.reduce((sum, result) => sum + result[side][what], 0) / some.length
    for (const what of Object.keys(some[0][0]))
      report(`  ${what}`, mean(what, 0), '%', mean(what, 1), baseline)
  }
  for (const source of large) {
    const cases = casesOf(new TestRepo(source))
    if (!cases) continue
    const result = await withHistory(source, cases, (ask, history) => judge(cases, ask, history))
    expect(Math.max(...Object.values(result[0]))).toBeGreaterThan(0)
    results.push(result)
    reportMeans(`${source}, after ${cases.cutOff.slice(0, 10)}`, [result])
  }
  if (results.length > 1) reportMeans(`the mean of ${results.length} repositories`, results)
  if (results.length === 0)
    process.stderr.write(`  ${name} left out: give repositories that have enough cases\n`)
})
