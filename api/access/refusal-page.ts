// The page that says why a sign-in was refused. The server writes it, so no link can make it say something else.
import type { FastifyReply } from 'fastify'
import { escapeHtml } from '../../runtime/text/html.ts'

/** The first line is a message as the API words it, and the others are sentences. */
export function sendRefusalPage(
  reply: FastifyReply,
  [message = '', ...more]: string[],
  links: { retry: string; base: string },
) {
  const sentence = escapeHtml(`${message.charAt(0).toUpperCase()}${message.slice(1).replace(/\.?$/, '.')}`)
  return reply
    .headers({
      'content-security-policy':
        "default-src 'none'; style-src 'self'; img-src data:; frame-ancestors 'none'",
      'x-content-type-options': 'nosniff',
      'cache-control': 'no-store',
      'referrer-policy': 'no-referrer',
    })
    .type('text/html; charset=utf-8').send(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>revtap</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="../app.css">
<main class="sign-in"><section>
<h1>You are not signed in</h1>
<p role="alert">${sentence.replace(/`([^`]+)`/g, '<code>$1</code>')}</p>
${more.map((line) => `<p class="quiet">${escapeHtml(line)}</p>`).join('\n')}
<p><a href="${escapeHtml(links.retry)}">Try again</a>, or <a href="${escapeHtml(links.base)}">use a token</a>.</p>
</section></main>
</html>
`)
}
