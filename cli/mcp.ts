import type { Command } from 'commander'
import { callApi } from './api.ts'

export function mcpCommand(program: Command): void {
  const command = program
    .command('mcp')
    .description('serve the questions to a coding assistant, over stdin and stdout (docs/mcp.md)')
    .action(async () => {
      const { serveTools } = await import('./mcp/server.ts')
      serveTools((question, body, signal) =>
        callApi(command, 'POST', `/v1/queries/${question}`, { body, signal }),
      )
    })
}
