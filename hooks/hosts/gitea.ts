// Gitea and Forgejo. They write `post-receive` anew, which runs every file in `post-receive.d`.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { type Host, withoutGit } from './host.ts'

export const giteaDropIn = 'hooks/post-receive.d/revtap'

export const gitea: Host = {
  owns: (gitDir) =>
    ['gitea', 'forgejo'].some((name) => existsSync(join(gitDir, 'hooks/post-receive.d', name))),
  // The hook's variables echo the letter case of the URL, and give a wiki its parent's name.
  nameOf: (gitDir) => withoutGit(gitDir).split('/').slice(-2).join('/'),
  needsService: 'it runs no hook for a deleted branch, a tag, a fork, a mirror or a rename',
  dropIn: async () => giteaDropIn,
  // Where the default layout has it, and where the official container image does.
  gitConfig: (folder) =>
    ['../home/.gitconfig', '../../gitea/home/.gitconfig'].map((path) => join(folder, path)).find(existsSync),
}
