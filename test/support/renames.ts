// A history with every kind of rename, and what git says of it.
import { workRepo } from './repo.ts'

/** A file's text that is like no other seed's. */
export const textOf = (seed, lines = 20) =>
  Array.from({ length: lines }, (_, n) => `${seed} has line ${n}\n`).join('')

/** Three of its commits have an edited rename: `edited`, `side` and `merge`. It serves partial clones. */
export function renamingHistory(seed) {
  const repo = workRepo()
  repo.git('config uploadpack.allowFilter true')
  repo.git('config uploadpack.allowAnySHA1InWant true')
  const [a, b, c, d, e] = [...'abcde'].map((name) => textOf(`${seed} ${name.repeat(9)}`))
  const ids = {}
  const settings = { '.mailmap': 'Real Name <author@example.com>\n', '.gitattributes': '* -diff\n' }
  ids.root = repo.commit({ a, b, c, d, ...settings })
  ids.plain = repo.commit({ a: `${a}more\n` })
  ids.exact = repo.commit({ b: null, b2: b })
  ids.edited = repo.commit({ a: null, a2: `${a}edited\n`, b2: null, b3: b })
  repo.git('checkout -q -b side')
  ids.side = repo.commit({ c: null, c2: `${c}edited\n` })
  repo.git('checkout -q main')
  ids.unrelated = repo.commit({ d: null, e: e.toUpperCase() })
  repo.git('merge -q --no-edit side')
  ids.merge = repo.git('rev-parse HEAD')
  return { repo, ids }
}

/** Each rename that `git log -M` finds, as "COMMIT FROM TO". */
export function renamesByGit(repo) {
  let commit
  const log = repo.lines('log --all -M --diff-merges=first-parent --name-status --format=%H')
  return log
    .flatMap((line) => {
      const [first, from, to] = line.split('\t')
      if (!from) commit = first
      return to ? `${commit} ${from} ${to}` : []
    })
    .sort()
}
