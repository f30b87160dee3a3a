/** The URL of a file in dist/. The path holds from runtime/ and from dist/, as both are one level below the root. */
export const builtFile = (name: string) => new URL(`../dist/${name}`, import.meta.url)
