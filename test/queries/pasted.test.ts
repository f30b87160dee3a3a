import { expect, test } from 'vitest'
import { plainText, readPasted } from '../../queries/pasted.ts'

test.each([
  ['"./src/cart.ts:12:4"', { path: 'src/cart.ts' }],
  ['src\\cart.ts', { path: 'src/cart.ts' }],
  ['src/cart.ts#L3-L9', { path: 'src/cart.ts' }],
  ['git@example.com:acme/shop.git', { path: 'git@example.com:acme/shop' }],
  ['.git', { path: '.git' }],
  ['/', { path: '/' }],
  ['Co-authored-by: Lee, Ann <ann@example.com>', { email: 'ann@example.com', words: ['lee', 'ann'] }],
  ['<ann@example.com>', { name: '', email: 'ann@example.com' }],
  ['mailto:ann@example.com', { name: 'ann@example.com', words: [] }],
  ['@', { name: '@' }],
  ['refs/tags/V3.1.4', { version: '3.1.4' }],
  ['https://example.com/acme/shop/releases/tag/v3.1', { version: '3.1' }],
  ['vendor', { version: 'vendor', digits: undefined }],
  ['commit ABCDEF12', { digits: 'abcdef12' }],
  ['https://example.com/acme/shop/-/commit/abcd', { digits: 'abcd' }],
  ['abc', { digits: undefined }],
])('%s is read', (text, read) => expect(readPasted(text)).toMatchObject(read))

test('a plain text has no accents, also where Unicode has no such parts', () => {
  expect(plainText('Łukasz Ærø Weiß İ Þórður')).toBe('lukasz aero weiss i thordur')
})
