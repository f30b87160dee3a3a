const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`

/** Fills each @NAME@ of a shell script with a value that the shell takes as plain text. */
export const fillScript = (script: string, values: Record<string, string>) =>
  script.replace(/@([A-Z]+)@/g, (_, name: string) => quoted(values[name]!))
