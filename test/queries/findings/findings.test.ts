// The question `findings` and the report, on a history that has a finding of each kind. The tests run in order.
import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { questions } from '../../../queries/catalog.ts'
import { parseCommand } from '../../../queries/command.ts'
import { lastFullQuarter } from '../../../queries/time.ts'
import { chromiumPath, startBrowser } from '../../support/browser.ts'
import { deploymentEvent } from '../../support/deployments.ts'
import { refUpdateEvent } from '../../support/events.ts'
import { scratchFolder } from '../../support/folders.ts'
import { describeWith } from '../../support/needs.ts'
import { pick, saveTeams } from '../../support/questions.ts'
import { eventually, program, startInstallation } from '../../support/server.ts'
import { eventfulHistory, importHistory, span, stray } from './history.ts'
import { day } from './noise.ts'

const period = '2025-Q2'
let revtap, shop, all

const ask = (options, token) => revtap.api('/v1/queries/findings', { period, ...options }, token)
const found = async (options, token) => (await ask(options, token)).rows

const about = (subject, rows = all) => rows.find((row) => row.subject === subject)

async function shown({ evidence }, token) {
  const { name, params } = parseCommand(evidence)
  return (await revtap.api(`/v1/queries/${name}?${params}`, undefined, token)).rows
}

async function report(options, token = revtap.read('admin.token')) {
  const url = `${revtap.read('api.url')}/v1/report?${new URLSearchParams({ period, ...options })}`
  const response = await fetch(url, { headers: { authorization: `Bearer ${token}` } })
  return { status: response.status, headers: response.headers, text: await response.text() }
}

/** One a day. In the later period they lag by five days, and every third fails. */
function deployments() {
  const commits = shop.lines('log --format=%ct,%H').map((line) => line.split(','))
  return Array.from({ length: 181 }, (_, n) => {
    const time = span.first + n * day + day / 2
    const isNow = time >= span.start
    const [, commit] = commits.find(([written]) => written < time - (isNow ? 5 * day : 0))
    return deploymentEvent('shop', commit, 1000 * time, {
      result: n % (isNow ? 3 : 45) === 1 ? 'failed' : 'succeeded',
    })
  })
}

function rewrites() {
  const [new_rev, old_rev] = shop.lines('rev-list -2 main')
  return [
    [-10, 'heads/main', 'force'],
    [10, 'heads/main', 'force'],
    [11, 'heads/main', 'force'],
    [12, 'tags/v1.2.0', 'delete'],
    [12, 'tags/v1.3.0', 'force'],
    // These are everyday work.
    [13, 'heads/topic', 'force'],
    [13, 'tags/v1', 'force'],
    [13, 'tags/nightly', 'force'],
  ].map(([days, ref, action], n) =>
    refUpdateEvent(n, {
      ...{ time: 1000 * (span.start + days * day), ref: `refs/${ref}`, action, old_rev, changes: [] },
      ...{ new_rev: action === 'delete' ? '0'.repeat(40) : new_rev, pusher: 'hasty' },
    }),
  )
}

beforeAll(async () => {
  const starting = startInstallation()
  shop = importHistory('shop', eventfulHistory())
  revtap = await starting
  await revtap.run(['backfill', shop.path])
  await revtap.api('/v1/events', [...deployments(), ...rewrites()])
  await revtap.api('/v1/status/wait', {})
  all = await found()
})
afterAll(() => revtap.stop())

test('finds each kind and nothing else, with the rising pair among the first three', () => {
  expect(pick(all, 'kind', 'subject').sort()).toEqual([
    ['coupling-rising', 'cart + pay'],
    ['delivery-slowing', 'failure rate'],
    ['delivery-slowing', 'lead time'],
    ['hotspot-rising', 'search/rank.ts'],
    ['knowledge-risk', 'attic'],
    ['knowledge-risk', 'engine'],
    ['misplaced-file', stray],
    ['rewrite', 'main'],
    ['rewrite', 'v1.2.0, v1.3.0'],
  ])
  expect(all.slice(0, 3)).toContain(about('cart + pay'))
  for (const { finding } of all) expect(finding).toMatch(/[Cc]onsider .*\.$/)
})

describe('the evidence shows the figures of', () => {
  test('coupling-rising', async () => {
    expect(about('cart + pay')).toMatchObject({ repo: 'shop', before: 5, now: 30, unit: '%' })
    expect(await shown(about('cart + pay'))).toMatchObject([
      { a: 'cart', b: 'pay', shared: 60, shared_before: 10 },
    ])
  })

  test('hotspot-rising, as git counts them', async () => {
    const count = (from, to, ...paths) =>
      shop
        .lines(['log', '--format=%ae', `--since=@${from}`, `--until=@${to - 1}`, '--', ...paths])
        .filter((email) => !email.includes('[bot]')).length
    const [now, before] = [
      count(span.start, span.end, 'search/rank.ts'),
      count(span.first, span.start, 'search/rank.ts'),
    ]
    expect(about('search/rank.ts').finding).toContain(
      `${now} of ${count(span.start, span.end)} commits, up from ${before} of ${count(span.first, span.start)}.`,
    )
    expect((await shown(about('search/rank.ts')))[0]).toMatchObject({
      path: 'search/rank.ts',
      commits: now,
      commits_before: before,
    })
  })

  test('misplaced-file, when it is pasted into a shell', async () => {
    expect(about(stray).finding).toContain(
      'with ledger in 12 of its 12 commits, and with the rest of mail in none',
    )
    const script = `revtap() { "$0" "$PROGRAM" "$@"; }; ${about(stray).evidence} --format json`
    const { stdout } = await promisify(execFile)('sh', ['-c', script, process.execPath], {
      env: { ...revtap.env, PROGRAM: program },
    })
    expect(pick(JSON.parse(stdout), 'components').flat()).toEqual(Array(12).fill(['ledger', 'mail']))
  })

  test('knowledge-risk', async () => {
    expect(await shown(about('engine'))).toMatchObject([
      { author: 'Person solo', commits: 48, share: about('engine').now, active: true },
    ])
    expect(about('attic').finding).toContain(
      'Person gone made 60 of the 84 commits to attic in three years, but none',
    )
    expect((await shown(about('attic')))[0]).toMatchObject({
      author: 'Person gone',
      commits: 60,
      active: false,
    })
  })

  test('rewrite', async () => {
    expect(about('main')).toMatchObject({
      before: 1,
      now: 2,
      finding: expect.stringContaining('force-pushed in 2 pushes by hasty'),
    })
    expect(pick(await shown(about('main')), 'ref').flat()).toEqual(['refs/heads/main', 'refs/heads/main'])
    expect(pick(await shown(about('v1.2.0, v1.3.0')), 'action').flat()).toEqual(['delete', 'force'])
  })

  test('delivery-slowing', async () => {
    for (const [subject, column] of [
      ['lead time', 'lead_hours_p50'],
      ['failure rate', 'failure_rate'],
    ]) {
      const [row] = await shown(about(subject))
      expect(about(subject).now).toBeCloseTo(row[column], 0)
      expect(about(subject).before).toBeCloseTo(row[`${column}_before`], 0)
    }
  })
})

test('a quiet period says so, and the default is the last full quarter', async () => {
  const { rows, notices } = await ask({ period: undefined })
  expect(rows).toEqual([])
  expect(notices.join('\n')).toMatch(
    new RegExp(`"Now" is ${lastFullQuarter(new Date()).name}[^]*Nothing to report`),
  )
  expect(await found({ period: undefined, until: '2025-08-15' })).toEqual(all)
  expect(lastFullQuarter(new Date('2025-12-31T23:30Z'), 'Europe/Berlin').name).toBe('2025-Q4')
  await expect(ask({ period: undefined, since: '2200' })).rejects.toThrow(
    '400: --since must be before --until',
  )
})

test('a pair across teams says whose it is', async () => {
  await saveTeams(
    revtap,
    ...['ada', 'ben', 'cyd', 'dov'].map((name, at) => [at < 2 ? 'buy' : 'money', `${name}@example.com`]),
  )
  const [first] = await found()
  expect(first.finding).toContain('They belong to the teams buy and money')
  expect(await shown(first)).toMatchObject([{ team_a: 'buy', team_b: 'money', cross_team: true }])
})

describe('with an option, a finding comes or goes, and the evidence of each still has its rows', () => {
  const ofRank = () => shop.lines('rev-list main -- search/rank.ts')
  const rules = ['basket=cart/**', 'till=pay/**']
  /** The options, a subject that is found with them, and one that is not. */
  const cases = [
    [{ kind: 'rewrite,hotspot-rising' }, 'main', 'cart + pay'],
    [{ limit: 1 }, 'cart + pay', 'main'],
    [
      { period: undefined, since: '2025-04-12T12:00', until: '2025-07-01', tz: 'Asia/Tokyo' },
      'v1.2.0, v1.3.0',
      'main',
    ],
    [{ author: 'solo@example.com' }, 'engine', 'main'],
    [{ 'exclude-author': ['Person solo', 'hasty'], time: 'author', 'all-branches': true }, 'attic', 'engine'],
    [{ team: ['buy', 'money'], merges: true }, 'cart + pay', 'engine'],
    [{ teamless: true, unassisted: true, unsigned: true }, 'engine', 'cart + pay'],
    [{ assisted: true, 'exclude-bots': true }, 'main', 'engine'],
    [{ 'exclude-path': 'search/**', include: 'tests' }, 'engine', 'search/rank.ts'],
    [
      () => ({
        'exclude-commit': ofRank().slice(0, 15),
        'exclude-commits-file': ofRank().slice(15).join('\n'),
      }),
      'engine',
      'search/rank.ts',
    ],
    [{ component: rules }, 'basket + till', 'cart + pay'],
    [{ 'rules-file': rules.join('\n') }, 'basket + till', 'cart + pay'],
    [{ depth: 1, rev: 'main~360', repo: 'sh*' }, 'main', 'search/rank.ts'],
    [{ rules: 'default', within: 'search' }, 'search/rank.ts', 'cart + pay'],
    [{ tags: 'nightly', environment: 'staging' }, 'nightly', 'lead time'],
  ]
  const optionsOf = (given) => (typeof given === 'function' ? given() : given)

  test('there is a case for every option', () => {
    const tried = new Set(cases.flatMap(([given]) => Object.keys(optionsOf(given))))
    expect([...tried].sort()).toEqual(Object.keys(questions.findings.options).sort())
  })

  test.each(cases.map(([given, ...subjects]) => [...subjects, given]))(
    '%s stays and %s goes',
    async (kept, gone, given) => {
      const rows = await found(optionsOf(given))
      expect([kept, gone].map((subject) => Boolean(about(subject, rows)))).toEqual([true, false])
      // One of each kind will do.
      for (const row of new Map(rows.map((row) => [row.kind, row])).values())
        expect(await shown(row), row.evidence).not.toEqual([])
    },
  )
})

describeWith({ chromium: chromiumPath })('the report in a browser', () => {
  test('is one HTML file that fetches nothing, fits its page, and keeps names as text', async () => {
    const file = join(scratchFolder(), 'report.html')
    await revtap.run(['report', '--period', period, '--output', file])
    const browser = await startBrowser()
    onTestFinished(() => browser.close())
    const [page, requests] = [await browser.newPage({ viewport: { width: 670, height: 900 } }), []]
    page.on('request', (request) => requests.push(request.url()))
    await page.emulateMedia({ media: 'print' })
    await page.goto(`file://${file}`)
    const rows = await found()
    expect(await page.locator('ol p').allTextContents()).toEqual(rows.map(({ finding }) => finding))
    expect(await page.locator('ol code').allTextContents()).toEqual(rows.map(({ evidence }) => evidence))
    expect(await page.locator('figure').count()).toBe(5)
    expect(await page.locator('script, img, link').count()).toBe(0)
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(670)
    expect(requests).toHaveLength(1)
    expect(readFileSync(file, 'utf8')).toBe((await report()).text)
  })
})

describe('the report', () => {
  test('is Markdown too, with the figures that the questions give', async () => {
    const { stdout } = await revtap.run(['report', '--period', period, '--format', 'markdown'])
    expect(stdout).toContain('| Commits | 318 | 342 | +8% |')
    expect(stdout).toContain('| Deployments or releases | 90 | 91 | +1% |')
    expect(stdout).toMatch(/^\| cart \+ pay \| 10 \| 60 \| █{20} \|$/m)
    expect(stdout).toContain(String.raw`mail/\[tax\] \<img src=x\>\|\$(id)`)
  })

  test('names its file and its filters, says when it has nothing, and refuses a wrong period', async () => {
    const { headers, text } = await report({ period: '2024 q3', author: 'solo*', format: 'markdown' })
    expect(headers.get('content-disposition')).toBe('attachment; filename="revtap-report-2024-Q3.md"')
    expect(text).toMatch(/Asked with --author 'solo\\\*'[^]*Nothing to report/)
    expect(await report({ period: 'spring' })).toMatchObject({
      status: 400,
      text: expect.stringContaining('is not a period'),
    })
  })
})

test('a watch cannot take it, and says which questions it can', async () => {
  const watch = { name: 'w', url: revtap.read('api.url'), question: 'findings', options: {} }
  await expect(revtap.api('/v1/watches', watch)).rejects.toThrow(/400: .*force-pushes/)
})

describe('beside a fork', () => {
  let token
  beforeAll(async () => {
    await revtap.run(['backfill', shop.path, '--name', 'team/fork'])
    await revtap.api('/v1/status/wait', {})
    token = (await revtap.api('/v1/tokens', { role: 'read', repos: 'team/*' })).token
  })

  test('what both hold is one finding', async () => {
    const rows = await found()
    expect(pick(rows, 'repo', 'subject').sort()).toEqual(pick(all, 'repo', 'subject').sort())
    expect(about('engine', rows).finding).toMatch(/It is also found in team\/fork\.$/)
    expect(about('main', rows)).toEqual(about('main'))
  })

  test('a token with --repos gets the findings and the report of its own repositories alone', async () => {
    const rows = await found({}, token)
    expect(new Set(pick(rows, 'kind').flat()).size).toBe(4)
    expect(await shown(about('cart + pay', rows), token)).toMatchObject([{ repo: 'team/fork', shared: 60 }])
    const { text } = await report({}, token)
    expect(text).toContain('Repositories: team/fork.')
    expect(JSON.stringify(rows) + text).not.toMatch(/shop|hasty/)
    expect((await report({ repo: 'shop' }, token)).status).toBe(404)
  })

  test('a hidden repository has none', async () => {
    await revtap.api('/v1/repos/hide', { name: 'team/fork' })
    expect(await found({}, token)).toEqual([])
    expect(JSON.stringify(await found())).not.toContain('fork')
  })
})

test('an erased person is in no finding and no report, and the risk stays', async () => {
  await revtap.run('erase person solo@example.com --yes')
  await eventually(async () => expect(about('engine', await found()).finding).not.toContain('solo'))
  expect(await found()).toHaveLength(all.length)
  expect((await report()).text).not.toContain('solo')
})
