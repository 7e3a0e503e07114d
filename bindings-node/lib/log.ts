import { wrongType } from "./options";

/** Where dlock's messages go. `console`, pino and winston all fit. */
export interface Logger {
  debug(message: string): void;
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

const LEVELS = ["debug", "info", "warn", "error"] as const;

/** @internal Holds the user's logger, if there is one. */
export class Log {
  #logger: Logger | undefined;

  use(logger: Logger | undefined): void {
    if (logger != null && LEVELS.some((level) => typeof logger[level] !== "function")) {
      throw wrongType("the logger", `an object with the methods ${LEVELS.join(", ")}`, logger);
    }
    this.#logger = logger;
  }

  write(level: keyof Logger, message: string): void {
    try {
      this.#logger?.[level](`dlock: ${message}`);
    } catch {
      // A failing logger must not cost callers their replies.
    }
  }
}
