/** A message from the server, whose commands stand in backticks. */
export const WithCommands = ({ text }: { text: string }) => (
  <>{text.split(/`(revtap [^`]*)`/).map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</>
)
