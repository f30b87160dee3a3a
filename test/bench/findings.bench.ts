// How often findings are noise, how surely a real rise is found, and what they cost. It needs real repositories.
import { basename } from 'node:path'
import { onTestFinished, test } from 'vitest'
import { componentScopeOf } from '../../queries/components/scope.ts'
import { Trials } from '../../queries/findings/chance.ts'
import { readCommits } from '../../queries/findings/read.ts'
import { readDeployed, trySlowing } from '../../queries/findings/slowing.ts'
import { lastFullQuarter } from '../../queries/time.ts'
import { readSettings } from '../../runtime/settings.ts'
import { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { contextOf } from '../queries/findings/context.ts'
import { importHistory } from '../queries/findings/history.ts'
import { bursts, plantedPair, shuffled, trendsIn, withBirths } from '../queries/findings/noise.ts'
import { Random } from '../support/random.ts'
import { TestRepo } from '../support/repo.ts'
import { startInstallation } from '../support/server.ts'
import { command, medians, report, seconds, untilAnswered } from './measure.ts'

/** For each of the last four full quarters. */
const [runsInProcess, runsThroughGit] = [25, 3]

const totals = new Map()

function reportShare(what, outcomes, goal) {
  totals.set(what, [[...(totals.get(what)?.[0] ?? []), ...outcomes], goal])
  const percent = (100 * outcomes.filter(Boolean).length) / outcomes.length
  report(`  ${what}, of ${outcomes.length}`, percent, '%', goal, goal < 50 ? 'at most' : 'at least')
}

/** The last four full quarters that have commits in both periods, as `findings` reads them. */
async function quartersOf(revtap, repo, last) {
  const settings = readSettings(revtap.env)
  const [warehouse, quarters] = [new Warehouse(settings), []]
  for (let quarter = { since: last }, n = 0; n < 4; n++) {
    quarter = lastFullQuarter(quarter.since)
    const { context, periods, span } = await contextOf(warehouse, settings, { repo, period: quarter.name })
    const both = { ...context, options: { ...context.options, since: periods.before.since } }
    const deployed = (await readDeployed(context, periods)).get(repo) ?? []
    await readCommits(both, await componentScopeOf(both), periods, (_, commits) => {
      if (new Set(commits.map(({ time }) => time < span.start)).size === 2)
        quarters.push({
          period: quarter.name,
          span,
          deployed,
          commits: commits.toSorted((a, b) => a.time - b.time),
        })
    })
  }
  await warehouse.close()
  return quarters
}

function measureInProcess(quarters, random) {
  const runs = (run) =>
    quarters.flatMap((quarter) => Array.from({ length: runsInProcess }, () => run(quarter)))
  for (const [name, groupsOf] of Object.entries(bursts)) {
    const outcomes = runs(({ commits, deployed, span }) => {
      const { pairs, hotspots } = trendsIn(withBirths(shuffled(groupsOf(commits), span, random), span), span)
      const slowing = new Trials()
      trySlowing(slowing, 'shop', shuffled(groupsOf(deployed), span, random), span.start)
      return [pairs, hotspots, slowing].some((trials) => trials.discoveries().length > 0)
    })
    reportShare(`a trend after shuffling ${name}`, outcomes, 10)
  }
  const found = runs(({ commits, span }) =>
    trendsIn([...commits, ...plantedPair(commits, span, random)], span)
      .pairs.discoveries()
      .some(({ a }) => a === 'planted-a'),
  )
  reportShare('a planted pair is found', found, 90)
}

/** The same for whole answers: each history is written as a repository, and backfilled. */
async function measureThroughGit(revtap, name, quarters, random) {
  const asked = []
  for (let run = 0; run < runsThroughGit * quarters.length; run++) {
    const { period, commits, span } = quarters[run % quarters.length]
    const histories = {
      shuffled: shuffled(Object.values(bursts)[Math.floor(run / runsThroughGit) % 4](commits), span, random),
      planted: [...commits, ...plantedPair(commits, span, random)],
    }
    for (const [kind, history] of Object.entries(histories)) {
      const old = [...new Set(history.flatMap(({ files }) => files))].filter(({ born }) => born < span.first)
      const all = [{ time: span.first - 1e8, person: 0, files: old }, ...history]
      const repo = `${name}-${kind}-${run}`
      const { path } = importHistory(
        repo,
        all.map((commit) => ({ ...commit, paths: commit.files.map(({ path }) => path) })),
      )
      await command(revtap, ['backfill', path])
      asked.push({ kind, repo, period })
    }
  }
  await revtap.api('/v1/status/wait', { timeout: 3600 })
  const outcomes = { shuffled: [], planted: [] }
  for (const { kind, ...options } of asked) {
    const { rows } = await revtap.api('/v1/queries/findings', options)
    outcomes[kind].push(
      kind === 'shuffled'
        ? rows.some((row) => /rising|slowing/.test(row.kind))
        : rows.slice(0, 3).some(({ subject }) => subject === 'planted-a + planted-b'),
    )
  }
  reportShare('through git: a rising trend after shuffling', outcomes.shuffled, 10)
  reportShare('through git: the planted pair is in the first three', outcomes.planted, 90)
}

test('findings', async () => {
  const { large } = JSON.parse(process.env.BENCH)
  if (large.length === 0) process.stderr.write('  left out: give some real repositories\n')
  for (const path of large) {
    const name = basename(path.replace(/\/?\.git$|\/repo$/, ''))
    const revtap = await startInstallation()
    onTestFinished(() => revtap.stop())
    await untilAnswered(revtap, ['backfill', path, '--name', name])
    const last = new Date(1000 * new TestRepo(path).git('log -1 --format=%ct'))
    const { name: period } = lastFullQuarter(last)

    // Until the next write, a question would use again what the last one read.
    const afterWrite = (ask) => async () => {
      await revtap.api('/v1/events', {
        type: 'custom',
        app: 'ci',
        id: '1',
        event_type: 'build',
        timestamp: last,
      })
      await revtap.settle()
      return seconds(ask)
    }
    const time = await medians(
      {
        findings: afterWrite(() => revtap.api('/v1/queries/findings', { period })),
        coupling: afterWrite(() => revtap.api('/v1/queries/coupling')),
        typedFindings: afterWrite(() => command(revtap, ['query', 'findings', '--period', period])),
        typedCoupling: afterWrite(() => command(revtap, ['query', 'coupling'])),
      },
      9,
    )
    report(
      `${name}: query findings --period ${period}`,
      time.typedFindings,
      's',
      time.typedCoupling,
      'coupling',
    )
    report('  over HTTP', time.findings, 's', time.coupling, 'coupling')

    const [quarters, random] = [await quartersOf(revtap, name, last), new Random(name)]
    measureInProcess(quarters, random)
    await measureThroughGit(revtap, name, quarters, random)
    await revtap.stop()
  }
  if (large.length < 2) return
  process.stderr.write('  all together\n')
  for (const [what, [outcomes, goal]] of [...totals]) reportShare(what, outcomes, goal)
})
