import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import getPort from 'get-port'
import { scratchFolder } from '../support/folders.ts'
import { onPath } from '../support/needs.ts'
import { eventually } from '../support/server.ts'

export const nginxPath = onPath('nginx')

/** nginx with its defaults, which passes what is under `prefix` to `target`. `others` gives further prefixes, each with its directives. */
export async function startNginx(prefix, target, others = {}) {
  const [folder, port] = [scratchFolder(), await getPort({ host: '127.0.0.1' })]
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${name};`,
  )
  const locations = Object.entries({ [prefix]: '', ...others }).map(
    ([path, directives]) => `location ${path}/ { ${directives} proxy_pass ${target}/; }`,
  )
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {}
     http {
       access_log access.log; ${temporary.join(' ')}
       server { listen 127.0.0.1:${port}; ${locations.join(' ')} }
     }`,
  )
  const child = spawn(nginxPath, ['-p', folder, '-c', 'nginx.conf', '-e', 'error.log'], { stdio: 'ignore' })
  const closed = once(child, 'close')
  const url = `http://127.0.0.1:${port}${prefix}`
  await eventually(() => fetch(url))
  return {
    url,
    /** The status of each answer so far. */
    statuses: () =>
      [...readFileSync(join(folder, 'access.log'), 'utf8').matchAll(/HTTP\/1.1" (\d+)/g)].map(([, status]) =>
        Number(status),
      ),
    stop: () => (child.kill(), closed),
  }
}
