import { expect, test } from 'vitest'
import { defaultRule, partsOf } from '../../model/components/default-rule.ts'

const many = (pattern, count = 8) => Array.from({ length: count }, (_, n) => pattern.replace('#', n))

/** A path that starts with "-" is gone. */
const filesOf = (paths) =>
  paths.map((path) => ({ path: path.replace(/^-/, ''), living: path[0] !== '-', merged: true, origins: [] }))

/** `expected` maps a path to its component. */
function expectComponents(others, expected, include = []) {
  const files = filesOf([...Object.keys(expected), ...others])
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

test('a small library is split by module, and small folders side by side are not', () => {
  expectComponents(['setup.py', 'tests/test_core.py'], {
    'src/click/core.py': 'src/click/core',
    'src/click/types.py': 'src/click/types',
    'src/click/__init__.py': '',
    'src/click/__version__.py': '',
  })
  expectComponents(['index.js'], { 'lib/request.js': 'lib/request', 'lib/view.js': 'lib/view' })
  expectComponents(many('src/api/a#.ts', 3), { 'src/api/x.ts': 'src/api', 'src/web/y.ts': 'src/web' })
})

test("an application's main folder is split into its subfolders", () => {
  expectComponents([...many('config/c#.rb'), ...many('db/d#.rb')], {
    'app/models/user.rb': 'app/models',
    'app/views/home.erb': 'app/views',
    'config/routes.rb': 'config',
  })
  const base = 'mobile/src/main/java/org/shop'
  expectComponents(
    [
      'mobile/build.gradle',
      'api/build.gradle',
      ...many(`${base}/cart/C#.kt`),
      ...many(`${base}/pay/P#.kt`, 9),
    ],
    { [`${base}/cart/Cart.kt`]: `${base}/cart`, 'api/src/main/java/org/shop/Api.kt': 'api' },
  )
})

test('a folder with no source is a component while it is living', () => {
  expectComponents(['api/a.py', 'front/f.py', 'front/templates/tags.py'], {
    'templates/base.html': 'templates',
    '-old/notes.html': '',
  })
})

test('the files of Bazel, CMake and SwiftPM are build files', () => {
  const build = [
    'CMake/Helpers.cmake',
    'CMake/install/simple.cc',
    'base/CMakeLists.txt',
    'base/BUILD',
    'base/BUILD.bazel',
    'base/copts.bzl',
    'WORKSPACE',
    'Package.swift',
    'Package@swift-5.9.swift',
  ]
  const { kinds } = defaultRule(filesOf([...build, 'base/a.cc', 'time/b.cc']))
  expect(kinds).toEqual([...build.map(() => 'build'), 'code', 'code'])
})

test('a file that moved out of a container takes its history along', () => {
  const files = filesOf(['-Source/Old.swift', 'Source/Core/New.swift', 'Source/Features/F.swift'])
  files[1].origins = ['Source/Old.swift']
  expect(defaultRule(files).components).toEqual(['Source/Core', 'Source/Core', 'Source/Features'])
})

test('the parts of a component are its folders, or else its files', () => {
  expect(partsOf(filesOf(['a/src/x/1.c', 'a/src/y/2.c']))).toEqual(['a/src/x', 'a/src/y'])
  expect(partsOf(filesOf(['a/x.c', 'a/x.h', 'a/y.c']))).toEqual(['a/x', 'a/x', 'a/y'])
})

test("a manifest in a project's template makes no package", () => {
  expectComponents(['installer/mix.exs', 'installer/templates/web/mix.exs', 'lib/router.ex', 'lib/view.ex'], {
    'installer/lib/new.ex': 'installer',
    'installer/templates/web/page.ex': 'installer',
  })
})

test('the largest of several modules is not split by file', () => {
  expectComponents([...many('src/Log/Handler/H#.php', 20), ...many('src/Log/Formatter/F#.php', 10)], {
    'src/Log/Handler/Stream.php': 'src/Log/Handler',
    'src/Log/Formatter/Line.php': 'src/Log/Formatter',
  })
})

test('release notes, a site and Cucumber features are no components', () => {
  expectComponents(['api/a.rb', 'web/b.rb'], {
    'changelog/unreleased/issue-1': '',
    'src/site/index.xml': '',
    'features/login.feature': '',
    'features/support/env.rb': '',
  })
})
