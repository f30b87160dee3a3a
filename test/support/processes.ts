import { execFileSync } from 'node:child_process'

/** The command lines of a process's descendants, as any user of the machine can read them. */
export function commandsBelow(ancestor) {
  const all = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,args='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => /^\s*(\d+)\s+(\d+) (.*)$/.exec(line) ?? [])
  const below = (parent) =>
    all.filter(([, , ppid]) => ppid === parent).flatMap(([, pid, , args]) => [args, ...below(pid)])
  return below(String(ancestor))
}
