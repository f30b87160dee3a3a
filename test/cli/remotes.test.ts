import { expect, test } from 'vitest'
import { findRepo } from '../../cli/review/remotes.ts'

const repos = [
  ...['team/shop', 'shop', 'ann/shop', 'a/docs', 'b/docs', 'org/plan/app', 'x/my café', 'Tool', 'tool'].map(
    (repo) => ({ repo }),
  ),
  { repo: 'market', first_name: 'old/bazaar' },
  { repo: 'reused' },
  { repo: 'moved', first_name: 'reused' },
  { repo: 'vault', hidden: true },
]
const found = (...urls) =>
  findRepo(
    repos,
    urls.map((url, index) => ({ name: `r${index}`, url })),
  )

test.each([
  ...[
    'git@host:team/shop.git',
    'host:team/shop',
    'git@host:/srv/git/team/shop.git/',
    'git@[::1]:team/shop.git',
    'ssh://git@host:2222/team/shop.git',
    'git+ssh://host/~git/team/shop',
    'git://host/team/shop.git',
    'https://host/Team/Shop',
    'https://ci:p@ss/word@host:8443/gitlab/team/shop.git',
    'https://host/scm/team/shop.GIT?token=a/b#main',
    'persistent-https::https://host/team/shop',
    'file:///srv/git/team/shop.git',
    '/srv/git/team/shop/.git',
    '/srv/git/team/shop.git/.',
    '../team/shop',
  ].map((url) => [url, 'team/shop']),
  ['git@host:shop.git', 'shop'],
  ['https://host/myteam/shop', 'shop'],
  ['https://org@dev.azure.com/org/plan/_git/app', 'org/plan/app'],
  ['git@ssh.dev.azure.com:v3/org/plan/app', 'org/plan/app'],
  ['git@host:plan/app', 'org/plan/app'],
  ['https://host/x/my%20cafe%CC%81.git', 'x/my café'],
  ['host:Tool.git', 'Tool'],
  ['host:old/bazaar.git', 'market'],
  ['host:reused.git', 'reused'],
])('%s is %s', (url, name) => expect(found(url).repo.repo).toBe(name))

test('the first remote that is known decides, unless --repo is given', () => {
  expect(found('host:unknown', 'host:ann/shop', 'host:team/shop')).toMatchObject({
    repo: { repo: 'ann/shop' },
    remote: { name: 'r1' },
  })
  expect(findRepo(repos, [{ url: 'host:ann/shop' }], 'Team/Shop')).toEqual({
    repo: repos[0],
    remote: undefined,
  })
})

test('it does not guess', () => {
  expect(() => found('host:docs')).toThrow('several repositories fit, such as a/docs, b/docs')
  for (const name of ['c/docs', 'workshop', 'vault'])
    expect(() => found(`host:${name}`)).toThrow(`named like ${name}:`)
  expect(() => found()).toThrow('this checkout has no remote')
})
