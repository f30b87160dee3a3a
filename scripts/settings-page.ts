// The reference of settings, from their one definition.
import { homedir } from 'node:os'
import { readSettings, type Settings, settingsSchema, variableName } from '../runtime/settings.ts'

export function settingsPage(): string {
  const defaults = readSettings({})
  const rows = Object.entries(settingsSchema.shape).map(([name, { description }]) => {
    const value = String(defaults[name as keyof Settings] ?? '').replace(homedir(), '~')
    return `| \`${variableName(name)}\` | ${value && `\`${value}\``} | ${description} |`
  })
  return `<!-- Generated from runtime/settings.ts by \`npm run generate\`. Do not edit. -->

# Settings

Settings are environment variables. Every command checks them at start and names all mistakes at once, a misspelt
\`REVTAP_\` variable among them. S3 also takes the usual \`AWS_\` variables, and commands take \`HTTPS_PROXY\`,
\`HTTP_PROXY\` and \`NO_PROXY\`.

| Variable | Default | Meaning |
| --- | --- | --- |
${rows.join('\n')}
`
}
