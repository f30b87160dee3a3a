// Serves the page, which page/ holds the source of. It asks for a token itself, so its files need none.
import { hash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import type { FastifyInstance } from 'fastify'
import pMemoize from 'p-memoize'
import { builtFile } from '../runtime/package.ts'

const files = {
  '/': ['index.html', 'text/html'],
  '/app.js': ['app.js', 'text/javascript'],
  '/app.css': ['app.css', 'text/css'],
}

const headers = {
  // The page can reach no other host, and run no script but its own.
  'content-security-policy':
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-cache',
}

export function pageRoutes(app: FastifyInstance): void {
  for (const [path, [name, type]] of Object.entries(files)) {
    const read = pMemoize(async () => {
      const bytes = await readFile(builtFile(`page/${name}`))
      return { bytes, etag: `"${hash('sha1', bytes)}"` }
    })
    app.get(path, { config: { access: 'public' }, schema: { hide: true } }, async (request, reply) => {
      // A browser that keeps the script also keeps what it compiled from it.
      const { bytes, etag } = await read()
      reply.headers({ ...headers, etag }).type(`${type}; charset=utf-8`)
      return request.headers['if-none-match']?.includes(etag) ? reply.status(304).send() : reply.send(bytes)
    })
  }
}
