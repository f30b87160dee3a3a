import js from '@eslint/js'
import { defineConfig } from 'eslint/config'
import ts from 'typescript-eslint'

// Imports point one way: each folder may import only the folders listed for it.
const mayImport = {
  schemas: [],
  runtime: [],
  storage: ['schemas', 'runtime'],
  hooks: ['schemas', 'runtime'],
  collector: ['schemas', 'runtime', 'storage'],
  consumers: ['schemas', 'runtime', 'storage'],
  queries: ['schemas', 'runtime', 'storage'],
}
const folders = [...Object.keys(mayImport), 'cli']

// The hook ships as one file beside the repositories, so it can carry no server and no storage client.
const serverSide = '^(fastify|kafkajs|lmdb|chdb|ffi-rs|@clickhouse/|@aws-sdk/)|/http-server\\.ts$'

const importRules = Object.entries(mayImport).map(([folder, allowed]) => {
  const banned = folders.filter((other) => other !== folder && !allowed.includes(other))
  const patterns = [
    { regex: `^(\\.\\./)+(${banned.join('|')})/`, message: `${folder}/ must not depend on that folder.` },
    ...(folder === 'hooks' ? [{ regex: serverSide, message: 'hooks/ must not import server code.' }] : []),
  ]
  return { files: [`${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } }
})

export default defineConfig(
  { ignores: ['dist', '.cache'] },
  js.configs.recommended,
  {
    files: ['**/*.{ts,tsx}'],
    extends: [ts.configs.recommended],
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] },
  },
  {
    files: [...folders, 'scripts'].map((folder) => `${folder}/**/*.{ts,tsx}`),
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      // Fastify handlers and implementations of async interfaces are async with nothing to await.
      '@typescript-eslint/require-await': 'off',
      // Methods of interfaces are plain functions here, and those of classes are never passed around.
      '@typescript-eslint/unbound-method': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
    },
  },
  importRules,
)
