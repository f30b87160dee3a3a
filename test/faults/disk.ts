// A small file system of the test's own, which it can fill.
import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { appendFileSync, rmSync, statfsSync } from 'node:fs'
import { join } from 'node:path'
import { scratchFolder } from '../support/folders.ts'

const roomy = 'size=1g'

/** Undefined where this user may not mount one. */
export function mountDisk() {
  const path = scratchFolder()
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', roomy, 'tmpfs', path]).status !== 0) return undefined
  // Unmounts it even if this process is killed, which closes the pipe.
  const guard = spawn('sh', ['-c', 'read _; umount -l "$0"', path], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  })
  const resize = (size) => execFileSync('mount', ['-o', `remount,${size}`, path])
  const ballast = join(path, 'ballast')
  function takeRest() {
    try {
      for (;;) appendFileSync(ballast, Buffer.alloc(1 << 20))
    } catch (error) {
      if (error.code !== 'ENOSPC') throw error
    }
  }
  return {
    path,
    /** Keeps the disk full while `work` runs, whatever is deleted meanwhile. */
    async fullDuring(work) {
      const { blocks, bfree, bsize } = statfsSync(path)
      resize(`size=${(blocks - bfree) * bsize + 32e6}`)
      takeRest()
      const filling = setInterval(takeRest, 10)
      try {
        await work()
      } finally {
        clearInterval(filling)
        rmSync(ballast)
        resize(roomy)
      }
    },
    async stop() {
      guard.stdin.end()
      await once(guard, 'exit')
    },
  }
}
