/** A file in dist/. This module is one folder below the package's root, both as source and when built. */
export const builtFile = (name: string) => new URL(`../dist/${name}`, import.meta.url)
