// A history in which names are easy to mistake for each other.
import { saveTeams } from '../support/questions.ts'
import { remoteAndWork, workRepo } from '../support/repo.ts'

const by = (name, email, day) => ({
  GIT_AUTHOR_NAME: name,
  GIT_AUTHOR_EMAIL: email,
  GIT_AUTHOR_DATE: `${day}T12:00:00Z`,
  GIT_COMMITTER_DATE: `${day}T12:00:00Z`,
})
export const ann = (day) => by('Ann Lee', 'root@localhost', day)
export const bo = (day) => by('Bo Berg', 'root@localhost', day)
export const cy = (day) => by('Cy Diaz', 'cy@example.com', day)
const bot = (day) => by('dependabot[bot]', 'bot@example.com', day)

/**
 * Pushes `mall`, where Ann and Bo share an email, and backfills `notes`, which has no component and a tag v1.0.0 too.
 * The last push to `mall` rewinds its branch `draft` by two commits.
 */
export async function storeMall(revtap) {
  const { remote, work } = remoteAndWork('mall')
  await revtap.run(['hook', 'install', remote.path])
  let version = 0
  const commit = (who, paths, more) =>
    work.commit(
      { ...Object.fromEntries(paths.map((path) => [path, `${path} ${version++}`])), ...more },
      undefined,
      who,
    )
  const tag = (name, who) => work.git(`tag -a ${name} -m ${name}`, { env: who })
  const forms = ['web/forms/date/a.js', 'web/forms/text/a.js']
  const others = ['api/a.js', 'api/b.js', 'api/c.js', 'api/d.js', 'web/views/a.js']

  commit(ann('2021-01-04'), ['api/first.js', 'web/[id].js', 'web/i.js', 'old/a.js', ...forms, ...others])
  commit(ann('2021-01-11'), ['web/i.js', 'old/a.js'])
  commit(bo('2021-01-18'), ['api/first.js'])
  tag('v1.0.0', ann('2021-01-19'))
  commit(ann('2021-02-01'), ['web/[id].js', 'api/first.js'])
  commit(ann('2021-02-08'), forms)
  commit(bot('2021-02-15'), ['old/a.js'])
  commit(bo('2021-02-22'), ['README.md'])
  tag('v1.1.0', ann('2021-02-23'))
  work.git('mv api/first.js api/second.js')
  commit(bo('2021-03-01'), [], { 'old/a.js': null })
  commit(bo('2021-03-08'), ['api/second.js'])
  commit(ann('2021-03-15'), ['web/i.js'])
  work.git('checkout -q -b stable v1.0.0')
  commit(bo('2021-04-05'), ['api/first.js'])
  tag('v1.0.1', bo('2021-04-06'))
  work.git('checkout -q -b draft main')
  commit(cy('2021-05-03'), ['web/draft.js'])
  work.git('push -q origin main stable draft --tags')
  commit(cy('2021-05-04'), ['web/lost.js'])
  commit(cy('2021-05-05'), ['web/lost.js'])
  work.git('push -q origin draft')
  work.git('push -qf origin draft~2:draft')

  const notes = workRepo()
  notes.commit({ 'README.md': 'notes' }, 'note', ann('2021-01-05'))
  notes.git('tag v1.0.0')
  await revtap.run(['backfill', notes.path, '--name', 'notes'])
  await saveTeams(revtap, ['front', undefined, 'Ann Lee'], ['back', undefined, 'Bo Berg'])
  await revtap.settle()
  return { work }
}
