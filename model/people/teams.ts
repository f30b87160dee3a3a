import { groupBy } from '../../runtime/group.ts'
import { UsageError } from '../../runtime/errors.ts'

/** A row of the saved teams. It has an email, a name or both. */
export interface Member {
  team: string
  name: string
  email: string
}

/**
 * The emails and names that put a person in a team, in lower case and strongest first. A name beside an email counts
 * only if it is a full name that no other team has.
 */
export function teamKeys(members: Member[]): [key: string, team: string][] {
  const keys = new Map<string, string>()
  const byEmailFirst = members.toSorted((a, b) => Number(!a.email) - Number(!b.email))
  for (const { team, name, email } of byEmailFirst) {
    const key = (email || name).toLowerCase()
    const other = keys.get(key) ?? team
    if (other !== team)
      throw new UsageError(`${email || name} is in both ${other} and ${team}: a person can be in one team`)
    keys.set(key, team)
  }
  for (const [name, namesakes] of groupBy(members, ({ name }) => name.toLowerCase())) {
    const { team } = namesakes[0]!
    if (name.includes(' ') && !keys.has(name) && namesakes.every((other) => other.team === team))
      keys.set(name, team)
  }
  return [...keys]
}
