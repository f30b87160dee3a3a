import { join } from 'node:path'
import { expect, test } from 'vitest'
import { eraseTokens } from '../../../consumers/erasure/tokens.ts'
import { TokenFile } from '../../../runtime/auth/tokens.ts'
import { Eraser } from '../../../schemas/erasure/eraser.ts'
import { newErasure } from '../../../schemas/erasure/record.ts'
import { scratchFolder } from '../../support/folders.ts'

test("a token's glob is erased once the token has ended, and until then the token is named", async () => {
  const tokens = new TokenFile(join(scratchFolder(), 'tokens.json'))
  const globs = ['{shop,web}*', 'codename-falcon/*', 'team/shop', null]
  for (const glob of globs) await tokens.create('read', glob)
  const ids = (await tokens.list()).map(({ id }) => id)
  const repo = newErasure('repo', 'admin', [['repo', 'shop']])
  const text = newErasure('text', 'admin', [['text', 'codename-falcon']])
  const eraser = new Eraser([repo, text])
  const stored = async () => (await tokens.list()).map(({ repos }) => repos)

  expect(await eraseTokens(tokens, eraser)).toEqual(ids.slice(0, 2).map((id) => expect.stringContaining(id)))
  expect(await stored()).toEqual(globs)
  for (const id of ids) await tokens.revoke(id)
  expect(await eraseTokens(tokens, eraser)).toEqual([])
  expect(await stored()).toEqual([`{${repo.pseudonym},web}*`, `${text.pseudonym}/*`, 'team/shop', null])
})
