// Root installs for other users, who then push over real SSH through Gitolite, over HTTP, and on the file system.
import { execFile, execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import getPort from 'get-port'
import { afterEach, beforeEach, expect, onTestFinished, test } from 'vitest'
import { gitHost } from '../../support/git-http.ts'
import { describeWith, onPath } from '../../support/needs.ts'
import { workRepo } from '../../support/repo.ts'
import { eventually, startInstallation } from '../../support/server.ts'
import { devUser, gitUser, otherUsers, sharedGroup } from '../../support/users.ts'
import { counts, notingHook, ran, snapshot, updates } from './support.ts'

describeWith({ ...otherUsers, sshd: onPath('sshd'), Gitolite: onPath('gitolite') })('other users', () => {
  let revtap, home
  beforeEach(async () => {
    home = gitUser.home()
    revtap = await startInstallation({ REVTAP_HOOK_DIR: join(home, 'revtap') })
  })
  afterEach(() => revtap.stop())
  const asGit = (script) => gitUser.run(home, ['sh', '-ec', script])
  const strangers = () => execFileSync('find', [home, '!', '-user', gitUser.name], { encoding: 'utf8' })

  test('smart HTTP, with the folder that root chooses by itself', async () => {
    delete revtap.env.REVTAP_HOOK_DIR
    asGit('git init -q --bare -b main repos/web.git')
    const repos = join(home, 'repos')
    await revtap.run(['hook', 'install', repos])
    const folder = readlinkSync(join(revtap.dataDir, 'hook'))
    onTestFinished(() => rmSync(folder, { recursive: true }))
    const { host, stop } = await gitHost(repos, 'right', gitUser)
    onTestFinished(stop)
    const work = workRepo()
    work.commit({ a: '1' })
    await promisify(execFile)('git', ['-C', work.path, 'push', `http://user:right@${host}/web.git`, 'main'])

    await eventually(async () => expect(await updates(revtap)).toEqual(['web user create refs/heads/main']))
    for (const command of [['hook', 'status'], ['hook', 'sync'], ['verify']])
      await revtap.run([...command, join(repos, 'web.git')])
    expect(strangers()).toBe('')
    expect(
      gitUser.run(home, [process.execPath, join(folder, 'revtap-hook.mjs'), 'hook', 'status', repos]),
    ).toContain('no finding')
  })

  test('several users push to a shared repository, and none can read the token', async () => {
    asGit(`mkdir shared.git; chgrp ${sharedGroup} shared.git; git init -q --bare -b main --shared shared.git`)
    const [remote, folder] = [join(home, 'shared.git'), join(home, 'revtap')]
    await revtap.run(['hook', 'install', remote, '--spool-only'])
    const devHome = devUser.home()
    writeFileSync(join(devHome, 'config'), '[safe]\ndirectory = *\n')
    const asDev = (script) =>
      devUser.run(devHome, ['sh', '-ec', script], { GIT_CONFIG_GLOBAL: join(devHome, 'config') })
    expect(
      asDev(
        `umask 077; git init -q -b main w; cd w; git commit -q --allow-empty -m a; git push -q ${remote} main`,
      ),
    ).toBe('')
    expect(asDev(`grep -rls rvt_[0-9a-f] ${folder} || true`)).toBe('')
    expect(await revtap.try(['hook', 'status', remote])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('no worker runs'),
    })

    revtap.spawn('hook worker')
    asGit('git -C shared.git push -q . main:copy')
    await revtap.settle()
    expect(await updates(revtap)).toEqual([
      `shared ${devUser.name} create refs/heads/main`,
      `shared ${gitUser.name} create refs/heads/copy`,
    ])
    await revtap.run(['hook', 'status', remote])
  })

  test('Gitolite over SSH, beside a common hook and a repo-specific one', async () => {
    const port = await getPort({ host: '127.0.0.1' })
    const devHome = devUser.home()
    devUser.run(devHome, [
      'sh',
      '-ec',
      'for key in admin dev; do ssh-keygen -q -t ed25519 -N "" -f $key; done',
    ])
    for (const name of ['common', 'specific'])
      writeFileSync(join(devHome, name), notingHook(name), { mode: 0o755 })
    asGit(`ssh-keygen -q -t ed25519 -N "" -f hostkey; gitolite setup -pk ${devHome}/admin.pub
      mkdir -p local/hooks/common local/hooks/repo-specific
      cp ${devHome}/common local/hooks/common/post-receive; cp ${devHome}/specific local/hooks/repo-specific/
      sed -i -e 's|# LOCAL_CODE.*ENV{HOME}/local",|LOCAL_CODE => "$ENV{HOME}/local",|' -e "s|# 'repo-specific-hooks'|'repo-specific-hooks'|" .gitolite.rc
      gitolite setup`)
    const options = {
      ListenAddress: `127.0.0.1:${port}`,
      HostKey: `${home}/hostkey`,
      PidFile: 'none',
      StrictModes: 'no',
      AuthorizedKeysFile: `${home}/.ssh/authorized_keys`,
      SetEnv: `HOME=${home}`,
    }
    const flags = Object.entries(options).map(([name, value]) => `-o${name}=${value}`)
    const sshd = spawn(...gitUser.command([onPath('sshd'), '-D', '-e', '-f', '/dev/null', ...flags]))
    onTestFinished(() => sshd.kill())
    await once(sshd.stderr, 'data')

    const url = `ssh://${gitUser.name}@127.0.0.1:${port}`
    const ssh = 'ssh -q -F /dev/null -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null'
    const withKey = (key, script) =>
      devUser.run(devHome, ['sh', '-ec', script], { GIT_SSH_COMMAND: `${ssh} -i ${devHome}/${key}` })
    const configure = (rules) =>
      withKey(
        'admin',
        `[ -d conf ] || git clone -q ${url}/gitolite-admin conf; cd conf; cp ../dev.pub keydir/
        printf '${rules}\\n' >>conf/gitolite.conf; git add .; git commit -qm rules; git push -q`,
      )
    const push = (name) =>
      expect(
        withKey(
          'dev',
          `git init -q -b master w; cd w; git commit -q --allow-empty -m ${name}; git push -q ${url}/${name} master`,
        ),
      ).not.toContain('remote:')
    configure('repo team/app special\\n RW+ = dev\\nrepo special\\n option hook.post-receive = specific')
    push('team/app')

    const repos = join(home, 'repositories')
    const hooksOf = () =>
      [
        '.gitolite/hooks',
        'local',
        'repositories/team/app.git/hooks',
        'repositories/special.git/hooks',
      ].flatMap((path) => snapshot(join(home, path)))
    const before = hooksOf()
    await revtap.run(['hook', 'install', repos])
    expect(strangers()).toBe('')
    for (const name of ['team/app', 'special']) push(name)
    configure('repo later\\n RW+ = dev')
    push('later')
    await revtap.run(['hook', 'sync', repos])
    push('special')
    await revtap.settle()
    expect(await updates(revtap)).toEqual([
      'team/app dev update refs/heads/master',
      'special dev create refs/heads/master',
      'gitolite-admin admin update refs/heads/master',
      'later dev create refs/heads/master',
      'special dev update refs/heads/master',
    ])
    expect(await counts(revtap, 'team/%')).toEqual({ 'team/app': [1, 1] })
    const names = (repo) => ran(join(repos, `${repo}.git`)).map((line) => line.split(' ')[0])
    expect(['team/app', 'special', 'later'].map(names)).toEqual([
      ['common', 'common'],
      ['specific', 'specific'],
      ['common'],
    ])
    await revtap.run(['hook', 'status', repos])

    await revtap.run(['hook', 'uninstall', repos])
    expect(hooksOf()).toEqual(before)
    expect(readFileSync(join(repos, 'later.git/hooks/post-receive'), 'utf8')).toBe(notingHook('common'))
    expect(existsSync(join(repos, 'later.git/revtap'))).toBe(false)
  })
})
