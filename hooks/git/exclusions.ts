import { repoMatcher } from '../../runtime/repo-glob.ts'

/** Patterns of what is never sent. In each, `*` also matches `/`. */
export interface Exclusions {
  excludeRepos: string[]
  excludeRefs: string[]
}

export const excludesRepo = ({ excludeRepos }: Exclusions, name: string) =>
  excludeRepos.some((glob) => repoMatcher(glob.replace(/\.git$/, ''))(name))

/** A pattern may give a ref's whole name, or that of a branch or tag. */
export function refExcluder(patterns: string[]): (ref: string) => boolean {
  const matchers = patterns.map(repoMatcher)
  return (ref) =>
    matchers.some((matches) => {
      const whole = ref.replace(/^(refs\/namespaces\/[^/]+\/)+/, '')
      return matches(whole) || matches(whole.replace(/^refs\/(heads|tags)\//, ''))
    })
}
