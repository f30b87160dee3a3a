/** The statements of one of our .sql files, in which a statement ends with a semicolon at the end of a line. */
export const statementsOf = (file: string) =>
  file.split(/;[ \t]*(?:--.*)?$/m).filter((statement) => statement.trim())
