/** A refusal with an HTTP status: thrown by a route to answer with it, and by the client on receiving it. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** Further fields of the answer's body. */
    readonly details: Record<string, unknown> = {},
  ) {
    super(message)
  }
}

/** The caller asked for something that makes no sense: status 400 over HTTP, exit code 2 in a shell. */
export class UsageError extends HttpError {
  constructor(message: string) {
    super(400, message)
  }
}

/** The event is of a type or version that only a later revtap knows. Its sender keeps it, so that no field is ever dropped. */
export class TooNew extends HttpError {
  constructor(what: string) {
    super(409, `this collector does not know ${what}: upgrade it, then send again`)
  }
}

export const errorCode = (error: unknown) => (error as NodeJS.ErrnoException | undefined)?.code

export function errorMessage(error: unknown): string {
  // A connection that failed on every address of a host has no message of its own.
  if (error instanceof AggregateError && !error.message) return errorMessage(error.errors[0])
  return error instanceof Error ? error.message : String(error)
}
