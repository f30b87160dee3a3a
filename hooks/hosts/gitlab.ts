// GitLab, by its documentation. Gitaly runs `post-receive.d` in its `custom_hooks_dir`, and in each repository's.
import type { Host } from './host.ts'

export const gitlabDropIn = 'custom_hooks/post-receive.d/revtap'

export const gitlab: Host = {
  owns: (gitDir) => /\/@(hashed|cluster|pools|snippets|groups)\//.test(gitDir),
  hashesPaths: true,
  dropIn: async () => gitlabDropIn,
}
