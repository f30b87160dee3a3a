// Root works on another user's repositories as that user. Git then never reads their config as root, and
// every file that revtap writes belongs to them.
import { execFile } from 'node:child_process'
import { existsSync, type Stats, statSync } from 'node:fs'
import { userInfo } from 'node:os'
import { dirname } from 'node:path'
import { promisify } from 'node:util'
import { UsageError } from '../../runtime/errors.ts'

export interface User {
  uid: number
  /** The first is the user's primary group. */
  groups: number[]
}

const id = async (...args: string[]) => (await promisify(execFile)('id', args)).stdout.trim()

export async function userName(uid: number): Promise<string> {
  try {
    return uid === process.getuid?.() ? userInfo().username : await id('-un', String(uid))
  } catch {
    return String(uid) // A container's user may have no name.
  }
}

export async function ownerOf({ uid, gid }: Stats): Promise<User> {
  const groups = await id('-G', String(uid)).catch(() => String(gid))
  return { uid, groups: groups.split(' ').map(Number) }
}

/** The owner of these paths, if this process runs as root and the owner is someone else. */
export async function userFor(paths: string[]): Promise<User | undefined> {
  if (process.getuid?.() !== 0) return undefined
  const owners = [...new Map(paths.map((path) => statSync(path)).map((stat) => [stat.uid, stat])).values()]
  if (owners.length > 1) {
    const names = await Promise.all(owners.map(({ uid }) => userName(uid)))
    throw new UsageError(
      `these repositories belong to ${names.join(' and ')}: run the command once for each owner's`,
    )
  }
  return owners[0]?.uid ? ownerOf(owners[0]) : undefined
}

/** Gives up root for good. The new user may be unable to read the program's own files, so load them first. */
export function switchToUser(user: User | undefined): void {
  if (!user) return
  process.setgroups!(user.groups)
  process.setgid!(user.groups[0]!)
  process.setuid!(user.uid)
  delete process.env.XDG_CONFIG_HOME
  try {
    process.env.HOME = userInfo().homedir
  } catch {
    delete process.env.HOME
  }
}

/**
 * Whether the user has all the `rights` (4 read, 2 write, 1 enter or run) on a path, judging only by the files' modes.
 */
export function hasAccess(user: User, path: string, rights = 1): boolean {
  if (user.uid === 0 || path === '/') return true
  if (!hasAccess(user, dirname(path))) return false
  if (!existsSync(path)) return true
  const { uid, gid, mode } = statSync(path)
  return ((mode >> (uid === user.uid ? 6 : user.groups.includes(gid) ? 3 : 0)) & rights) === rights
}

/** The group whose members push to a repository made with `--shared`. */
export function sharingGroup(gitDir: string): number | undefined {
  const { mode, gid } = statSync(gitDir)
  return (mode & 0o2020) === 0o2020 ? gid : undefined
}

/** A user who has no rights but those of the group. */
export const memberOf = (group: number): User => ({ uid: -1, groups: [group] })
