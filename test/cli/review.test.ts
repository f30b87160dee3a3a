// `related`, `reviewers` and `crossed`, and `revtap review`, which asks them about a checkout.
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { scratchFolder } from '../support/folders.ts'
import { pick, saveTeams } from '../support/questions.ts'
import { remoteAndWork, TestRepo } from '../support/repo.ts'
import { eventually, program, startInstallation } from '../support/server.ts'

const signature = (name) => `${name} <${name.split(' ')[0].toLowerCase()}@example.com>`
const by = (name) => ({ GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: /<(.*)>/.exec(signature(name))[1] })
const odd = ['web/[id].ts', 'web/`@all` | <b>\n/merge \x1b[2J.ts', "web/it's, cafe\u0301.ts"]

let revtap, remote, work, token
let edits = 0

function change(name, paths, trailers = '', env = {}) {
  const files = Object.fromEntries(paths.map((path) => [path, `${path}\n`.repeat(20) + edits++]))
  return work.commit(files, `Change\n\n${trailers}`, { ...by(name), ...env })
}

beforeAll(async () => {
  const started = startInstallation()
  ;({ remote, work } = remoteAndWork('shop'))
  const longAgo = { GIT_COMMITTER_DATE: '2020-01-01T00:00:00Z' }
  change('Old Timer', ['cart/sum.ts', 'cart/gone.ts', 'pay/card.ts', 'web/i.ts'], '', longAgo)
  change('Cy Fox', ['test/tax.test.ts'])
  for (let n = 0; n < 4; n++)
    change('Ann Lee', ['cart/sum.ts', 'test/cart.test.ts'], `Reviewed-by: ${signature('Rae Moss')}`)
  change('Ann Lee', ['cart/sum.ts', 'docs/cart.md'], `    Reviewed-by: ${signature('Quoted Only')}`)
  work.git('mv cart/sum.ts cart/total.ts')
  work.git('rm -q cart/gone.ts')
  change('Ann Lee', ['test/cart.test.ts'], `Acked-by: ${signature('Ann Lee')}`)
  change('Ann Lee', ['cart/total.ts', 'test/cart.test.ts'], 'acked-by: Bo Chen <bo@home.example>')
  for (let n = 0; n < 3; n++) change('Bo Chen', ['pay/card.ts'], `Reviewed-by: ${signature('Cy Fox')}`)
  change('renovate[bot]', ['pay/card.ts'])
  for (let n = 0; n < 3; n++) change('Cy Fox', odd)
  change('Cy Fox', ['cart/total.ts', ...Array.from({ length: 30 }, (_, n) => `sweep/${n}.ts`)])
  work.git('push -q origin main')

  const fork = remoteAndWork('fork').remote
  work.git('checkout -q -b elsewhere')
  change('Fay Fork', ['cart/total.ts', 'cart/secret.ts'])
  work.git(['push', '-q', fork.path, 'HEAD:main'])
  work.git('checkout -q -b embargo/x main')
  change('Em Bargo', ['cart/total.ts', 'cart/exploit.ts'])
  work.git('push -q origin embargo/x')

  revtap = await started
  await revtap.run(['backfill', remote.path, '--name', 'team/shop', '--exclude-ref', 'embargo/*'])
  await revtap.run(['backfill', fork.path, '--name', 'other/fork'])
  await saveTeams(
    revtap,
    ['Front', 'ann@example.com'],
    ['Back', 'bo@example.com'],
    ['Far', 'fay@example.com'],
  )
  ;({ token } = await revtap.api('/v1/tokens', { role: 'read', repos: 'team/*' }))
  await revtap.settle()
})
afterAll(() => revtap.stop())

const answer = (name, path, options, as) =>
  revtap.api(`/v1/queries/${name}`, { repo: 'team/shop', path, ...options }, as)
const ask = async (...asked) => (await answer(...asked)).rows
const column = async (name, ...asked) => (await ask(...asked)).map((row) => row[name])

describe('related', () => {
  test('counts as git does under every name of a file, and names only living files', async () => {
    const commitsTo = (...paths) => work.lines(['rev-list', 'main~1', '--', ...paths])
    const [own, ofTest] = [commitsTo('cart/sum.ts', 'cart/total.ts'), commitsTo('test/cart.test.ts')]
    const rows = await ask('related', 'cart/total.ts')
    expect(rows[0]).toMatchObject({
      path: 'test/cart.test.ts',
      warning: true,
      evidence: `${own.filter((id) => ofTest.includes(id)).length} of the ${own.length} commits to cart/total.ts`,
    })
    expect(pick(rows.slice(1), 'path', 'warning').sort()).toEqual(
      ['docs/cart.md', 'pay/card.ts', 'web/i.ts'].map((path) => [path, false]),
    )
    for (const same of ['cart/sum.ts', './cart/total.ts', ['cart/sum.ts', 'cart/total.ts']])
      expect(await ask('related', same)).toEqual(rows)
  })

  test('does not warn about a whole change, or on one shared commit', async () => {
    for (const paths of [['cart/total.ts', 'test/cart.test.ts'], 'web/i.ts', 'pay/card.ts'])
      expect(new Set(await column('warning', 'related', paths))).toEqual(new Set([false]))
  })

  test('advises on a new file by its name and folder, and still warns beside one', async () => {
    const { rows, notices } = await answer('related', 'pay/tax.ts')
    expect(pick(rows.slice(0, 2), 'path', 'evidence').sort()).toEqual([
      ['pay/card.ts', 'changes with the folder of pay/tax.ts'],
      ['test/tax.test.ts', 'named like pay/tax.ts'],
    ])
    expect(notices).toContain('No file has had the name pay/tax.ts. Each counts as a new file.')
    expect((await ask('related', ['cart/total.ts', 'cart/new.ts']))[0].warning).toBe(true)
  })

  test('takes a path as a name, in either form of its accents', async () => {
    for (const path of [...odd, odd[2].normalize()])
      expect((await column('path', 'related', path)).slice(0, 2).sort()).toEqual(
        odd.filter((one) => one.normalize() !== path.normalize()).sort(),
      )
    expect((await answer('related', 'cart/*')).notices.join()).toContain('No file has had the name cart/*')
    await expect(answer('related', [])).rejects.toThrow('give --path')
  })

  test('leaves an excluded file out under its earlier names too', async () => {
    const rows = await ask('related', 'test/cart.test.ts', { 'exclude-path': 'cart/total.ts' })
    expect(pick(rows, 'path', 'shared')).toEqual([
      ['docs/cart.md', 0],
      ['test/tax.test.ts', 0],
    ])
  })
})

describe('reviewers', () => {
  test('ranks by trailers and by commits, and leaves out bots, the departed and the author', async () => {
    const rows = await ask('reviewers', 'cart/total.ts', { for: 'ANN@example.com' })
    expect(pick(rows, 'author', 'author_email', 'evidence')).toEqual([
      ['Rae Moss', 'rae@example.com', 'reviewed 4 of the 8 commits to this file'],
      ['Bo Chen', 'bo@example.com', 'reviewed 1 of the 8 commits to this file'],
      ['Cy Fox', 'cy@example.com', 'wrote 4 and reviewed 3 of the last 16 commits, in other files'],
    ])
    for (const name of ['Ann Lee', signature('Ann Lee'), 'ann*'])
      expect(await ask('reviewers', 'cart/total.ts', { for: name })).toEqual(rows)
    expect((await column('author', 'reviewers', 'pay/card.ts')).slice(0, 2)).toEqual(['Cy Fox', 'Bo Chen'])
    expect(await ask('reviewers', 'cart/total.ts', { author: 'Ann Lee' })).toMatchObject([
      { wrote: 7, reviewed: 0 },
    ])
    expect(
      await column('author', 'reviewers', 'pay/card.ts', { 'active-within': '9y', 'include-bots': true }),
    ).toEqual(expect.arrayContaining(['Old Timer', 'renovate[bot]']))
  })

  test('says when --for names nobody', async () => {
    const { notices } = await answer('reviewers', 'cart/total.ts', { for: 'an@example.com' })
    expect(notices).toContain('Nobody who wrote or reviewed here goes by an@example.com.')
  })
})

test('crossed gives the components and their teams, and places a new file by its folder', async () => {
  const paths = [
    'cart/sum.ts',
    'pay/card.ts',
    'pay/new/a.ts',
    'pay/a.test.ts',
    'docs/cart.md',
    'new/a.ts',
    odd[0],
  ]
  expect(pick(await ask('crossed', paths), 'component', 'team', 'paths')).toEqual([
    ['pay', 'Back', ['pay/card.ts', 'pay/new/a.ts']],
    ['cart', 'Front', ['cart/total.ts']],
    ['web', null, [odd[0]]],
  ])
})

test('a fork is ranked by itself, and neither it nor an excluded branch shows to a token without it', async () => {
  const everywhere = { repo: undefined, limit: 0 }
  const ofFork = await ask('reviewers', 'cart/total.ts', { repo: 'other/fork' })
  expect(pick(ofFork, 'author', 'wrote', 'reviewed')).toEqual(
    expect.arrayContaining([
      ['Rae Moss', 0, 4],
      ['Fay Fork', 1, 0],
    ]),
  )
  for (const name of ['related', 'reviewers', 'crossed']) {
    const all = await ask(name, 'cart/total.ts', everywhere)
    for (const repo of ['team/shop', 'other/fork'])
      expect(all.filter((row) => row.repo === repo)).toEqual(await ask(name, 'cart/total.ts', { repo }))
    const options = { ...everywhere, ...(name !== 'crossed' && { 'all-branches': true }) }
    const scoped = await answer(name, 'cart/total.ts', options, token)
    expect(scoped.rows).not.toEqual([])
    expect(JSON.stringify(scoped)).not.toMatch(/fork|secret|Far|exploit|Bargo/i)
    const hidden = await answer(name, 'cart/secret.ts', everywhere, token)
    expect(hidden.notices.join()).toContain('No file has had the name cart/secret.ts')
    await expect(answer(name, 'a', { repo: 'other/fork' }, token)).rejects.toThrow('404')
  }
})

describe('revtap review', () => {
  let checkout
  const url = 'https://ci:hunter2@git.example.com/Team/Shop.git/'
  const run = (command, args, { cwd = checkout.path, ...more } = {}) =>
    new Promise((resolve) => {
      const env = { ...revtap.env, REVTAP_URL: revtap.read('api.url'), REVTAP_TOKEN: token, ...more }
      execFile(command, args, { cwd, env }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      )
    })
  const review = (args = [], env) => run(process.execPath, [program, 'review', ...args], env)

  /** A server on this machine that keeps each request, and answers with what `reply` gives. */
  async function listen(reply) {
    const requests = []
    const server = createServer(async (request, response) => {
      requests.push({ url: request.url, body: await text(request) })
      response.end(await reply(requests.at(-1)))
    }).listen(0, '127.0.0.1')
    await once(server, 'listening')
    onTestFinished(() => server.close())
    return { url: `http://127.0.0.1:${server.address().port}`, requests }
  }

  beforeAll(() => {
    checkout = new TestRepo(join(scratchFolder(), 'checkout'))
    remote.git(['clone', '-q', '.', checkout.path])
    checkout.git(['remote', 'set-url', 'origin', url])
    checkout.git('checkout -q -b odd')
    checkout.commit({ [odd[0]]: 'mine', [odd[2]]: 'mine' })
    checkout.git('checkout -q -b topic main')
    checkout.git('mv cart/total.ts cart/amount.ts')
    checkout.commit({ 'pay/fee.ts': 'mine' }, 'A private subject', by('Ann Lee'))
    // The default branch moves on, and that is no part of the change.
    checkout.git('checkout -q main')
    checkout.git(['update-ref', 'refs/remotes/origin/main', checkout.commit({ 'web/i.ts': 'later' })])
    checkout.git('checkout -q topic')
  })

  test('advises on the branch from any folder, sends only paths, and exits 0 with a warning', async () => {
    const proxy = await listen(async ({ url, body }) =>
      JSON.stringify(await revtap.api(url, body ? JSON.parse(body) : undefined, token)),
    )
    const { code, stdout } = await review(['--limit', '2'], {
      cwd: join(checkout.path, 'web'),
      REVTAP_URL: proxy.url,
    })
    expect([code, stdout.split('\n')]).toEqual([
      0,
      [
        'The range origin/main..HEAD of team/shop changes 3 files.',
        '',
        'Perhaps forgotten:',
        '- test/cart.test.ts: 6 of the 8 commits to cart/total.ts',
        '',
        'Related files:',
        '- docs/cart.md: 1 of the 8 commits to cart/total.ts',
        '',
        'Who could review:',
        '- Rae Moss <rae@example.com>: reviewed 4 of the 8 commits to these files',
        '- Cy Fox <cy@example.com>: wrote 4 and reviewed 3 of the last 16 commits, in other files',
        '',
        'Touches 2 components of 2 teams:',
        '- cart: 2 files, owned by Front',
        '- pay: 1 file, owned by Back',
        '',
      ],
    ])
    const texts = proxy.requests.flatMap(({ body }) => Object.values(JSON.parse(body || '{}')).flat())
    expect(new Set(texts.filter((value) => typeof value === 'string'))).toEqual(
      new Set(['team/shop', 'cart/amount.ts', 'cart/total.ts', 'pay/fee.ts']),
    )
  })

  test("keeps users' text as text, in Markdown and in a terminal", async () => {
    const [markdown, plain, json] = await Promise.all(
      ['markdown', 'text', 'json'].map((format) => review(['main...odd', '--format', format])),
    )
    const shown = 'web/`@all` | <b>\\n/merge \\u001b[2J.ts'
    expect(markdown.stdout).toContain(`\n- \`\`${shown}\`\`: 3 of the 3 commits to \`web/[id].ts\`\n`)
    expect(markdown.stdout.replace(/(`+).*?[^`]\1(?!`)/g, '')).not.toMatch(/[@<[/]/)
    expect(plain.stdout).toContain(`\n- ${shown}: 3 of`)
    expect(JSON.parse(json.stdout)).toMatchObject({
      files: 2,
      related: { 0: { path: odd[1], warning: true } },
    })
  })

  test('takes an empty change, and one of more files than a question does', async () => {
    const blob = checkout.object('blob', '')
    const tree = checkout.tree(Array.from({ length: 1200 }, (_, n) => [`${n}`.padEnd(120, 'x'), blob]))
    const [empty, large] = await Promise.all([
      review(['HEAD']),
      review([`${checkout.git(`commit-tree -p main -m Large ${tree}`)}^!`]),
    ])
    expect(empty).toMatchObject({ code: 0, stdout: expect.stringContaining('changes no file') })
    expect(large).toMatchObject({ code: 0, stderr: expect.stringMatching(/rests on \d+ files/) })
  })

  test('says what is wrong, and never shows the password', async () => {
    const shallow = join(scratchFolder(), 'shallow')
    checkout.git(['clone', '-q', '--depth=1', '--no-single-branch', `file://${checkout.path}`, shallow])
    const { token: ofFork } = await revtap.api('/v1/tokens', { role: 'read', repos: 'nothing' })
    const failures = [
      [review(['nowhere..HEAD']), 'this checkout has no commit "nowhere"'],
      [review(['--', '--output=x']), 'this checkout has no commit "--output=x"'],
      [review([], { cwd: scratchFolder() }), 'not in a git checkout'],
      [review(['--repo', 'shop'], { cwd: shallow }), 'git fetch --unshallow'],
      [review([], { REVTAP_TOKEN: ofFork }), 'can read no repository named like Team/Shop: give --repo'],
    ]
    for (const [running, message] of failures) {
      const { code, stderr } = await running
      expect([code > 0, stderr.includes('hunter2'), stderr]).toEqual([
        true,
        false,
        expect.stringContaining(message),
      ])
    }
  })

  test('gives the same advice once the branch is pushed, as it is in CI', async () => {
    const adviceNow = async () => {
      const { related, reviewers, crossed } = JSON.parse((await review(['--format', 'json'])).stdout)
      return [
        pick(related, 'path', 'warning', 'shared'),
        pick(reviewers, 'author'),
        pick(crossed, 'component', 'team'),
      ]
    }
    const before = await adviceNow()
    checkout.git(['push', '-q', remote.path, 'topic'])
    await revtap.run(['backfill', remote.path, '--name', 'team/shop', '--exclude-ref', 'embargo/*'])
    await revtap.settle()
    expect((await answer('related', 'pay/fee.ts')).notices.join()).not.toContain('No file has had')
    expect(await adviceNow()).toEqual(before)
  })

  test("the docs' recipes post the advice", async () => {
    const [github, gitlab] = [...readFileSync('docs/review.md', 'utf8').matchAll(/```yaml\n([^`]+)/g)].map(
      ([, yaml]) => parse(yaml),
    )
    const [bin, forge] = [scratchFolder(), await listen(() => '{}')]
    writeFileSync(join(bin, 'revtap'), `#!/bin/sh\nexec "${process.execPath}" "${program}" "$@"\n`, {
      mode: 0o755,
    })
    writeFileSync(join(bin, 'gh'), '#!/bin/sh\nfor last; do :; done; cat "$last"\n', { mode: 0o755 })
    const shell = (script, env) =>
      run('sh', ['-ec', script], { PATH: `${bin}:${process.env.PATH}`, no_proxy: '*', ...env })
    const [BASE, TIP] = checkout.lines('rev-parse main topic')

    const onGitHub = await shell(github.jobs.review.steps.at(-1).run, {
      BASE,
      TIP,
      NUMBER: '7',
      RUNNER_TEMP: bin,
    })
    expect(onGitHub.stdout).toContain('**Perhaps forgotten**\n\n- `test/cart.test.ts`')
    await shell(gitlab.review.script.join('\n'), {
      CI_API_V4_URL: forge.url,
      CI_MERGE_REQUEST_DIFF_BASE_SHA: BASE,
      CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: TIP,
      CI_MERGE_REQUEST_PROJECT_ID: '3',
      CI_MERGE_REQUEST_IID: '7',
    })
    expect(forge.requests.map(({ url, body }) => [url, new URLSearchParams(body).get('body')])).toEqual([
      ['/projects/3/merge_requests/7/notes', onGitHub.stdout],
    ])
  })
})

test('an erased person is no reviewer, also one whom only trailers named, and an erased path is not shown', async () => {
  for (const erasure of [
    { kind: 'person', emails: ['rae@example.com'] },
    { kind: 'person', emails: ['bo@example.com', 'bo@home.example'] },
    { kind: 'text', text: 'cart.test' },
  ])
    await revtap.api('/v1/erasures', { ...erasure, confirm: true })
  await eventually(async () =>
    expect((await revtap.api('/v1/erasures')).rows.filter(({ state }) => state !== 'done')).toEqual([]),
  )
  await revtap.settle()
  expect(await column('author', 'reviewers', 'cart/total.ts')).toEqual(['Ann Lee', 'Cy Fox'])
  expect((await ask('related', 'cart/total.ts'))[0]).toMatchObject({
    path: expect.stringMatching(/^test\/erased-/),
    shared: 6,
  })
})
