// npm runs this before it packs or installs a checkout. It is plain JavaScript, as `npm install --global git+URL`
// needs help in three ways, all because npm prepares its temporary clone with a second global install:
//
// 1. That install brings no development dependencies, so this script installs them.
// 2. It replaces the package's global folder with a link to the clone, which npm then deletes. So this script puts
//    an empty folder back, for npm to unpack into.
// 3. Whatever npm had unpacked into that folder meanwhile would be lost. So package.json bundles one small
//    dependency, which makes npm finish with this package before it starts on the other dependencies.
import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs'
import { join } from 'node:path'
import { cwd, env } from 'node:process'

// Their output goes to stderr, since `npm pack` prints the tarball's name on stdout.
const npm = (...args) => execFileSync('npm', [...args, '--global=false'], { stdio: ['ignore', 2, 2] })

// npm sets this variable while it prepares a temporary clone.
const isTemporaryClone = Boolean(env._PACOTE_NO_PREPARE_)

if (!existsSync('node_modules/tsx')) {
  const withoutEngine = isTemporaryClone ? ['--libc=none'] : []
  npm('ci', '--include=dev', '--ignore-scripts', '--no-audit', ...withoutEngine)
}
npm('run', 'build')

// `npm link` also links the global folder to a checkout, and that link must stay.
if (isTemporaryClone) {
  const installed = join(env.npm_config_global_prefix, 'lib/node_modules/revtap')
  if (existsSync(installed) && realpathSync(installed) === cwd()) {
    unlinkSync(installed)
    mkdirSync(installed)
  }
}
