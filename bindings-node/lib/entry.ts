import { BaseClient } from "./client";
import type { Dispatcher } from "./dispatcher";
import { Log, type Logger } from "./log";
import { type ClientOptions, callback, integer, text } from "./options";
import type { Transport } from "./transport";
import { stripeKey, type Value } from "./values";

/** @internal The add-on, or the WebAssembly module in one runtime. */
export interface Build {
  /** For what belongs to no client. */
  common(log: Log): Dispatcher;
  forClient(log: Log, transport: Transport | undefined): Dispatcher;
  /** `DLOCK_URL`. */
  url(): string | undefined;
}

/** What the package exports, whichever build is under it. */
export interface Api {
  Client: new (url?: string | URL, options?: ClientOptions) => BaseClient;
  connect(url?: string | URL, options?: ClientOptions): Promise<BaseClient>;
  stripe(name: string, key: Value | number | bigint, stripes: number): string;
  setLogger(logger: Logger | undefined): void;
}

/** @internal */
export function entry(build: Build): Api {
  const log = new Log();

  class Client extends BaseClient {
    constructor(url?: string | URL, options?: ClientOptions) {
      const dispatcher = build.forClient(log, callback("transport", options?.transport));
      super(dispatcher, url ?? (build.url() || undefined), options);
    }
  }

  return {
    Client,
    async connect(url, options) {
      const client = new Client(url, options);
      try {
        return await client.ready();
      } catch (error) {
        await client.close();
        throw error;
      }
    },
    stripe(name, key, stripes) {
      const dispatcher = build.common(log);
      const { core } = dispatcher;
      return dispatcher.guard(
        (bytes) => core.stripe(text("the lock name", name), bytes, integer("stripes", stripes)),
        stripeKey(key),
      );
    },
    setLogger(logger) {
      log.use(logger);
      build.common(log).core.receiveLogs();
    },
  };
}
