import { mkdir } from 'node:fs/promises'
import { type Command, Option } from 'commander'
import { call, connect } from '../runtime/client.ts'
import { dataFolder } from '../runtime/data-folder.ts'
import type { Settings } from '../runtime/settings.ts'
import { type Role, roles, type TokenAdmin, TokenFile, type TokenInfo } from '../runtime/tokens.ts'
import { type Format, formatOption, settingsOf } from './options.ts'
import { notice, printRows } from './output.ts'

/** The tokens of the collector at REVTAP_URL, or else those in the data folder, which needs no running server. */
export async function tokenAdmin(settings: Settings): Promise<TokenAdmin> {
  if (!settings.url) {
    await mkdir(settings.dataDir, { recursive: true, mode: 0o700 })
    return new TokenFile(dataFolder(settings).tokens)
  }
  const collector = await connect(settings, 'collector')
  return {
    create: async (role, repos) =>
      (await call<{ token: string }>(collector, 'POST', '/v1/tokens', { body: { role, repos } })).token,
    list: async () => (await call<{ rows: TokenInfo[] }>(collector, 'GET', '/v1/tokens')).rows,
    revoke: (id) => call<void>(collector, 'DELETE', `/v1/tokens/${encodeURIComponent(id)}`),
  }
}

export function tokenCommand(program: Command): void {
  const token = program.command('token').description('create, list and revoke tokens')
  const admin = () => tokenAdmin(settingsOf(token))

  token
    .command('create')
    .description('print a new token, which cannot be shown again')
    .addOption(new Option('--role <role>', 'what it may do').choices(roles).makeOptionMandatory())
    .option('--repos <glob>', 'limit it to the repositories whose names match')
    .action(async ({ role, repos }: { role: Role; repos?: string }) => {
      process.stdout.write(`${await (await admin()).create(role, repos)}\n`)
    })

  token
    .command('list')
    .description('list the tokens')
    .addOption(formatOption())
    .action(async ({ format }: { format: Format }) => {
      printRows(await (await admin()).list(), format, ['id', 'role', 'repos', 'created'])
    })

  token
    .command('revoke')
    .description('revoke a token at once')
    .argument('<id>', 'its id from `token list`, or the token itself')
    .action(async (given: string) => {
      const id = /^rvt_([0-9a-f]{8})_/.exec(given)?.[1] ?? given
      await (await admin()).revoke(id)
      notice(`revoked ${id}`)
    })
}
