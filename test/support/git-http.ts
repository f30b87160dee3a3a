import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'

/** Serves the repositories in `root` over smart HTTP to `user`. A path that holds "silent" gets no answer. */
export async function gitHost(root, password, { command = (args) => [args[0], args.slice(1)] } = {}) {
  const requests = []
  const server = createServer((request, response) => {
    if (request.url.includes('silent')) return
    if (request.headers.authorization !== `Basic ${btoa(`user:${password}`)}`) {
      return void response.writeHead(401, { 'www-authenticate': 'Basic' }).end()
    }
    requests.push(request.url)
    server.emit('asked')
    const [PATH_INFO, QUERY_STRING = ''] = request.url.split('?')
    const { 'content-type': CONTENT_TYPE, 'git-protocol': GIT_PROTOCOL } = request.headers
    const cgi = { PATH_INFO, QUERY_STRING, CONTENT_TYPE, GIT_PROTOCOL, REQUEST_METHOD: request.method }
    const env = {
      ...cgi,
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      REMOTE_USER: 'user',
    }
    const backend = execFile(
      ...command(['git', 'http-backend']),
      { env, encoding: 'buffer' },
      (_, output) => {
        const end = output.indexOf('\r\n\r\n')
        const lines = output.toString('latin1', 0, end).split('\r\n')
        const headers = Object.fromEntries(lines.map((line) => line.split(': ')))
        response.writeHead(parseInt(headers.Status ?? 200), headers).end(output.subarray(end + 4))
      },
    )
    request.pipe(backend.stdin)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const stop = () => server.close().closeAllConnections()
  return { server, requests, stop, host: `127.0.0.1:${server.address().port}` }
}
