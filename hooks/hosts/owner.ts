// Root works on another user's repositories as that user. So git never runs as root on their config, and all
// that is left behind is theirs.
import { execFile } from 'node:child_process'
import { existsSync, type Stats, statSync } from 'node:fs'
import { userInfo } from 'node:os'
import { dirname } from 'node:path'
import { promisify } from 'node:util'
import { UsageError } from '../../runtime/errors.ts'

export interface User {
  uid: number
  /** The first is the user's own. */
  groups: number[]
}

const id = async (...args: string[]) => (await promisify(execFile)('id', args)).stdout.trim()

export async function userName(uid: number): Promise<string> {
  try {
    return uid === process.getuid?.() ? userInfo().username : await id('-un', String(uid))
  } catch {
    return String(uid) // a container's user may have no name
  }
}

export async function ownerOf({ uid, gid }: Stats): Promise<User> {
  const groups = await id('-G', String(uid)).catch(() => String(gid))
  return { uid, groups: groups.split(' ').map(Number) }
}

/** The user to become for these paths: none, unless this is root and they are another's. */
export async function userFor(paths: string[]): Promise<User | undefined> {
  if (process.getuid?.() !== 0) return undefined
  const owners = [...new Map(paths.map((path) => statSync(path)).map((stat) => [stat.uid, stat])).values()]
  if (owners.length > 1) {
    const names = await Promise.all(owners.map(({ uid }) => userName(uid)))
    throw new UsageError(
      `these repositories belong to ${names.join(' and ')}: take each owner's by themselves`,
    )
  }
  return owners[0]?.uid ? ownerOf(owners[0]) : undefined
}

/** There is no way back, and the program's own files may be out of reach afterwards. */
export function become(user: User | undefined): void {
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

/** Whether the user has all the `rights` (4 read, 2 write, 1 enter or run) on a path, going by modes alone. */
export function mayUse(user: User, path: string, rights = 1): boolean {
  if (user.uid === 0 || path === '/') return true
  if (!mayUse(user, dirname(path))) return false
  if (!existsSync(path)) return true
  const { uid, gid, mode } = statSync(path)
  return ((mode >> (uid === user.uid ? 6 : user.groups.includes(gid) ? 3 : 0)) & rights) === rights
}

/** The group whose members push to a repository made with `--shared`. */
export function sharingGroup(gitDir: string): number | undefined {
  const { mode, gid } = statSync(gitDir)
  return (mode & 0o2020) === 0o2020 ? gid : undefined
}

/** Any member of that group. */
export const memberOf = (group: number): User => ({ uid: -1, groups: [group] })
