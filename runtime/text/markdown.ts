/** Makes text stand for itself inside a line of Markdown, a table's cell included. Control characters become spaces. */
export const escapeMarkdown = (text: string) =>
  text
    .replace(/[\\`*_[\]<>|&~#$]|^[-+](?= )|(?<=^\d+)[.)](?= )/g, '\\$&')
    .replace(/\p{Cc}/gu, ' ')
    .trim()
