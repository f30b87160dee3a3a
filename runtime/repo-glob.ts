import picomatch from 'picomatch'
import { UsageError } from './errors.ts'

/** Matches repository names. `*` also matches `/`, so `team/*` covers subgroups. */
export function repoMatcher(glob: string): (name: string) => boolean {
  // Each wildcard multiplies the time that a failing match can take.
  if (!glob || glob.length > 1024 || glob.split(/\*+/).length > 4) {
    throw new UsageError('a repository pattern must have 1 to 1,024 characters, and at most 3 "*"')
  }
  const literalBrackets = glob.replace(/[()|]/g, '\\$&') // picomatch would pass these on to its regex
  const matches = picomatch(literalBrackets, { bash: true, dot: true, nonegate: true, noextglob: true })
  return (name) => name === glob || matches(name)
}
