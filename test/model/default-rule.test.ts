import { expect, test } from 'vitest'
import { defaultRule } from '../../model/components/default-rule.ts'

const many = (pattern, count = 8) => Array.from({ length: count }, (_, n) => pattern.replace('#', n))

/** `expected` maps a path to its component, and a path that starts with "-" is gone. */
function expectComponents(others, expected, include = []) {
  const paths = [...Object.keys(expected), ...others]
  const files = paths.map((path) => ({
    path: path.replace(/^-/, ''),
    living: path[0] !== '-',
    merged: true,
    origins: [],
  }))
  const { components: all, kinds } = defaultRule(files)
  const components = all.map((name, index) => (['code', ...include].includes(kinds[index]) ? name : ''))
  expect(Object.fromEntries(Object.keys(expected).map((path, index) => [path, components[index]]))).toEqual(
    expected,
  )
}

test('folders with a manifest are components, and tests, docs and build files belong to none', () => {
  const manifests = ['packages/a/package.json', 'packages/b/package.json', 'packages/b/esm/package.json']
  expectComponents(manifests, {
    'packages/a/src/x.ts': 'packages/a',
    'packages/b/esm/y.js': 'packages/b',
    'packages/a/__tests__/x.ts': '',
    'packages/a/README.md': '',
    'packages/a/dist/x.js': '',
    'vendor/z/z.go': '',
    '.github/workflows/ci.yml': '',
  })
  expectComponents(
    [...manifests, 'packages/a/a.ts', 'packages/b/b.ts'],
    { 'packages/a/__tests__/x.ts': 'packages/a', 'docs/a.md': '' },
    ['tests'],
  )
})

test('a folder that holds most of the source is looked into', () => {
  const base = 'src/main/java/com/example'
  expectComponents(
    [
      ...many(`${base}/parser/P#.java`, 10),
      ...many(`${base}/nodes/N#.java`, 10),
      ...many(`${base}/util/U#.java`),
    ],
    {
      [`${base}/parser/A.java`]: `${base}/parser`,
      [`${base}/Main.java`]: base,
      'src/test/java/com/example/parser/ATest.java': '',
    },
  )
})

test('a flat layout has one component for each file stem', () => {
  expectComponents(many('src/flask/m#.py', 20), {
    'src/flask/app.py': 'src/flask/app',
    '-flask/app.py': 'src/flask/app',
  })
})

test('a folder that moved counts as its living namesake', () => {
  expectComponents([...many('crates/core/c#.rs'), 'crates/core/Cargo.toml', 'crates/ignore/Cargo.toml'], {
    'crates/ignore/src/walk.rs': 'crates/ignore',
    '-ignore/src/walk.rs': 'crates/ignore',
  })
})

test('with fewer than two components the rule is depth 1', () => {
  expectComponents([], { 'modA/a.txt': 'modA', 'modB/deep/b.txt': 'modB', 'README.md': '' })
})
