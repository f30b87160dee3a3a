// A git server of one test's own, which reports to a revtap server that the tests of a file share. All its requests
// pass a proxy that keeps them, so a test can see what has left the git server. No worker runs unless a test syncs.
// Its commands run on the oldest git that revtap supports.
import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { join } from 'node:path'
import { scratchFolder } from '../support/folders.ts'
import { gitsWithOldest } from '../support/gits.ts'
import { TestRepo, workRepo } from '../support/repo.ts'
import { Installation } from '../support/server.ts'

let sites = 0

export async function startSite(server, { onTestFinished }) {
  const bodies = []
  const proxy = createServer((incoming, outgoing) => {
    const { method, headers, url } = incoming
    const chunks = [Buffer.from(decodeURIComponent(url))]
    incoming.on('data', (chunk) => chunks.push(chunk)).on('end', () => bodies.push(Buffer.concat(chunks)))
    if (site.down && url.startsWith(site.down))
      return outgoing.writeHead(503).end('{"error":"down for the test"}')
    const forward = (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers))
    incoming.pipe(request(site.server.read('collector.url') + url, { method, headers }, forward))
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void proxy.close().closeAllConnections())

  const machine = new Installation({ PATH: gitsWithOldest[0].PATH })
  const [base, team] = [scratchFolder(), `team${sites++}`]
  const root = join(base, 'git')
  const login = {
    REVTAP_URL: `http://127.0.0.1:${proxy.address().port}`,
    REVTAP_TOKEN: server.read('admin.token'),
  }
  const site = {
    server,
    machine,
    base,
    root,
    login,
    /** The first part of the names of this site's repositories. */
    team,
    hookDir: join(base, 'hook'),
    /** Requests whose path starts with this get a 503. */
    down: undefined,
    path: (name) => join(root, team, `${name}.git`),

    /** Makes a repository with one commit, and returns a work tree whose `origin` it is. */
    create(name, files = { [name.split('/').at(-1)]: team }, path = site.path(name)) {
      const [remote, work] = [TestRepo.init(path, '--bare', '--template='), workRepo('--template=')]
      work.git(['remote', 'add', 'origin', path])
      const first = work.commit(files)
      work.git('push -q origin main')
      return Object.assign(work, { remote, first })
    },
    clone: (from, to) => new TestRepo(base).git(['clone', '-q', '--bare', site.path(from), site.path(to)]),

    /** Runs a command with no address or token but those that the hook's folder has saved, and returns its messages. */
    run: async (...args) => (await machine.run(args)).stderr,
    asAdmin: async (...args) => (await machine.run(args, login)).stderr,
    install: (...flags) =>
      site.asAdmin('hook', 'install', root, '--spool-only', '--hook-dir', site.hookDir, ...flags),
    sync: () => site.run('hook', 'sync', root),

    /** Which of these texts and object ids any request has held. */
    sent: (...secrets) =>
      secrets.filter((secret) => {
        const forms = [
          Buffer.from(secret),
          ...(/^[0-9a-f]{40}$/.test(secret) ? [Buffer.from(secret, 'hex')] : []),
        ]
        return bodies.some((body) => forms.some((form) => body.includes(form)))
      }),
    forgetSent: () => void bodies.splice(0),

    /** The first column of a query over this site's rows of a view, once all that was sent has landed. */
    async column(expression, view, rest = '') {
      await site.server.api('/v1/status/wait?for=facts', {})
      const values = await site.server.column(
        `SELECT ${expression} FROM ${view} WHERE repo LIKE '${team}/%' ${rest}`,
      )
      return values.map((value) => (typeof value === 'string' ? value.replace(`${team}/`, '') : value))
    },
    repos: () => site.column('DISTINCT repo', 'commits', 'ORDER BY repo'),
    updates: () =>
      site.column(
        `concatWithSeparator(' ', repo, coalesce(pusher, '-'), action, ref)`,
        'ref_updates',
        'ORDER BY time, ref',
      ),
  }
  return site
}
