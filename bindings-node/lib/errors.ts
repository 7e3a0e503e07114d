/** What went wrong. The kinds are the same in every language. */
export type ErrorKind =
  | "Timeout"
  | "LockLost"
  | "Unavailable"
  | "Denied"
  | "Unsupported"
  | "InvalidArgument"
  | "Conflict"
  | "Cancelled"
  | "Closed"
  | "Internal";

/** Every error of dlock's. A `Cancelled` one is named "AbortError", as Node's own are. */
export class DlockError extends Error {
  readonly kind: ErrorKind;

  constructor(kind: ErrorKind, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = kind === "Cancelled" ? "AbortError" : "DlockError";
    this.kind = kind;
  }
}

/** @internal */
export function fromCore(error: unknown): DlockError {
  if (error instanceof DlockError) return error;
  const { code, message } = error as { code?: ErrorKind; message: string };
  return new DlockError(code ?? "Internal", message);
}

/** @internal */
export function cancelled(signal: AbortSignal): DlockError {
  return new DlockError("Cancelled", "the call was aborted", { cause: signal.reason });
}

/** @internal Anything can be thrown, even a value that has no text. */
export function show(thrown: unknown): string {
  try {
    return String(thrown);
  } catch {
    return typeof thrown;
  }
}
