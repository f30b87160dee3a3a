import { stringify } from 'csv-stringify/sync'

/** Rows as CSV, for the command line and the page. A spreadsheet takes no cell of it for a formula. */
export const csvOf = (rows: Record<string, unknown>[], columns: string[], header = true) =>
  stringify([...(header ? [columns] : []), ...rows.map((row) => columns.map((column) => row[column]))], {
    escape_formulas: true,
    cast: { boolean: String },
  })
