// npm runs this before it packs or installs a checkout. For `npm install --global git+URL` it does so without the
// development dependencies, so this is plain JavaScript, and installs them itself before it builds.
import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'

// `npm pack` prints the tarball's name on stdout, and callers read it from there.
const npm = (...args) => execFileSync('npm', [...args, '--global=false'], { stdio: ['ignore', 2, 2] })

if (!existsSync('node_modules/tsx')) npm('ci', '--include=dev', '--ignore-scripts', '--no-audit')
npm('run', 'build')
