// Tells code from tests, docs, vendored code and build files, by name alone.
import { folderOf } from './paths.ts'

export type Kind = 'code' | 'tests' | 'docs' | 'vendor' | 'build'

/** Matches the name of a file that makes its folder a package. */
export const manifest =
  /^(package\.json|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(\.kts)?|pyproject\.toml|setup\.py|composer\.json|mix\.exs|Package\.swift|pubspec\.yaml|.+\.(gemspec|cabal|(cs|fs|vb)proj))$/

const sourceSuffixes = new Set(
  `c cc cpp cxx cu h hh hpp hxx m mm go rs zig nim swift java kt scala groovy clj cljc cljs cs fs vb dart
   py pyi pyx rb php lua perl pl pm r R jl f90 ex exs erl hs ml mli elm js cjs mjs jsx ts cts mts tsx vue svelte
   proto sol sql tf`.split(/\s+/),
)

/** Whether a file is in a programming language. Only such files count towards a folder's size. */
export const isSource = (path: string) =>
  sourceSuffixes.has(path.slice(path.lastIndexOf('.') + 1 || Infinity))

/** The first kind that matches is the file's. `folder` is tried on `/a/b/`, and `file` on the file's own name. */
const patterns: { kind: Kind; folder: RegExp[]; file: RegExp[] }[] = [
  {
    kind: 'vendor',
    folder: [/\/(_?vendor(ed)?|(third|3rd)[_-]?party|node_modules|Godeps|Pods)\/|^\/(deps|extern(al)?)\//i],
    file: [],
  },
  {
    kind: 'tests',
    folder: [
      /[/._ -](tests?|testsuite|specs|bench(es|marks?|suite)?)\//i,
      /\/(tests?[-_][^/]*|__\w+__|testdata|fixtures?|e2e|cypress|fuzz(ing|ers?)?)\//i,
      /(Tests?|Specs|TestUtils)\/|^\/(t|spec|integration|regress(ion)?|perf|features\/(step_definitions|support))\//,
    ],
    file: [
      /(_(unit)?test|_benchmark|\.test|\.spec)\.\w+$|_spec\.rb$|\.feature$|^(test_.*|conftest)\.py$|^tests\.\w+$/,
    ],
  },
  {
    kind: 'docs',
    folder: [
      /[/._ -](doc[sc]?|examples?|samples?|demos?|playground)\/|\/(documentation|javadoc)\//i,
      /^\/(docs?[-_]\w+|guides|(src\/|web)?site|man(ual)?|book|wiki|tutorials?|licen[sc]es)\//i,
      /^\/(change(s|logs?)(\.d)?|news(fragments)?|release[-_]?notes|art(work)?|logos?|screenshots?)\//i,
    ],
    file: [/\.(md|rst|adoc|rdoc|po)$|^(?!CMakeLists|requirements).*\.txt$/i],
  },
  {
    kind: 'build',
    folder: [
      /\/\.|^\/(ci|scripts?|hack|eng|build([-_]\w+|Src)?|gradle|m4|debian|fastlane|packaging|docker|requirements)\//,
      /\/(cmake|bazel|[^/]+\.(xcodeproj|xcworkspace))\//i,
      /\/(dist|_?generated)\/|^\/gen\//i, // what a build writes
    ],
    file: [
      manifest,
      /^(BUILD|WORKSPACE|CMakeLists\.txt|Package(@swift-.*|\.resolved)|meson\.build|configure\.ac|build\.(rs|zig))$/,
      /\.(bazel|bzl|bzlmod|cmake(\.in)?|mk|am|m4|gradle(\.kts)?|podspec|sln)$/,
      /^((GNU)?make|docker|rake|gem|gulp|grunt|nox|conan)file(\.|$)|^requirements.*\.txt$/i,
      /^\.|^(globals?|env)\.d\.ts$|^zz_generated|(\.pb\.\w+|_pb2\.py|\.min\.js|[._]generated\.\w+)$/,
      /(\.lock|-lock\.\w+|go\.sum|\.config\.\w+)$/i,
      /^(changelog|changes|[\w-]*licen[sc]e|(gem_|_*)version_*(\.\w+)?)$/i,
    ],
  },
]

function firstMatch(part: 'folder' | 'file', text: string, limit = patterns.length): number {
  let index = 0
  while (index < limit && !patterns[index]![part].some((pattern) => pattern.test(text))) index++
  return index
}

/** Below a JVM source root, folders spell a package's name, so `com/example/` holds no examples. */
const jvmPackage = /(src\/(main|\w+Main)\/(java|kotlin|scala)\/).*/s

/**
 * Returns a function that gives the kind of a path, or of a folder that ends in "/". The folders in `shipped`
 * hold code although their names say tests, so only the rest of a path in them is judged.
 */
export function classifier(shipped: string[] = []): (path: string) => Kind {
  const ofFolder = new Map<string, number>()
  return (path) => {
    const folder = folderOf(path)
    let first = ofFolder.get(folder)
    if (first === undefined) {
      const start = shipped.find((prefix) => folder.startsWith(prefix))
      const judged = start ? `package/${folder.slice(start.length)}` : folder
      first = firstMatch('folder', `/${judged.replace(jvmPackage, '$1')}`)
      ofFolder.set(folder, first)
    }
    return patterns[firstMatch('file', path.slice(folder.length), first)]?.kind ?? 'code'
  }
}
