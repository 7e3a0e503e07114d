/**
 * Distributed locks that are fenced, fair and self-renewing.
 *
 * ```ts
 * const client = await connect("redis://localhost");
 * await client.withLock("order:42", (lease) => save(order, lease.token, lease.signal));
 * ```
 *
 * @module
 */

import { BaseClient } from "./client";
import { Dispatcher, type Logger } from "./dispatcher";
import { native } from "./native";
import type { ClientOptions } from "./options";

export type { Body } from "./client";
export type { Logger } from "./dispatcher";
export { DlockError, type ErrorKind } from "./errors";
export type { Lease } from "./lease";
export type {
  AcquireOptions,
  ClientOptions,
  Credentials,
  CredentialsCallback,
  Owner,
  TryOptions,
} from "./options";

let loaded: Dispatcher | undefined;

function dispatcher(): Dispatcher {
  loaded ??= new Dispatcher(native);
  return loaded;
}

/** A handle to a lock store. */
export class Client extends BaseClient {
  /** Checks the address and options, and connects at first use. With no `url`, reads `DLOCK_URL`. */
  constructor(url?: string | URL, options?: ClientOptions) {
    // A worker's environment is its own, and the core sees only the process's.
    super(dispatcher(), url ?? (process.env.DLOCK_URL || undefined), options);
  }
}

/** Makes a client and connects it, retrying transient failures until the connect timeout. */
export async function connect(url?: string | URL, options?: ClientOptions): Promise<Client> {
  const client = new Client(url, options);
  try {
    return await client.ready();
  } catch (error) {
    await client.close();
    throw error;
  }
}

/** Sends dlock's messages to `logger`. Without one, dlock prints nothing. */
export function setLogger(logger: Logger | undefined): void {
  dispatcher().setLogger(logger);
}
