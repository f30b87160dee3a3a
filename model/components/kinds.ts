// Tells code from tests, docs, vendored code and build files, by name alone.

export type Kind = 'code' | 'tests' | 'docs' | 'vendor' | 'build'

export const manifest =
  /(^|\/)(package\.json|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(\.kts)?|pyproject\.toml|setup\.py|composer\.json|mix\.exs|[^/]+\.(gemspec|(cs|fs|vb)proj))$/

export const isSource = (path: string) =>
  /\.(c|cc|cpp|cxx|h|hpp|m|mm|go|rs|py|rb|java|kt|scala|clj|cs|fs|swift|php|exs?|erl|hs|ml|lua|dart|zig|[cm]?js|[cm]?ts|[jt]sx|vue|svelte|perl|p[lm]|proto|sql|tf)$/.test(
    path,
  )

/** The first kind that matches stands. `folder` is tried on `/a/b/`, and `file` on the file's own name. */
const patterns: { kind: Kind; folder: RegExp[]; file: RegExp[] }[] = [
  {
    kind: 'vendor',
    folder: [/\/(_?vendor|third[_-]?party|node_modules|Godeps)\/|^\/(deps|external)\//i],
    file: [],
  },
  {
    kind: 'tests',
    folder: [
      /[/._-](tests?|testsuite|specs|bench(es|marks?|suite)?)\/|\/(tests?-[^/]*|__\w+__|testdata|fixtures?|e2e|fuzz)\//i,
      /(Tests?|Specs|TestUtils)\/|^\/(t|spec|integration)\//,
    ],
    file: [/(_test|\.test|\.spec)\.\w+$/],
  },
  {
    kind: 'docs',
    folder: [
      /[/._-](docs?|examples?|samples?|demos?|playground)\/|\/documentation\/|^\/(guides|site|website)\//i,
    ],
    file: [/\.(md|rst|adoc|rdoc|txt|po)$/i],
  },
  {
    kind: 'build',
    folder: [
      /\/\.|^\/(ci|scripts?|hack|eng|build|gradle)\//,
      /\/(dist|_?generated)\/|^\/gen\//i, // what a build writes
    ],
    file: [
      /^\.|^(globals?|env)\.d\.ts$|^zz_generated|(\.pb\.\w+|_pb2\.py|\.min\.js|[._]generated\.\w+)$/,
      manifest,
      /(\.lock|-lock\.\w+|go\.sum|\.config\.\w+|^(changelog|changes|[\w-]*licen[sc]e|(gem_)?version(\.\w+)?))$/i,
    ],
  },
]

export const folderOf = (path: string) => path.slice(0, path.lastIndexOf('/') + 1)

const firstMatch = (part: 'folder' | 'file', text: string) => {
  const index = patterns.findIndex((kind) => kind[part].some((pattern) => pattern.test(text)))
  return index < 0 ? patterns.length : index
}

/**
 * Returns what gives the kind of a path, or of a folder that ends in "/". The name of a folder in `shipped`
 * is not held against what is in it.
 */
export function classifier(shipped: string[] = []): (path: string) => Kind {
  const ofFolder = new Map<string, number>()
  return (path) => {
    const folder = folderOf(path)
    if (!ofFolder.has(folder)) {
      const start = shipped.find((prefix) => folder.startsWith(prefix))
      const judged = (start ? `package/${folder.slice(start.length)}` : folder).replace(
        /(src\/main\/(java|kotlin|scala)\/).*/s,
        '$1',
      ) // com/example/ is no example
      ofFolder.set(folder, firstMatch('folder', `/${judged}`))
    }
    const first = Math.min(ofFolder.get(folder)!, firstMatch('file', path.slice(folder.length)))
    return patterns[first]?.kind ?? 'code'
  }
}
